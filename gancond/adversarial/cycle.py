"""CycleGAN (Zhu et al., 2017): translation between two sets of images that are not paired."""

from collections.abc import Callable

import torch
from torch import Tensor, nn
from torch.nn.functional import l1_loss

from gancond.adversarial.losses import judged, least_squares_loss
from gancond.training import Batch, Phase, Task

Sampler = Callable[[int, torch.Generator], Tensor]


class Pool(nn.Module):
    """Earlier generated images, which keep D from forgetting what G used to do."""

    images: Tensor
    filled: Tensor

    def __init__(self, size: int, shape: torch.Size) -> None:
        super().__init__()
        self.register_buffer("images", torch.zeros(size, *shape))
        self.register_buffer("filled", torch.zeros(size, 1, 1, 1, dtype=torch.bool))

    def forward(self, new: Tensor, slots: Tensor, swap: Tensor) -> Tensor:
        """Where ``swap`` is true, trade each of ``new`` for the image in its slot."""
        old, swap = self.images[slots], swap.view(-1, 1, 1, 1)
        shown = torch.where(swap & self.filled[slots], old, new)
        self.images[slots] = torch.where(swap | ~self.filled[slots], new, old)
        self.filled.index_fill_(0, slots, True)
        return shown


class CycleGAN(Task):
    """Algorithm 2 of the thesis, with each generator set against the discriminator of the domain that it writes.

    Args:
        generators: ``g_xy`` and ``g_yx``. They are the model that is kept.
        discriminators: ``d_x`` and ``d_y``, each giving a list of score maps.
        samplers: For X and for Y, functions from a count and a random generator to images.
        lam: The weight of the two round trips.
        pool: How many earlier images of each domain D may be shown.
        orthogonal: Whether weight matrices move by Muon.
    """

    def __init__(
        self,
        generators: tuple[nn.Module, nn.Module],
        discriminators: tuple[nn.Module, nn.Module],
        samplers: tuple[Sampler, Sampler],
        *,
        batch: int = 1,
        lam: float = 10.0,
        lr: float = 2e-4,
        momentum: float = 0.5,
        pool: int = 0,
        orthogonal: bool = False,
    ) -> None:
        super().__init__()
        self.g = nn.ModuleDict(dict(zip(("xy", "yx"), generators, strict=True)))
        self.d = nn.ModuleDict(dict(zip("xy", discriminators, strict=True)))
        self.draw_x, self.draw_y = samplers
        self.count, self.lam, self.lr, self.momentum, self.orthogonal = batch, lam, lr, momentum, orthogonal
        self.pool_size = pool and max(pool, batch)
        pooled = zip("xy", samplers, strict=True) if pool else ()
        self.pools = nn.ModuleDict(
            {k: Pool(self.pool_size, draw(1, torch.Generator()).shape[1:]) for k, draw in pooled}
        )

    @property
    def model(self) -> nn.Module:
        return self.g

    def phases(self) -> list[Phase]:
        g, d = list(self.g.parameters()), list(self.d.parameters())
        return [
            Phase("generators", g, self.generator_terms, self.lr, (self.momentum, 0.99), self.orthogonal),
            Phase("discriminators", d, self.discriminator_terms, self.lr, (0.5, 0.99), self.orthogonal),
        ]

    def batch(self, rng: torch.Generator) -> Batch:
        batch = {"x": self.draw_x(self.count, rng), "y": self.draw_y(self.count, rng)}
        if self.pool_size:
            batch["slots"] = torch.randperm(self.pool_size, generator=rng, device=rng.device)[: self.count]
            batch["swap"] = torch.rand(self.count, generator=rng, device=rng.device) < 0.5
        return batch

    def admit(self, y: Tensor) -> Tensor:
        """What the other networks see of an output of ``g_xy``. A constrained task projects it here."""
        return y

    def generator_terms(self, batch: Batch) -> dict[str, Tensor]:
        x, y = batch["x"], batch["y"]
        batch["raw_y"] = self.g["xy"](x)
        batch["fake_x"], batch["fake_y"] = self.g["yx"](y), self.admit(batch["raw_y"])
        batch["back_x"] = self.g["yx"](batch["fake_y"])
        return {
            "fool_x": least_squares_loss(self.d["x"](batch["fake_x"]), 1),
            "fool_y": least_squares_loss(self.d["y"](batch["fake_y"]), 1),
            "cycle_x": self.lam * l1_loss(batch["back_x"], x),
            "cycle_y": self.lam * l1_loss(self.admit(self.g["xy"](batch["fake_x"])), y),
        }

    def discriminator_terms(self, batch: Batch) -> dict[str, Tensor]:
        terms = {}
        for domain in "xy":
            fake = batch[f"fake_{domain}"].detach()
            if self.pool_size:
                fake = self.pools[domain](fake, batch["slots"], batch["swap"])
            terms[f"judge_{domain}"] = judged(self.d[domain], batch[domain], fake)
        return terms
