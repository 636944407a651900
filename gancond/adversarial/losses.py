"""Adversarial losses, on a discriminator's logits at one or more scales."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.nn.functional import softplus


def discriminator_loss(real: Sequence[Tensor], fake: Sequence[Tensor]) -> Tensor:
    r""":math:`-\log D(x) - \log(1 - D(G(z)))`, averaged over patches and scales."""
    losses = [softplus(-r).mean() + softplus(f).mean() for r, f in zip(real, fake, strict=True)]
    return torch.stack(losses).mean()


def generator_loss(fake: Sequence[Tensor]) -> Tensor:
    r""":math:`-\log D(G(z))`, the non-saturating loss: it keeps its gradient when D is winning."""
    return torch.stack([softplus(-f).mean() for f in fake]).mean()


def least_squares_loss(scores: Sequence[Tensor], target: float) -> Tensor:
    r""":math:`(D - t)^2`, averaged over patches and scales. LSGAN's target is 1 for real and 0 for generated."""
    return torch.stack([(score - target).square().mean() for score in scores]).mean()


def judged(discriminator: nn.Module, real: Tensor, fake: Tensor) -> Tensor:
    """A discriminator's least-squares loss, from one pass over both batches."""
    scores = discriminator(torch.cat([real, fake]))
    on_real, on_fake = [s[: len(real)] for s in scores], [s[len(real) :] for s in scores]
    return least_squares_loss(on_real, 1) + least_squares_loss(on_fake, 0)
