"""Making samples meet the known cells by bending their surroundings, instead of pasting values in."""

import torch
from torch import Tensor

from gancond.nets.blocks import blur_reach, spread

# Each round is narrower, so that close cells that disagree are settled last.
VALUE_WIDTHS = (1.5, 1.0, 0.7)
FACIES_WIDTHS = (2.5, 1.5, 1.0)
REACH = max(sum(map(blur_reach, widths)) for widths in (VALUE_WIDTHS, FACIES_WIDTHS))


def honour_values(images: Tensor, y: Tensor, mask: Tensor) -> Tensor:
    """Spread the error at each known cell over its neighbours. ``y`` and ``mask`` hold one map."""
    for width in VALUE_WIDTHS:
        images = images + spread(y - images, mask, width)
    return images


def _raise_bumps(logits: Tensor, planes: Tensor, centres: Tensor, heights: Tensor, width: float) -> None:
    """Add a Gaussian bump at each centre to its plane of ``logits``; where bumps meet, the higher counts."""
    device, grid = logits.device, torch.tensor(logits.shape[2:], device=logits.device)
    steps = torch.arange(-round(2 * width), round(2 * width) + 1, device=device)
    offsets = torch.cartesian_prod(*[steps] * len(grid))
    profile = torch.exp(-offsets.square().sum(1) / (2 * width**2))
    strides = torch.tensor(logits.stride()[2:], device=device)
    flat = logits.view(-1)
    before = flat.clone() if len(centres) * len(offsets) > 2**21 else flat
    for part in torch.arange(len(centres), device=device).split(2**21 // len(offsets)):
        # Beyond the edge a bump lands on the edge cell, where the nearer part of it is higher anyway.
        cells = (centres[part, None] + offsets).clamp_min(0).minimum(grid - 1)
        index = (cells * strides).sum(2) + planes[part, None] * logits.stride(1)
        raised = before[index] + heights[part, None] * profile
        flat.scatter_reduce_(0, index.flatten(), raised.flatten(), "amax")


def honour_facies(logits: Tensor, y: Tensor, mask: Tensor) -> Tensor:
    """Raise the right facies' logit around each well, in place, until it wins there and in a cell beside it.

    Near a boundary, that moves the boundary past the well. ``y`` and ``mask`` hold one map.
    """
    wells, device = mask[0, 0].nonzero(), logits.device
    axes = torch.eye(wells.shape[1], dtype=torch.long, device=device)
    around = wells[:, None] + torch.cat([0 * axes[:1], axes, -axes])  # The well, then its neighbours.
    inside = around.clamp_min(0).minimum(torch.tensor(logits.shape[2:], device=device) - 1)
    cells = (inside * torch.tensor(logits.stride()[2:], device=device)).sum(2)
    given = y[0].flatten(1)[:, cells].argmax(0)
    facies = given[:, 0]
    # A neighbour cannot help if it is off the grid, or is itself a well of another facies.
    barred = (inside != around).any(2) | ((mask.flatten()[cells] > 0) & (given != facies[:, None]))
    for width in FACIES_WIDTHS:
        near = logits.flatten(2)[..., cells]
        behind = near.amax(1) - logits.flatten(1)[:, cells + facies[:, None] * logits.stride(1)]
        easiest = behind.masked_fill(barred, torch.inf)[..., 1:].amin(2).nan_to_num(posinf=0)
        deficit = behind[..., 0].maximum(easiest)
        sample, well = deficit.nonzero(as_tuple=True)
        if len(well) == 0:
            break
        planes = sample * logits.shape[1] + facies[well]
        _raise_bumps(logits, planes, wells[well], 1.3 * deficit[sample, well] + 2, width)
    return logits
