"""Facies in two stages: a few denoising passes sketch the bodies, and a small GAN draws their outlines.

A *sketch* holds each facies' share of every block of ``fold`` cells a side.
"""

from collections.abc import Callable
from functools import partial

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import silu

from gancond.nets.blocks import Up, blur, blur_reach, channels_last, conv, known_bumps, residuals, unfold
from gancond.nets.compact import CompactShape
from gancond.nets.field import MarkovField
from gancond.nets.generator import Generator, per_sample

#: Stage 0 sees the wells alone, and each later one a less noisy sketch. Only the first few need the coarse level.
STAGES, DEEP_STAGES = 4, 3
# A pass returns a mean, which is too smooth. Louder first noise, and overshooting each change, make up for that.
# With few wells to hold it, loud noise would favour the rarer facies, so the gain grows with the share of known cells.
KNOWN_SHARES, FIRST_GAINS, OVERSHOOT = (0, 0.004), (1.2, 1.4), 0.3
OUTLINE_NOISE = 4


class Modulation(nn.Module):
    """A gain and a shift for each channel, which depend on the stage."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.table = nn.Parameter(torch.zeros(STAGES, 2 * width))

    def forward(self, x: Tensor, stage: Tensor) -> Tensor:
        # The factor lets the table keep up with the weights, which move at a higher rate.
        gain, shift = (6 * self.table.index_select(0, stage)).view(len(stage), -1, *[1] * (x.ndim - 2)).chunk(2, 1)
        return torch.addcmul(shift, x, 1 + gain)


class StagedResidual(nn.Module):
    def __init__(self, dims: int, width: int, second_kernel: int) -> None:
        super().__init__()
        self.first, self.second = conv(dims, width, width), conv(dims, width, width, second_kernel)
        self.modulation = Modulation(width)

    def forward(self, x: Tensor, stage: Tensor) -> Tensor:
        return x + self.second(silu(self.modulation(self.first(x), stage)))


class Denoiser(nn.Module):
    """A small U-Net from the wells and a noisy sketch to the logits of the clean sketch."""

    levels: Tensor
    loudness: Tensor

    def __init__(self, dims: int, channels: int, shape: CompactShape) -> None:
        super().__init__()
        fine, middle, coarse = shape.widths
        self.channels, self.fold, self.stride = channels, shape.fold, 4 * shape.fold
        #: How far one pass looks, in blocks; and how far :meth:`read` does, in cells.
        self.reach, self.read_reach = 4 * shape.blocks[1] + 8 * shape.blocks[2] + 6, 3 * shape.fold
        self.reader = nn.Sequential(conv(dims, channels + 1, fine, 4, 2), nn.SiLU(), conv(dims, fine, middle, 4, 2))
        self.stem, self.modulation = conv(dims, channels, middle, 4, 2), Modulation(middle)
        self.before = nn.ModuleList(StagedResidual(dims, middle, 1) for _ in range(shape.blocks[1]))
        self.down = conv(dims, middle, coarse, 2, 2)
        self.coarse = nn.ModuleList(StagedResidual(dims, coarse, 3) for _ in range(shape.blocks[2]))
        self.up = Up(dims, coarse, middle)
        self.after = nn.ModuleList(StagedResidual(dims, middle, 1) for _ in range(shape.blocks[1]))
        self.head = Up(dims, middle, channels, kernel=3)
        # The noise of each stage, in units of a facies' share. Training sets it.
        self.register_buffer("levels", torch.ones(STAGES))
        # The gain on the noise after the first pass. Less gives cleaner bodies, and more gives finer ones.
        self.register_buffer("loudness", torch.tensor(1.1))

    def read(self, y: Tensor, mask: Tensor) -> Tensor:
        """Features of the wells, at half the sketch's size. All passes and realisations share them."""
        return self.reader(known_bumps(y, mask, 0.9, self.fold // 2))

    def forward(self, wells: Tensor, noisy: Tensor, stage: Tensor, deep: int) -> Tensor:
        """``stage`` holds one number for each row, or one for all. The first ``deep`` rows use the coarse level."""
        scale = (2 * (stage > 0) / (self.levels[stage] + 0.5)).view(-1, *[1] * (noisy.ndim - 1))
        x = wells + self.modulation(self.stem(channels_last((noisy - 1 / self.channels) * scale)), stage)
        for block in self.before:
            x = block(x, stage)
        if deep:
            low = self.down(x[:deep])
            for block in self.coarse:
                low = block(low, stage[:deep])
            x = x.clone()
            x[:deep] += self.up(low)
        for block in self.after:
            x = block(x, stage)
        return self.head(x).float()

    def shares(self, wells: Tensor, noisy: Tensor, stage: int) -> Tensor:
        """The mean of the clean sketches that could lie under ``noisy``."""
        deep = len(noisy) if stage < DEEP_STAGES else 0
        return self(wells, noisy, torch.full((1,), stage, device=noisy.device), deep).contiguous().softmax(1)

    def sketch(self, mean: Tensor, noise: Tensor, shares: Callable[[Tensor, int], Tensor], known: float) -> Tensor:
        """Go from stage 0's ``mean`` and unit ``noise`` to a sketch, by DDIM steps (Song et al., 2021).

        ``known`` is the share of cells that are wells.
        """
        first = float(np.interp(known, KNOWN_SHARES, FIRST_GAINS))
        gains: tuple[float | Tensor, ...] = (first, self.loudness / first, self.loudness.clamp_max(1).sqrt())
        previous = aim = mean
        for stage, gain in enumerate(gains, 1):
            noisy = aim + gain * self.levels[stage] * noise
            clean = shares(noisy, stage)
            aim, previous = clean.lerp(previous, -OVERSHOOT), clean
            noise = (noisy - aim) / self.levels[stage]
        return previous

    @torch.no_grad()
    def sketch_patches(self, y: Tensor, mask: Tensor, noise: Tensor, known: float) -> tuple[Tensor, Tensor]:
        """Without tiles: stage 0's mean for each map, and a sketch for each row of ``noise``, which cycles the maps."""
        wells = self.read(y, mask)
        mean = self.shares(wells, torch.zeros_like(noise[: len(y)]), 0)
        shares = partial(self.shares, per_sample(wells, len(noise)))
        return mean, self.sketch(per_sample(mean, len(noise)), noise, shares, known)


class DiffusionGenerator(Generator):
    """Turns a sketch and the wells into logits. Its ``z`` is a sketch from its :class:`Denoiser`, then noise.

    With ``sweeps``, a :class:`MarkovField` retouches the outlines, and the noise has a number for each cell and sweep.
    """

    def __init__(self, dims: int, channels: int, shape: CompactShape, sweeps: int = 0) -> None:
        super().__init__()
        width, self.dims, self.stride = shape.widths[0], dims, shape.fold
        self.reach = shape.fold * (2 * shape.blocks[0] + 5) + 2 * blur_reach(0.3 * shape.fold)
        self.noise_channels = OUTLINE_NOISE + sweeps * shape.fold**dims
        self.tile_cells = 4_000_000 // channels
        self.denoiser = Denoiser(dims, channels, shape)
        self.stem = conv(dims, channels + 1, width, 2 * shape.fold, shape.fold)
        self.entry = conv(dims, channels + OUTLINE_NOISE, width)
        self.body = residuals(dims, width, shape.blocks[0])
        self.head = Up(dims, width, channels, shape.fold, kernel=3)
        self.field = MarkovField(dims, channels, 2 * width) if sweeps else None
        self.reach += sweeps * self.field.reach if self.field else 0

    def encode(self, y: Tensor, mask: Tensor) -> list[Tensor]:
        return [self.stem(known_bumps(y, mask, self.stride / 2))]

    def vote(self, logits: Tensor) -> Tensor:
        """A vote among neighbours drops specks and, unlike a blur of the logits, moves no boundary."""
        return blur(logits.softmax(1), 0.225 * self.stride)

    def decode(self, context: list[Tensor], z: Tensor) -> Tensor:
        sketch, noise, cell_noise = z.tensor_split([self.denoiser.channels, self.denoiser.channels + OUTLINE_NOISE], 1)
        x = self.entry(channels_last(torch.cat([4 * sketch - 2, noise], 1))) + per_sample(context[0], len(z))
        sharp = self.head(self.body(x)).float().contiguous()
        with torch.autocast(z.device.type, enabled=False):
            # Damping the finest detail hides the blocks that the head unfolds.
            logits = 8 * blur(sharp, 0.3 * self.stride).add(sharp, alpha=0.05)
            if self.training:
                return logits
            votes = self.vote(logits)
            if self.field:
                votes = self.field.retouch(votes, torch.special.ndtr(unfold(cell_noise, self.stride)))
            return 10 * votes
