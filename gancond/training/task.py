"""What a model declares in order to be trained."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass

import torch
from torch import Tensor, nn

Batch = dict[str, Tensor]


@dataclass(frozen=True)
class Phase:
    """One gradient step on ``parameters``, down the sum of the named ``terms``.

    Phases run in order on one batch, and a phase may add to the batch what a later one needs.
    With ``orthogonal``, weight matrices move by :class:`~gancond.training.muon.Muon`; all else by Adam.
    It runs on one step in ``every``.
    """

    name: str
    parameters: list[nn.Parameter]
    terms: Callable[[Batch], dict[str, Tensor]]
    lr: float
    betas: tuple[float, float] = (0.9, 0.99)
    orthogonal: bool = False
    every: int = 1


class Task(nn.Module, ABC):
    """Networks, their data and their losses."""

    criteria: tuple[str, ...] = ("score",)
    """The validation measures to keep low. The chosen epoch is nearest to the best of each, in units of its range."""

    @property
    @abstractmethod
    def model(self) -> nn.Module:
        """The part that is kept: its weights are averaged, validated and chosen."""

    @abstractmethod
    def phases(self) -> list[Phase]:
        """The phases of one step, in order."""

    @abstractmethod
    def batch(self, rng: torch.Generator) -> Batch:
        """Draw everything random in one step from ``rng``, which is what makes resuming exact."""

    def validate(self, model: nn.Module) -> dict[str, float]:
        """Measure the averaged ``model``. Without any of the ``criteria``, the last epoch is kept."""
        return {}
