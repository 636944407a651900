"""Saving and restoring all that a run needs in order to go on."""

import hashlib
import pickle
from pathlib import Path
from typing import Any

import numpy as np
import torch

from gancond.io.atomic import atomic_path
from gancond.io.faults import reading

FORMAT_VERSION = 1
KIND = "a checkpoint that this gancond reads; move it away to start afresh"


def save_checkpoint(path: Path, state: dict[str, Any]) -> None:
    with atomic_path(path) as partial:
        torch.save({"format": FORMAT_VERSION, **state}, partial)


def load_checkpoint(path: Path) -> dict[str, Any]:
    """Read tensors and plain values only, so that a foreign file cannot run code."""
    with reading(path, KIND):
        try:
            state = torch.load(path, map_location="cpu", weights_only=True)
        except pickle.UnpicklingError:  # torch's own message advises loading it unsafely.
            raise ValueError("it holds more than tensors and plain values") from None
        if state["format"] != FORMAT_VERSION:
            raise ValueError(f"it has format {state['format']}")
    return state


def fingerprint(text: str, *arrays: np.ndarray | None) -> str:
    """A name for all that decides a run, so that its checkpoint can never be mistaken for another's."""
    digest = hashlib.sha256(text.encode())
    for array in (array for array in arrays if array is not None):
        digest.update(repr(array.shape).encode())
        digest.update(np.ascontiguousarray(array).data)
    return digest.hexdigest()[:12]
