"""The Fréchet distance, and texture features for it that need no download."""

import numpy as np
import torch
from scipy.linalg.lapack import dpstrf
from torch import Tensor
from torch.nn.functional import adaptive_avg_pool2d, avg_pool2d

EXTRACTOR = "oriented differences at 3 scales, in 32-pixel blocks"
BLOCK = 32


def _covariance_root(features: np.ndarray) -> np.ndarray:
    """R with R'R the covariance, and as few rows as its rank allows. Pivoting lets Cholesky take a singular one."""
    centred = (features - features.mean(0)) / np.sqrt(len(features) - 1)
    if len(centred) <= centred.shape[1]:
        return centred
    factor, order, rank, _ = dpstrf(centred.T @ centred)
    return np.triu(factor[:rank])[:, np.argsort(order)]


def frechet_distance(first: np.ndarray, second: np.ndarray) -> float:
    r""":math:`\|\mu_1 - \mu_2\|^2 + \mathrm{tr}(\Sigma_1 + \Sigma_2 - 2 (\Sigma_1 \Sigma_2)^{1/2})`.

    Both arguments are (samples, features). The trace of the root is a sum of singular values, so the
    result is finite and non-negative even with fewer samples than features.

    >>> round(frechet_distance(np.array([[0.0], [2.0]]), np.array([[3.0], [5.0]])), 6)
    9.0
    """
    if min(len(first), len(second)) < 2:
        raise ValueError("the Fréchet distance needs at least two samples on each side")
    sets = [np.asarray(features, np.float64) for features in (first, second)]
    a, b = sorted(map(_covariance_root, sets), key=len)
    product = a @ b.T
    singular = np.sqrt(np.linalg.eigvalsh(product @ product.T).clip(0))
    shift = np.sum((sets[0].mean(0) - sets[1].mean(0)) ** 2)
    return max(0.0, float(shift + np.sum(a**2) + np.sum(b**2) - 2 * singular.sum()))


def _contrasts(x: Tensor) -> list[Tensor]:
    """The size of the first and second differences along four directions."""
    height, width = x.shape[-2:]

    def shifted(down: int, right: int) -> Tensor:
        return x[..., 1 + down : height - 1 + down, 1 + right : width - 1 + right]

    pairs = [(shifted(i, j), shifted(-i, -j)) for i, j in ((0, 1), (1, 0), (1, 1), (1, -1))]
    return [(a - b).abs() for a, b in pairs] + [(a + b - 2 * shifted(0, 0)).abs() for a, b in pairs]


def texture_features(images: np.ndarray) -> np.ndarray:
    """Describe each block of ``images``, (n, H, W) or (n, H, W, colours), by 25 numbers a colour.

    They are the block's mean, and the mean size of its first and second differences along four directions
    at full, half and quarter resolution. Returns (n * blocks, features).
    """
    x = torch.tensor(images, dtype=torch.float32).reshape(*images.shape[:3], -1).movedim(-1, 1)
    blocks = (max(1, x.shape[2] // BLOCK), max(1, x.shape[3] // BLOCK))
    maps = [x, *(contrast for scale in (1, 2, 4) for contrast in _contrasts(avg_pool2d(x, scale)))]
    features = torch.cat([adaptive_avg_pool2d(values, blocks) for values in maps], 1)
    return features.movedim(1, -1).flatten(0, 2).numpy()


def texture_distance(real: np.ndarray, generated: np.ndarray) -> float:
    """The Fréchet distance between :func:`texture_features`, in units of the real images' variance."""
    variance = float(real.var(axis=(0, 1, 2)).mean()) or 1.0
    return frechet_distance(texture_features(real), texture_features(generated)) / variance
