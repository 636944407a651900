"""Drawing an ensemble on a grid of any size, one tile at a time."""

import itertools
import math
from collections.abc import Iterator

import numpy as np
import torch
from torch import Tensor

from gancond.nets.diffusion import DiffusionGenerator
from gancond.nets.generator import Generator
from gancond.reconstruction.exact import REACH
from gancond.reconstruction.tiling import Region, overlap, round_up, shrunk, tiles, within
from gancond.reconstruction.values import Continuous, Values

BATCH_CELLS = 210_000
#: How many numbers of sketches are held at once.
SKETCH_VALUES = 2**25
#: How many cells of noise come from one random stream.
NOISE_BLOCK = 4096


def _batches(n: int, cells: int) -> list[range]:
    """Batches that cover ``n`` realisations, and start small so that a small ensemble wastes little.

    They depend on the grid alone, so realisation k is the same to the last bit for any ``n``.
    """
    most, batches, first = min(8, max(1, BATCH_CELLS // cells)), [], 0
    while first < n:
        batches.append(range(first, first + min(most, max(2, first))))
        first = batches[-1].stop
    return batches


def _noise(generator: Generator, grid: tuple[int, ...], tile: Region, seed: int, realisation: int) -> Tensor:
    """The noise under ``tile``. Each block of the grid has its own stream, so tiles agree where they overlap."""
    block, spans = round(NOISE_BLOCK ** (1 / len(grid))), shrunk(tile, generator.stride)
    ends = [-(-side // generator.stride) for side in grid]
    noise = np.empty([*(span.stop - span.start for span in spans), generator.noise_channels], np.float32)
    for corner in itertools.product(*(range(span.start // block * block, span.stop, block) for span in spans)):
        whole = tuple(slice(low, min(end, low + block)) for low, end in zip(corner, ends, strict=True))
        shape = [*(part.stop - part.start for part in whole), generator.noise_channels]
        drawn = np.random.default_rng([seed, realisation, *corner]).standard_normal(shape, np.float32)
        shared = overlap(whole, spans)
        noise[within(shared, spans)] = drawn[within(shared, whole)]
    return torch.from_numpy(noise)


def _wells(values: Values, known: np.ndarray, stride: int, device: torch.device) -> tuple[Tensor, Tensor]:
    """One map and its mask, padded to a multiple of ``stride``."""
    at = np.unravel_index(np.flatnonzero(~np.isnan(known[..., 0])), known.shape[:-1])
    wells = torch.zeros(1, values.channels + 1, *(round_up(side, stride) for side in known.shape[:-1]))
    cells = torch.from_numpy(np.ravel_multi_index(at, wells.shape[2:]))
    planes = wells.view(values.channels + 1, -1)
    planes[:-1, cells], planes[-1, cells] = values.encode(known[at]), 1
    y, mask = wells.to(device).split(values.channels, 1)
    return y, mask


def _sketches(
    generator: DiffusionGenerator, values: Values, known: np.ndarray, batches: list[range], seed: int
) -> Iterator[Tensor]:
    """Sketch the whole grid for each batch. Each pass is tiled apart, since their reaches would add up."""
    denoiser, grid, device = generator.denoiser, known.shape[:-1], generator.denoiser.levels.device
    fold, stride = denoiser.fold, denoiser.stride
    blocks = tuple(round_up(side, stride) // fold for side in grid)
    wells = torch.empty(1, *(side // 2 for side in blocks), denoiser.stem.out_channels, device=device).movedim(-1, 1)
    for core, tile in tiles(tuple(fold * side for side in blocks), stride, denoiser.read_reach, generator.tile_cells):
        features = denoiser.read(*_wells(values, known[tile], stride, device))
        wells[:, :, *shrunk(core, 2 * fold)] = features[:, :, *shrunk(within(core, tile), 2 * fold)]

    def shares(noisy: Tensor, stage: int) -> Tensor:
        clean = torch.empty_like(noisy)
        for core, tile in tiles(blocks, stride // fold, denoiser.reach, generator.tile_cells // fold):
            part = denoiser.shares(wells[:, :, *shrunk(tile, 2)], noisy[:, :, *tile], stage)
            clean[:, :, *core] = part[:, :, *within(core, tile)]
        return clean

    mean = shares(torch.zeros(1, values.channels, *blocks, device=device), 0)
    known_share = float(np.isfinite(known).mean())
    for batch in batches:
        streams = (np.random.default_rng(np.random.SeedSequence([seed, k], spawn_key=[1])) for k in batch)
        noise = np.stack([stream.standard_normal(mean.shape[1:], np.float32) for stream in streams])
        yield denoiser.sketch(mean, torch.from_numpy(noise).to(device), shares, known_share)


@torch.inference_mode()
def draw(generator: Generator, values: Values, known: np.ndarray, n: int, seed: int, exact: bool) -> np.ndarray:
    """Return ``n`` realisations of ``known``, which is (*grid, channels) with NaN where unknown."""
    grid, stride, device = known.shape[:-1], generator.stride, next(generator.parameters()).device
    ensemble = np.empty((n, *known.shape), values.dtype(known))
    batches = _batches(n, math.prod(grid))
    together, sketching = len(batches), None
    if isinstance(generator, DiffusionGenerator):
        together = max(1, SKETCH_VALUES * stride ** len(grid) // (len(batches[-1]) * values.channels * known.size))
        sketching = _sketches(generator, values, known, batches, seed)
    for start in range(0, len(batches), together):
        group = {batch: next(sketching) if sketching else None for batch in batches[start : start + together]}
        for core, tile in tiles(grid, stride, generator.reach + REACH, generator.tile_cells):
            y, mask = _wells(values, known[tile], stride, device)
            context = generator.encode(y, mask)
            for batch, sketch in group.items():
                z = torch.stack([_noise(generator, grid, tile, seed, k) for k in batch]).movedim(-1, 1).to(device)
                if sketch is not None:
                    z = torch.cat([sketch[:, :, *shrunk(tile, stride)], z], 1)
                output = generator.decode(context, z)
                if exact:
                    output = values.honour(output, y, mask)
                kept = output[: n - batch.start, :, *within(core, tile)]
                ensemble[batch.start : batch.stop, *core] = values.decode(kept, known[core], exact)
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
