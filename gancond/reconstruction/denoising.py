"""The parts of a :class:`~gancond.nets.diffusion.DiffusionGenerator` that learn without an adversary."""

import math

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import cross_entropy

from gancond.data.patches import Patches, patch_shape
from gancond.data.warps import half_turns, warp
from gancond.nets.blocks import pool
from gancond.nets.diffusion import DEEP_STAGES, STAGES, Denoiser
from gancond.nets.field import RADIUS, MarkovField
from gancond.reconstruction.masks import random_masks
from gancond.reconstruction.settings import Settings
from gancond.reconstruction.traits import looks_the_same_turned, noise_levels, scarcity, unevenness
from gancond.reconstruction.values import Values
from gancond.training import Batch, Phase, Task

# A small image whose bodies are this uneven is warped in full.
UNEVEN = 0.11
# Past this many passes the denoiser learns an image by heart, warped or not.
PASSES, LEAST_STEPS = 1500, 2000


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
        self.turnable = looks_the_same_turned(image)
        windows = self.patches(64, torch.Generator().manual_seed(0))
        denoiser.levels.copy_(noise_levels(pool(windows, denoiser.fold)))
        # Bodies that are all of one thickness should stay so.
        self.warping = self.scarcity * float(np.clip(unevenness(windows) / UNEVEN, 0.4, 1))
        if self.warping:
            self.surroundings = Patches(image, patch_shape(missing, 2 * settings.patch, denoiser.stride), even=True)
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
        stage = torch.arange(self.count, device=rng.device) // (self.count // STAGES)
        level = self.denoiser.levels[stage].view(-1, *[1] * (x.ndim - 1))
        noisy = sketch + level * torch.randn(sketch.shape, generator=rng, device=rng.device)
        mask = random_masks(self.count, self.shape, self.density, rng)
        return {"x": x, "mask": mask, "sketch": sketch, "noisy": noisy, "stage": stage}

    def terms(self, batch: Batch) -> dict[str, Tensor]:
        wells = self.denoiser.read(batch["x"], batch["mask"])
        logits = self.denoiser(wells, batch["noisy"], batch["stage"], self.count // STAGES * DEEP_STAGES).contiguous()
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
