"""What training and sampling need to know of a conditional generator."""

from abc import ABC, abstractmethod
from collections.abc import Sequence

from torch import Tensor, nn


class Generator(nn.Module, ABC):
    """:math:`G(y, z)`, in two halves, so that all the samples for one map share the work on ``y``."""

    stride: int  #: Sides are multiples of this, and z has one cell for each such block.
    noise_channels: int
    reach: int  #: No output cell depends on an input further away than this.
    tile_cells: int  #: How many cells fit in about a gigabyte.

    @abstractmethod
    def encode(self, y: Tensor, mask: Tensor) -> list[Tensor]:
        """Read maps ``y``, (maps, channels, *grid), which count only where ``mask``, (maps, 1, *grid), is 1."""

    @abstractmethod
    def decode(self, context: list[Tensor], z: Tensor) -> Tensor:
        """Draw one image for each row of ``z``; row ``i`` goes with map ``i % maps``."""

    def noise_shape(self, grid: Sequence[int]) -> tuple[int, ...]:
        return (self.noise_channels, *(side // self.stride for side in grid))

    def forward(self, y: Tensor, mask: Tensor, z: Tensor) -> Tensor:
        return self.decode(self.encode(y, mask), z)


def per_sample(per_map: Tensor, samples: int) -> Tensor:
    """Repeat one row a map into one row a sample."""
    return per_map.expand(samples // len(per_map), *per_map.shape).flatten(0, 1)
