"""The simplest task: one model and one loss."""

from collections.abc import Callable

import torch
from torch import Tensor, nn

from gancond.training.task import Batch, Phase, Task


class Minimise(Task):
    """Train ``model`` down the ``terms`` of ``batch`` random rows of ``data``."""

    data: Tensor

    def __init__(
        self,
        model: nn.Module,
        terms: Callable[[Tensor], dict[str, Tensor]],
        data: Tensor,
        batch: int = 64,
        lr: float = 1e-3,
        orthogonal: bool = False,
    ) -> None:
        super().__init__()
        self.network, self.terms, self.count, self.lr, self.orthogonal = model, terms, batch, lr, orthogonal
        self.register_buffer("data", data, persistent=False)

    @property
    def model(self) -> nn.Module:
        return self.network

    def phases(self) -> list[Phase]:
        trained = [p for p in self.network.parameters() if p.requires_grad]
        return [Phase("model", trained, lambda batch: self.terms(batch["x"]), self.lr, orthogonal=self.orthogonal)]

    def batch(self, rng: torch.Generator) -> Batch:
        return {"x": self.data[torch.randint(len(self.data), (self.count,), generator=rng, device=rng.device)]}
