"""Score gancond or DeeSse on a real training image under GANCOND_DATA, and print a row for book/tables/."""

import argparse
import os
import time
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

from gancond.io import read_grid
from gancond.metrics.ensembles import ensemble_scores
from gancond.metrics.spatial import as_classes
from gancond.reconstruction import Reconstructor
from gancond.reconstruction.rivals.deesse import deesse

# The file, the window, the number of cases, and the share of cells (in 3-D, of columns) that are wells.
IMAGES = {
    "channels": ("laloy/ti.png", (160, 160), 48, 0.005),
    "lena": ("gaia/ti_lena3b_598x600_3facies.SGEMS", (128, 128), 48, 0.005),
    "bangladesh": ("gaia/bangladesh.sgems", (128, 128), 48, 0.005),
    "aquifer": ("gaia/TI1_3D.SGEMS", (24, 20, 40), 16, 0.01),
}


def load_cases(name: str, seed: int = 0) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """The training part; then true windows, their wells, and 400 more windows, all from the rest of the image."""
    file, window, cases, share = IMAGES[name]
    values = read_grid(Path(os.environ["GANCOND_DATA"], "geostat", file)).values
    # Pictures keep their stored order, north first.
    image = as_classes(values[::-1] if file.endswith(".png") else values, np.unique(values))
    axis = image.shape.index(max(image.shape))
    training, unseen = np.split(image, [-max(window[axis], int(0.3 * image.shape[axis]))], axis)
    rng = np.random.default_rng(seed)

    def cut(count: int) -> np.ndarray:
        starts = [rng.integers(side - size + 1, size=count) for side, size in zip(unseen.shape, window, strict=True)]
        return np.stack([unseen[tuple(map(slice, at, at + window))] for at in np.transpose(starts)])

    truth, sites = cut(cases), window[-2] * window[-1]
    drilled = [np.isin(np.arange(sites), rng.choice(sites, round(share * sites), replace=False)) for _ in truth]
    known = np.where(np.reshape(drilled, (cases, *[1] * (len(window) - 2), *window[-2:])), truth, np.nan)
    return training, truth, known, cut(400)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("image", choices=IMAGES)
    parser.add_argument("--seed", type=int, default=0, help="gancond's training seed")
    parser.add_argument("--deesse", choices=["fast", "standard", "careful"], help="score DeeSse instead")
    args = parser.parse_args()
    training, truth, known, reference = load_cases(args.image)
    if args.deesse:
        name, simulate = f"DeeSse {args.deesse}", partial(deesse, training, setting=args.deesse)
    else:
        start = time.perf_counter()
        model = Reconstructor.fit(
            training, categorical=True, preset="laptop", seed=args.seed, checkpoints="runs/checkpoints"
        )
        print(f"trained in {time.perf_counter() - start:.0f} s")
        model.save(f"runs/{args.image}-{args.seed}.safetensors")
        name, simulate = f"gancond seed {args.seed}", model.sample
    pairs = np.stack([simulate(wells, 2, case) for case, wells in enumerate(known)]).astype(np.uint8)
    scores = ensemble_scores(truth, known, pairs, reference, int(training.max()) + 1)
    print(pd.DataFrame([{"image": args.image, "simulator": name} | scores]).round(4).to_csv(index=False), end="")


if __name__ == "__main__":
    main()
