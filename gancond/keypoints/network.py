"""The heatmap network, and reading keypoints from its maps."""

from pathlib import Path
from typing import Self

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import interpolate, silu

from gancond.data.animals.body import KEYPOINTS, PARTS
from gancond.data.image_sets import as_tensor
from gancond.io.models import load_model, write_model
from gancond.nets.blocks import Up, cell_norm, channels_last, conv, residuals
from gancond.runs import Checked, Count

STRIDE = 4


class _Description(Checked):
    width: Count


class HeatmapNet(nn.Module):
    """A U-Net from images of -1 to 1, with sides that are multiples of 32, to two stacks of logits.

    The keypoints' maps have a quarter of the side, and the parts' maps half.
    """

    def __init__(self, width: int = 32) -> None:
        super().__init__()
        self.width = width
        widths = [width, 3 * width // 2, 2 * width, 3 * width]
        pairs = list(zip(widths, widths[1:], strict=False))
        self.stem = nn.Sequential(conv(2, 3, width // 2, 4, 2), nn.SiLU(), conv(2, width // 2, width, 4, 2))
        self.before = nn.ModuleList(residuals(2, count, 1) for count in widths[:-1])
        self.downs = nn.ModuleList(conv(2, fine, coarse, 2, 2) for fine, coarse in pairs)
        self.middle = residuals(2, widths[-1], 2)
        self.ups = nn.ModuleList(Up(2, coarse, fine) for fine, coarse in pairs)
        self.after = nn.ModuleList(residuals(2, count, 1) for count in widths[:-1])
        self.heatmaps, self.parts = conv(2, width, len(KEYPOINTS), 1), Up(2, width, len(PARTS))

    def forward(self, images: Tensor) -> tuple[Tensor, Tensor]:
        x, skips = self.stem(channels_last(images - images.mean((2, 3), keepdim=True))), []
        for block, down in zip(self.before, self.downs, strict=True):
            skips.append(block(cell_norm(x)))
            x = down(skips[-1])
        x = self.middle(cell_norm(x))
        for up, block in zip(self.ups[::-1], self.after[::-1], strict=True):
            x = block(cell_norm(up(x) + skips.pop()))
        return self.heatmaps(x).float(), self.parts(silu(x)).float()

    def beliefs(self, images: Tensor) -> tuple[Tensor, Tensor]:
        """Each keypoint's distribution over places, and each place's over parts."""
        heatmaps, parts = self(images.to(self.heatmaps.weight.device))
        return heatmaps.flatten(2).softmax(2).view(heatmaps.shape), parts.softmax(1)

    @torch.no_grad()
    def predict(self, images: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """For (n, H, W, 3) uint8: (n, keypoints, 3) of x, y and confidence, and (n, H, W) indices into ``PARTS``."""
        keypoints, parts = [], []
        for start in range(0, len(images), 32):
            heatmaps, shares = self.beliefs(as_tensor(images[start : start + 32]))
            keypoints.append(peaks(heatmaps))
            parts.append(interpolate(shares, images.shape[1:3], mode="bilinear").max(1).indices.byte())
        return torch.cat(keypoints).cpu().numpy(), torch.cat(parts).cpu().numpy()

    def save(self, path: str | Path) -> None:
        write_model(path, "HeatmapNet", {"width": self.width}, self.state_dict())

    @classmethod
    def load(cls, path: str | Path, device: str | None = None) -> Self:
        return load_model(path, "HeatmapNet", _Description, lambda described: cls(described.width), device)[0]


def _centres(cells: int, device: torch.device) -> Tensor:
    return STRIDE * (torch.arange(cells, device=device) + 0.5)


def bumps(points: Tensor, shape: tuple[int, ...], sigma: float) -> Tensor:
    """(n, keypoints, *shape) Gaussians of height 1 at (n, keypoints, 2) ``points``. ``sigma`` is in pixels."""
    down, across = (
        torch.exp(-((_centres(cells, points.device) - points[..., axis, None]) ** 2) / (2 * sigma**2))
        for axis, cells in zip((1, 0), shape, strict=True)
    )
    return down[..., :, None] * across[..., None, :]


def peaks(heatmaps: Tensor) -> Tensor:
    """x and y in pixels, as the mean near each map's highest cell, and the probability that lies near it.

    >>> peaks(bumps(torch.tensor([[[41.0, 22.0]]]), (24, 24), 3.0))[0, 0, :2].round()
    tensor([41., 22.])
    """
    y, x = (_centres(cells, heatmaps.device) for cells in heatmaps.shape[2:])
    highest = heatmaps.flatten(2).argmax(2)
    near = heatmaps * bumps(torch.stack([x[highest % len(x)], y[highest // len(x)]], 2), heatmaps.shape[2:], 2 * STRIDE)
    mass = near.sum((2, 3))
    return torch.stack([near.sum(2) @ x / mass, near.sum(3) @ y / mass, mass], 2)
