"""Train the translator on the real road scenes under GANCOND_DATA, and write book/tables/polarimetry.csv."""

import os
import time
from pathlib import Path

import numpy as np
import pandas as pd

from gancond.io import read_photograph, read_polar
from gancond.io.folders import find_pictures
from gancond.io.polar import find_polar
from gancond.metrics.polarisation import constraint_scores, dolp_gap, paired_errors, structure
from gancond.polarimetry import Translator

DATA = Path(os.environ["GANCOND_DATA"])
FOLDS = 3

if __name__ == "__main__":
    frames = [read_polar(path) for path in find_polar(DATA / "polar/thesis/real")]
    start = time.perf_counter()
    model = Translator.fit(DATA / "road/camvid", frames, preset="laptop")
    print(f"trained in {time.perf_counter() - start:.0f} s")
    model.save("runs/road.safetensors")
    photographs = [read_photograph(path) for path in find_pictures(DATA / "road/kitti_tiny")]
    made = [model.translate(photograph) for photograph in photographs]
    scores = constraint_scores(made) | {"structure": structure(made, photographs), "dolp_gap": dolp_gap(made, frames)}
    rows = [("KITTI, 75 frames", name, value) for name, value in scores.items()]

    guesses = {}
    for fold in range(FOLDS):
        others = [frame for index, frame in enumerate(frames) if index % FOLDS != fold]
        model = Translator.fit(DATA / "road/camvid", others, preset="laptop", progress=False)
        for index in range(fold, len(frames), FOLDS):
            guesses[index] = model.translate(frames[index].mean(-1).round().astype(np.uint8))
    errors = paired_errors([guesses[index] for index in range(len(frames))], frames)
    rows += [("measured, each left out", name, value) for name, value in errors.items()]
    table = pd.DataFrame(rows, columns=["images", "score", "value"])
    table.to_csv("book/tables/polarimetry.csv", index=False, float_format="%.3g")
