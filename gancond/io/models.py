"""Model files: safetensors weights with a JSON description, and no pickle."""

import json
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

import torch
from pydantic import BaseModel
from safetensors import safe_open
from safetensors.torch import save
from torch import Tensor, nn

from gancond.io.atomic import atomic_path
from gancond.io.faults import reading
from gancond.training.device import pick_device, store_channels_last

FORMAT_VERSION = 1
Described = TypeVar("Described", bound=BaseModel)
Network = TypeVar("Network", bound=nn.Module)


def write_model(path: str | Path, kind: str, description: dict[str, Any], weights: dict[str, Tensor]) -> None:
    """Save ``weights`` with all that is needed to rebuild a model of this ``kind``."""
    header = json.dumps({"format": FORMAT_VERSION, "kind": kind, "description": description})
    tensors = {name: tensor.detach().cpu().contiguous() for name, tensor in weights.items()}
    with atomic_path(path) as partial:
        partial.write_bytes(save(tensors, {"gancond": header}))


def read_model(path: str | Path, kind: str) -> tuple[dict[str, Any], dict[str, Tensor]]:
    """Return the description and the weights that :func:`write_model` saved."""
    with reading(path, "a gancond model file"), safe_open(path, "pt") as file:
        header = json.loads((file.metadata() or {})["gancond"])
        version, found, description = header["format"], header["kind"], header["description"]
        weights = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118 (not a dict)
        if not all(weight.isfinite().all() for weight in weights.values()):
            raise ValueError("a weight is not finite")
    if version != FORMAT_VERSION:
        raise ValueError(f"{path} has format {version}; this gancond reads {FORMAT_VERSION}. Upgrade gancond")
    if found != kind:
        raise ValueError(f"{path} holds a {found}, not a {kind}")
    return description, weights


def load_model(
    path: str | Path, kind: str, schema: type[Described], build: Callable[[Described], Network], device: str | None
) -> tuple[Network, Described]:
    """Check a file's description against ``schema``, ``build`` its network, and give that the file's weights."""
    fields, weights = read_model(path, kind)
    with reading(path, "a gancond model file"):
        described = schema.model_validate(fields)
        with torch.device("meta"):
            network = build(described)
        network.load_state_dict(weights, assign=True)
    store_channels_last(network.to(pick_device(device)))
    return network, described
