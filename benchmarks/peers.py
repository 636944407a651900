"""Time the package's everyday work against its peers, in one run, and write book/tables/peers.csv.

Each pair must agree on its answer. Needs the `benchmark` and `test` extras.
"""

import tempfile
import timeit
from collections.abc import Callable
from pathlib import Path

import gstools
import numpy as np
import pandas as pd
import polanalyser
import torch
from geone import geosclassicinterface, img
from scipy.linalg import sqrtm

from gancond import optics
from gancond.data.channels import channel_field
from gancond.io import read_grid
from gancond.metrics.frechet import frechet_distance
from gancond.metrics.spatial import connectivity, variogram

Pair = tuple[Callable[[], np.ndarray | float], Callable[[], np.ndarray | float]]
LAGS = range(1, 65)
rng = np.random.default_rng(0)


def two_point(field: np.ndarray, kind: str) -> np.ndarray:
    image = img.Img(*field.shape[::-1], 1, nv=1, val=field.astype(float))
    if kind.startswith("connectivity"):
        image = geosclassicinterface.imgGeobodyImage(image)
    lags = {"hx_min": LAGS[0], "hx_max": LAGS[-1], "hy_min": 0, "hy_max": 0, "hz_min": 0, "hz_max": 0}
    threads = torch.get_num_threads()
    return geosclassicinterface.imgTwoPointStatisticsImage(image, **lags, stat_type=kind, nthreads=threads).val.ravel()


def curves(side: int, kind: str) -> Pair:
    field = channel_field((side, side), seed=5)
    if kind == "connectivity":
        return lambda: connectivity(field[None] == 1, 1, LAGS), lambda: two_point(field, "connectivity_func2")
    if kind == "geone":
        return lambda: variogram(field[None], 1, LAGS), lambda: two_point(field, "variogram")
    # gstools always takes every lag.
    return lambda: variogram(field[None], 1, range(1, side)), lambda: gstools.vario_estimate_axis(1.0 * field, 1)[1:]


def stokes_maps(shape: tuple[int, int]) -> Pair:
    raw = rng.integers(0, 256, shape, np.uint8)

    def ours() -> np.ndarray:
        return optics.to_stokes(optics.demosaic(torch.from_numpy(raw), "IMX250MZR")).numpy()[9:-9:99, 9:-9:99, 0]

    def theirs() -> np.ndarray:
        images = polanalyser.demosaicing(raw, polanalyser.COLOR_PolarMono)
        return polanalyser.calcLinearStokes(images, np.deg2rad(optics.ANGLES))[9:-9:99, 9:-9:99, 0]

    return ours, theirs


def reading(path: Path, nx: int, ny: int, decimals: int) -> Pair:
    row = "".join(f"{value:.{decimals}f}\n" for value in 2 * rng.random(nx))
    path.write_text(f"{nx} {ny} 1\n1\nvalue\n" + row * ny)
    return lambda: read_grid(path).values[-1], lambda: img.readImageGslib(str(path)).val[0, 0, -1]


def frechet(samples: int, features: int) -> Pair:
    first, second = rng.standard_normal((2, samples, features)) * rng.random((2, 1, features))

    def by_sqrtm() -> float:
        a, b = np.cov(first.T), np.cov(second.T)
        return np.sum((first.mean(0) - second.mean(0)) ** 2) + np.trace(a + b - 2 * sqrtm(a @ b).real)

    return lambda: frechet_distance(first, second), by_sqrtm


if __name__ == "__main__":
    scratch, rows = tempfile.TemporaryDirectory(), []
    file = Path(scratch.name, "grid.gslib")
    cases = [
        *((f"Connectivity, {s} × {s}, 64 lags", "geone", curves, s, "connectivity") for s in (320, 1000)),
        *((f"Variogram, {s} × {s}, 64 lags", "geone", curves, s, "geone") for s in (320, 1000)),
        ("Variogram, 1000 × 1000, every lag", "gstools", curves, 1000, "gstools"),
        *((f"Stokes maps, {w} × {h}", "polanalyser", stokes_maps, (h, w)) for h, w in ((648, 774), (2048, 2448))),
        *((f"GSLIB facies, {n} million cells", "geone", reading, file, 1000 * n, 1000, 0) for n in (1, 10)),
        ("GSLIB reals, 10 million cells", "geone", reading, file, 10_000, 1000, 4),
        *((f"Fréchet, {n:,} × 2,048", "SciPy's sqrtm", frechet, n, 2048) for n in (500, 5000)),
    ]
    for work, peer, prepare, *arguments in cases:
        ours, theirs = prepare(*arguments)
        np.testing.assert_allclose(ours(), theirs(), rtol=0.02, atol=1e-4, err_msg=work)
        seconds = [min(timeit.repeat(run, number=1, repeat=2)) for run in (ours, theirs)]
        times = {"gancond, ms": round(1000 * seconds[0], 1), "peer, ms": round(1000 * seconds[1], 1)}
        rows.append({"work": work, "peer": peer, **times, "times as fast": round(seconds[1] / seconds[0], 1)})
        print(rows[-1], flush=True)
    pd.DataFrame(rows).to_csv(Path(__file__).parents[1] / "book/tables/peers.csv", index=False)
