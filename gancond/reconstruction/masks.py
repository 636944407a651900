"""The random masks of training."""

import torch
from torch import Tensor


def random_masks(count: int, grid: tuple[int, ...], density: float, rng: torch.Generator) -> Tensor:
    """Return (count, 1, *grid) masks of the kinds that users bring.

    Most have from none to 2.4 times ``density`` of their cells set, and a few ten times that. Some are
    boreholes, whole lines along the first axis: half in 3-D, and a few in 2-D, for cross-sections.
    """

    def uniform(*shape: int) -> Tensor:
        return torch.rand(count, 1, *shape, generator=rng, device=rng.device)

    once = [1] * len(grid)
    share = density * (2.55 * uniform(*once) - 0.15)
    share = torch.where(uniform(*once) < 0.04, 10 * share, share)
    boreholes = uniform(*once) < (0.5 if len(grid) == 3 else 0.04)
    return torch.where(boreholes, uniform(1, *grid[1:]) < 3 * share, uniform(*grid) < share).float()


def random_pixels(images: Tensor, density: float, rng: torch.Generator) -> Tensor:
    """Masks for ``images`` that keep each pixel with probability ``density``."""
    return (torch.rand(images[:, :1].shape, generator=rng, device=rng.device) < density).float()
