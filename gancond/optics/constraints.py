"""The constraints of eq. 3.7: calibration (C1), the cone (C2) and some light (C3). Losses are means over pixels."""

import torch
from torch import Tensor

from gancond.optics.stokes import ANGLES, Angles, polarised, to_intensities, to_stokes


def project_cone(s: Tensor) -> Tensor:
    r"""The nearest point with :math:`\|(s_1, s_2)\| \le s_0`: eq. 3.15, with the case that it leaves out.

    >>> project_cone(torch.tensor([[2.0, 1, 0], [1, 3, 0], [-3, 1, 0]])).tolist()
    [[2.0, 1.0, 0.0], [2.0, 2.0, 0.0], [0.0, 0.0, 0.0]]
    """
    s0, radius = s[..., 0], polarised(s)
    height = ((s0 + radius) / 2).clamp_min(0)
    outside = radius > s0
    shrink = torch.where(outside, height / radius.clamp_min(1e-12), 1)
    return torch.stack([torch.where(outside, height, s0), shrink * s[..., 1], shrink * s[..., 2]]).movedim(0, -1)


def project(y: Tensor, angles: Angles = ANGLES) -> Tensor:
    r""":math:`A \, \Pi(A^\dagger y)` (eq. 3.16): intensities that meet C1 and C2."""
    return to_intensities(project_cone(to_stokes(y, angles)), angles)


def calibration_loss(y: Tensor, angles: Angles = ANGLES) -> Tensor:
    r""":math:`\|y - A A^\dagger y\|^2`: eq. 3.9, squared as in algorithm 5."""
    return (y - to_intensities(to_stokes(y, angles), angles)).square().sum(-1).mean()


def cone_loss(y: Tensor, angles: Angles = ANGLES) -> Tensor:
    r""":math:`\max(s_1^2 + s_2^2 - s_0^2, 0)` (eq. 3.10)."""
    s0, s1, s2 = to_stokes(y, angles).square().unbind(-1)
    return (s1 + s2 - s0).relu().mean()


def proximal_loss(y: Tensor, angles: Angles = ANGLES) -> Tensor:
    r""":math:`\|s - \Pi(s)\|^2` (eq. 3.17). Its gradient is :math:`2 (s - \Pi(s))`, so none need pass through Π."""
    s = to_stokes(y, angles)
    return (s - project_cone(s.detach())).square().sum(-1).mean()


def violations(y: Tensor, angles: Angles = ANGLES, printed: bool = False) -> dict[str, float]:
    r"""Table 3.2's measures of one image, which used the ``printed`` inverse.

    ``residual`` is :math:`\|y - A A^\dagger y\| / (\|y\| + \|A A^\dagger y\|)`. The rest are the shares of
    pixels that break C1, C2 and C3 by more than floating-point error.
    """
    error = 16 * torch.finfo(y.dtype if y.is_floating_point() else torch.float64).eps
    y = y.cpu().double()
    s = to_stokes(y, angles, printed)
    rebuilt, slack = to_intensities(s, angles), error * y.abs().amax(-1)
    return {
        "residual": ((y - rebuilt).norm() / (y.norm() + rebuilt.norm()).clamp_min(1e-30)).item(),
        "uncalibrated": ((y - rebuilt).abs().amax(-1) > slack).double().mean().item(),
        "outside_cone": (polarised(s) > s[..., 0] + slack + 1e-14).double().mean().item(),
        "dark": (s[..., 0] <= 0).double().mean().item(),
    }
