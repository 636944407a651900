"""DeeSse, the multiple-point simulator that geologists use today. Needs the `benchmark` extra."""

import numpy as np

# Neighbours, distance threshold, and the share of the training image that is scanned.
SETTINGS = {"fast": (12, 0.1, 0.05), "standard": (24, 0.02, 0.25), "careful": (48, 0.02, 0.33)}
# A larger training image is scanned no further than one of this many cells.
SCANNED_CELLS = 360_000


def deesse(
    training: np.ndarray, known: np.ndarray, n: int, seed: int, setting: str = "standard", threads: int = 1
) -> np.ndarray:
    """Draw ``n`` realisations, with two pyramid levels."""
    from geone import deesseinterface, img

    neighbours, threshold, scanned = SETTINGS[setting]
    source, target = (np.array(grid, float, ndmin=3) for grid in (training, known))
    cells = np.argwhere(~np.isnan(target))
    wells = np.column_stack([cells[:, ::-1] + 0.5, target[tuple(cells.T)]]).T
    halved = {"kx": [2, 2], "ky": [2, 2], "kz": [2 * (known.ndim == 3)] * 2}
    job = deesseinterface.DeesseInput(
        **dict(zip(("nz", "ny", "nx"), target.shape, strict=True)),
        nv=1,
        varname="facies",
        TI=img.Img(*source.shape[::-1], nv=1, val=source, varname="facies"),
        dataPointSet=img.PointSet(len(cells), 4, wells, varname=["x", "y", "z", "facies"]),
        distanceType="categorical",
        nneighboringNode=neighbours,
        distanceThreshold=threshold,
        maxScanFraction=scanned * min(1, SCANNED_CELLS / source.size),
        npostProcessingPathMax=1,
        pyramidGeneralParameters=deesseinterface.PyramidGeneralParameters(2, **halved),
        pyramidParameters=deesseinterface.PyramidParameters(2, pyramidType="categorical_auto"),
        seed=1000 * seed + 1,
        nrealization=n,
    )
    runs = deesseinterface.deesseRun(job, nthreads=threads, verbose=0)["sim"]
    return np.stack([run.val.reshape(known.shape) for run in runs])
