"""Layers that work alike on 2-D and 3-D grids. Tensors are (batch, channels, *grid)."""

from functools import lru_cache

import torch
from torch import Tensor, nn
from torch.nn import functional
from torch.nn.utils.parametrizations import spectral_norm


def conv(dims: int, inputs: int, outputs: int, kernel: int = 3, stride: int = 1) -> nn.Conv2d | nn.Conv3d:
    """A convolution that divides each side by exactly ``stride``."""
    layer = nn.Conv2d if dims == 2 else nn.Conv3d
    return layer(inputs, outputs, kernel, stride, padding=(kernel - stride + 1) // 2)


def doubling(inputs: int, outputs: int, kernel: int = 3) -> nn.ConvTranspose2d:
    """A 2-D transposed convolution that multiplies each side by exactly 2."""
    return nn.ConvTranspose2d(inputs, outputs, kernel, 2, padding=(kernel - 1) // 2, output_padding=kernel % 2)


def bound(network: nn.Module) -> nn.Module:
    """Limit how steep ``network`` can be, in place, by spectral normalisation of each layer."""
    for layer in list(network.modules()):
        if isinstance(layer, nn.Linear | nn.Conv2d | nn.Conv3d):
            spectral_norm(layer)
    return network


def channels_last(x: Tensor) -> Tensor:
    return x.contiguous(memory_format=torch.channels_last if x.ndim == 4 else torch.channels_last_3d)


def unfold(x: Tensor, factor: int) -> Tensor:
    """Trade channels for resolution: each cell becomes a block of ``factor`` cells a side.

    >>> unfold(torch.zeros(1, 16, 3, 4, 5), 2).shape
    torch.Size([1, 2, 6, 8, 10])
    """
    batch, _, *grid = x.shape
    dims = len(grid)
    blocks = x.movedim(1, -1).reshape(batch, *grid, *[factor] * dims, -1)
    interleaved = [axis for cell in range(1, dims + 1) for axis in (cell, cell + dims)]
    fine = blocks.permute(0, *interleaved, -1).reshape(batch, *[side * factor for side in grid], -1)
    return fine.movedim(-1, 1)


def pool(x: Tensor, factor: int) -> Tensor:
    """The mean of each block of ``factor`` cells a side."""
    return (functional.avg_pool2d if x.ndim == 4 else functional.avg_pool3d)(x, factor)


def cell_norm(x: Tensor) -> Tensor:
    """Scale each cell's features to unit size. No statistic crosses cells, so tiles show no seams."""
    return x * (torch.linalg.vector_norm(x, dim=1, keepdim=True).square() / x.shape[1] + 1e-4).rsqrt()


def blur_reach(sigma: float) -> int:
    """How many cells :func:`blur` looks along an axis."""
    return round(3 * sigma)


@lru_cache(maxsize=32)
@torch.inference_mode(False)  # Training may reuse a band that sampling made.
def _gaussian_band(size: int, sigma: float, average: bool, device: torch.device) -> Tensor:
    distance = (torch.arange(size, device=device)[:, None] - torch.arange(size, device=device)).abs()
    band = torch.exp(-(distance**2) / (2 * sigma**2)) * (distance <= blur_reach(sigma))
    return band / band.sum(1, keepdim=True) if average else band


def _blur_axis(x: Tensor, axis: int, sigma: float, average: bool) -> Tensor:
    # With so few channels a banded product beats a convolution, if long axes go in pieces.
    size, reach = x.shape[axis], blur_reach(sigma)
    # Short pieces skip most of the band's zeros, but each costs a copy going backwards, and a launch on a GPU.
    piece = max(32, 6 * reach) if x.is_cpu and not x.requires_grad else 192
    pieces = []
    for start in range(0, size, piece):
        low, high = max(0, start - reach), min(size, start + piece + reach)
        band = _gaussian_band(high - low, sigma, average, x.device)[start - low : start - low + piece]
        part = x.narrow(axis, low, high - low)
        if axis == x.ndim - 1:
            pieces.append(part @ band.T)
        else:
            rows = band @ part.flatten(axis + 1)
            pieces.append(rows.unflatten(axis + 1, x.shape[axis + 1 :]))
    return torch.cat(pieces, axis) if len(pieces) > 1 else pieces[0]


def blur(x: Tensor, sigma: float, average: bool = True) -> Tensor:
    """A Gaussian average of each channel or, without ``average``, a sum of bumps of height one."""
    x = x.contiguous()
    for axis in range(2, x.ndim):
        x = _blur_axis(x, axis, sigma, average)
    return x


def spread(values: Tensor, mask: Tensor, sigma: float) -> Tensor:
    """Spread the masked ``values`` into bumps, which average where they crowd instead of piling up."""
    return blur(values * mask, sigma, average=False) / blur(mask, sigma, average=False).clamp_min(1)


def known_bumps(y: Tensor, mask: Tensor, sigma: float, factor: int = 1) -> Tensor:
    """Known cells, and then their mask, as smooth bumps, which are learned from much sooner than lone cells are.

    The grid is first shrunk by ``factor``.
    """
    counts = torch.cat([y * mask, mask], 1)
    if factor > 1:
        counts = pool(counts, factor) * factor ** (y.ndim - 2)
    bumps = blur(counts, sigma, average=False)
    return channels_last(bumps * (4 / bumps[:, -1:].clamp_min(2)))


class Residual(nn.Module):
    """:math:`x + W_2 \\, \\mathrm{silu}(W_1 x)`, which looks two cells each way."""

    def __init__(self, dims: int, width: int) -> None:
        super().__init__()
        self.first, self.second = conv(dims, width, width), conv(dims, width, width)

    def forward(self, x: Tensor) -> Tensor:
        return x + self.second(functional.silu(self.first(x)))


def residuals(dims: int, width: int, count: int) -> nn.Sequential:
    return nn.Sequential(*(Residual(dims, width) for _ in range(count)))


class Up(nn.Module):
    """Multiply each side by ``factor``."""

    def __init__(self, dims: int, inputs: int, outputs: int, factor: int = 2, kernel: int = 1) -> None:
        super().__init__()
        self.factor = factor
        self.conv = conv(dims, inputs, outputs * factor**dims, kernel)

    def forward(self, x: Tensor) -> Tensor:
        return unfold(self.conv(x), self.factor)
