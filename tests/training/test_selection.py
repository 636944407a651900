import numpy as np
import torch
from torch import nn

from gancond.training import Minimise, Phase, fit
from gancond.training.selection import best_step


def test_the_best_step_minimises_the_thesiss_cost():
    for seed in range(20):
        values = np.random.default_rng(seed).random((12, 2)) * [100, 1]
        history = [{"step": k, "validation/a": a, "validation/b": b} for k, (a, b) in enumerate(values)]
        scaled = (values - values.min(0)) / np.ptp(values, axis=0)
        assert best_step(history, ["a", "b"]) == np.hypot(*scaled.T).argmin()


def test_fit_keeps_the_weights_of_a_compromise_epoch_and_runs_a_phase_on_its_own_steps():
    model, seen, calls = nn.Linear(1, 1), [], []

    class Scripted(Minimise):
        criteria = ("a", "b")

        def phases(self):
            return [*super().phases(), Phase("rare", [model.bias], self.rare, 0.0, every=3)]

        def rare(self, batch):
            calls.append(1)
            return {"one": 1 + 0 * model.bias.sum()}

        def validate(self, averaged):
            seen.append(averaged.weight.item())
            return dict(zip("ab", [(0, 90), (1, 20), (9, 0)][len(seen) - 1], strict=True))

    history = fit(Scripted(model, lambda x: {"y": model(x).mean()}, torch.ones(4, 1)), 9, epochs=3, progress=False)
    assert model.weight.item() == seen[1] != seen[2]
    assert len(calls) == 3 and history[0]["rare/one"] == 1
