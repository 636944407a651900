"""Tests whose failures teach."""

from collections.abc import Mapping
from typing import Any

import numpy as np


def _numbers(value: Any) -> np.ndarray:
    return np.asarray(value.detach().cpu() if hasattr(value, "detach") else value, float)


def expect(
    got: Any, wanted: Any, hint: str, mistakes: Mapping[str, Any] | None = None, tolerance: float = 1e-3
) -> None:
    """Fail unless ``got`` has the shape of ``wanted`` and is near it.

    ``mistakes`` maps advice to the value that a known mistake gives. Any other wrong value gets ``hint``.

    >>> expect(-2.0, 2.0, "Check each term.", {"The sign is flipped.": -2.0})
    Traceback (most recent call last):
    AssertionError: The sign is flipped.
    """
    if got is None:
        raise AssertionError("The function gave None. Does it have a return statement?")
    got, wanted = _numbers(got), _numbers(wanted)
    if got.shape != wanted.shape:
        raise AssertionError(f"The result has shape {got.shape}, and should have {wanted.shape}. Check the axes.")
    if not np.isfinite(got).all():
        raise AssertionError(f"The result holds NaN or infinity. {hint}")

    def near(value: Any) -> bool:
        return np.allclose(got, _numbers(value), tolerance, tolerance)

    if not near(wanted):
        raise AssertionError(next((advice for advice, value in (mistakes or {}).items() if near(value)), hint))
