"""The tasks that train a :class:`~gancond.nets.diffusion.DiffusionGenerator`."""

import math
from functools import cached_property, partial

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import cross_entropy, interpolate

from gancond.adversarial import generator_loss
from gancond.data.patches import Patches, patch_shape
from gancond.data.warps import half_turns, warp
from gancond.nets.blocks import blur, pool
from gancond.nets.diffusion import STAGES, Denoiser, DiffusionGenerator
from gancond.nets.field import RADIUS, MarkovField
from gancond.reconstruction.masks import random_masks
from gancond.reconstruction.settings import Settings
from gancond.reconstruction.tasks import ReconstructionTask
from gancond.reconstruction.traits import looks_the_same_turned, noise_levels, scarcity, unevenness
from gancond.reconstruction.values import Values
from gancond.training import Batch, Phase, Task

# A small image whose bodies are this uneven is warped in full.
UNEVEN = 0.11
# Past this many passes the denoiser learns an image by heart, warped or not.
PASSES, LEAST_STEPS = 1500, 2000
# The weights of keeping to the sketch, and of restoring a real image from its own: for a large image, and for a
# small one, whose sketches deserve less trust.
WEIGHTS = {"keeping": (0.7, 0.07), "restoring": (0.45, 0.09)}


class DenoiseTask(Task):
    """Plain regression from the wells and a noisy sketch to the clean one, at every stage."""

    def __init__(self, denoiser: Denoiser, image: Tensor, values: Values, settings: Settings) -> None:
        """Patches are a third wider than the adversarial ones, and a step sees four times as many."""
        super().__init__()
        self.denoiser, self.values, self.density = denoiser, values, settings.density
        missing = image.isnan().any(0).numpy()
        self.scarcity = scarcity(image)
        self.shape = patch_shape(missing, settings.patch * 4 // 3, denoiser.stride)
        self.patches = Patches(image, self.shape, even=True)
        self.surroundings = Patches(image, patch_shape(missing, 2 * settings.patch, denoiser.stride), even=True)
        self.turnable = looks_the_same_turned(image)
        windows = self.patches(64, torch.Generator().manual_seed(0))
        denoiser.levels.copy_(noise_levels(pool(windows, denoiser.fold)))
        # Bodies that are all of one thickness should stay so.
        self.warping = self.scarcity * float(np.clip(unevenness(windows) / UNEVEN, 0.4, 1))
        self.count = STAGES * settings.batch
        enough = max(LEAST_STEPS, PASSES * int((~missing).sum()) // (self.count * math.prod(self.shape)))
        self.steps = min(settings.estimate_steps, enough)

    @property
    def model(self) -> nn.Module:
        return self.denoiser

    def phases(self) -> list[Phase]:
        return [Phase("denoiser", list(self.denoiser.parameters()), self.terms, 3e-3, orthogonal=True)]

    def batch(self, rng: torch.Generator) -> Batch:
        if self.warping:
            x = warp(*self.surroundings.pushed(self.count, rng), self.shape, self.warping, rng)
        else:
            x = self.patches(self.count, rng)
        if self.turnable:
            x = half_turns(x, rng)
        sketch = pool(x, self.denoiser.fold)
        stage = torch.arange(self.count, device=rng.device) % STAGES
        level = self.denoiser.levels[stage].view(-1, *[1] * (x.ndim - 1))
        noisy = sketch + level * torch.randn(sketch.shape, generator=rng, device=rng.device)
        mask = random_masks(self.count, self.shape, self.density, rng)
        return {"x": x, "mask": mask, "sketch": sketch, "noisy": noisy, "stage": stage}

    def terms(self, batch: Batch) -> dict[str, Tensor]:
        wells = self.denoiser.read(batch["x"], batch["mask"])
        logits = self.denoiser(wells, batch["noisy"], batch["stage"]).contiguous()
        return {"denoising": self.values.misfit(logits, batch["sketch"]).mean()}


class FieldTask(Task):
    """Predicting each cell from those around it: the pseudo-likelihood of Besag (1975)."""

    def __init__(self, field: MarkovField, image: Tensor, turnable: bool) -> None:
        super().__init__()
        self.field, self.turnable = field, turnable
        self.patches = Patches(image, [2 * RADIUS + 1] * field.dims)

    @property
    def model(self) -> nn.Module:
        return self.field

    def phases(self) -> list[Phase]:
        return [Phase("field", list(self.field.parameters()), self.terms, 5e-3)]

    def batch(self, rng: torch.Generator) -> Batch:
        windows = self.patches(2048, rng)
        return {"windows": (half_turns(windows, rng) if self.turnable else windows).max(1).indices.flatten(1)}

    def terms(self, batch: Batch) -> dict[str, Tensor]:
        windows = batch["windows"]
        return {"pseudo-likelihood": cross_entropy(self.field(windows), windows[:, self.field.cells // 2])}


class OutlineTask(ReconstructionTask):
    """Algorithm 3 on the frozen denoiser's own sketches, with two terms that keep the bodies where they are."""

    generator: DiffusionGenerator

    @cached_property
    def turnable(self) -> bool:
        assert isinstance(self.patches, Patches)
        return looks_the_same_turned(self.patches.image.cpu())

    @cached_property
    def weights(self) -> dict[str, float]:
        """How firmly G is held to the sketch: less if it leaves much detail out, or was learned from little."""
        assert isinstance(self.patches, Patches)
        image = self.patches.image
        sketches = pool(self.patches(256, torch.Generator(image.device).manual_seed(0)), self.generator.stride)
        lost_detail = 1 - sketches.square().sum(1).mean().item()
        return {
            term: float(np.interp(scarcity(image), (0, 1), ends)) / max(0.04, lost_detail)
            for term, ends in WEIGHTS.items()
        }

    def batch(self, rng: torch.Generator) -> Batch:
        batch = super().batch(rng)
        if self.turnable:
            batch["real"] = batch["x"] = half_turns(batch["x"], rng)
        blocks = (len(batch["x"]), self.values.channels, *batch["z"].shape[2:])
        noise, blots = torch.randn(2, *blocks, generator=rng, device=rng.device)
        amount = 0.4 * torch.rand(blocks[0], *[1] * (len(blocks) - 1), generator=rng, device=rng.device)
        return batch | {"noise": noise, "blots": amount * blur(blots, 0.6)}

    def generator_terms(self, batch: Batch) -> dict[str, Tensor]:
        generator, x, fold = self.generator, batch["x"], self.generator.stride
        with torch.no_grad():
            shares = partial(generator.denoiser.shares, generator.denoiser.read(x, batch["mask"]))
            mean = shares(torch.zeros_like(batch["noise"]), 0)
            drawn = generator.denoiser.sketch(mean, batch["noise"], shares, self.settings.density)
            real = pool(blur(x, fold / 4), fold) + batch["blots"]
        z = torch.cat([torch.cat([sketch, batch["z"]], 1) for sketch in (drawn, real)])
        output, restored = generator.decode(generator.encode(x, batch["mask"]), z).chunk(2)
        fake = self.values.image(output)
        batch["fake"] = fake.detach()
        batch["estimate"] = interpolate(mean, scale_factor=fold, mode="bilinear" if x.ndim == 4 else "trilinear")
        return {
            "adversarial": generator_loss(self.discriminator(self.shown(fake, batch))),
            "known": self.known_term(output, batch),
            "roughness": self.roughness_term(output),
            "keeping": self.weights["keeping"] * (pool(fake, fold) - drawn).square().sum(1).mean(),
            "restoring": self.weights["restoring"] * self.values.misfit(restored, x).mean(),
        }
