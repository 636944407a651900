"""How well samples reconstruct images from their known pixels.

``truth`` and ``known`` are (maps, H, W) or (maps, H, W, colours); ``samples`` has a second axis, the draws.
"""

import numpy as np
import scipy  # It loads a submodule on first use, which spares each start half a second.

from gancond.metrics.frechet import texture_distance


def _roughness(images: np.ndarray, at: np.ndarray) -> float:
    """The mean absolute difference between the pixels ``at`` and their four neighbours."""
    total = 0.0
    for axis in (1, 2):
        values, chosen = np.moveaxis(images, axis, 0), np.moveaxis(at, axis, 0)
        total += float((np.abs(np.diff(values, axis=0)) * (1.0 * chosen[1:] + chosen[:-1])).sum())
    return total / at.sum()


def reconstruction_scores(
    truth: np.ndarray, known: np.ndarray, samples: np.ndarray, variance: float
) -> dict[str, float]:
    """Score at least two draws for each map.

    Returns:
        ``mse``: the mean squared error at the known pixels (eq. 2.27), over the image's ``variance``.
        ``spread``: the mean absolute difference of two draws, over that of a draw and the truth; 1 is ideal.
        ``blend``: how much known pixels differ from their neighbours, over the same in the truth; 1 is ideal.
        ``frechet``: :func:`~gancond.metrics.frechet.texture_distance` from the truth.
    """
    truth, samples, at = truth.astype(np.float32), samples.astype(np.float32), ~np.isnan(known)
    errors = samples - truth[:, None]
    tiny = 1e-12
    return {
        "mse": float(np.square(errors).mean(1)[at].mean() / variance),
        "spread": float(np.abs(samples[:, 0] - samples[:, 1]).mean() / (np.abs(errors).mean() + tiny)),
        "blend": float(_roughness(samples[:, 0], at) / (_roughness(truth, at) + tiny)),
        "frechet": texture_distance(truth, samples.reshape(-1, *truth.shape[1:])),
    }


def interpolate(known: np.ndarray) -> np.ndarray:
    """The baseline that learns nothing: linear between one map's known pixels, and nearest outside them."""
    at = ~np.isnan(known.reshape(*known.shape[:2], -1)[..., 0])
    arguments = np.argwhere(at), known[at], tuple(np.indices(at.shape))
    nearest = scipy.interpolate.griddata(*arguments, method="nearest")
    try:
        linear = scipy.interpolate.griddata(*arguments, method="linear")
    except scipy.spatial.QhullError:  # Fewer than three pixels, or all in a line.
        return nearest
    return np.where(np.isnan(linear), nearest, linear)
