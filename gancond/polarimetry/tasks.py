"""The objectives of chapter 3, as tasks for the training loop."""

from abc import abstractmethod
from typing import cast

import torch
from torch import Tensor, nn
from torch.nn.functional import avg_pool2d, kl_div, l1_loss

from gancond.adversarial import CycleGAN, least_squares_loss
from gancond.adversarial.cycle import Sampler
from gancond.adversarial.losses import judged
from gancond.nets.blocks import bound
from gancond.nets.discriminators import PatchGAN, ScaleDiscriminator
from gancond.nets.translation import with_height
from gancond.optics import calibration_loss, cone_loss, project, project_cone, proximal_loss, to_stokes
from gancond.polarimetry.generators import Colouriser, Polariser
from gancond.polarimetry.settings import Settings
from gancond.polarimetry.tone import luminance
from gancond.training import Batch


class Judge(nn.Module):
    """A discriminator of images from 0 to 1, or with ``ratios`` of (s1, s2) / s0, averaged to hide sensor noise."""

    def __init__(self, channels: int, settings: Settings, ratios: bool = False) -> None:
        super().__init__()
        self.ratios, self.compact = ratios, settings.architecture == "compact"
        fine, middle, coarse = (max(8, 3 * width // 4) for width in settings.widths[:3])
        self.network = (
            ScaleDiscriminator(2, channels + 1, (fine, middle, coarse), 2 if ratios else 4)
            if self.compact
            else PatchGAN(channels, settings.widths[0])
        )
        if self.compact:
            bound(self.network)

    def forward(self, image: Tensor) -> list[Tensor]:
        image = 4 * avg_pool2d(image, 4) if self.ratios else 2 * image - 1
        return self.network(with_height(image) if self.compact else image)


class TranslationTask(CycleGAN):
    """A CycleGAN built from ``Settings``, which may have to keep what a ``task_network`` reads."""

    def __init__(
        self,
        generators: nn.ModuleDict,
        samplers: tuple[Sampler, Sampler],
        settings: Settings,
        task_network: nn.Module | None = None,
    ) -> None:
        s = self.settings = settings
        pair, muon = (generators["xy"], generators["yx"]), s.architecture == "compact"
        judges, pool = self.judges()
        super().__init__(
            pair, judges, samplers, batch=s.batch, lam=s.lam, lr=s.lr, momentum=s.momentum, pool=pool, orthogonal=muon
        )
        self.task_network = task_network

    @abstractmethod
    def judges(self) -> tuple[tuple[nn.Module, nn.Module], int]:
        """``d_x`` and ``d_y``, and how many earlier images they may be shown."""

    def consistency_terms(self, x: Tensor, back: Tensor, intensity: Tensor | None = None) -> dict[str, Tensor]:
        """A frozen network must read the round trip (TD-GAN) and the translation (CyCADA) as it reads ``x``."""
        if self.task_network is None:
            return {}
        self.task_network.eval()
        pairs = [(back, x)]
        if intensity is not None:  # In grey and at one exposure, so that a network of colour images can read both.
            grey = luminance(x)
            exposure = grey.mean((2, 3), keepdim=True) / intensity.mean((2, 3), keepdim=True).clamp_min(1e-4)
            pairs.append(((exposure * intensity).expand_as(x), grey.expand_as(x)))
        made, source = (torch.cat(images) for images in zip(*pairs, strict=True))
        read, expected = (self.task_network(images).float().log_softmax(1) for images in (made, source))
        divergence = kl_div(read, expected, reduction="none", log_target=True).sum(1).mean()
        return {"consistency": self.settings.consistency * divergence}


class ConstrainedCycleGAN(TranslationTask):
    """CycleGAN and algorithms 5, 6 and 7, which differ only in ``admit`` and in the penalties."""

    def judges(self) -> tuple[tuple[nn.Module, nn.Module], int]:
        return (Judge(3, self.settings), Judge(4, self.settings)), self.settings.pool

    def admit(self, y: Tensor) -> Tensor:
        return project(y.movedim(1, -1)).movedim(-1, 1) if self.settings.constraint == "projected" else y

    def batch(self, rng: torch.Generator) -> Batch:
        batch = super().batch(rng)
        # Real frames miss the calibration a little, and D would know projected images by that alone.
        return batch | {"y": self.admit(batch["y"])}

    def generator_terms(self, batch: Batch) -> dict[str, Tensor]:
        s, terms = self.settings, super().generator_terms(batch)
        y = batch["raw_y"].movedim(1, -1)
        if s.constraint != "none":
            terms["calibration"] = s.mu * calibration_loss(y)
        if s.constraint == "relaxed":
            terms["cone"] = s.nu * cone_loss(y)
        if s.constraint == "proximal":
            terms["cone"] = s.nu * proximal_loss(y)
        return terms | self.consistency_terms(batch["x"], batch["back_x"], batch["fake_y"].mean(1, keepdim=True))


def _length(vectors: Tensor) -> Tensor:
    return (vectors.square().sum(1) + 1e-6).sqrt()


class ExactCycleGAN(TranslationTask):
    """A CycleGAN whose generators both keep the brightness, so that each round trip is a paired regression."""

    def judges(self) -> tuple[tuple[nn.Module, nn.Module], int]:
        return (nn.Identity(), Judge(2, self.settings, ratios=True)), 0

    def batch(self, rng: torch.Generator) -> Batch:
        batch = super().batch(rng)
        count = self.count
        exposure, contrast = (2 * torch.rand(2, count, 1, 1, 1, generator=rng, device=rng.device) - 1).exp()
        stokes = project_cone(to_stokes(batch["y"].movedim(1, -1))).movedim(-1, 1)
        s0 = stokes[:, :1] + 1e-4
        # The photograph that some colour camera might have taken, exposed as the real photographs are.
        typical = luminance(batch["x"]).mean((2, 3), keepdim=True) * exposure**0.25
        grey = s0 ** (contrast**0.25 / self.polariser.tone.power)
        grey = (grey * typical / grey.mean((2, 3), keepdim=True)).clamp_max(1)
        z = torch.randn(2 * count, self.settings.noise, generator=rng, device=rng.device)
        return batch | {"grey": grey, "ratios": stokes[:, 1:] / s0, "z": torch.cat([0 * z[:count], z])}

    @property
    def polariser(self) -> Polariser:
        return cast(Polariser, self.g["xy"])

    def generator_terms(self, batch: Batch) -> dict[str, Tensor]:
        s, x = self.settings, batch["x"][: -(-self.count // 3)]  # Most is learned from the frames.
        grey = luminance(x)
        batch["fake"] = self.polariser.polarisation(grey, None)
        back = cast(Colouriser, self.g["yx"]).coloured(grey)
        return {
            "fool_y": s.adversarial * least_squares_loss(self.d["y"](batch["fake"]), 1),
            "cycle_x": s.lam * l1_loss(back, x),
            **self.round_trip_terms(batch),
        } | self.consistency_terms(x, back)

    def round_trip_terms(self, batch: Batch) -> dict[str, Tensor]:
        """From a real frame to its grey photograph and back, without noise and twice with it."""
        lam, truth = self.settings.lam, avg_pool2d(batch["ratios"], 2)
        again = avg_pool2d(self.polariser.polarisation(batch["grey"], batch["z"]), 2)
        best, first, second = again.chunk(3) if self.settings.noise else [again] * 3
        # Where the angle is in doubt, the nearest vector is a short one. The degree must not shrink with it.
        miss = _length(best - truth) + (_length(best) - _length(truth)).abs()
        # The energy score asks the noise for as much spread as the truth has.
        energy = _length(first - truth) + _length(second - truth) - _length(first - second)
        return {"cycle_y": lam * miss.mean(), "spread": lam * energy.mean() / 4}

    def discriminator_terms(self, batch: Batch) -> dict[str, Tensor]:
        return {"judge_y": judged(self.d["y"], batch["ratios"], batch["fake"].detach())}
