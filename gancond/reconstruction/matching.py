"""Auxiliary tasks that bring the statistics of drawn facies to those of the training image.

One batch says little about a statistic. So each task keeps running totals for drawn and for real patches, and
returns a term whose gradient narrows the gap between them. Its value is not a distance, and may be negative.
"""

import itertools
from collections.abc import Sequence

import numpy as np
import torch
from scipy.cluster.hierarchy import DisjointSet
from skimage.measure import label
from skimage.segmentation import watershed
from torch import Tensor, nn

from gancond.nets.blocks import pool

# Logits are softened by this, so that the gradient reaches a cell or two beyond an outline.
TEMPERATURE = 2
# How much of a running total outlasts a step. Patterns are many, so each needs a longer count.
MEMORY, PATTERN_MEMORY = 0.995, 0.997
# Adjacent cells are left to the discriminator and the Markov field.
PATTERN_STEPS, PATTERN_BINS, PATTERN_WARM_UP = (3, 9), 2**16, 300
# At these gaps in connectivity and in a facies' proportion, the push is at its strongest.
FULL_GAP, FULL_SURPLUS, SURPLUS_COST = 0.05, 0.01, 0.15


class PatternMatching(nn.Module):
    """Favours, at each cell, the facies that completes 3 x 3 patterns of which too few are drawn.

    A gap in the proportions is spread too thinly over the patterns to be felt, so it has a cost of its own.
    """

    keys: Tensor
    tallies: Tensor
    surplus: Tensor
    batches: Tensor

    def __init__(self, facies: int, shape: Sequence[int]) -> None:
        super().__init__()
        #: For each plane and step, the nine shifted windows that hold a pattern's cells.
        self.stencils = [
            [self._window(shape, dict(zip(plane, place, strict=True)), step) for place in np.ndindex(3, 3)]
            for plane, step in itertools.product(itertools.combinations(range(len(shape)), 2), PATTERN_STEPS)
            if all(shape[axis] > 2 * step for axis in plane)
        ]
        # A pattern's bin is a sum of random keys, so any number of facies fits, and changing a cell is one addition.
        keys = torch.randint(PATTERN_BINS, (9, facies), generator=torch.Generator().manual_seed(0), dtype=torch.int32)
        self.register_buffer("keys", keys)
        self.register_buffer("tallies", torch.zeros(len(self.stencils), 2, PATTERN_BINS))
        self.register_buffer("surplus", torch.zeros(facies))
        self.register_buffer("batches", torch.tensor(0))

    @staticmethod
    def _window(shape: Sequence[int], place: dict[int, int], step: int) -> tuple[slice, ...]:
        return tuple(
            slice(place[axis] * step, side - (2 - place[axis]) * step) if axis in place else slice(None)
            for axis, side in enumerate(shape)
        )

    def forward(self, logits: Tensor, classes: Tensor) -> Tensor:
        """``classes``, (2, n, *grid), holds the facies drawn from ``logits``, and then those of real patches."""
        self.batches += 1
        costs = torch.zeros_like(logits).transpose(0, 1)
        keyed = self.keys.index_select(1, classes.flatten()).view(9, *classes.shape)
        for stencil, tallies in zip(self.stencils, self.tallies, strict=True):
            keys = torch.stack([cell[:, :, *window] for cell, window in zip(keyed, stencil, strict=True)])
            bins = keys.sum(0, dtype=torch.int32) & (PATTERN_BINS - 1)
            tallies *= PATTERN_MEMORY
            drawn, real = tallies.add_(torch.stack([part.flatten().bincount(minlength=PATTERN_BINS) for part in bins]))
            # Near the slope of the Jensen-Shannon divergence, but small for a pattern that has seldom been seen.
            excess = (drawn - real) / (drawn + real + 30)
            for window, choices, others in zip(stencil, self.keys, bins[0] - keys[:, 0], strict=True):
                changed = (choices[:, None] + others.flatten()) & (PATTERN_BINS - 1)
                costs[:, :, *window] += excess.index_select(0, changed.flatten()).view(-1, *others.shape)
        costs *= (self.batches / PATTERN_WARM_UP).clamp_max(1) / len(self.stencils)

        drawn, real = (part.flatten().bincount(minlength=len(costs)) / part.numel() for part in classes)
        self.surplus.lerp_(drawn - real, 1 - MEMORY)
        costs += SURPLUS_COST * (self.surplus / FULL_SURPLUS).clamp(-1, 1).view(-1, *[1] * (costs.ndim - 1))
        return ((logits / TEMPERATURE).softmax(1) * costs.transpose(0, 1)).sum(1).mean()


