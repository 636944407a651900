"""What an ensemble of facies maps says, and how well it predicts."""

from collections.abc import Callable

import numpy as np
from scipy import ndimage, special

from gancond.metrics.spatial import connectivity_error, pattern_distance


def probabilities(classes: np.ndarray, count: int) -> np.ndarray:
    """How often each class occurs at each cell of an ensemble: (count, \\*grid)."""
    return np.stack([(classes == k).mean(0, dtype=np.float32) for k in range(count)])


def entropy(probability: np.ndarray) -> np.ndarray:
    """The uncertainty at each cell, in bits."""
    return special.entr(probability).sum(0) / np.log(2)


def miss_rate(ensemble: np.ndarray, known: np.ndarray) -> float:
    """The share of known cells that have another value; 0 if no cell is known."""
    at = ~np.isnan(known)
    return float((ensemble[:, at] != known[at]).mean()) if at.any() else 0.0


def lone_cells(field: np.ndarray) -> np.ndarray:
    """Where a cell differs from every neighbour across a face, as a pasted value does."""
    faces = ndimage.generate_binary_structure(field.ndim, 1)
    faces[(1,) * field.ndim] = False
    return ~np.any([(field == k) & ndimage.binary_dilation(field == k, faces) for k in np.unique(field)], 0)


def brier_and_spread(truth: np.ndarray, pairs: np.ndarray, unknown: np.ndarray) -> tuple[float, float]:
    """Those two of :func:`ensemble_scores`, at the ``unknown`` cells."""
    spread = float((pairs[:, 0] != pairs[:, 1])[unknown].mean())
    return 2 * float((pairs != truth[:, None]).mean(1)[unknown].mean()) - spread, spread


def ensemble_scores(
    truth: np.ndarray, known: np.ndarray, pairs: np.ndarray, reference: np.ndarray, count: int
) -> dict[str, float]:
    """Score two realisations, (cases, 2, \\*grid), for each of some true fields of classes and their wells.

    Returns:
        ``wells``: the share of wells with the wrong facies. ``lone_wells``: the share unlike all their neighbours.
        ``patterns`` and ``connectivity``: distances from the real fields in ``reference``.
        ``brier``: the Brier score away from the wells, corrected for the ensemble's size.
        ``spread``: the chance that the two differ at such a cell, which equals ``brier`` if they are calibrated.
    """
    wells, fields = ~np.isnan(known), pairs.reshape(-1, *pairs.shape[2:])
    brier, spread = brier_and_spread(truth, pairs, ~wells)
    lone = np.stack([lone_cells(field) for field in fields]).reshape(pairs.shape).mean(1)
    return {
        "wells": float((pairs != truth[:, None]).mean(1)[wells].mean()),
        "lone_wells": float(lone[wells].mean()),
        "patterns": pattern_distance(reference, fields, count),
        "connectivity": connectivity_error(reference, fields, count),
        "brier": brier,
        "spread": spread,
    }


def cross_validate(
    simulate: Callable[[np.ndarray], np.ndarray], known: np.ndarray, folds: int = 5, seed: int = 0
) -> np.ndarray:
    """Simulate each well without it: (n, wells), in the order of ``known[~np.isnan(known)]``.

    In 3-D a borehole is held out whole, or the cells above and below would give each answer away.
    """
    cells = np.nonzero(~np.isnan(known))
    sites, site_of = np.unique(np.ravel_multi_index(cells[-2:], known.shape[-2:]), return_inverse=True)
    fold_of = (np.random.default_rng(seed).permutation(len(sites)) % folds)[site_of]
    parts = []
    for fold in np.unique(fold_of):
        held = tuple(axis[fold_of == fold] for axis in cells)
        rest = known.copy()
        rest[held] = np.nan
        parts.append(np.stack([field[held] for field in simulate(rest)]))
    return np.concatenate(parts, 1)[:, np.argsort(np.argsort(fold_of, kind="stable"))]
