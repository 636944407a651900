"""Drawing an ensemble on a grid of any size, one tile at a time."""

import itertools
import math
from collections.abc import Iterator

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import pad

from gancond.nets.generator import Generator
from gancond.reconstruction.exact import REACH
from gancond.reconstruction.values import Continuous, Values

Region = tuple[slice, ...]
BATCH_CELLS = 110_000


def _round_up(size: int, multiple: int) -> int:
    return -(-size // multiple) * multiple


def tiles(grid: tuple[int, ...], stride: int, halo: int, cells: int) -> Iterator[tuple[Region, Region]]:
    """Cover ``grid`` with cores, each inside a tile of at most about ``cells`` that reaches ``halo`` further."""
    cores = list(grid)

    def sides() -> list[int]:
        return [min(side, core + 2 * halo) for side, core in zip(grid, cores, strict=True)]

    counts = [1] * len(grid)
    while math.prod(sides()) > cells and max(cores) > halo:
        axis = int(np.argmax(cores))
        counts[axis] += 1
        cores[axis] = _round_up(math.ceil(grid[axis] / counts[axis]), stride)
    for corner in itertools.product(*(range(0, side, core) for side, core in zip(grid, cores, strict=True))):
        spans = list(zip(corner, cores, grid, strict=True))
        yield (
            tuple(slice(start, min(side, start + core)) for start, core, side in spans),
            tuple(slice(max(0, start - halo), min(side, start + core + halo)) for start, core, side in spans),
        )


def _noise(generator: Generator, tile: Region, seed: int, realisation: int) -> Tensor:
    """The noise under ``tile``. Each block of the grid has its own stream, so tiles agree where they overlap."""
    block = 16
    spans = [(part.start // generator.stride, -(-part.stop // generator.stride)) for part in tile]
    blocks = [range(low // block, -(-high // block)) for low, high in spans]
    noise = np.empty([*(block * len(axis) for axis in blocks), generator.noise_channels], np.float32)
    for index in itertools.product(*blocks):
        place = tuple(slice(block * (i - a[0]), block * (i - a[0] + 1)) for i, a in zip(index, blocks, strict=True))
        rng = np.random.default_rng([seed, realisation, *index])
        noise[place] = rng.standard_normal(noise[place].shape, np.float32)
    inside = tuple(slice(low % block, low % block + high - low) for low, high in spans)
    return torch.from_numpy(noise[inside])


@torch.inference_mode()
def draw(generator: Generator, values: Values, known: np.ndarray, n: int, seed: int, exact: bool) -> np.ndarray:
    """Return ``n`` realisations of ``known``, which is (*grid, channels) with NaN where unknown."""
    grid, stride = known.shape[:-1], generator.stride
    device = next(generator.parameters()).device
    ensemble = np.empty((n, *known.shape), values.dtype(known))
    halo = _round_up(generator.reach + REACH, stride)
    for core, tile in tiles(grid, stride, halo, generator.tile_cells):
        y = values.encode(known[tile])[None].to(device)
        to_stride = [extra for side in reversed(y.shape[2:]) for extra in (0, -side % stride)]
        y, mask = pad(y.nan_to_num(), to_stride), pad(y[:, :1].isfinite().float(), to_stride)
        context = generator.encode(y, mask)
        kept = tuple(slice(c.start - t.start, c.stop - t.start) for c, t in zip(core, tile, strict=True))
        # The batch depends on the grid alone, so realisation k is the same to the last bit for any n.
        batch = min(8, max(1, BATCH_CELLS // mask.numel()))
        for first in range(0, n, batch):
            z = torch.stack([_noise(generator, tile, seed, k) for k in range(first, first + batch)])
            output = generator.decode(context, z.movedim(-1, 1).to(device))
            if exact:
                output = values.honour(output, y, mask)
            decoded = values.decode(output[(slice(n - first), slice(None), *kept)], known[core], exact)
            ensemble[(slice(first, first + batch), *core)] = decoded
    return ensemble


@torch.inference_mode()
def draw_each(generator: Generator, values: Continuous, known: np.ndarray, n: int, seed: int = 0) -> np.ndarray:
    """The network's own output for many small maps at once: (maps, H, W, channels) to (maps, n, H, W, channels)."""
    device, samples = next(generator.parameters()).device, []
    noise = np.random.default_rng(seed).standard_normal(
        (n, len(known), *generator.noise_shape(known.shape[1:3])), np.float32
    )
    step = max(1, BATCH_CELLS // (n * known[0, ..., 0].size))
    for first in range(0, len(known), step):
        maps, z = known[first : first + step], torch.from_numpy(noise[:, first : first + step]).flatten(0, 1)
        y = values.encode(maps).transpose(0, 1).to(device)
        output = generator(y.nan_to_num(), y[:, :1].isfinite().float(), z.to(device))
        samples.append(values.decode(output, np.tile(maps, (n, 1, 1, 1)), exact=False).reshape(n, *maps.shape))
    return np.concatenate(samples, 1).swapaxes(0, 1)
