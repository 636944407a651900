"""Check a device against the CPU, time a training step on it, and run the `thesis` presets for as long as allowed."""

import argparse
import contextlib
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pandas as pd
import torch

from gancond.cli import NOTEBOOKS
from gancond.data.channels import channel_field
from gancond.data.patches import constraint_maps
from gancond.data.streets import render_street
from gancond.nets.thesis import GENERATORS
from gancond.polarimetry import STREET_MODEL, Translator
from gancond.reconstruction import CHANNEL_MODEL, Reconstructor
from gancond.training import Minimise, fit, pick_device


def agreement(device: str) -> dict[str, float]:
    known, rgb = constraint_maps(channel_field((160, 160), seed=1)[None], 0.005)[0], render_street(0).rgb
    fields = [Reconstructor.load(CHANNEL_MODEL, where).sample(known, 8) for where in ("cpu", device)]
    frames = [Translator.load(STREET_MODEL, where).translate(rgb).astype(int) for where in ("cpu", device)]
    gaps = {
        "share of cells that differ": np.not_equal(*fields).mean(),
        "mean gap in counts": abs(np.subtract(*frames)).mean(),
    }
    if max(gaps.values()) > 0.05:
        raise SystemExit(f"{device} disagrees with the CPU: {gaps}")
    return gaps


def step_times(device: str, batch: int, steps: int) -> dict[str, float]:
    """Table C.9's generator on 160 × 160 patches with a plain misfit: through ``fit``, and in a float32 loop."""
    x = torch.randn(batch, 1, 160, 160, device=device)
    plain, fitted = (GENERATORS["unet_res"](1, 64, False).to(device) for _ in range(2))
    z, mask = torch.randn(batch, *plain.noise_shape((160, 160)), device=device), (x > 2.5).float()
    optimiser = torch.optim.Adam(plain.parameters(), 1e-5)

    def loop(count: int) -> None:
        for _ in range(count):
            optimiser.zero_grad()
            (loss := (plain(x, mask, z) - x).square().mean()).backward()
            optimiser.step()
        loss.item()

    def through_fit(count: int) -> None:
        task = Minimise(fitted, lambda x: {"misfit": (fitted(x, mask, z) - x).square().mean()}, x, batch, 1e-5)
        fit(task, count, epochs=1, device=device, progress=False)

    times = {}
    for name, run in {"plain step, ms": loop, "fit's step, ms": through_fit}.items():
        run(1)
        started = time.perf_counter()
        run(steps)
        times[name] = 1000 * (time.perf_counter() - started) / steps
    return times


def run_thesis(notebook: str, device: str, seconds: float, folder: Path) -> None:
    """Its progress goes to a log, and the same command resumes it."""
    options = ["-p", "preset", "thesis", "-p", "device", device, "-p", "out_dir", folder / notebook]
    command = [
        sys.executable,
        "-m",
        "papermill",
        NOTEBOOKS / f"{notebook}.ipynb",
        folder / f"{notebook}.ipynb",
        *options,
    ]
    with contextlib.suppress(subprocess.TimeoutExpired):
        subprocess.run([*command, "--stdout-file", folder / f"{notebook}.log"], timeout=seconds, check=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("out", type=Path)
    parser.add_argument("--device", default="cuda")
    parser.add_argument("--seconds", type=float, default=0, help="for each of the three thesis runs")
    args = parser.parse_args()
    name = str(pick_device(args.device))
    args.out.mkdir(parents=True, exist_ok=True)
    table = pd.Series(agreement(name) | step_times(name, *((2, 6) if name == "cpu" else (8, 100))), name=name)
    table.to_csv(args.out / "device.csv", float_format="%.4g")
    print(table)
    for notebook in ("ch2_texture", "ch2_subsurface", "ch3_cyclegan") if args.seconds else ():
        run_thesis(notebook, name, args.seconds, args.out)
