"""Train on the real channel image, then time sampling against DeeSse; write book/tables/sampling.csv.

Both run on one thread and are timed in CPU seconds.
"""

import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import torch
from subsurface import load_cases

from gancond.reconstruction import Reconstructor
from gancond.reconstruction.rivals.deesse import deesse


def timed(name: str, simulate: Callable[..., np.ndarray], maps: np.ndarray, n: int, before: float = 0) -> dict:
    started = time.process_time() - before
    for seed, known in enumerate(maps):
        simulate(known, n, seed)
    each = 1000 * (time.process_time() - started) / (n * len(maps))
    return {"simulator": name, "realisations a call": n, "CPU ms each": each}


if __name__ == "__main__":
    torch.set_num_threads(1)
    training, _, known, _ = load_cases("channels")
    started = time.process_time()
    model = Reconstructor.fit(training, categorical=True, preset="laptop", device="cpu")
    trained = time.process_time() - started
    rows = [
        timed("DeeSse standard", partial(deesse, training), known[:4], 2),
        timed("gancond", model.sample, known, 2),
        timed("gancond", model.sample, known[:4], 100),
        timed("gancond, with its training", model.sample, known[:1], 2000, trained),
    ]
    table = pd.DataFrame(rows).assign(**{"times as fast": lambda t: rows[0]["CPU ms each"] / t["CPU ms each"]})
    table.round(1).to_csv(Path(__file__).parents[1] / "book/tables/sampling.csv", index=False)
