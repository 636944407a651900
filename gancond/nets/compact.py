"""A small generator that does no learned work at full resolution, and so trains in minutes on a CPU."""

from dataclasses import dataclass

import torch
from torch import Tensor, nn
from torch.nn.functional import interpolate, silu

from gancond.nets.blocks import Up, blur, cell_norm, channels_last, conv, known_bumps, residuals, spread, unfold
from gancond.nets.generator import Generator, per_sample

Triple = tuple[int, int, int]
NOISE_CHANNELS = (4, 8, 8)
# Trained facies ensembles vary too little. Louder noise gives some spread back; more than this spoils the patterns.
FACIES_NOISE_GAIN = 1.1


@dataclass(frozen=True)
class CompactShape:
    """The three levels work at 1/fold, 1/(2 fold) and 1/(4 fold) of the size; triples go fine to coarse."""

    fold: int
    widths: Triple
    blocks: Triple


class Estimator(nn.Module):
    """Reads the known cells into features, and from them estimates the mean image at low resolution."""

    def __init__(self, dims: int, channels: int, shape: CompactShape) -> None:
        super().__init__()
        fine, middle, coarse = shape.widths
        self.fold = shape.fold
        self.stem = conv(dims, channels + 1, fine, 2 * shape.fold, shape.fold)
        self.middle = nn.Sequential(conv(dims, fine, middle, 2, 2), residuals(dims, middle, 1))
        self.coarse = nn.Sequential(conv(dims, middle, coarse, 2, 2), residuals(dims, coarse, shape.blocks[2]))
        self.up = Up(dims, coarse, middle)
        self.merge = residuals(dims, middle, 1)
        self.head = Up(dims, middle, channels)

    def bumps(self, y: Tensor, mask: Tensor) -> Tensor:
        return known_bumps(y, mask, self.fold / 2)

    def forward(self, bumps: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """Return the middle and coarse features, and the estimate at 1/fold of the size."""
        middle = self.middle(silu(self.stem(bumps)))
        coarse = self.coarse(middle)
        middle = self.merge(middle + self.up(coarse))
        return middle, coarse, self.head(middle).float()


class CompactGenerator(Generator):
    """A residual decoder that adds noise and the :class:`Estimator`'s features at three levels.

    With ``categorical`` it returns logits. Otherwise its last layer moves each known pixel, with its
    neighbours, a learned share of the way to its value. That share starts at zero.
    """

    def __init__(self, dims: int, channels: int, shape: CompactShape, categorical: bool) -> None:
        super().__init__()
        fine, middle, coarse = shape.widths
        self.dims, self.fold = dims, shape.fold
        self.stride = 4 * shape.fold
        self.noise_split = [count * 2 ** (dims * (2 - level)) for level, count in enumerate(NOISE_CHANNELS)]
        self.noise_channels = sum(self.noise_split)
        # Two cells a block on each level, the estimator's own blocks, and the first and last layers.
        self.reach = shape.fold * (2 * shape.blocks[0] + 4 * shape.blocks[1] + 16 * shape.blocks[2] + 12) + 8
        self.tile_cells = (8_000_000 if dims == 2 else 16_000_000) // max(2, channels)

        self.estimator = Estimator(dims, channels, shape)
        self.stem = conv(dims, channels + 1, fine, 2 * shape.fold, shape.fold)
        levels = list(zip(NOISE_CHANNELS, shape.widths, shape.blocks, strict=True))
        self.noises = nn.ModuleList(conv(dims, noise, width, 1) for noise, width, _ in levels)
        self.levels = nn.ModuleList(residuals(dims, width, blocks) for _, width, blocks in levels)
        self.ups = nn.ModuleList([Up(dims, middle, fine), Up(dims, coarse, middle)])
        self.head = Up(dims, fine, channels, shape.fold, kernel=3)
        self.pull = None if categorical else nn.Parameter(torch.zeros(1))

    def encode(self, y: Tensor, mask: Tensor) -> list[Tensor]:
        bumps = self.estimator.bumps(y, mask)
        middle, coarse, estimate = self.estimator(bumps)
        return [self.stem(bumps), cell_norm(middle), cell_norm(coarse), estimate, y, mask]

    def estimate(self, context: list[Tensor]) -> Tensor:
        """The estimator's output, enlarged to the grid."""
        mode = "bilinear" if self.dims == 2 else "trilinear"
        return interpolate(context[3], scale_factor=self.fold, mode=mode).contiguous()

    def decode(self, context: list[Tensor], z: Tensor) -> Tensor:
        features = [per_sample(part, len(z)) for part in context[:3]]
        gain = FACIES_NOISE_GAIN if self.pull is None and not self.training else 1
        noises = (gain * z).split(self.noise_split, 1)
        x = features[2]
        for level in (2, 1, 0):
            if level < 2:
                x = self.ups[level](cell_norm(x)) + features[level]
            noise = channels_last(unfold(noises[level], 2 ** (2 - level)))
            x = self.levels[level](x + self.noises[level](noise))
        sharp = self.head(x).float().contiguous()
        with torch.autocast(z.device.type, enabled=False):
            # Damping the finest detail hides the blocks that the head unfolds.
            smooth = blur(sharp, 0.3 * self.fold)
            if self.pull is None:
                logits = 8 * smooth.add(sharp, alpha=0.05)
                # Where training saw only a soft grey, the largest logit alone would give specks.
                return logits if self.training else blur(logits, 0.15 * self.fold)
            y, mask = (per_sample(part, len(z)) for part in context[4:])
            image = 2 * smooth.add(sharp, alpha=0.15)
            return image + 8 * self.pull * spread(y - image, mask, 1.2)
