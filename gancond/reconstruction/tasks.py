"""The objectives of chapter 2, as tasks for the training loop."""

from collections.abc import Callable

import torch
from torch import Tensor, nn
from torch.nn import functional

from gancond.adversarial import discriminator_loss, generator_loss
from gancond.data.patches import Patches, WholeImages
from gancond.nets.blocks import blur, pool, spread
from gancond.nets.compact import CompactGenerator, Estimator
from gancond.nets.generator import Generator, per_sample
from gancond.reconstruction.masks import random_masks
from gancond.reconstruction.settings import Settings
from gancond.reconstruction.values import Facies, Values
from gancond.training import Batch, Phase, Task

SHIFTS = 8
Validation = Callable[[Generator], dict[str, float]]


def energy_score(first: Tensor, second: Tensor, truth: Tensor, spread: float = 0.5, power: int = 1) -> Tensor:
    r""":math:`E|G - x|^p - s\,E|G - G'|^p`, from two samples for each map.

    With :math:`s = 1/2` and :math:`p = 1` it is lowest when samples differ from each other as from the truth.
    """
    distance = functional.l1_loss if power == 1 else functional.mse_loss
    return (distance(first, truth) + distance(second, truth)) / 2 - spread * distance(first, second)


class EstimateTask(Task):
    """Plain regression from the known cells to the whole image. It needs no adversary, so it learns fast."""

    def __init__(self, estimator: Estimator, patches: Patches, values: Values, settings: Settings) -> None:
        super().__init__()
        self.estimator, self.patches, self.values, self.settings = estimator, patches, values, settings

    @property
    def model(self) -> nn.Module:
        return self.estimator

    def phases(self) -> list[Phase]:
        return [Phase("estimator", list(self.estimator.parameters()), self.terms, 2e-3, orthogonal=True)]

    def batch(self, rng: torch.Generator) -> Batch:
        x, other = self.patches(2 * self.settings.batch, rng).chunk(2)
        # A half turn keeps every direction's variogram, and doubles a small image.
        x = torch.cat([x, other.flip(list(range(2, x.ndim)))])
        return {"x": x, "mask": random_masks(len(x), self.patches.shape, self.settings.density, rng)}

    def terms(self, batch: Batch) -> dict[str, Tensor]:
        x = batch["x"]
        *_, estimate = self.estimator(self.estimator.bumps(x, batch["mask"]))
        return {"estimate": self.values.misfit(estimate, pool(x, self.estimator.fold)).mean()}


