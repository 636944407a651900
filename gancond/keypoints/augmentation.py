"""Changes of colour, which leave the labels alone, and warps, which move them too."""

from dataclasses import dataclass
from functools import cache

import torch
from torch import Tensor
from torch.nn.functional import affine_grid, grid_sample

from gancond.data.animals.body import KEYPOINTS

_OTHER_SIDE = {"left": "right", "right": "left"}
MIRRORED = [KEYPOINTS.index("_".join(_OTHER_SIDE.get(word, word) for word in name.split("_"))) for name in KEYPOINTS]


@cache
@torch.inference_mode(False)
def _mirrored(device: torch.device) -> Tensor:
    """Indexing with a list would copy it to the device, and wait, on every step."""
    return torch.tensor(MIRRORED, device=device)


def _signed(rng: torch.Generator, *shape: int) -> Tensor:
    return 2 * torch.rand(shape, generator=rng, device=rng.device) - 1


def recolour(images: Tensor, rng: torch.Generator, strength: float = 1.0) -> Tensor:
    """Mix the channels, change the contrast and add Gaussian noise."""
    count = len(images)
    mixing = torch.eye(3, device=rng.device) + 0.45 * strength * _signed(rng, count, 3, 3)
    mixed = (mixing @ images.flatten(2)).view(images.shape) * (0.5 * strength * _signed(rng, count, 1, 1, 1)).exp()
    noise = torch.randn(images.shape[1:], generator=rng, device=rng.device)
    return mixed + 0.15 * strength * _signed(rng, count, 1, 1, 1) * noise


@dataclass(frozen=True)
class Warp:
    """An affine map for each image, which may mirror it."""

    matrices: Tensor  #: (n, 3, 3), from the warped image's coordinates to the original's, both from -1 to 1.

    @classmethod
    def random(cls, count: int, rng: torch.Generator, strength: float = 1.0) -> "Warp":
        turn, zoom, stretch, x, y = strength * _signed(rng, 5, count)
        cos, sin, zero = (0.3 * turn).cos(), (0.3 * turn).sin(), torch.zeros_like(turn)
        wide, tall = (0.15 * (zoom + stretch)).exp() * _signed(rng, count).sign(), (0.15 * (zoom - stretch)).exp()
        rows = [wide * cos, -tall * sin, 0.1 * x, wide * sin, tall * cos, 0.1 * y, zero, zero, zero + 1]
        return cls(torch.stack(rows, 1).view(count, 3, 3))

    def inverse(self) -> "Warp":
        return Warp(torch.linalg.inv_ex(self.matrices)[0])

    def _relabel(self, by_keypoint: Tensor) -> Tensor:
        """In a mirror, a left leg is a right leg."""
        mirrors = (self.matrices[:, 0, 0] < 0).view(-1, *[1] * (by_keypoint.ndim - 1))
        return torch.where(mirrors, by_keypoint[:, _mirrored(by_keypoint.device)], by_keypoint)

    def images(self, images: Tensor, mode: str = "bilinear", outside: str = "reflection") -> Tensor:
        grid = affine_grid(self.matrices[:, :2], list(images.shape), align_corners=False)
        return grid_sample(images, grid, mode, outside, align_corners=False)

    def heatmaps(self, heatmaps: Tensor) -> Tensor:
        return self._relabel(self.images(heatmaps, outside="zeros"))

    def keypoints(self, keypoints: Tensor, side: int) -> Tensor:
        """Move (n, keypoints, 3) of x, y and a flag. One that leaves the image becomes unlabelled."""
        forward = self.inverse().matrices
        moved = (2 * keypoints[..., :2] / side - 1) @ forward[:, :2, :2].mT + forward[:, None, :2, 2]
        flags = keypoints[..., 2:] * (moved.abs() < 1).all(2, keepdim=True)
        return self._relabel(torch.cat([side * (moved + 1) / 2, flags], 2))
