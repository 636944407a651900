"""Flips and turns of (..., H, W, angles) images. Moving the pixels also moves the plane of polarisation."""

import torch
from torch import Tensor

from gancond.optics.stokes import ANGLES, Angles, to_intensities, to_stokes


def _seen_through(y: Tensor, angles: Angles, wanted: Angles) -> Tensor:
    """What polarisers at ``wanted`` would record: measured channels if there are such, else by Malus's law."""
    have = [alpha % 180 for alpha in angles]
    if all(alpha % 180 in have for alpha in wanted):
        return torch.stack([y[..., have.index(alpha % 180)] for alpha in wanted], -1)
    return to_intensities(to_stokes(y, angles), wanted)


def _reversed(y: Tensor, axis: int) -> Tensor:
    # flip has no kernel for uint16.
    return y.view(torch.int16).flip(axis).view(y.dtype) if y.dtype == torch.uint16 else y.flip(axis)


def mirror(y: Tensor, angles: Angles = ANGLES, vertical: bool = False) -> Tensor:
    """Swap left and right, or top and bottom. Every angle changes sign, so I45 and I135 trade places.

    >>> mirror(torch.tensor([[[0, 45, 90, 135]]])).tolist()
    [[[0, 135, 90, 45]]]
    """
    return _seen_through(_reversed(y, -3 if vertical else -2), angles, [-alpha for alpha in angles])


def turn(y: Tensor, quarters: int = 1, angles: Angles = ANGLES) -> Tensor:
    """Turn anticlockwise by ``quarters`` right angles. One swaps I0 with I90, and I45 with I135."""
    for _ in range(quarters % 4):
        y = _reversed(y, -2).transpose(-3, -2)
    return _seen_through(y, angles, [alpha - 90 * quarters for alpha in angles])
