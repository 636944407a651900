"""From the intensities behind polarisers to Stokes vectors, and back. Angles are in degrees."""

from collections.abc import Sequence
from functools import lru_cache

import torch
from torch import Tensor

from gancond.optics.memory import empty

Angles = Sequence[float]
ANGLES = (0, 45, 90, 135)
#: Eq. 3.2 as printed. It is a left inverse of A, but takes s0 from two of the four intensities.
PRINTED_INVERSE = ((1, 0, 1, 0), (1, 0, -1, 0), (0, 1, 0, -1))


def calibration(angles: Angles = ANGLES) -> Tensor:
    r"""The matrix :math:`A`, whose rows are :math:`(1, \cos 2\alpha, \sin 2\alpha) / 2`, in float64.

    >>> (2 * calibration()).int().tolist()
    [[1, 1, 0], [1, 0, 1], [1, -1, 0], [1, 0, -1]]
    """
    if len({alpha % 180 for alpha in angles}) < 3:
        raise ValueError(f"a Stokes vector needs three angles that differ modulo 180 degrees, not {tuple(angles)}")
    doubled = torch.tensor(angles, dtype=torch.float64).deg2rad() * 2
    return torch.stack([torch.ones_like(doubled), doubled.cos(), doubled.sin()], 1).round(decimals=14) / 2


def pseudo_inverse(angles: Angles = ANGLES) -> Tensor:
    r""":math:`A^\dagger = (A^\top A)^{-1} A^\top`, in float64."""
    a = calibration(angles)
    return torch.linalg.solve(a.T @ a, a.T)


@lru_cache(maxsize=32)
@torch.inference_mode(False)
def _matrix(kind: str, angles: tuple[float, ...], dtype: torch.dtype, device: torch.device) -> Tensor:
    if kind == "printed" and angles != ANGLES:
        raise ValueError(f"the printed inverse is for the angles {ANGLES} alone")
    makers = {"forward": calibration, "inverse": pseudo_inverse, "printed": lambda _: torch.tensor(PRINTED_INVERSE)}
    return makers[kind](angles).to(dtype).to(device)


def _apply(kind: str, angles: Angles, pixels: Tensor) -> Tensor:
    pixels = pixels.to(
        torch.promote_types(pixels.dtype, torch.float32) if pixels.is_floating_point() else torch.float32
    )
    matrix = _matrix(kind, tuple(angles), pixels.dtype, pixels.device)
    if pixels.shape[-1] != matrix.shape[1]:
        raise ValueError(f"the last axis must hold {matrix.shape[1]} values, but the shape is {tuple(pixels.shape)}")
    # The result is stored plane by plane, where work on one component runs several times faster.
    given = pixels.movedim(-1, 0).reshape(matrix.shape[1], -1)
    plain = pixels.is_cpu and not pixels.requires_grad
    with torch.autocast(pixels.device.type, enabled=False):
        planes = torch.matmul(matrix, given, out=empty((len(matrix), given.shape[1]), given.dtype) if plain else None)
    return planes.view(-1, *pixels.shape[:-1]).movedim(0, -1)


def to_stokes(y: Tensor, angles: Angles = ANGLES, printed: bool = False) -> Tensor:
    r""":math:`s = A^\dagger y`, from (..., angles) to (..., 3). ``printed`` takes the thesis's eq. 3.2 instead.

    >>> to_stokes(torch.tensor([3, 2, 1, 2])).tolist()
    [4.0, 2.0, 0.0]
    """
    return _apply("printed" if printed else "inverse", angles, y)


def to_intensities(s: Tensor, angles: Angles = ANGLES) -> Tensor:
    """:math:`y = A s` (eq. 3.1), from (..., 3) to (..., angles)."""
    return _apply("forward", angles, s)


def polarised(s: Tensor) -> Tensor:
    r""":math:`\sqrt{s_1^2 + s_2^2}`, the polarised part of the intensity. Its gradient at 0 is 0."""
    return (s[..., 1].square() + s[..., 2].square()).clamp_min(1e-30).sqrt()


def degree(s: Tensor) -> Tensor:
    """The degree of linear polarisation, which is over 1 outside the cone, and 0 where there is no light."""
    return torch.where(s[..., 0] > 0, polarised(s) / s[..., 0].clamp_min(1e-12), 0)


def angle(s: Tensor) -> Tensor:
    r""":math:`\frac{1}{2} \operatorname{atan2}(s_2, s_1)`, from 0 up to 180 degrees."""
    return (torch.atan2(s[..., 2], s[..., 1]).rad2deg() / 2 + 180).fmod(180)


def angle_gap(first: Tensor, second: Tensor) -> Tensor:
    """How far apart two angles of polarisation are, from 0 to 90 degrees.

    >>> angle_gap(torch.tensor(179.0), torch.tensor(1.0)).item()
    2.0
    """
    return ((first - second + 90) % 180 - 90).abs()
