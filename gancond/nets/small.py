"""Networks for sets of small images from -1 to 1, whose sides are multiples of 4.

They fold each 4 × 4 block of pixels into channels, and so learn recognisable images in seconds on a CPU.
"""

from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.nn.functional import avg_pool2d, leaky_relu, pixel_unshuffle

from gancond.nets.blocks import Up, bound, channels_last, conv, spread
from gancond.nets.generator import Generator, per_sample

HIDDEN = 64
# Allowed the whole way, the generator learns to paste the known pixels onto an image that ignores them.
MOST_PULL = 0.75


def mlp(*widths: int) -> nn.Sequential:
    """Dense layers with leaky ReLUs between them."""
    layers = [nn.Linear(a, b) for a, b in zip(widths, widths[1:], strict=False)]
    return nn.Sequential(*[part for layer in layers for part in (layer, nn.LeakyReLU(0.2))][:-1])


def folded(images: Tensor) -> Tensor:
    return channels_last(pixel_unshuffle(images, 4))


class ImageGenerator(nn.Module):
    """(n, inputs) to (n, channels, *size)."""

    def __init__(self, inputs: int, channels: int = 1, size: Sequence[int] = (28, 28), width: int = 32) -> None:
        super().__init__()
        self.start = (size[0] // 4, size[1] // 4, width // 2)
        self.dense = mlp(inputs, HIDDEN, self.start[0] * self.start[1] * self.start[2])
        norms = [(nn.BatchNorm2d(count), nn.LeakyReLU(0.2)) for count in (width // 2, width)]
        self.grow = nn.Sequential(*norms[0], conv(2, width // 2, width), *norms[1], Up(2, width, channels, 4, 3))

    def forward(self, z: Tensor, features: Tensor | float = 0.0) -> Tensor:
        """``features``, at a quarter of the size, are added to the first maps."""
        return self.grow(self.dense(z).view(-1, *self.start).movedim(-1, 1) + features).float().tanh()


class ImageReader(nn.Module):
    """(n, channels, *size) to (n, outputs): an encoder or, if spectrally ``bounded``, a discriminator."""

    def __init__(
        self, channels: int = 1, size: Sequence[int] = (28, 28), width: int = 32, outputs: int = 1, bounded: bool = True
    ) -> None:
        super().__init__()
        self.convolutions = nn.Sequential(conv(2, 16 * channels, width), nn.LeakyReLU(0.2), conv(2, width, width, 3, 2))
        self.dense = nn.Linear(width * -(-size[0] // 8) * -(-size[1] // 8), HIDDEN)
        if bounded:
            bound(self)
        self.head = nn.Linear(HIDDEN, outputs)

    def features(self, x: Tensor) -> Tensor:
        return leaky_relu(self.dense(leaky_relu(self.convolutions(folded(x)), 0.2).flatten(1)), 0.2)

    def forward(self, x: Tensor) -> Tensor:
        return self.head(self.features(x)).float()


class SetGenerator(Generator):
    """An :class:`ImageGenerator` that also reads a map, both as a whole and place by place.

    Its last layer moves each known pixel, with its neighbours, a learned share of the way to its value.
    That share starts at zero, and is at most ``MOST_PULL``.
    """

    stride, noise_channels, reach, tile_cells = 4, 1, 0, 2**62

    def __init__(self, channels: int, size: Sequence[int], width: int) -> None:
        super().__init__()
        cells = size[0] * size[1] // 16
        self.body = ImageGenerator(cells * (channels + 2), channels, size, width)
        self.local = conv(2, 16 * (channels + 1), width // 2, 1)
        self.pull = nn.Parameter(torch.zeros(1))

    def encode(self, y: Tensor, mask: Tensor) -> list[Tensor]:
        bumps = spread(torch.cat([y, torch.ones_like(mask)], 1), mask, 2.0)
        return [3 * avg_pool2d(bumps, 4).flatten(1), self.local(folded(bumps)), y, mask]

    def decode(self, context: list[Tensor], z: Tensor) -> Tensor:
        whole, local, y, mask = (per_sample(part, len(z)) for part in context)
        image = self.body(torch.cat([z.flatten(1), whole], 1), local)
        with torch.autocast(z.device.type, enabled=False):
            return image + MOST_PULL * (4 * self.pull).tanh() * spread(y - image, mask, 0.9)
