"""From an image and settings to a trained generator."""

import math
from collections.abc import Callable
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn

from gancond.data.patches import Patches, constraint_maps, draw_windows, patch_shape
from gancond.metrics.reconstruction import reconstruction_scores
from gancond.nets.blocks import bound
from gancond.nets.compact import CompactGenerator, CompactShape
from gancond.nets.diffusion import DiffusionGenerator
from gancond.nets.discriminators import PatchGAN, ScaleDiscriminator
from gancond.nets.generator import Generator
from gancond.nets.small import SetGenerator
from gancond.nets.thesis import DCGAN, GENERATORS
from gancond.reconstruction.calibration import calibrate
from gancond.reconstruction.denoising import DenoiseTask, FieldTask
from gancond.reconstruction.outlines import OutlineTask
from gancond.reconstruction.sampling import draw
from gancond.reconstruction.settings import Settings
from gancond.reconstruction.tasks import EstimateTask, ReconstructionTask, Validation
from gancond.reconstruction.values import Continuous, Facies, Values
from gancond.training import Task, fit
from gancond.training.checkpoint import fingerprint
from gancond.training.seeding import seeded

ESTIMATOR_PASSES, FIELD_STEPS = 250, 2000
History = list[dict[str, float]]
#: Trains a task, given a name for its checkpoint, its steps and its epochs.
Stage = Callable[[str, Task, int, int], History]


def build_generator(dims: int, values: Values, settings: Settings, size: tuple[int, int] | None = None) -> Generator:
    """``size`` is that of the images of a set, whose values have bounds."""
    if size and settings.architecture in ("compact", "dcgan"):
        return (DCGAN if settings.architecture == "dcgan" else SetGenerator)(values.channels, size, settings.widths[0])
    if settings.architecture != "compact":
        return GENERATORS[settings.architecture](values.channels, settings.widths[0], size is not None)
    shape = CompactShape(4 if dims == 2 else 2, settings.widths, settings.blocks)
    if settings.method == "diffusion":
        return DiffusionGenerator(dims, values.channels, shape, settings.sweeps)
    return CompactGenerator(dims, values.channels, shape, isinstance(values, Facies))


def _build_discriminator(generator: Generator, patches: Patches, values: Values, settings: Settings) -> nn.Module:
    channels = ReconstructionTask.discriminator_channels(values.channels, settings)
    fine, middle, coarse = settings.widths
    if isinstance(generator, DiffusionGenerator):
        discriminator = ScaleDiscriminator(generator.dims, channels, (fine, -(-middle // 2), coarse), generator.stride)
    elif isinstance(generator, CompactGenerator):
        discriminator = ScaleDiscriminator(generator.dims, channels, settings.widths, generator.fold)
    else:
        return PatchGAN(channels, middle)
    if settings.method == "pacgan" or generator.dims == 3:
        # Unbounded, D would always win: two samples for one map can never pass for two unrelated images,
        # and a volume holds few enough patches to learn by heart.
        bound(discriminator)
    elif isinstance(values, Continuous):
        motifs = Patches(patches.image, discriminator.stem.kernel_size)
        discriminator.start_from(motifs(20_000, torch.default_generator))
    return discriminator


def held_out_validation(image: np.ndarray, values: Values, density: float) -> Validation:
    """Score a generator on fixed maps from ``image``, (H, W, channels), which training does not see."""
    truth = draw_windows(image, [min(side, 96) for side in image.shape[:-1]], 24)
    known = constraint_maps(truth, density)
    variance = values.deviation**2 if isinstance(values, Continuous) else float(np.var(values.codes))

    def validation(generator: Generator) -> dict[str, float]:
        samples = np.stack([draw(generator, values, y, 2, seed, exact=False) for seed, y in enumerate(known)])
        scores = reconstruction_scores(truth, known, samples, variance)
        # Root mean squares of the same units, and a charge for samples that are too alike.
        distance = math.hypot(scores["mse"] ** 0.5, scores["frechet"] ** 0.5, max(0, 1 - scores["spread"]))
        return scores | {"score": distance}

    return validation


def _train_denoiser_and_field(
    generator: DiffusionGenerator, image: Tensor, values: Values, settings: Settings, stage: Stage
) -> DenoiseTask:
    denoise = DenoiseTask(generator.denoiser, image, values, settings)
    stage("denoiser", denoise, denoise.steps, 6)
    generator.denoiser.requires_grad_(False)
    if generator.field:
        stage("field", FieldTask(generator.field, image, denoise.turnable), min(FIELD_STEPS, denoise.steps), 1)
        generator.field.requires_grad_(False)
    return denoise


def train(
    image: Tensor,
    values: Values,
    settings: Settings,
    validation: np.ndarray | None,
    seed: int,
    device: torch.device,
    checkpoints: Path | None,
    progress: bool,
) -> tuple[Generator, History]:
    """Train on the encoded ``image``; return the generator and the history of its adversarial training."""
    dims = image.ndim - 1
    run = fingerprint(f"{settings!r} {values!r} {seed}", image.numpy(), validation)

    with seeded(seed):
        generator = build_generator(dims, values, settings)
        stride = generator.denoiser.stride if isinstance(generator, DiffusionGenerator) else generator.stride
        shape = patch_shape(image.isnan().any(0).numpy(), settings.patch, stride)
        patches = Patches(image, shape, even=isinstance(generator, DiffusionGenerator))
        discriminator = _build_discriminator(generator, patches, values, settings)
    batch = max(1, round(settings.batch * settings.patch**dims / math.prod(patches.shape)))
    settings = settings.model_copy(update={"batch": batch})
    validate = None if validation is None else held_out_validation(validation, values, settings.density)

    def stage(name: str, task: Task, steps: int, epochs: int) -> History:
        checkpoint = checkpoints and checkpoints / f"{settings.method}-{run}-{name}.pt"
        return fit(task, steps, epochs=epochs, seed=seed, device=device, checkpoint=checkpoint, progress=progress)

    epochs = min(200, max(10, settings.steps // 500)) if settings.steps >= 1000 else 4
    if isinstance(generator, DiffusionGenerator):
        denoise = _train_denoiser_and_field(generator, image, values, settings, stage)
        outlines = OutlineTask(generator, discriminator, patches, values, settings, validate, denoise.turnable)
        history = stage("gan", outlines, settings.steps, epochs)
        calibrate(generator, denoise, seed)
        return generator, history
    if isinstance(generator, CompactGenerator) and settings.estimate_steps:
        estimate = EstimateTask(generator.estimator, patches, values, settings)
        # Past this many passes it learns a small image by heart, and grows too sure of itself.
        enough = math.ceil(ESTIMATOR_PASSES * image[0].numel() / (2 * batch * math.prod(patches.shape)))
        stage("estimator", estimate, min(settings.estimate_steps, enough), 3)
        generator.estimator.requires_grad_(False)
    task = ReconstructionTask(generator, discriminator, patches, values, settings, validate)
    return generator, stage("gan", task, settings.steps, epochs)
