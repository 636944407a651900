"""The thesis's texture generator, UNet-Res (table C.9)."""

import torch
from torch import Tensor, nn
from torch.nn.functional import relu

from gancond.nets.blocks import channels_last, conv
from gancond.nets.generator import Generator, per_sample


def _up(inputs: int, outputs: int, kernel: int) -> nn.Module:
    return nn.ConvTranspose2d(inputs, outputs, kernel, stride=2, padding=kernel // 2, output_padding=1)


def _three_convolutions(width: int) -> nn.Module:
    first, second, third = (conv(2, width, width) for _ in range(3))
    return nn.Sequential(first, nn.ReLU(), second, nn.ReLU(), third)


class UNetRes(Generator):
    """An encoder, six residual blocks at an eighth of the size, and a decoder with skip connections.

    ``width`` 64 is the table's. The mask is an input, so that a known 0 differs from an unknown pixel,
    and the output has no tanh, because standardised images and facies logits are not within [-1, 1].
    """

    stride = 8
    noise_channels = 4
    reach = 176

    def __init__(self, channels: int, width: int = 64) -> None:
        super().__init__()
        self.tile_cells = 40_000_000 // width
        self.stem = conv(2, channels + 1, width, 5)
        self.downs = nn.ModuleList(conv(2, width * k, width * 2 * k, 3, 2) for k in (1, 2, 4))
        self.join = conv(2, 8 * width + self.noise_channels, 4 * width, 1)
        self.blocks = nn.ModuleList(_three_convolutions(4 * width) for _ in range(6))
        self.ups = nn.ModuleList(
            [_up(12 * width, 4 * width, 3), _up(8 * width, 2 * width, 3), _up(4 * width, width, 5)]
        )
        self.head = conv(2, width, channels)

    def encode(self, y: Tensor, mask: Tensor) -> list[Tensor]:
        x = relu(self.stem(channels_last(torch.cat([y * mask, mask], 1))))
        skips = []
        for down in self.downs:
            x = relu(down(x))
            skips.append(x)
        return skips

    def decode(self, context: list[Tensor], z: Tensor) -> Tensor:
        skips = [per_sample(skip, len(z)) for skip in reversed(context)]
        x = self.join(channels_last(torch.cat([skips[0], z], 1)))
        for block in self.blocks:
            x = x + block(x)
        for up, skip in zip(self.ups, skips, strict=True):
            x = relu(up(torch.cat([x, skip], 1)))
        return self.head(x).float().contiguous()
