"""Random variations on windows of a facies image, for images too small to show every variation themselves."""

from collections.abc import Sequence

import torch
from torch import Tensor
from torch.nn.functional import affine_grid, grid_sample

from gancond.nets.blocks import blur

# At full strength: radians, the logarithm of the stretch, and enough to grow a facies by up to a cell.
TURN, STRETCH, SWELL = 0.25, 0.2, 2.5


def half_turns(windows: Tensor, rng: torch.Generator) -> Tensor:
    """Turn about half of the ``windows`` over, which keeps every direction's variogram."""
    turned = torch.rand(len(windows), *[1] * (windows.ndim - 1), generator=rng, device=rng.device) < 0.5
    return torch.where(turned, windows.flip(list(range(2, windows.ndim))), windows)


def warp(windows: Tensor, pushes: Tensor, shape: Sequence[int], strength: float, rng: torch.Generator) -> Tensor:
    """Cut ``shape`` from each of the larger one-hot ``windows``: turned in plan, stretched, and with facies swollen.

    Each cut lies as near as it can to the window's centre before its push (see :meth:`Patches.pushed`).
    """
    count, facies, *grid = windows.shape
    dims, device = len(grid), windows.device

    def uniform(*size: int) -> Tensor:
        return 2 * torch.rand(count, *size, generator=rng, device=device) - 1

    angle = strength * TURN * uniform()
    rotation = torch.eye(dims, device=device).repeat(count, 1, 1)
    rotation[:, :2, :2] = torch.stack([angle.cos(), -angle.sin(), angle.sin(), angle.cos()], 1).view(count, 2, 2)
    stretch = (strength * STRETCH * (uniform(1) + uniform(dims) / 2)).exp()
    # affine_grid counts x first, and runs from -1 to 1 across a window.
    small, large = (torch.tensor(sides[::-1], device=device) for sides in (tuple(shape), grid))
    matrix = rotation * (stretch * small)[:, None] / large[:, None]
    room = (1 - 0.85 * matrix.abs().sum(2)).clamp_min(0)
    centre = (-2 * pushes.flip(1) / large).clamp(-room, room)
    places = affine_grid(torch.cat([matrix, centre[..., None]], 2), [count, facies, *shape], align_corners=False)
    shares = grid_sample(windows, places, padding_mode="reflection", align_corners=False)

    favour = strength * SWELL * uniform(facies, *[1] * dims)
    votes = shares + (favour - favour.amin(1, keepdim=True)) * blur(shares, 1.0 if dims == 2 else 0.6)
    return torch.zeros_like(votes).scatter_(1, votes.max(1, keepdim=True).indices, 1)
