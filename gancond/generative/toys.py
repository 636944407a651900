"""Mixtures in the plane, whose density is known and whose modes can be counted, and networks to learn them."""

import math

import torch
from torch import Tensor, nn
from torch.distributions import Categorical, Independent, MixtureSameFamily, Normal

from gancond.nets.small import mlp


class Modes(MixtureSameFamily):
    """Equally likely round Gaussians at ``centres``."""

    def __init__(self, centres: Tensor, deviation: float) -> None:
        super().__init__(Categorical(torch.ones(len(centres))), Independent(Normal(centres, deviation), 1))
        self.centres, self.deviation = centres, deviation

    def coverage(self, samples: Tensor) -> dict[str, float]:
        """``quality``: the share of samples within three deviations of a centre. ``modes``: how many centres have
        at least a tenth of their fair share of all the samples that near.

        >>> grid_of_25().coverage(torch.tensor([[0.0, 0.0], [0.5, 0.5]]))
        {'modes': 1.0, 'quality': 0.5}
        """
        distance, nearest = torch.cdist(samples, self.centres).min(1)
        good = distance < 3 * self.deviation
        shares = nearest[good].bincount(minlength=len(self.centres)) / len(samples)
        return {"modes": float((shares >= 0.1 / len(self.centres)).sum()), "quality": good.float().mean().item()}


def grid_of_25() -> Modes:
    return Modes(torch.cartesian_prod(*[torch.arange(-2.0, 3.0)] * 2), 0.05)


def ring_of_8() -> Modes:
    turns = torch.arange(8) * math.pi / 4
    return Modes(2 * torch.stack([turns.cos(), turns.sin()], 1), 0.05)


class Waves(nn.Module):
    """A point beside sines of it in random directions. From these, a small network learns narrow modes in seconds."""

    frequencies: Tensor
    phases: Tensor

    def __init__(self, count: int) -> None:
        super().__init__()
        self.register_buffer("frequencies", 1.5 * torch.randn(2, count - 2))
        self.register_buffer("phases", 2 * math.pi * torch.rand(count - 2))

    def forward(self, x: Tensor) -> Tensor:
        return torch.cat([x, ((x[..., None] * self.frequencies).sum(1) + self.phases).sin()], 1)


def players(outputs: int = 1, pack: int = 1) -> tuple[nn.Module, nn.Module]:
    """A generator from 2 noise values to the plane, and a discriminator of ``pack`` points at a time."""
    g = mlp(2, 64, 64, 64, 2)
    for layer in g.modules():
        if isinstance(layer, nn.Linear):  # So that the first samples are as widely spread as the data.
            nn.init.kaiming_normal_(layer.weight)
    return g, nn.Sequential(Waves(64), nn.Unflatten(0, (-1, pack)), nn.Flatten(), mlp(64 * pack, 64, 64, outputs))
