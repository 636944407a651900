"""What training measures on a one-hot facies image, so that one set of defaults suits every image."""

import math

import numpy as np
import torch
from torch import Tensor

from gancond.metrics.spatial import pattern_distance
from gancond.nets.diffusion import STAGES

SCARCE_CELLS, PLENTY_CELLS = 250_000, 2_000_000
FIRST_LEVEL, LAST_LEVEL = 2.0, 0.55


def _by_size(image: Tensor, values: dict[int, float]) -> float:
    cells = int(image[0].isfinite().sum())
    return float(np.interp(math.log(cells), np.log(list(values)), list(values.values())))


def scarcity(image: Tensor) -> float:
    """From 1 for a small training image to 0 for a large one."""
    return _by_size(image, {SCARCE_CELLS: 1, PLENTY_CELLS: 0})


def flattery(image: Tensor) -> float:
    """How much of its spread over Brier score a network loses on new wells, having half learned this image."""
    return _by_size(image, {10_000: 0.3, 40_000: 0.1, SCARCE_CELLS: 0.08, PLENTY_CELLS: 0})


def noise_levels(sketches: Tensor) -> Tensor:
    """The noise of each stage. The first must drown the bodies, and large bodies show through more noise."""
    grid = list(range(2, sketches.ndim))
    centred = sketches - sketches.mean([0, *grid], keepdim=True)
    power = torch.fft.fftn(centred, dim=grid, norm="ortho").abs().square().mean(0).sum(0)
    first = max(FIRST_LEVEL, 0.9 * math.sqrt(power.square().sum() / power.sum().clamp_min(1e-9)))
    return torch.tensor([0, *np.geomspace(first, LAST_LEVEL * math.sqrt(first / FIRST_LEVEL), STAGES - 1)])


def looks_the_same_turned(image: Tensor) -> bool:
    """Whether a half turn changes the one-hot ``image`` no more than its halves differ anyway. Dunes fail this."""
    part = image[:, *[slice(700 if image.ndim == 3 else 100)] * (image.ndim - 1)]
    if part.isnan().any():  # Holes would make the halves differ, and hide a lopsided image.
        return False
    classes = part.max(0).indices.byte().numpy()
    first, second = (half[None] for half in np.array_split(classes, 2, int(np.argmax(classes.shape))))
    turned, upright = (pattern_distance(first, other, len(image)) for other in (np.flip(second), second))
    return turned <= 1.15 * upright


def unevenness(windows: Tensor) -> float:
    """How much the thickness of bodies varies among one-hot ``windows``, for the facies in which it varies least.

    It is the standard deviation of the logarithm of area over outline.
    """
    grid = list(range(2, windows.ndim))
    outline = torch.stack([windows.diff(dim=axis).abs().sum(grid) for axis in grid]).sum(0)
    thickness = ((windows.sum(grid) + 1) / (outline + 1)).log()
    return thickness.std(0).min().item()
