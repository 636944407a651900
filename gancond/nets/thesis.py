"""The generators of the thesis's appendix C. ``width`` 64 is the tables' own.

Each also reads the mask, so that a known 0 differs from an unknown pixel. None ends in the tables' tanh unless it
is ``bounded``, because standardised images and facies logits are not within [-1, 1].
"""

from collections.abc import Callable, Sequence
from functools import partial

import torch
from torch import Tensor, nn
from torch.nn.functional import relu

from gancond.nets.blocks import channels_last, conv, doubling
from gancond.nets.generator import Generator, per_sample


class _Convolutional(Generator):
    stride = 8
    noise_channels = 4
    head: nn.Module

    def __init__(self, width: int, bounded: bool) -> None:
        super().__init__()
        self.tile_cells, self.bounded = 20_000_000 // width, bounded

    def encode(self, y: Tensor, mask: Tensor) -> list[Tensor]:
        return [channels_last(torch.cat([y * mask, mask], 1))]

    def output(self, x: Tensor) -> Tensor:
        image = self.head(x).float().contiguous()
        return image.tanh() if self.bounded else image


def _three_convolutions(width: int) -> nn.Module:
    first, second, third = (conv(2, width, width) for _ in range(3))
    return nn.Sequential(first, nn.ReLU(), second, nn.ReLU(), third)


class EncoderDecoder(_Convolutional):
    """An encoder, noise and residual ``blocks`` at its coarsest level, and a decoder that may have ``skips``.

    With two ``levels`` it is table C.2's network, whose last skip connection is at full size.
    """

    def __init__(
        self,
        channels: int,
        width: int = 64,
        bounded: bool = False,
        *,
        levels: int = 3,
        blocks: int = 6,
        skips: bool = True,
    ) -> None:
        super().__init__(width, bounded)
        self.stride, self.skips = 2**levels, skips
        self.reach = self.stride * (3 * blocks + 2) + 4
        widths = [width * 2**level for level in range(levels + 1)]
        self.stem = conv(2, channels + 1, width, 5)
        self.downs = nn.ModuleList(conv(2, a, 2 * a, 3, 2) for a in widths[:-1])
        self.join = conv(2, widths[-1] + self.noise_channels, 4 * width, 1)
        self.blocks = nn.ModuleList(_three_convolutions(4 * width) for _ in range(blocks))
        first, second, third = (
            a + b * skips for a, b in zip((4 * width, 4 * width, 2 * width), widths[::-1], strict=False)
        )
        last = doubling(third, width, 5) if levels == 3 else conv(2, third, width)
        self.ups = nn.ModuleList([doubling(first, 4 * width), doubling(second, 2 * width), last])
        self.head = conv(2, width, channels)

    def encode(self, y: Tensor, mask: Tensor) -> list[Tensor]:
        features = [relu(self.stem(*super().encode(y, mask)))]
        for down in self.downs:
            features.append(relu(down(features[-1])))
        return features[::-1][: 3 if self.skips else 1]

    def decode(self, context: list[Tensor], z: Tensor) -> Tensor:
        skips = [per_sample(skip, len(z)) for skip in context]
        x = self.join(channels_last(torch.cat([skips[0], z], 1)))
        for block in self.blocks:
            x = x + block(x)
        for level, up in enumerate(self.ups):
            x = relu(up(torch.cat([x, skips[level]], 1) if self.skips else x))
        return self.output(x)


def _stack(*layers: nn.Module) -> nn.Sequential:
    return nn.Sequential(*(part for layer in layers for part in (layer, nn.ReLU())))


def _noise_to_full_size(width: int, last_kernel: int) -> nn.Sequential:
    steps = [(_Convolutional.noise_channels, 4 * width, 3), (4 * width, 2 * width, 3), (2 * width, width, last_kernel)]
    return _stack(*(doubling(*step) for step in steps))


class UpDil(_Convolutional):
    """Table C.5: noise grows to full size, meets the map, and passes through dilated convolutions."""

    reach = 18

    def __init__(self, channels: int, width: int = 64, bounded: bool = False) -> None:
        super().__init__(8 * width, bounded)
        self.grow = _noise_to_full_size(width, 3)
        widths = [width + channels + 1, width, 2 * width, 4 * width, 8 * width]
        self.dilated = _stack(*(nn.Conv2d(widths[k - 1], widths[k], 3, padding=k, dilation=k) for k in (1, 2, 3, 4)))
        self.head = conv(2, 8 * width, channels)

    def decode(self, context: list[Tensor], z: Tensor) -> Tensor:
        return self.output(self.dilated(torch.cat([self.grow(channels_last(z)), per_sample(context[0], len(z))], 1)))


class UpEncDec(_Convolutional):
    """Table C.6: noise grows to full size, meets the map, and passes through an encoder and a decoder."""

    reach = 16

    def __init__(self, channels: int, width: int = 64, bounded: bool = False) -> None:
        super().__init__(2 * width, bounded)
        self.grow = _noise_to_full_size(width, 5)
        widths = [width + channels + 1, width, 2 * width, 4 * width]
        self.downs = nn.ModuleList(conv(2, a, b, 3, 2) for a, b in zip(widths, widths[1:], strict=False))
        self.ups = nn.ModuleList(doubling(a * width, b * width) for a, b in ((4, 4), (6, 2), (3, 1)))
        self.head = conv(2, width + channels + 1, channels)

    def decode(self, context: list[Tensor], z: Tensor) -> Tensor:
        skips = [per_sample(context[0], len(z))]
        x = torch.cat([self.grow(channels_last(z)), skips[0]], 1)
        for down in self.downs:
            x = relu(down(x))
            skips.append(x)
        for up, skip in zip(self.ups, skips[2::-1], strict=True):
            x = torch.cat([relu(up(x)), skip], 1)
        return self.output(x)


class DCGAN(_Convolutional):
    """Table C.1, for images of one ``size``: noise and the map meet in a dense layer, which is then doubled twice."""

    stride, noise_channels, reach = 4, 1, 0

    def __init__(self, channels: int, size: Sequence[int], width: int = 64) -> None:
        super().__init__(1, bounded=True)
        cells = size[0] * size[1] // 16
        self.dense = nn.Linear(cells * (1 + 16 * (channels + 1)), 7 * cells)
        self.grow = _stack(doubling(7, 2 * width), doubling(2 * width, width))
        self.head = conv(2, width, channels)

    def decode(self, context: list[Tensor], z: Tensor) -> Tensor:
        x = relu(self.dense(torch.cat([z.flatten(1), per_sample(context[0].flatten(1), len(z))], 1)))
        return self.output(self.grow(x.view(len(z), 7, *z.shape[2:])))


#: Each takes the channels, the width and whether the output is bounded. Table C.3 has the layers of table C.9.
GENERATORS: dict[str, Callable[[int, int, bool], Generator]] = {
    "unet_res_cifar": partial(EncoderDecoder, levels=2, blocks=4),  # C.2
    "up_dil": UpDil,  # C.5
    "up_encdec": UpEncDec,  # C.6
    "unet": partial(EncoderDecoder, blocks=0),  # C.7
    "res": partial(EncoderDecoder, skips=False),  # C.8
    "unet_res": EncoderDecoder,  # C.9
}
