"""Methods that search a generator's latent space afresh for every map."""

from collections.abc import Iterator

import torch
from torch import Tensor, nn
from torch.nn.functional import logsigmoid


def known_error(x: Tensor, y: Tensor, mask: Tensor) -> Tensor:
    """Each image's mean squared error at its known pixels."""
    return ((x - y).square().mean(1, keepdim=True) * mask).sum((1, 2, 3)) / mask.sum((1, 2, 3)).clamp_min(1)


@torch.no_grad()
def best_start(g: nn.Module, y: Tensor, mask: Tensor, candidates: Tensor) -> Tensor:
    """For each map, the candidate ``z`` that fits it best. From a random one, a saturated pixel has no gradient."""
    x, known = g(candidates).flatten(1), mask.expand_as(y).flatten(1)
    return candidates[(known @ x.square().T - 2 * (known * y.flatten(1)) @ x.T).argmin(1)]


def latent_search(
    g: nn.Module, d: nn.Module | None, y: Tensor, mask: Tensor, z: Tensor, lam: float = 0.003
) -> Iterator[Tensor]:
    """Eq. 2.18, after Yeh et al.: move ``z`` to fit each map and to please ``d``, without end.

    Yields each map's best image so far, starting with ``g(z)``.
    """
    z, best, lowest = z.clone().requires_grad_(), y, y.new_full((len(y),), torch.inf)
    optimiser = torch.optim.Adam([z], 0.1)
    while True:
        with torch.enable_grad():
            x = g(z)
            # Once D is well convinced, there is no more to gain from it.
            losses = known_error(x, y, mask) + (0 if d is None else lam * logsigmoid(-d(x)).clamp_min(-1).flatten())
            total = losses.sum()
        best = torch.where((losses < lowest).view(-1, 1, 1, 1), x.detach(), best)
        lowest = lowest.minimum(losses.detach())
        yield best
        (z.grad,) = torch.autograd.grad(total, z)
        optimiser.step()
        z.data.clamp_(-2.5, 2.5)
