"""A regular grid in world coordinates."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from gancond.io.images import MAX_CELLS

MAX_FACIES = 32
# The markers of GSLIB, SGeMS, MPSlib, geone and LAS. GSLIB also counts anything as large as 1e21.
MISSING = (-999, -999.25, -9999, -99999, -997799, -9966699, -9999999)


def mark_missing(values: np.ndarray) -> np.ndarray:
    """Return ``values`` as floats, with NaN for every marker of a missing value."""
    floats = values.astype(np.result_type(values.dtype, np.float32))
    suspect = (floats <= max(MISSING)) | (floats >= 0.999e21)
    extremes = floats[suspect]
    floats[suspect] = np.where((np.abs(extremes) >= 0.999e21) | np.isin(extremes, MISSING), np.nan, extremes)
    return floats


def check_size(sizes: Sequence[int], what: object) -> None:
    if min(sizes) < 1 or math.prod(sizes) > MAX_CELLS:
        raise ValueError(f"{what}: {' x '.join(map(str, sizes))} cells is not within the limit of 1 to {MAX_CELLS:,}")


@dataclass(frozen=True, eq=False)
class Grid:
    """Values on cells, with row 0 in the south and layer 0 at the bottom."""

    values: np.ndarray
    """``[y, x]`` or ``[z, y, x]``; NaN where missing."""
    origin: tuple[float, ...] = (0.0, 0.0, 0.0)
    """The outer corner of the first cell, as (x, y) or (x, y, z); stored with one entry for each axis."""
    spacing: tuple[float, ...] = (1.0, 1.0, 1.0)
    """The size of a cell, in the same order."""
    name: str = "value"
    colours: dict[int, str] = field(default_factory=dict)
    """For a grid read from a colour picture, the colour of each code."""

    def __post_init__(self) -> None:
        dims = self.values.ndim
        if dims not in (2, 3):
            raise ValueError(f"a grid is 2-D or 3-D, not of shape {self.values.shape}")
        origin, spacing = (tuple(map(float, numbers[:dims])) for numbers in (self.origin, self.spacing))
        if {len(origin), len(spacing)} != {dims} or min(spacing) <= 0 or not np.isfinite(origin + spacing).all():
            raise ValueError(f"a {dims}-D grid cannot have origin {origin} and spacing {spacing}")
        object.__setattr__(self, "origin", origin)
        object.__setattr__(self, "spacing", spacing)

    @property
    def missing(self) -> int:
        """How many cells have no value."""
        return int(np.isnan(self.values).sum())

    @property
    def bounds(self) -> list[tuple[float, float]]:
        """Where the grid starts and ends along x, y and any z."""
        axes = zip(self.origin, self.spacing, reversed(self.values.shape), strict=True)
        return [(start, start + count * step) for start, step, count in axes]