class ReconstructionTask(Task):
    """CGAN, algorithms 3 and 4, and the energy method. They differ in G's terms and in what D is shown."""

    def __init__(
        self,
        generator: Generator,
        discriminator: nn.Module,
        patches: Patches | WholeImages,
        values: Values,
        settings: Settings,
        validation: Validation | None = None,
        sources: WholeImages | None = None,
    ) -> None:
        """The maps are cut from ``sources`` if given, and otherwise from the images that D is shown."""
        super().__init__()
        self.sources = sources
        self.generator, self.discriminator, self.patches = generator, discriminator, patches
        self.values, self.settings, self.validation = values, settings, validation

    @staticmethod
    def discriminator_channels(channels: int, settings: Settings) -> int:
        beside = {"cgan": channels + 1, "cgan_pac": 3 * channels + 2, "pacgan": channels}.get(settings.method, 0)
        return channels + beside + (channels if settings.estimate_steps else 0)

    @property
    def model(self) -> nn.Module:
        return self.generator

    def phases(self) -> list[Phase]:
        s = self.settings
        g, d = ([p for p in net.parameters() if p.requires_grad] for net in (self.generator, self.discriminator))
        muon = s.optimiser == "muon"
        return [
            Phase("generator", g, self.generator_terms, s.lr, (s.momentum, 0.99), muon),
            Phase("discriminator", d, self.discriminator_terms, s.discriminator_lr, (0.5, 0.99), muon),
        ]

    def batch(self, rng: torch.Generator) -> Batch:
        maps, grid = self.settings.batch * (2 if self.settings.method == "cgan_pac" else 1), self.patches.shape
        samples = 2 * maps if self.settings.method in ("pacgan", "energy") else maps
        real = self.patches(2 * maps if self.settings.method == "pacgan" else maps, rng)
        return {
            "real": real,
            "x": real[:maps] if self.sources is None else self.sources(maps, rng),
            "mask": random_masks(maps, grid, self.settings.density, rng),
            "z": torch.randn(samples, *self.generator.noise_shape(grid), generator=rng, device=rng.device),
            # From the step's seed, so that reading it never waits for the device.
            "shift": torch.tensor([rng.initial_seed() // SHIFTS**axis % SHIFTS for axis in range(len(grid))]),
        }

    def generator_terms(self, batch: Batch) -> dict[str, Tensor]:
        s = self.settings
        context = self.generator.encode(batch["x"], batch["mask"])
        output = self.generator.decode(context, batch["z"])
        fake = self.values.image(output)
        batch["fake"] = fake.detach()
        if isinstance(self.generator, CompactGenerator) and s.estimate_steps:
            batch["estimate"] = self.values.image(self.generator.estimate(context))

        terms = {"adversarial": generator_loss(self.discriminator(self.shown(fake, batch)))}
        if not s.method.startswith("cgan"):
            terms["known"] = self.known_term(output, batch)
        if s.method == "energy":
            terms |= self.energy_terms(output, fake, batch)
        return terms

    def known_term(self, output: Tensor, batch: Batch) -> Tensor:
        """Eq. 2.26, as a mean over the known cells."""
        x, mask = (per_sample(batch[name], len(output)) for name in ("x", "mask"))
        return self.settings.lam * (self.misfit(output, x) * mask).sum() / mask.sum().clamp_min(1)

    def roughness_term(self, logits: Tensor) -> Tensor:
        return self.settings.roughness * (logits - blur(logits, 1.0 if logits.ndim == 4 else 0.53)).square().mean()

    def misfit(self, output: Tensor, x: Tensor) -> Tensor:
        if isinstance(self.values, Facies) and self.settings.likelihood == "gaussian":
            return (2 * (self.values.image(output) - x)).square().mean(1, keepdim=True)
        return self.values.misfit(output, x)

    def energy_terms(self, output: Tensor, fake: Tensor, batch: Batch) -> dict[str, Tensor]:
        s = self.settings
        if not isinstance(self.values, Facies):
            first, second = fake.chunk(2)
            return {"energy": s.energy * energy_score(first, second, batch["x"], s.spread)}
        # Speckle would pass for spread: score blurred maps, and charge for rough logits.
        width = 1.5 if fake.ndim == 4 else 0.8
        first, second = blur(fake, width).chunk(2)
        # Between facies a squared distance is an absolute one, so the truth's mean can stand in for it.
        target = batch["estimate"] if "estimate" in batch else blur(batch["x"], width)
        return {
            "energy": s.energy * self.values.channels * energy_score(first, second, target, s.spread, power=2),
            "roughness": self.roughness_term(output),
        }

    def discriminator_terms(self, batch: Batch) -> dict[str, Tensor]:
        real = batch["real"]
        both = torch.cat([self.shown(real, batch | {"x": real}), self.shown(batch["fake"][: len(real)], batch)])
        on_real, on_fake = zip(*(logits.chunk(2) for logits in self.discriminator(both)), strict=True)
        return {"discrimination": discriminator_loss(on_real, on_fake)}

    def shown(self, images: Tensor, batch: Batch) -> Tensor:
        """What D sees of real or generated ``images``."""
        if isinstance(self.values, Facies):  # Unblurred, soft edges alone would give a fake away.
            images = blur(2 * images - 1, 0.85 if images.ndim == 4 else 0.6)
        if self.settings.method in ("cgan", "cgan_pac"):
            known = torch.cat([batch["x"], torch.ones_like(batch["mask"])], 1)
            images = torch.cat([images, spread(known, batch["mask"], 1.0)], 1)
        if self.settings.method in ("pacgan", "cgan_pac"):  # Algorithm 4: two images at once.
            images = torch.cat(images.chunk(2), 1)
        if "estimate" in batch:
            estimate = 2 * batch["estimate"] - 1 if isinstance(self.values, Facies) else batch["estimate"]
            images = torch.cat([images, per_sample(estimate, len(images))], 1)
        if isinstance(self.patches, WholeImages):
            return images
        # A random shift keeps G from exploiting the stride of D's first layer.
        most = SHIFTS if images.ndim == 4 else SHIFTS // 4
        margins = [n for k in batch["shift"].tolist() for n in (k % most, ~k % most)]
        # No facies is grey, so a grey margin would let G pass off grey borders.
        return functional.pad(images, margins, "replicate" if isinstance(self.values, Facies) else "constant")

    def validate(self, model: nn.Module) -> dict[str, float]:
        assert isinstance(model, Generator)
        return self.validation(model) if self.validation else {}
