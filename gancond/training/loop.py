"""The training loop."""

import copy
import math
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.optim import Adam, Optimizer

from gancond.io.faults import reading
from gancond.training.checkpoint import KIND, load_checkpoint, save_checkpoint
from gancond.training.device import has_native_bfloat16, pick_device, store_channels_last
from gancond.training.muon import Muon, is_matrix
from gancond.training.progress import Progress
from gancond.training.selection import best_step, unbeaten
from gancond.training.task import Batch, Phase, Task

# Beside Muon, Adam moves only biases and gains, which want a smaller rate than the matrices.
ADAM_SHARE_OF_MUON_RATE = 0.2


def _optimisers(phase: Phase) -> list[Optimizer]:
    matrices = [p for p in phase.parameters if phase.orthogonal and is_matrix(p)]
    others = [p for p in phase.parameters if not (phase.orthogonal and is_matrix(p))]
    optimisers: list[Optimizer] = [Muon(matrices, phase.lr, phase.betas[0])] if matrices else []
    if others:
        lr = phase.lr * (ADAM_SHARE_OF_MUON_RATE if matrices else 1)
        optimisers.append(Adam(others, lr, phase.betas, fused=True))
    return optimisers


def _rate(step: int, steps: int) -> float:
    """A short warm-up, a plateau, then a linear decay over the second half."""
    return min((step + 1) / 20, 1.0, 2 * (steps - step) / steps)


def _run_phase(
    phase: Phase, optimisers: list[Optimizer], batch: Batch, rate: float, precision: torch.autocast
) -> dict[str, Tensor]:
    with precision:
        terms = phase.terms(batch)
    # Naming the inputs spares the gradients of every other phase's weights.
    torch.autograd.backward(list(terms.values()), inputs=phase.parameters)
    for optimiser in optimisers:
        optimiser.param_groups[0]["lr"] = rate * optimiser.defaults["lr"]
        optimiser.step()
        optimiser.zero_grad()
    return {f"{phase.name}/{name}": term.detach() for name, term in terms.items()}


@torch.no_grad()
def _average(averaged: nn.Module, model: nn.Module, weight: float) -> None:
    torch._foreach_lerp_(list(averaged.parameters()), list(model.parameters()), weight)
    for target, source in zip(averaged.buffers(), model.buffers(), strict=True):
        target.copy_(source)


def fit(
    task: Task,
    steps: int,
    *,
    epochs: int = 10,
    averaging: float = 0.99,
    seed: int = 0,
    device: str | torch.device | None = None,
    checkpoint: Path | None = None,
    progress: bool = True,
) -> list[dict[str, float]]:
    """Train ``task``, and leave the best epoch's averaged weights in ``task.model``.

    Args:
        task: The networks, data and losses.
        steps: How many times to run every phase.
        epochs: How many times to validate, report and save along the way.
        averaging: The decay of the moving average of the weights.
        seed: With the step's number, decides each batch.
        device: By default CUDA, else MPS, else the CPU.
        checkpoint: A file that is replaced after each epoch. If it exists, training resumes from it.
        progress: Whether to print a line after each epoch.

    Returns:
        One row an epoch: ``step``, the mean of each ``phase/term``, each ``validation/measure``, and
        ``chosen``, which is 1 for the epoch that was kept.

    Raises:
        FloatingPointError: A loss or a weight is no longer finite. The checkpoint is the last good one.
    """
    device = pick_device(device)
    store_channels_last(task.to(device).train())
    averaged = copy.deepcopy(task.model).eval().requires_grad_(False)
    phases = [(phase, _optimisers(phase)) for phase in task.phases()]
    stateful: list[Any] = [task, averaged, *(optimiser for _, group in phases for optimiser in group)]
    precision = torch.autocast(device.type, torch.bfloat16, enabled=has_native_bfloat16(device))
    rng = torch.Generator(device)

    history: list[dict[str, float]] = []
    candidates: dict[int, dict[str, Tensor]] = {}
    if checkpoint is not None and checkpoint.exists():
        saved = load_checkpoint(checkpoint)
        with reading(checkpoint, KIND):
            if (saved["steps"], saved["seed"]) != (steps, seed):
                raise ValueError(f"{checkpoint} is a run of {saved['steps']} steps with seed {saved['seed']}")
            for part, state in zip(stateful, saved["states"], strict=True):
                part.load_state_dict(state)
            history, candidates = saved["history"], saved["candidates"]

    start = int(history[-1]["step"]) if history else 0
    ends = {math.ceil(steps * epoch / epochs) for epoch in range(1, epochs + 1)}
    reporter = Progress(start, steps, progress)
    for end in sorted(end for end in ends if end > start):
        totals: dict[str, Tensor] = {}
        for step in range(start, end):
            rng.manual_seed(int(np.random.SeedSequence([seed, step]).generate_state(1)[0]))
            batch = task.batch(rng)
            for phase, optimisers in (pair for pair in phases if step % pair[0].every == 0):
                for name, term in _run_phase(phase, optimisers, batch, _rate(step, steps), precision).items():
                    totals[name] = totals.get(name, 0) + phase.every * term.float()
            # Early on the average forgets quickly, or it would hold the random start.
            _average(averaged, task.model, max(1 - averaging, 8 / (step + 8)))

        row = {name: total.item() / (end - start) for name, total in totals.items()}
        broken = [name for name, value in row.items() if not math.isfinite(value)]
        if broken or not torch.stack([p.detach().sum() for p in task.parameters()]).isfinite().all():
            kept = f"; {checkpoint} still holds step {start}" if checkpoint and start else ""
            raise FloatingPointError(f"{(broken or ['a weight'])[0]} is not finite by step {end}{kept}")
        with torch.no_grad():
            measures = task.validate(averaged)
        history.append({"step": end, **row, **{f"validation/{k}": v for k, v in measures.items()}})
        candidates[end] = copy.deepcopy(averaged.state_dict())
        candidates = {step: candidates[step] for step in unbeaten(history, task.criteria)}
        if checkpoint is not None:
            states = [part.state_dict() for part in stateful]
            save_checkpoint(
                checkpoint,
                {"steps": steps, "seed": seed, "states": states, "history": history, "candidates": candidates},
            )
        reporter.report(end, row | {k: v for k, v in measures.items() if k in task.criteria})
        start = end

    chosen = best_step(history, task.criteria)
    task.model.load_state_dict(candidates[chosen])
    task.eval()
    return [row | {"chosen": float(row["step"] == chosen)} for row in history]
