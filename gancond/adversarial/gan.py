"""The plain GAN, for variants to build on."""

import torch
from torch import Tensor, nn
from torch.nn.functional import logsigmoid

from gancond.adversarial.losses import discriminator_loss, generator_loss
from gancond.training import Batch, Phase, Task


class GAN(Task):
    """Algorithm 1 of the thesis, with the non-saturating loss. A variant overrides the terms that it changes.

    Args:
        g: From (n, latent) noise to samples. It is the model that is kept.
        d: From samples to logits.
        data: Real samples, one a row. A batch holds them as ``x``, with noise ``z`` and uniform numbers ``u``.
        latent: The size of the noise.
        labels: If given, a batch also holds the rows' own as ``y``.
        lr: G's learning rate, and D's.
        critic_steps: D's steps for each of G's.
        orthogonal: Whether weight matrices move by Muon.
    """

    data: Tensor
    labels: Tensor | None

    def __init__(
        self,
        g: nn.Module,
        d: nn.Module,
        data: Tensor,
        latent: int,
        *,
        labels: Tensor | None = None,
        batch: int = 64,
        lr: tuple[float, float] = (1e-3, 1e-3),
        momentum: float = 0.5,
        critic_steps: int = 1,
        orthogonal: bool = False,
    ) -> None:
        super().__init__()
        self.g, self.d, self.latent, self.count = g, d, latent, batch
        self.lr, self.betas, self.critic_steps, self.orthogonal = lr, (momentum, 0.99), critic_steps, orthogonal
        self.register_buffer("data", data, persistent=False)
        self.register_buffer("labels", labels, persistent=False)

    @property
    def model(self) -> nn.Module:
        return self.g

    def phases(self) -> list[Phase]:
        g, d = list(self.g.parameters()), list(self.d.parameters())
        return [
            Phase("discriminator", d, self.discriminator_terms, self.lr[1], self.betas, self.orthogonal),
            Phase("generator", g, self.generator_terms, self.lr[0], self.betas, self.orthogonal, self.critic_steps),
        ]

    def batch(self, rng: torch.Generator) -> Batch:
        rows = torch.randint(len(self.data), (self.count,), generator=rng, device=rng.device)
        z = torch.randn(self.count, self.latent, generator=rng, device=rng.device)
        batch = {"x": self.data[rows], "z": z, "u": torch.rand(self.count, 1, generator=rng, device=rng.device)}
        return batch if self.labels is None else batch | {"y": self.labels[rows]}

    def generate(self, batch: Batch) -> Tensor:
        return self.g(batch["z"])

    def fake(self, batch: Batch) -> Tensor:
        """The step's generated samples. Both phases share one pass through G, which D's step does not change."""
        if "fake" not in batch:
            batch["fake"] = self.generate(batch)
        return batch["fake"]

    def judge(self, samples: Tensor, batch: Batch) -> Tensor:
        return self.d(samples)

    def discriminator_terms(self, batch: Batch) -> dict[str, Tensor]:
        real, fake = self.judge(batch["x"], batch), self.judge(self.fake(batch).detach(), batch)
        return {"discrimination": discriminator_loss([real], [fake])}

    def generator_terms(self, batch: Batch) -> dict[str, Tensor]:
        return {"adversarial": generator_loss([self.judge(self.fake(batch), batch)])}


class MinimaxGAN(GAN):
    """Algorithm 1 as printed."""

    def generator_terms(self, batch: Batch) -> dict[str, Tensor]:
        return {"adversarial": logsigmoid(-self.judge(self.fake(batch), batch)).mean()}  # log(1 - D)
