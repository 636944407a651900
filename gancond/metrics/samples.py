"""Scores of generated samples besides the Fréchet distance. Samples are rows."""

import math

import numpy as np
import torch
from torch import Tensor


def inception_score(probabilities: Tensor) -> float:
    r""":math:`\exp E_x \, \mathrm{KL}(p(y \mid x) \,\|\, p(y))` (eq. 1.38), from 1 to the number of classes.

    >>> round(inception_score(torch.eye(4)), 4)
    4.0
    """
    divergence = torch.xlogy(probabilities, probabilities / probabilities.mean(0).clamp_min(1e-30)).sum(1)
    return divergence.mean().exp().item()


def kernel_distance(first: Tensor, second: Tensor) -> float:
    r"""KID: the unbiased squared MMD with the kernel :math:`(a \cdot b / d + 1)^3`. It can fall below 0."""

    def mean_kernel(a: np.ndarray, b: np.ndarray) -> float:
        kernel = (a @ b.T).astype(float) / a.shape[1] + 1  # NumPy halves the work of a matrix times itself.
        kernel *= kernel * kernel
        return float((kernel.sum() - kernel.trace()) / (len(a) * (len(a) - 1)) if a is b else kernel.mean())

    x, y = first.numpy(force=True), second.numpy(force=True)
    return mean_kernel(x, x) + mean_kernel(y, y) - 2 * mean_kernel(x, y)


def sliced_wasserstein(first: Tensor, second: Tensor, directions: int = 256, seed: int = 0) -> float:
    """The mean, over random lines, of the Wasserstein-1 distance between two sets of one size projected on each."""
    lines = torch.randn(first.shape[1], directions, generator=torch.Generator().manual_seed(seed))
    a, b = ((x @ (lines / lines.norm(dim=0))).sort(0).values for x in (first, second))
    return (a - b).abs().mean().item()


def parzen_log_likelihood(real: Tensor, generated: Tensor, width: float) -> float:
    """The mean log-density of ``real`` under Gaussians of deviation ``width`` centred on ``generated``."""
    exponents = -torch.cdist(real, generated).square() / (2 * width**2)
    normaliser = math.log(len(generated)) + real.shape[1] * math.log(width * math.sqrt(2 * math.pi))
    return exponents.logsumexp(1).mean().item() - normaliser
