"""Methods that search a generator's latent space afresh for every map."""

from collections.abc import Iterator
from itertools import combinations

import torch
from torch import Tensor, nn
from torch.nn.functional import logsigmoid, normalize

from gancond.reconstruction.masks import random_pixels
from gancond.training import Batch, Phase, Task


def known_error(x: Tensor, y: Tensor, mask: Tensor) -> Tensor:
    """Each image's mean squared error at its known pixels."""
    return ((x - y).square().mean(1, keepdim=True) * mask).sum((1, 2, 3)) / mask.sum((1, 2, 3)).clamp_min(1)


@torch.no_grad()
def best_start(g: nn.Module, y: Tensor, mask: Tensor, candidates: Tensor) -> Tensor:
    """For each map, the candidate ``z`` that fits it best. From a random one, a saturated pixel has no gradient."""
    x, known = g(candidates).flatten(1), mask.expand_as(y).flatten(1)
    return candidates[(known @ x.square().T - 2 * (known * y.flatten(1)) @ x.T).argmin(1)]


def latent_search(
    g: nn.Module, d: nn.Module | None, y: Tensor, mask: Tensor, z: Tensor, lam: float = 0.003, lr: float = 0.1
) -> Iterator[Tensor]:
    """Eq. 2.18, after Yeh et al.: move ``z`` to fit each map and to please ``d``, without end.

    Yields each map's best image so far, starting with ``g(z)``.
    """
    z, best, lowest = z.clone().requires_grad_(), y, y.new_full((len(y),), torch.inf)
    optimiser = torch.optim.Adam([z], lr)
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


class LearnedSensing(nn.Module):
    """A generator that is trained so that a few gradient steps on ``z`` fit a map (Wu et al., 2019).

    With a ``measure`` network, which reads a masked image, the fit is judged on its output: deep compressed sensing.
    """

    def __init__(self, g: nn.Module, latent: int, measure: nn.Module | None = None, steps: int = 3) -> None:
        super().__init__()
        self.g, self.latent, self.measure, self.steps = g, latent, measure, steps
        self.log_rate = nn.Parameter(torch.zeros(()))

    def sense(self, x: Tensor, mask: Tensor) -> Tensor:
        """Scaled so that, on average, distances between measurements are root mean squares between images."""
        seen = ((x + 1) * mask).flatten(1) / (x.shape[1] * mask.flatten(1).sum(1, keepdim=True).clamp_min(1)).sqrt()
        return seen if self.measure is None else self.measure(8 * seen) / 4

    def misfit(self, x: Tensor, y: Tensor, mask: Tensor) -> Tensor:
        return (self.sense(x, mask) - self.sense(y, mask)).square().sum(1)

    def forward(self, y: Tensor, mask: Tensor, z: Tensor) -> tuple[Tensor, Tensor]:
        """The image before the search, and after it."""
        radius = self.latent**0.5
        with torch.enable_grad():
            z = (radius * normalize(z)).requires_grad_()
            x = first = self.g(z).view_as(y)
            for _ in range(self.steps):
                (gradient,) = torch.autograd.grad(self.misfit(x, y, mask).sum(), z, create_graph=self.training)
                z = radius * normalize(z - self.latent * self.log_rate.exp() * gradient)
                x = self.g(z).view_as(y)
        return first, x


class SensingTask(Task):
    """Eq. 2.10 or, where the model has a learned measurement, eq. 2.11 and 2.12."""

    images: Tensor

    def __init__(self, sensing: LearnedSensing, images: Tensor, density: float, batch: int = 32) -> None:
        super().__init__()
        self.sensing, self.density, self.count = sensing, density, batch
        self.register_buffer("images", images, persistent=False)

    @property
    def model(self) -> nn.Module:
        return self.sensing

    def phases(self) -> list[Phase]:
        generator = Phase(
            "generator", [*self.sensing.g.parameters(), self.sensing.log_rate], self.generator_terms, 1e-3
        )
        if self.sensing.measure is None:
            return [generator]
        return [generator, Phase("measure", list(self.sensing.measure.parameters()), self.measure_terms, 1e-3)]

    def batch(self, rng: torch.Generator) -> Batch:
        x = self.images[torch.randint(len(self.images), (self.count,), generator=rng, device=rng.device)]
        z = torch.randn(self.count, self.sensing.latent, generator=rng, device=rng.device)
        return {"x": x, "mask": random_pixels(x, self.density, rng), "z": z}

    def isometry(self, images: list[Tensor], mask: Tensor) -> Tensor:
        """How far measuring changes the distances among ``images``: the restricted isometry of eq. 2.3."""
        pairs = combinations([(x.flatten(1) / x[0].numel() ** 0.5, self.sensing.sense(x, mask)) for x in images], 2)
        return torch.stack([(a - b).norm(dim=1) - (fa - fb).norm(dim=1) for (a, fa), (b, fb) in pairs]).square().mean()

    def generator_terms(self, batch: Batch) -> dict[str, Tensor]:
        x, mask = batch["x"], batch["mask"]
        first, last = self.sensing(x, mask, batch["z"])
        batch["first"], batch["last"] = first.detach(), last.detach()
        terms = {"measurement": self.sensing.misfit(last, x, mask).mean()}
        return terms if self.sensing.measure else terms | {"isometry": self.isometry([x, first, last], mask)}

    def measure_terms(self, batch: Batch) -> dict[str, Tensor]:
        return {"isometry": self.isometry([batch["x"], batch["first"], batch["last"]], batch["mask"])}
