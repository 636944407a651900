"""Check a device against the CPU, time training steps on it, and run the `thesis` presets for as long as allowed."""

import argparse
import contextlib
import json
import subprocess
import sys
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from gancond.cli import NOTEBOOKS
from gancond.data.channels import channel_field
from gancond.data.patches import constraint_maps
from gancond.data.streets import render_street
from gancond.polarimetry import STREET_MODEL, Translator
from gancond.reconstruction import CHANNEL_MODEL, Reconstructor
from gancond.training import pick_device

THESIS_RUNS = ("ch2_texture", "ch2_subsurface", "ch3_cyclegan")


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


def run(notebook: str, folder: Path, seconds: float | None = None, **parameters: Any) -> None:
    """Its progress goes to a log, and the same command resumes it."""
    files = [NOTEBOOKS / f"{notebook}.ipynb", folder / f"{notebook}.ipynb", "--stdout-file", folder / f"{notebook}.log"]
    options = json.dumps(parameters | {"out_dir": str(folder / notebook)})
    with contextlib.suppress(subprocess.TimeoutExpired):
        subprocess.run([sys.executable, "-m", "papermill", *files, "-y", options], timeout=seconds, check=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("out", type=Path)
    parser.add_argument("--device", default="cuda")
    parser.add_argument("--seconds", type=float, default=0, help="for each of the three thesis runs")
    args = parser.parse_args()
    device = str(pick_device(args.device))
    args.out.mkdir(parents=True, exist_ok=True)
    pd.Series(agreement(device), name=device).to_csv(args.out / "agreement.csv")
    run("benchmarks", args.out, device=device, only="training ")  # The space leaves out the sweep.
    print((args.out / "agreement.csv").read_text(), (args.out / "benchmarks/timings.csv").read_text(), sep="\n")
    for notebook in THESIS_RUNS if args.seconds else ():
        run(notebook, args.out, args.seconds, device=device, preset="thesis")
