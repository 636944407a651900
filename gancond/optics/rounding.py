"""Rounding to a sensor's integers without leaving the constraints."""

import torch
from torch import Tensor

from gancond.optics.constraints import project_cone
from gancond.optics.stokes import ANGLES, Angles, polarised, pseudo_inverse, to_intensities, to_stokes


def _round_pairs(s: Tensor, white: int) -> Tensor:
    """At the usual angles, round s0, I0 and I45, and subtract for the other two, so that C1 is exact."""
    total = s[..., 0].round().clamp(2, 2 * white)  # No four integers have s0 = 1 inside the cone.
    half, low, high = total / 2, (total - white).clamp_min(0), total.clamp_max(white)
    first, second = ((half + s[..., k] / 2).round().clamp(low, high) for k in (1, 2))
    outside = (first - half).square() + (second - half).square() > half.square()
    if outside.any():
        # Rounding moves (s1, s2) by at most the root of 2, so start that far inside.
        stray = s[outside]
        shrink = (total[outside] - 1.42) / polarised(stray).clamp_min(1e-6)
        for plane, k in ((first, 1), (second, 2)):
            inside = half[outside] + shrink.clamp_max(1) * stray[:, k] / 2
            plane[outside] = inside.round().clamp(low[outside], high[outside])
    return torch.stack([first, second, total - first, total - second]).movedim(0, -1)


def _round_inside(s: Tensor, angles: Angles, white: int) -> Tensor:
    """At any angles, start further inside the cone than rounding can move a Stokes vector."""
    inverse = pseudo_inverse(angles)
    margin = 0.501 * (inverse[0].abs().sum() + inverse[1:].norm(dim=0).sum()).item()
    s0 = s[..., :1].clamp_min(margin)
    shrink = ((s0 - margin) / polarised(s)[..., None].clamp_min(1e-6)).clamp_max(1)
    return to_intensities(torch.cat([s0, shrink * s[..., 1:]], -1), angles).round().clamp(0, white)


def quantise(y: Tensor, white: int = 255, angles: Angles = ANGLES) -> Tensor:
    """Round intensities to admissible integers from 0 to ``white``: uint8 up to 255, else uint16.

    A pixel that is too bright is dimmed as a whole, which keeps its degree and angle. C2 and C3 always hold.
    At 0, 45, 90 and 135 degrees so does C1, and admissible integers stay as they are; at other angles integers
    can meet C1 only to within their rounding.

    >>> quantise(torch.tensor([[0.0, 0, 0, 0], [400, 200, 0, 200]]), 200).tolist()
    [[1, 1, 1, 1], [200, 100, 0, 100]]
    """
    if not 15 <= white <= 65535:
        raise ValueError(f"white must be from 15 to 65535, not {white}")
    # The cone test squares the counts, and float32 holds whole numbers only up to 2**24.
    s = project_cone(to_stokes(y.float() if white < 2048 else y.cpu().double(), angles))
    brightest = to_intensities(s, angles).amax(-1, keepdim=True)
    if not brightest.sum().isfinite():
        raise ValueError("the intensities hold NaN or infinity")
    s = s * (white / brightest.clamp_min(white))
    counts = _round_pairs(s, white) if tuple(angles) == ANGLES else _round_inside(s, angles, white)
    return counts.to(torch.uint8 if white <= 255 else torch.uint16)
