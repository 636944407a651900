"""Random square views of a set of pictures of any sizes."""

from collections.abc import Sequence
from typing import TypeVar

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import grid_sample, interpolate

WIDEST = 16
Item = TypeVar("Item")


def resized(image: Tensor, size: Sequence[int]) -> Tensor:
    """Resize (n, channels, H, W), averaging where it shrinks."""
    return image if image.shape[2:] == tuple(size) else interpolate(image, size, mode="bilinear", antialias=True)


def resized_picture(picture: np.ndarray, size: Sequence[int]) -> Tensor:
    """(H, W, channels) as (channels, *size) in float32."""
    return resized(torch.from_numpy(picture.astype(np.float32)).movedim(-1, 0)[None], size)[0]


def evenly_spaced(items: Sequence[Item], count: int) -> list[Item]:
    return [items[index * len(items) // count] for index in range(count)]


def at_height(shape: Sequence[int], height: int, multiple: int = 1) -> tuple[int, int]:
    """The size that a picture of ``shape`` takes at ``height``. It is at most ``WIDEST`` times as wide as high."""
    width = min(WIDEST * height, shape[1] * height / shape[0])
    return height, max(1, round(width / multiple)) * multiple


def shrink(picture: np.ndarray, height: int) -> Tensor:
    """(H, W, channels) as (channels, height, width), stretched to a square if it is narrower. uint8 stays so."""
    pixels = torch.from_numpy(picture if picture.dtype == np.uint8 else picture.astype(np.float32))
    return resized(pixels.movedim(-1, 0)[None], (height, max(height, at_height(picture.shape, height)[1])))[0]


class Frames(nn.Module):
    """Draw views of ``pictures``, which :func:`shrink` gave one height, scaled so that ``white`` is 1.

    A view has ``side`` pixels each way, and covers a share of the picture's height that is drawn from ``cover``.
    """

    strip: Tensor
    spans: Tensor

    def __init__(self, pictures: Sequence[Tensor], white: float, side: int, cover: tuple[float, float]) -> None:
        super().__init__()
        self.white, self.side, self.cover = white, side, cover
        widths = torch.tensor([picture.shape[2] for picture in pictures])
        # Side by side in one buffer, which follows the task to its device. Columns come first.
        self.register_buffer("strip", torch.cat([picture.permute(2, 1, 0) for picture in pictures]), persistent=False)
        self.register_buffer("spans", torch.stack([widths.cumsum(0) - widths, widths], 1), persistent=False)

    def forward(self, count: int, rng: torch.Generator) -> Tensor:
        device, height = self.strip.device, self.strip.shape[1]
        which, along, zoom, down = torch.rand(4, count, generator=rng, device=rng.device).to(device)
        start, width = self.spans[(which * len(self.spans)).long()].T
        left = start + (along * (width - height + 1)).long()
        squares = self.strip[left[:, None] + torch.arange(height, device=device)].permute(0, 3, 2, 1).float()
        cover = (self.cover[0] + zoom * (self.cover[1] - self.cover[0]))[:, None]
        steps = cover * torch.linspace(1 / self.side - 1, 1 - 1 / self.side, self.side, device=device)
        x, y = (steps + (1 - cover) * (2 * place[:, None] - 1) for place in (along, down))
        grid = torch.stack(torch.broadcast_tensors(x[:, None], y[:, :, None]), -1)
        return grid_sample(squares, grid, padding_mode="border", align_corners=False) / self.white
