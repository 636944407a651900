"""Discriminators. Each returns a list of logit maps, one logit for each patch that it judges."""

import math
from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.nn.functional import leaky_relu, normalize

from gancond.nets.blocks import channels_last, conv
from gancond.nets.small import ImageReader


class PatchGAN(nn.Module):
    """Table C.4 of the thesis, with the output layer that the table leaves out. ``width`` 64 is the table's.

    Given the images' ``size``, it ends in one dense logit, as in tables C.1 to C.3, which have 2, 3 and 4 ``levels``.
    """

    def __init__(self, channels: int, width: int = 64, levels: int = 4, size: Sequence[int] | None = None) -> None:
        super().__init__()
        widths = [channels, *(width * 2**level for level in range(levels))]
        self.layers = nn.ModuleList(conv(2, a, b, 3, 2) for a, b in zip(widths, widths[1:], strict=False))
        self.head: nn.Module = conv(2, widths[-1], 1)
        if size is not None:
            cells = math.prod(-(-side // 2**levels) for side in size)
            self.head = nn.Sequential(nn.Flatten(), nn.Linear(widths[-1] * cells, 1))

    def forward(self, x: Tensor) -> list[Tensor]:
        x = channels_last(x)
        for layer in self.layers:
            x = leaky_relu(layer(x), 0.2)
        return [self.head(x).float()]


class SetDiscriminator(ImageReader):
    def forward(self, x: Tensor) -> list[Tensor]:  # type: ignore[override]
        return [super().forward(x)]


class ScaleDiscriminator(nn.Module):
    """Judges small, middling and large patches from one trunk, which starts at ``1 / fold`` of the size."""

    def __init__(self, dims: int, channels: int, widths: tuple[int, int, int], fold: int) -> None:
        super().__init__()
        self.stem = conv(dims, channels, widths[0], 2 * fold, fold)
        self.stages = nn.ModuleList(
            nn.Sequential(conv(dims, a, b, 4, 2), nn.LeakyReLU(0.2), conv(dims, b, b), nn.LeakyReLU(0.2))
            for a, b in zip(widths, widths[1:], strict=False)
        )
        self.heads = nn.ModuleList(conv(dims, width, 1, 1) for width in widths)
        self.activation = nn.LeakyReLU(0.2)

    @torch.no_grad()
    def start_from(self, patches: Tensor) -> None:
        """Start the first layer as detectors of the motifs in ``patches``, which have its kernel's shape.

        The filters are the k-means centres of the whitened patches (Coates and Ng, 2012), read without
        their sign. From random filters, a short run learns only the spectrum, and grass comes out as noise.
        """
        flat = patches.flatten(1) - patches.flatten(1).mean(0)
        variances, axes = torch.linalg.eigh(flat.T.cov())
        whiten = axes * (variances + 0.1 * variances.mean() + 1e-4).rsqrt() @ axes.T
        white = flat @ whiten
        count = self.stem.out_channels
        centres = normalize(white[:count] + 0.01 * torch.randn_like(white[:count]))
        for _ in range(10):
            match = white @ centres.T
            nearest = match * (match.abs() == match.abs().amax(1, keepdim=True))
            centres = normalize(nearest.T @ white + centres)
        self.stem.weight[:, : patches.shape[1]] = (centres @ whiten).view(count, *patches.shape[1:])
        self.activation = nn.LeakyReLU(-1.0)

    def forward(self, x: Tensor) -> list[Tensor]:
        features = [self.activation(self.stem(channels_last(x)))]
        for stage in self.stages:
            features.append(stage(features[-1]))
        return [head(x).float() for head, x in zip(self.heads, features, strict=True)]
