"""Time sampling with exact wells against DeeSse, and on growing grids; write book/tables/sampling.csv."""

import resource
import sys
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

import numpy as np
import pandas as pd
from subsurface import load_cases

from gancond.data.channels import channel_field
from gancond.data.patches import constraint_maps
from gancond.reconstruction import Reconstructor


def timed(name: str, simulate: Callable[..., np.ndarray], maps: np.ndarray, n: int) -> dict:
    cpu, wall = time.process_time(), time.perf_counter()
    for seed, known in enumerate(maps):
        simulate(known, n, seed)
    each = 1000 / (n * len(maps))
    return {
        "simulator": name,
        "grid": "{} × {}".format(*maps.shape[1:]),
        "realisations a call": n,
        "CPU ms each": round((time.process_time() - cpu) * each, 1),
        "wall ms each": round((time.perf_counter() - wall) * each, 1),
    }


def large_grid(model_file: str, side: int) -> dict:
    known = constraint_maps(channel_field((side, side), seed=1)[None], 0.005)
    row = timed("gancond", Reconstructor.load(model_file, "cpu").sample, known, 1)
    return row | {"peak GB": round(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6, 2)}  # kB on Linux.


def main(model_file: str) -> None:
    large = []
    for side in (1000, 2000, 4000):  # Each in a new process, for its own peak memory.
        with ProcessPoolExecutor(1, get_context("spawn")) as pool:
            large.append(pool.submit(large_grid, model_file, side).result())

    from peer import deesse

    training, _, known, _ = load_cases("channels")
    model = Reconstructor.load(model_file, "cpu")
    model.sample(known[0])
    rows = [timed("DeeSse standard", lambda *args: deesse(training, *args), known[:2], 2)]
    rows += [timed("gancond", model.sample, known[:cases], n) for cases, n in ((4, 100), (48, 2))]
    pd.DataFrame(rows + large).to_csv(Path(__file__).parents[1] / "book/tables/sampling.csv", index=False)


if __name__ == "__main__":
    main(sys.argv[1])
