"""The set-up that every notebook of chapter 1 begins with."""

import tempfile
from collections.abc import Callable, Mapping, Sequence
from functools import cached_property
from typing import Any

import pandas as pd
import torch
from torch import Tensor

from gancond.data.image_sets import ImageSet, as_tensor, load_images
from gancond.metrics.extractors import Extractor
from gancond.runs import Parameters, Run
from gancond.runs.sweeps import Job, local_executor, sweep
from gancond.training import Task, fit


class Lesson:
    """Check a notebook's parameters, claim its folder and seed torch."""

    def __init__(self, notebook: str, namespace: Mapping[str, Any]) -> None:
        self.parameters = p = Parameters.from_notebook(namespace)
        self.run = Run.begin(notebook, p)
        torch.manual_seed(p.seed)

    @property
    def seeds(self) -> range:
        """The seeds of a comparison."""
        return range(self.parameters.seed, self.parameters.seed + (1 if self.parameters.preset == "smoke" else 3))

    def steps(self, laptop: int) -> int:
        """The thesis trains none of these models, so its preset only runs for longer."""
        return {"smoke": 2, "laptop": laptop, "thesis": 10 * laptop}[self.parameters.preset]

    def train(self, task: Task, steps: int, **loop: Any) -> list[dict[str, float]]:
        """Fit ``task`` and bring it back to the CPU. There is no checkpoint: a reader's edit must take effect."""
        options: dict[str, Any] = self.parameters.model_dump(include={"seed", "device"}) | {"progress": False} | loop
        history = fit(task, self.steps(steps), **options)
        task.cpu().requires_grad_(False)
        return history

    def sweep(self, job: Job, points: Sequence[Mapping[str, Any]]) -> pd.DataFrame:
        """Run ``job`` on all cores, afresh for the same reason."""
        with local_executor(self.parameters) as executor:
            return sweep(job, points, tempfile.mkdtemp(prefix="sweep-", dir=self.run.out_dir), executor)

    @cached_property
    def _digits(self) -> ImageSet:
        return load_images("digits")

    def digits(self) -> tuple[Tensor, Tensor, Tensor, Tensor]:
        """4,000 real digits from -1 to 1 and their labels, then 1,000 more for the test."""
        d = self._digits
        return as_tensor(d.train), torch.tensor(d.train_labels), as_tensor(d.test), torch.tensor(d.test_labels)

    def judge(self) -> Extractor:
        """A classifier of the digits that shares nothing with any model that it judges."""
        return Extractor.trained_on(self._digits, self.steps(900), self.parameters.seed, device=self.parameters.device)

    def finish(self, results: dict[str, Any], claims: Callable[[], Mapping[str, Any]]) -> None:
        self.run.check(claims)
        self.run.finish(results)
