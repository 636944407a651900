"""From a set of small images and settings to a trained generator."""

from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import torch

from gancond.data.patches import WholeImages
from gancond.nets.discriminators import PatchGAN, SetDiscriminator
from gancond.nets.generator import Generator
from gancond.reconstruction.protocol import Trial, split_fifth
from gancond.reconstruction.sampling import draw_each
from gancond.reconstruction.settings import Settings
from gancond.reconstruction.tasks import ReconstructionTask
from gancond.reconstruction.training import build_generator
from gancond.reconstruction.values import Continuous
from gancond.training import fit
from gancond.training.checkpoint import fingerprint
from gancond.training.seeding import seeded

MAX_SIDE = 256
DISCRIMINATOR_LEVELS = {"dcgan": 2, "unet_res_cifar": 3}


def as_set(images: Any, name: str) -> np.ndarray:
    """Check ``images`` and return them as (n, H, W, channels)."""
    stack = np.asarray(images)
    if stack.dtype != np.uint8 or stack.ndim not in (3, 4) or len(stack) < 2:
        raise ValueError(f"{name} must be two or more uint8 images of one size, not {stack.dtype} {stack.shape}")
    if max(stack.shape[1:3]) > MAX_SIDE or stack[0, 0, 0].size > 4:
        raise ValueError(f"{name} of shape {stack.shape} is past the limit of {MAX_SIDE} pixels a side and 4 channels")
    return stack.reshape(*stack.shape[:3], -1)


def train_on_set(
    images: np.ndarray,
    values: Continuous,
    settings: Settings,
    trial: Trial | None,
    checkpoints: Path | None,
    seed: int,
    **loop: Any,
) -> tuple[Generator, list[dict[str, float]]]:
    size = (images.shape[1], images.shape[2])
    with seeded(seed):
        generator = build_generator(2, values, settings, size)
        channels = ReconstructionTask.discriminator_channels(values.channels, settings)
        levels = DISCRIMINATOR_LEVELS.get(settings.architecture, 4)
        width, compact = settings.widths[1], settings.architecture == "compact"
        discriminator = SetDiscriminator(channels, size, width) if compact else PatchGAN(channels, width, levels, size)
    if size[0] % generator.stride or size[1] % generator.stride:
        raise ValueError(f"architecture {settings.architecture!r} needs sides that are multiples of {generator.stride}")

    def validation(generator: Generator) -> dict[str, float]:
        return trial.run(partial(draw_each, generator, values)) if trial else {}

    real, sources = (WholeImages(torch.tensor(part).movedim(-1, 1)) for part in split_fifth(images))
    task = ReconstructionTask(generator, discriminator, real, values, settings, validation, sources)
    task.criteria = ("frechet", "mse")
    run = fingerprint(f"{settings!r} {seed} {trial and trial.extractor.name}", images, trial.real if trial else None)
    checkpoint = checkpoints and checkpoints / f"{settings.method}-{run}.pt"
    epochs = min(150, max(8, settings.steps // 1250))
    return generator, fit(task, settings.steps, epochs=epochs, seed=seed, checkpoint=checkpoint, **loop)
