"""Compressed sensing: the image with the sparsest code that agrees with the known pixels (eq. 2.7)."""

import warnings

import numpy as np
import torch
from scipy.fft import idctn
from sklearn.decomposition import MiniBatchDictionaryLearning
from sklearn.exceptions import ConvergenceWarning
from torch import Tensor
from torch.nn.functional import softshrink


def dct_basis(shape: tuple[int, ...], decay: float = 0.0) -> Tensor:
    """The orthonormal cosines of images of ``shape``, as (atoms, *shape).

    Each is divided by its frequency to the power ``decay``, which makes a fine one cost more to use.
    """
    frequencies = np.linalg.norm(np.indices(shape), axis=0).ravel()
    units = np.diag((1 + frequencies / 4) ** -decay).reshape(-1, *shape)
    return torch.from_numpy(idctn(units, axes=range(1, units.ndim), norm="ortho")).float()


def learn_dictionary(images: Tensor, atoms: int, seed: int = 0) -> Tensor:
    """Eq. 2.9: atoms, (atoms, *shape), from which each of ``images`` can be built sparsely."""
    learner = MiniBatchDictionaryLearning(
        atoms, alpha=1.0, max_iter=3, fit_algorithm="cd", transform_max_iter=30, random_state=seed
    )
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):  # Rough codes are enough to learn from.
        learner.fit(images.flatten(1).cpu().numpy())
    return torch.from_numpy(learner.components_).view(atoms, *images.shape[1:])


def sparse_recovery(y: Tensor, mask: Tensor, atoms: Tensor, alpha: float = 1e-3, steps: int = 400) -> Tensor:
    r"""Minimise :math:`\|A B s - y\|^2 / 2 + \alpha \|s\|_1` for every map at once by FISTA, and return :math:`B s`."""
    basis, known = atoms.flatten(1).T.to(y.device), mask.expand_as(y).flatten(1)
    weights, places = known.topk(max(1, int(known.sum(1).max())))
    sensing, measured = basis[places] * weights[..., None], (y.flatten(1).gather(1, places) * weights)[:, None]
    gram = sensing @ sensing.mT if sensing.shape[1] < sensing.shape[2] else sensing.mT @ sensing
    rate = 1 / max(torch.linalg.eigvalsh(gram).max().item(), 1e-6)
    code = ahead = y.new_zeros(len(y), 1, len(atoms))
    # From a large weight down to alpha: a small one alone takes thousands of steps to make the code sparse.
    for step, weight in enumerate(np.geomspace(max(alpha, 0.3), alpha, steps // 2).tolist() + [alpha] * (steps // 2)):
        gradient = (ahead @ sensing.mT - measured) @ sensing
        code, previous = softshrink(ahead - rate * gradient, rate * weight), code
        ahead = code + min(0.95, step / (step + 3)) * (code - previous)
    return (code[:, 0] @ basis.T).view_as(y)
