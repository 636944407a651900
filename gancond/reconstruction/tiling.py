"""Cutting a grid into overlapping tiles, so that a local network needs bounded memory."""

import itertools
import math
from collections.abc import Iterator

import numpy as np

Region = tuple[slice, ...]


def round_up(size: int, multiple: int) -> int:
    return -(-size // multiple) * multiple


def tiles(grid: tuple[int, ...], stride: int, reach: int, cells: int) -> Iterator[tuple[Region, Region]]:
    """Cover ``grid`` with cores, each inside a tile of at most about ``cells`` that goes ``reach`` further."""
    cores, halo = list(grid), round_up(reach, stride)

    def sides() -> list[int]:
        return [min(side, core + 2 * halo) for side, core in zip(grid, cores, strict=True)]

    counts = [1] * len(grid)
    while math.prod(sides()) > cells and max(cores) > halo:
        axis = int(np.argmax(cores))
        counts[axis] += 1
        cores[axis] = round_up(math.ceil(grid[axis] / counts[axis]), stride)
    for corner in itertools.product(*(range(0, side, core) for side, core in zip(grid, cores, strict=True))):
        spans = list(zip(corner, cores, grid, strict=True))
        yield (
            tuple(slice(start, min(side, start + core)) for start, core, side in spans),
            tuple(slice(max(0, start - halo), min(side, start + core + halo)) for start, core, side in spans),
        )


def within(core: Region, tile: Region) -> Region:
    """Where ``core`` lies in ``tile``."""
    return tuple(slice(c.start - t.start, c.stop - t.start) for c, t in zip(core, tile, strict=True))


def overlap(first: Region, second: Region) -> Region:
    return tuple(slice(max(a.start, b.start), min(a.stop, b.stop)) for a, b in zip(first, second, strict=True))


def shrunk(region: Region, factor: int) -> Region:
    """The blocks of ``factor`` cells a side that cover ``region``."""
    return tuple(slice(part.start // factor, -(-part.stop // factor)) for part in region)
