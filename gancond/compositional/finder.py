"""A learned prior for the occluder. The lecture's is one number for every position."""

import torch
from torch import Tensor, nn
from torch.nn.functional import binary_cross_entropy_with_logits, interpolate

from gancond.nets.blocks import Residual, Up, channels_last, conv, residuals

# A little short of even odds: an occluder that is left in does more harm than some of the object greyed out.
HIDDEN_ABOVE = -0.5


class OccluderFinder(nn.Module):
    """From a look's ``middle`` features to the log odds that each cell is hidden, (n, 1, H / 16, W / 16)."""

    def __init__(self, channels: int) -> None:
        super().__init__()
        width, standardise = 32, nn.BatchNorm2d(channels, affine=False)
        self.read = nn.Sequential(standardise, nn.Dropout2d(0.1), conv(2, channels, width, 1), Residual(2, width))
        self.around = nn.Sequential(conv(2, width, width, 2, 2), residuals(2, width, 2), Up(2, width, width))
        self.write = nn.Sequential(Residual(2, width), conv(2, width, 1, 1))

    def forward(self, middle: Tensor) -> Tensor:
        x = self.read(channels_last(middle.float()))
        return self.write(x + self.around(x)).float()

    def terms(self, middle: Tensor, hidden: Tensor) -> dict[str, Tensor]:
        """The hidden cells' channels are scaled at random, so that features never seen before count as occluders."""
        count, channels = middle.shape[:2]
        strength = torch.rand(count, 1, 1, 1, device=middle.device)
        gains = (strength * torch.randn(count, channels, 1, 1, device=middle.device)).exp()
        gains = gains / gains.square().mean(1, keepdim=True).sqrt()
        flips = [axis for axis in (2, 3) if torch.rand(()) < 0.5]
        odd = middle * (1 + hidden * (gains - 1))
        return {"hidden": binary_cross_entropy_with_logits(self(odd.flip(flips)), hidden.flip(flips))}


def at_pixels(cells: Tensor, size: tuple[int, ...]) -> Tensor:
    """(n, 1, h, w) maps enlarged to (n, *size)."""
    return interpolate(cells, size, mode="bilinear")[:, 0]
