"""Muon (Jordan et al., 2024): momentum, with every singular value of the update set near one.

``torch.optim.Muon`` takes neither convolution kernels nor float32, which a CPU without bfloat16 needs.
"""

from collections import defaultdict

import torch
from torch import Tensor, nn

# Updates never shrink with the gradient, so without decay the weights would grow without bound.
WEIGHT_DECAY = 0.07


def orthogonalise(matrices: Tensor) -> Tensor:
    """Approximate U V' for each matrix U S V' of a batch, by Newton-Schulz iteration.

    The iteration runs on the small Gram matrix, so the long side is multiplied only twice.
    """
    if matrices.shape[1] > matrices.shape[2]:
        return orthogonalise(matrices.mT).mT
    matrices = matrices / matrices.norm(dim=(1, 2), keepdim=True).clamp_min(1e-12)
    gram = matrices @ matrices.mT
    product = None
    for remaining in reversed(range(4)):
        factor = torch.baddbmm(gram, gram, gram, beta=-4.775, alpha=2.0315)
        factor.diagonal(dim1=1, dim2=2).add_(3.4445)
        product = factor if product is None else factor @ product
        if remaining:
            gram = factor @ gram @ factor
    assert product is not None
    return product @ matrices


def is_matrix(parameter: Tensor) -> bool:
    """Whether a parameter maps many inputs to many outputs, so that orthogonalising means something."""
    return parameter.ndim >= 2 and min(len(parameter), parameter[0].numel()) > 4


class Muon(torch.optim.Optimizer):
    """Nesterov momentum and an orthogonal update, scaled so that ``lr`` compares with Adam's."""

    def __init__(self, parameters: list[nn.Parameter], lr: float, momentum: float) -> None:
        super().__init__(parameters, {"lr": lr, "momentum": momentum})

    @torch.no_grad()
    def step(self) -> None:  # type: ignore[override]
        (group,) = self.param_groups
        by_shape = defaultdict(list)
        for parameter in group["params"]:
            if parameter.grad is not None:
                # Inputs last: a view of channels-last weights, and not a copy.
                by_shape[parameter.movedim(1, -1).shape].append(parameter)
        for shape, parameters in by_shape.items():
            gradients = torch.stack([p.grad.movedim(1, -1) for p in parameters]).flatten(2)
            state = self.state[parameters[0]]
            if not state:
                state["velocity"] = torch.zeros_like(gradients)
            state["velocity"].lerp_(gradients, 1 - group["momentum"])
            updates = orthogonalise(gradients.lerp_(state["velocity"], group["momentum"]))
            size = 0.2 * group["lr"] * max(updates.shape[1:]) ** 0.5
            for parameter, update in zip(parameters, updates, strict=True):
                parameter.mul_(1 - WEIGHT_DECAY * group["lr"])
                parameter.movedim(1, -1).sub_(update.reshape(shape), alpha=size)
