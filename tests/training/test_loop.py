import os

import pytest
import torch
from torch import nn

from gancond.training import Phase, Task, fit, loop, pick_device
from gancond.training.checkpoint import load_checkpoint
from gancond.training.muon import orthogonalise


class Regression(Task):
    """Learn y = 2x, with a fault at a chosen step and scores chosen in advance."""

    def __init__(self, orthogonal=False, fault=None, fault_at=None, scores=()):
        super().__init__()
        torch.manual_seed(0)
        self.net = nn.Linear(8, 8)
        self.orthogonal, self.fault, self.fault_at = orthogonal, fault, fault_at
        self.scores, self.validated, self.calls = list(scores), [], 0

    @property
    def model(self):
        return self.net

    def phases(self):
        return [Phase("fit", list(self.net.parameters()), self.terms, 0.05, orthogonal=self.orthogonal)]

    def batch(self, rng):
        return {"x": torch.randn(32, 8, generator=rng)}

    def terms(self, batch):
        self.calls += 1
        error = (self.net(batch["x"]) - 2 * batch["x"]).square().mean()
        return {"error": self.fault(error) if self.calls == self.fault_at else error}

    def validate(self, model):
        self.validated.append(model.weight.clone())
        return {"score": self.scores.pop(0)} if self.scores else {}


def interrupt(error):
    raise KeyboardInterrupt


@pytest.mark.parametrize("orthogonal", [False, True])
@pytest.mark.parametrize("bfloat16", [False, True])
def test_learns(orthogonal, bfloat16, monkeypatch):
    monkeypatch.setattr(loop, "has_native_bfloat16", lambda device: bfloat16)
    task = Regression(orthogonal)
    fit(task, 500, device="cpu", progress=False)
    assert torch.allclose(task.net.weight, 2 * torch.eye(8), atol=0.1)
    assert task.net.weight.dtype == torch.float32


@pytest.mark.parametrize("orthogonal", [False, True])
def test_two_steps_and_two_more_equal_four(tmp_path, capsys, orthogonal):
    options = {"epochs": 2, "device": "cpu"}
    whole, resumed = Regression(orthogonal), Regression(orthogonal)
    history = fit(whole, 4, **options)
    with pytest.raises(KeyboardInterrupt):
        fit(Regression(orthogonal, interrupt, 4), 4, checkpoint=tmp_path / "c.pt", **options)
    assert fit(resumed, 4, checkpoint=tmp_path / "c.pt", **options) == history
    assert resumed.calls == 2
    assert torch.equal(resumed.net.weight, whole.net.weight)
    assert "resuming from step 2 of 4" in capsys.readouterr().out


def test_keeps_the_best_epoch():
    task = Regression(scores=[3.0, 1.0, 2.0])
    history = fit(task, 30, epochs=3, device="cpu")
    assert [row["chosen"] for row in history] == [0, 1, 0]
    assert torch.equal(task.net.weight, task.validated[1])
    assert not torch.equal(task.net.weight, task.validated[2])


def test_nan_stops_and_keeps_the_last_good_checkpoint(tmp_path):
    task = Regression(fault=lambda error: error * torch.nan, fault_at=3)
    with pytest.raises(FloatingPointError, match="fit/error is not finite.*holds step 2"):
        fit(task, 6, epochs=3, device="cpu", checkpoint=tmp_path / "c.pt")
    saved = load_checkpoint(tmp_path / "c.pt")
    assert saved["history"][-1]["step"] == 2
    assert saved["states"][0]["net.weight"].isfinite().all()


def test_a_checkpoint_runs_no_code(tmp_path):
    class Trap:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "ran"),)

    for state in ({"format": 1, "steps": Trap()}, {"format": 1}):
        torch.save(state, tmp_path / "c.pt")
        with pytest.raises(ValueError, match="not a checkpoint"):
            fit(Regression(), 2, device="cpu", checkpoint=tmp_path / "c.pt")
    assert not (tmp_path / "ran").exists()


def test_refuses_a_foreign_or_damaged_checkpoint(tmp_path):
    path = tmp_path / "c.pt"
    fit(Regression(), 2, device="cpu", checkpoint=path)
    with pytest.raises(ValueError, match="2 steps with seed 0"):
        fit(Regression(), 2, seed=1, device="cpu", checkpoint=path)
    for damaged in (path.read_bytes()[:500], b"<html>", b""):
        path.write_bytes(damaged)
        with pytest.raises(ValueError, match="not a checkpoint"):
            fit(Regression(), 2, device="cpu", checkpoint=path)


@pytest.mark.parametrize("shape", [(3, 16, 80), (3, 80, 16)])
def test_orthogonalise_keeps_directions_and_evens_out_sizes(shape):
    matrices = torch.randn(shape, generator=torch.Generator().manual_seed(0))
    u, _, vt = torch.linalg.svd(matrices, full_matrices=False)
    inner = u.mT @ orthogonalise(100 * matrices) @ vt.mT
    sizes = inner.diagonal(dim1=1, dim2=2)
    assert ((sizes > 0.6) & (sizes < 1.25)).all()
    assert torch.allclose(inner, torch.diag_embed(sizes), atol=1e-3)


@pytest.mark.parametrize("name", ["gpu", "cuda:99", "meta"])
def test_an_unusable_device_is_named(name):
    with pytest.raises(ValueError, match=name):
        pick_device(name)
