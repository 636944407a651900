"""Choosing how loud a trained denoiser's noise is, by simulating windows of its own training image."""

from functools import partial

import torch

from gancond.metrics.ensembles import brier_and_spread
from gancond.metrics.spatial import pattern_distance
from gancond.nets.diffusion import DiffusionGenerator
from gancond.reconstruction.denoising import DenoiseTask
from gancond.reconstruction.masks import random_pixels
from gancond.reconstruction.traits import flattery

LOUDNESS = (0.3, 0.45, 0.6, 0.8, 1.0, 1.15, 1.3)
ROUNDS = 12


@torch.no_grad()
def trial(generator: DiffusionGenerator, task: DenoiseTask, seed: int, rounds: int) -> tuple[float, float]:
    """The pattern distance, and spread over Brier score, of pairs drawn for real windows."""
    denoiser = generator.denoiser
    rng = torch.Generator(denoiser.levels.device).manual_seed(seed)
    normal = partial(torch.randn, generator=rng, device=rng.device)
    channels, *blocks = generator.noise_shape(task.shape)
    cases = []
    for _ in range(rounds):
        x = task.patches(task.count, rng)
        mask = random_pixels(x, task.density, rng)
        _, sketches = denoiser.sketch_patches(x, mask, normal(2 * len(x), denoiser.channels, *blocks), task.density)
        logits = generator(x, mask, torch.cat([sketches, normal(2 * len(x), channels, *blocks)], 1))
        drawn = logits.max(1).indices.byte().unflatten(0, (2, -1)).transpose(0, 1)
        cases.append((x.max(1).indices.byte(), drawn, mask[:, 0] == 0))
    truth, pairs, unknown = (torch.cat(parts).cpu().numpy() for parts in zip(*cases, strict=True))
    brier, spread = brier_and_spread(truth, pairs, unknown)
    return pattern_distance(truth, pairs.reshape(-1, *task.shape), denoiser.channels), spread / max(brier, 1e-9)


def choose(trials: dict[float, tuple[float, float]], scarcity: float, flattery: float) -> float:
    """The loudness with the best patterns among those that vary enough; if none does, the one that varies most.

    A near tie goes to the quieter, whose bodies are cleaner. But a small image flatters a network that has seen
    it often, so with ``scarcity`` that favour goes, and the spread must be higher by ``flattery``.
    """
    least_spread, tie = 0.84 + flattery, 1.1 - 0.1 * scarcity
    patterns = {loudness: distance for loudness, (distance, spread) in trials.items() if spread >= least_spread}
    if not patterns:
        return max(trials, key=lambda loudness: trials[loudness][1])
    return min(loudness for loudness, distance in patterns.items() if distance <= tie * min(patterns.values()))


def calibrate(generator: DiffusionGenerator, task: DenoiseTask, seed: int) -> None:
    """Set the denoiser's loudness. After a short training there is little to choose, so the trials are short too."""
    trials = {}
    for loudness in LOUDNESS:
        generator.denoiser.loudness.fill_(loudness)
        trials[loudness] = trial(generator, task, seed, min(ROUNDS, -(-task.steps // 100)))
    generator.denoiser.loudness.fill_(choose(trials, task.scarcity, flattery(task.patches.image)))
