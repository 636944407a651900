"""Von Mises-Fisher distributions: Gaussians for directions. Vectors lie along the last axis and have length 1."""

import math

import numpy as np
import torch
from scipy.special import gammaln, logsumexp
from torch import Tensor
from torch.nn.functional import normalize


def log_normaliser(kappa: float, dims: int) -> float:
    r""":math:`\log Z(\kappa)`, where :math:`Z = \int e^{\kappa \mu^\top f} df` over the unit sphere.

    It sums the Bessel function's series in logarithms, since the function itself underflows in 512 dimensions.

    >>> round(math.exp(log_normaliser(1e-9, 3)) / math.pi, 6)  # The sphere's area.
    4.0
    """
    k = np.arange(int(kappa) + 40)
    terms = 2 * k * math.log(kappa / 2) - gammaln(k + 1) - gammaln(k + dims / 2)
    return math.log(2) + dims / 2 * math.log(math.pi) + float(logsumexp(terms))


def log_density(features: Tensor, kernels: Tensor, kappa: float) -> Tensor:
    r""":math:`\log p(f \mid \mu_k)` for (..., dims) ``features`` and (K, dims) ``kernels``, as (..., K)."""
    return kappa * features @ kernels.T - log_normaliser(kappa, kernels.shape[1])


def fit_kernels(features: Tensor, start: Tensor, kappa: float, iterations: int = 8) -> tuple[Tensor, Tensor]:
    """EM for a mixture with one fixed ``kappa``, from the kernels ``start``. Returns the kernels and their weights."""
    kernels, weights = start, torch.full_like(start[:, 0], 1 / len(start))
    for _ in range(iterations):
        responsibilities = (log_density(features, kernels, kappa) + weights.log()).softmax(1)
        # The trace of the old kernel keeps one that no feature chose where it was.
        kernels, weights = normalize(responsibilities.T @ features + 1e-9 * kernels), responsibilities.mean(0)
    return kernels, weights