def pairs_joined(heights: np.ndarray) -> np.ndarray:
    """For each cell, the number of ordered pairs of cells above zero whose highest path has its lowest point there.

    Only passes between hills count. A pass above zero is the *neck* of a body, and one below is a gap between two.

    >>> pairs_joined(np.array([[4, 5, 6, 1, 3, 2, -1, 7]]))
    array([[ 0.,  0.,  0., 16.,  0.,  0., 12.,  0.]])
    """
    hills, flat = watershed(-heights).ravel(), heights.ravel()
    cells = np.arange(heights.size).reshape(heights.shape)
    lines = [np.moveaxis(cells, axis, 0) for axis in range(heights.ndim)]
    edges = np.concatenate([[line[:-1].ravel(), line[1:].ravel()] for line in lines], 1)
    edges = edges[:, hills[edges[0]] != hills[edges[1]]]
    edges = edges[:, np.argsort(-flat[edges].min(0))]
    _, highest = np.unique(hills[edges].min(0) * np.int64(hills.size) + hills[edges].max(0), return_index=True)

    areas, pairs = np.bincount(hills, flat > 0), np.zeros(heights.size)
    ranges = DisjointSet(range(len(areas)))
    for edge in edges[:, np.sort(highest)].T.tolist():
        first, second = (ranges[int(hills[cell])] for cell in edge)
        if ranges.merge(first, second):
            pairs[min(edge, key=flat.item)] += 2 * areas[first] * areas[second]
            areas[ranges[first]] = areas[first] + areas[second]
    return pairs.reshape(heights.shape)


def pair_counts(classes: np.ndarray, facies: int) -> np.ndarray:
    """For each facies of one patch, the ordered pairs of its cells that lie in one body, and all such pairs."""
    bodies = label(classes, background=-1, connectivity=1).ravel()
    joined = np.bincount(classes.ravel(), np.bincount(bodies)[bodies], facies)
    return np.stack([joined, np.bincount(classes.ravel(), minlength=facies) ** 2])


class ConnectivityMatching(nn.Module):
    """Cuts the necks of a facies that is drawn too well connected, and bridges the gaps of one that is too broken."""

    totals: Tensor
    batches: Tensor

    def __init__(self, facies: int) -> None:
        super().__init__()
        self.register_buffer("totals", torch.zeros(2, 2, facies))
        self.register_buffer("batches", torch.tensor(0))

    def forward(self, logits: Tensor, classes: Tensor) -> Tensor:
        """As :class:`PatternMatching`. Finding necks is slow, so the facies take turns, at half the size."""
        facies = logits.shape[1]
        chosen = int(self.batches.add_(1)) % facies
        counts = np.sum([[pair_counts(patch, facies) for patch in part] for part in classes.cpu().numpy()], 1)
        self.totals.mul_(MEMORY).add_(torch.from_numpy(counts).to(self.totals))
        joined, pairs = self.totals[:, :, chosen].T
        drawn, real = joined / (pairs + 1)
        push = ((drawn - real) / FULL_GAP).clamp(-1, 1)

        rivals = torch.cat([logits[:, :chosen], logits[:, chosen + 1 :]], 1).amax(1, keepdim=True)
        lead = pool(logits[:, chosen, None] - rivals, 2)[:, 0]
        necks = torch.from_numpy(np.stack([pairs_joined(patch) for patch in lead.detach().cpu().numpy()])).to(lead)
        usual_pairs = pairs[1] * (1 - MEMORY) / 4 ** (logits.ndim - 2)
        return facies * push * (necks * (lead / TEMPERATURE).sigmoid()).sum() / (usual_pairs + 1)
