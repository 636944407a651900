"""Networks from one image to another of the same size. Values are about -1 to 1."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from functools import lru_cache

import torch
from torch import Tensor, nn
from torch.nn.functional import avg_pool2d, interpolate, pad, silu

from gancond.nets.blocks import Up, blur, cell_norm, channels_last, conv, doubling, residuals
from gancond.nets.generator import per_sample


@lru_cache(maxsize=16)
@torch.inference_mode(False)
def _interpolation(cells: int, size: int, device: torch.device) -> Tensor:
    return interpolate(torch.eye(cells, device=device)[None], size, mode="linear")[0]


def enlarge(maps: Tensor, size: Sequence[int], rows: slice = slice(None)) -> Tensor:
    """Those ``rows`` of ``maps`` resized bilinearly to ``size``. Two products beat ``interpolate`` on few channels."""
    if maps.shape[2:] == tuple(size):
        return maps[:, :, rows]
    down, across = (_interpolation(*pair, maps.device) for pair in zip(maps.shape[2:], size, strict=True))
    with torch.autocast(maps.device.type, enabled=False):
        return down.T[rows] @ (maps @ across)


def with_height(image: Tensor) -> Tensor:
    """Add a channel that runs from -1 at the top of the frame to 1 at the bottom."""
    height = torch.linspace(-1, 1, image.shape[2], device=image.device)[:, None].expand_as(image[:, :1])
    return channels_last(torch.cat([image, height], 1))


class ImageNetwork(nn.Module, ABC):
    """Works in two halves, so that a large picture can be read at a smaller size and then written in strips."""

    @abstractmethod
    def maps(self, image: Tensor, z: Tensor | None = None) -> Tensor:
        """All the learned work. Row ``i`` of the noise ``z``, (samples, noise), goes with image ``i % images``."""

    def finish(self, maps: Tensor, image: Tensor) -> Tensor:
        """The output, pixel by pixel, from ``maps`` enlarged to the size of ``image``."""
        return maps

    def forward(self, image: Tensor, z: Tensor | None = None) -> Tensor:
        maps = enlarge(self.maps(image, z), image.shape[2:])
        return self.finish(maps, per_sample(image, len(maps)))


class _Noise(nn.Module):
    """Let one vector for the whole image change each cell's features, by an amount that depends on them.

    A vector of zeros changes nothing.
    """

    def __init__(self, noise: int, width: int) -> None:
        super().__init__()
        self.shift = nn.Linear(noise, width, bias=False)
        self.read, self.write = conv(2, width, width, 1), nn.Conv2d(width, width, 1, bias=False)

    def forward(self, features: Tensor, z: Tensor) -> Tensor:
        read = self.read(features)
        change = silu(per_sample(read, len(z)) + self.shift(z)[..., None, None]) - per_sample(silu(read), len(z))
        return per_sample(features, len(z)) + self.write(change)


class GuidedUNet(ImageNetwork):
    """A U-Net at a quarter of the size and below, whose output is ``a * brightness + b`` for smooth maps a and b.

    So its edges are the input's own at any resolution, as in the guided filter (He et al., 2013). With four
    ``widths``, it reads sides that are multiples of 32.
    """

    def __init__(self, inputs: int, outputs: int, widths: Sequence[int], noise: int = 0) -> None:
        super().__init__()
        steps = list(zip(widths, widths[1:], strict=False))
        self.stem = conv(2, 2 * inputs + 1, widths[0], 6, 4)
        self.shading = conv(2, 3 * inputs, widths[0], 1)
        self.downs = nn.ModuleList(nn.Sequential(conv(2, a, b, 2, 2), residuals(2, b, 1)) for a, b in steps)
        self.ups = nn.ModuleList(conv(2, b, a, 1) for a, b in steps)
        self.scene = nn.Sequential(conv(2, widths[-1], widths[-1], 1), nn.SiLU(), nn.AdaptiveAvgPool2d(1))
        self.merges = nn.ModuleList(residuals(2, a, 1) for a, _ in steps)
        self.noise = _Noise(noise, widths[0]) if noise else None
        self.head = Up(2, widths[0], 2 * outputs)
        for parameter in self.head.parameters():
            nn.init.zeros_(parameter)

    def maps(self, image: Tensor, z: Tensor | None = None) -> Tensor:
        detail = (12 * (image - blur(image, 2.0))).tanh()
        small = avg_pool2d(image, 4)
        # Faint shading tells where the light comes from, and plain convolutions are slow to notice it.
        shading = torch.cat([2 * small, *((60 * slope).tanh() for slope in torch.gradient(small, dim=(2, 3)))], 1)
        levels = [silu(2 * self.stem(with_height(torch.cat([image, detail], 1))) + self.shading(shading))]
        for down in self.downs:
            levels.append(down(cell_norm(levels[-1])))
        x = levels.pop()
        x = x + self.scene(x)
        for up, merge in zip(self.ups[::-1], self.merges[::-1], strict=True):
            x = merge(interpolate(up(x), scale_factor=2, mode="bilinear") + levels.pop())
        if self.noise is not None and z is not None:
            x = self.noise(x, z)
        slope, level = blur(self.head(x), 0.7).float().chunk(2, 1)
        brightness = per_sample(avg_pool2d(image.mean(1, keepdim=True), 2), len(x))
        # Differences of brightness inside a cell are small, so the slope must be large to matter.
        return torch.cat([4 * slope, level - 4 * slope * brightness], 1)

    def finish(self, maps: Tensor, image: Tensor) -> Tensor:
        slope, offset = maps.chunk(2, 1)
        return torch.addcmul(offset, slope, image.mean(1, keepdim=True))


def _stage(layer: nn.Conv2d | nn.Conv3d | nn.ConvTranspose2d, activate: bool = True) -> nn.Sequential:
    return nn.Sequential(layer, nn.InstanceNorm2d(layer.out_channels), *[nn.ReLU()] * activate)


def _reflected(inputs: int, outputs: int, kernel: int) -> nn.Conv2d:
    return nn.Conv2d(inputs, outputs, kernel, padding=kernel // 2, padding_mode="reflect")


class ResNet9(ImageNetwork):
    """CycleGAN's generator, without its last tanh. ``width`` 64 is the paper's."""

    def __init__(self, inputs: int, outputs: int, width: int = 64, noise: int = 0) -> None:
        super().__init__()
        deep = 4 * width
        self.down = nn.Sequential(
            _stage(_reflected(inputs, width, 7)), *(_stage(conv(2, w, 2 * w, 3, 2)) for w in (width, 2 * width))
        )
        self.blocks = nn.ModuleList(
            nn.Sequential(_stage(_reflected(deep, deep, 3)), _stage(_reflected(deep, deep, 3), False)) for _ in range(9)
        )
        self.up = nn.Sequential(*(_stage(doubling(w, w // 2)) for w in (deep, 2 * width)))
        self.noise = _Noise(noise, width) if noise else None
        self.head = _reflected(width, outputs, 7)

    def maps(self, image: Tensor, z: Tensor | None = None) -> Tensor:
        height, width = image.shape[2:]
        x = self.down(pad(image, (0, max(8 - width, -width % 4), 0, max(8 - height, -height % 4)), "replicate"))
        for block in self.blocks:
            x = x + block(x)
        x = self.up(x)
        if self.noise is not None and z is not None:
            x = self.noise(x, z)
        return self.head(x)[..., :height, :width].float()
