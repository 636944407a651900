"""Compressed sensing with a generator that is trained to be searched."""

from itertools import combinations

import torch
from torch import Tensor, nn
from torch.nn.functional import normalize

from gancond.reconstruction.masks import random_pixels
from gancond.training import Batch, Phase, Task

SEARCH_STEPS, BATCH = 3, 32


class LearnedSensing(nn.Module):
    """A generator that is trained so that a few gradient steps on ``z`` fit a map (Wu et al., 2019).

    With a ``measure`` network, which reads a masked image, the fit is judged on its output: deep compressed sensing.
    """

    def __init__(self, g: nn.Module, latent: int, measure: nn.Module | None = None) -> None:
        super().__init__()
        self.g, self.latent, self.measure = g, latent, measure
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
            for _ in range(SEARCH_STEPS):
                (gradient,) = torch.autograd.grad(self.misfit(x, y, mask).sum(), z, create_graph=self.training)
                z = radius * normalize(z - self.latent * self.log_rate.exp() * gradient)
                x = self.g(z).view_as(y)
        return first, x


class SensingTask(Task):
    """Eq. 2.10 or, where the model has a learned measurement, eq. 2.11 and 2.12."""

    images: Tensor

    def __init__(self, sensing: LearnedSensing, images: Tensor, density: float) -> None:
        super().__init__()
        self.sensing, self.density = sensing, density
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
        x = self.images[torch.randint(len(self.images), (BATCH,), generator=rng, device=rng.device)]
        z = torch.randn(BATCH, self.sensing.latent, generator=rng, device=rng.device)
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
