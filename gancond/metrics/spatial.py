"""The spatial statistics of a set of fields, (n, \\*grid), in 2-D or 3-D.

``classes`` are fields of the whole numbers 0 to ``count - 1``; :func:`as_classes` makes them.
"""

import itertools
from collections.abc import Sequence

import numpy as np
from scipy import fft, ndimage
from scipy.spatial.distance import jensenshannon
from skimage.feature import hog, local_binary_pattern


def as_classes(fields: np.ndarray, levels: Sequence[float] | np.ndarray) -> np.ndarray:
    """Number each value by the last of the sorted ``levels`` that it reaches: facies codes, or lower bounds.

    >>> as_classes(np.array([70, 10, 20]), [10, 20, 70]).tolist()
    [2, 0, 1]
    """
    classes = np.zeros(fields.shape, np.uint8)
    for level in levels[1:]:
        classes += fields >= level
    return classes


def proportions(classes: np.ndarray, count: int) -> np.ndarray:
    """The share of each class in each field: (n, count)."""
    return np.stack([np.bincount(field.ravel(), minlength=count) / field.size for field in classes])


def variogram(fields: np.ndarray, axis: int, lags: Sequence[int]) -> np.ndarray:
    """Half the mean squared difference of cells ``lag`` apart along a grid axis, over all fields: (lags,).

    It expands the square, and takes the products at every lag from one Fourier transform.
    """
    side, steps = fields.shape[axis + 1], np.asarray(lags, int)
    size = fft.next_fast_len(side + steps.max(initial=0), real=True)
    power, squares = np.zeros(size // 2 + 1), np.zeros(side)
    for field in fields:
        lines = np.moveaxis(field - field.mean(dtype=float), axis, -1).reshape(-1, side)
        spectra = fft.rfft(lines, size).view(float)
        power += np.einsum("ij,ij->j", spectra, spectra).reshape(-1, 2).sum(1)
        squares += np.einsum("ij,ij->j", lines, lines)
    ends = (squares.cumsum() + squares[::-1].cumsum())[::-1]
    sums = ends[steps] / 2 - fft.irfft(power, size)[steps]
    sums[sums < 1e-13 * ends[0]] = 0  # The transform's rounding.
    return (sums / ((side - steps) * (fields.size // side))).astype(np.float32)


def connectivity(inside: np.ndarray, axis: int, lags: Sequence[int]) -> np.ndarray:
    """The chance that two ``inside`` cells ``lag`` apart belong to one body, over all fields: (lags,).

    Bodies join through faces. The curves of the thesis's appendix C.3 are these times the chance that both
    cells are inside.
    """
    inside = np.moveaxis(inside, axis + 1, 1)
    bodies = np.stack([ndimage.label(field)[0] for field in inside])
    near = bodies.astype(np.min_scalar_type(bodies.max() + 1))
    # Outside cells get two different numbers, so that one comparison finds the joined pairs.
    far, inside = near - (near == 0), near > 0
    curve = []
    for lag in lags:
        pairs = int(np.count_nonzero(inside[:, lag:] & inside[:, :-lag]))
        curve.append(np.count_nonzero(near[:, lag:] == far[:, :-lag]) / max(1, pairs))
    return np.array(curve)


def connectivity_error(real: np.ndarray, simulated: np.ndarray, count: int) -> float:
    """The mean gap between :func:`connectivity` curves, over classes, axes and lags up to half the grid."""
    gaps = []
    for k, (axis, side) in itertools.product(range(count), enumerate(np.minimum(real.shape, simulated.shape)[1:])):
        lags = range(1, side // 2, 4)
        gaps.extend(np.abs(connectivity(real == k, axis, lags) - connectivity(simulated == k, axis, lags)))
    return float(np.mean(gaps))


def _patterns(classes: np.ndarray, count: int, plane: tuple[int, int], step: int) -> np.ndarray:
    """One number for each arrangement of 3 x 3 cells, ``step`` apart in a plane."""
    codes = classes.astype(np.int64)
    for axis, base in zip(plane, (count, count**3), strict=True):
        codes = np.moveaxis(codes, axis, 0)
        codes = np.moveaxis(codes[: -2 * step] + base * (codes[step:-step] + base * codes[2 * step :]), 0, axis)
    return codes.ravel()


def pattern_distance(real: np.ndarray, simulated: np.ndarray, count: int) -> float:
    """The Jensen-Shannon divergence, in bits, between the frequencies of 3 x 3 patterns.

    It is the mean over steps of 1, 3 and 9 cells and over the planes of the grid. It falls as samples grow,
    so compare only sets of one size.
    """
    divergences = []
    for plane, step in itertools.product(itertools.combinations(range(1, real.ndim), 2), (1, 3, 9)):
        if all(min(real.shape[axis], simulated.shape[axis]) > 2 * step for axis in plane):
            tallies = [np.unique(_patterns(c, count, plane, step), return_counts=True) for c in (real, simulated)]
            seen = np.union1d(tallies[0][0], tallies[1][0])
            p, q = (np.bincount(np.searchsorted(seen, codes), counts, len(seen)) for codes, counts in tallies)
            divergences.append(jensenshannon(p, q, base=2) ** 2)
    return float(np.mean(divergences))


def chi_squared(first: np.ndarray, second: np.ndarray) -> float:
    r""":math:`\frac12 \sum (p - q)^2 / (p + q)` between two histograms, each scaled to sum to one."""
    p, q = (histogram / max(histogram.sum(), 1e-12) for histogram in (first, second))
    return float(np.sum((p - q) ** 2 / np.maximum(p + q, 1e-12)) / 2)


def descriptor_distances(real: np.ndarray, simulated: np.ndarray) -> dict[str, float]:
    """The measures of the thesis's tables 2.6 and 2.7, on horizontal slices of classes.

    The thesis does not record its settings. Here HOG has 9 orientations in cells of 8, and LBP is uniform
    with 8 points for each unit of radius.
    """

    def histograms(classes: np.ndarray) -> dict[str, np.ndarray]:
        slices = classes.reshape(-1, *classes.shape[-2:])
        slices = slices[:: max(1, len(slices) // 100)]
        found = {"hog": np.reshape([hog(s, cells_per_block=(1, 1)) for s in slices], (-1, 9)).sum(0)}
        for radius in (1, 2):
            codes = np.stack([local_binary_pattern(s, 8 * radius, radius, "uniform") for s in slices])
            found[f"lbp_{radius}"] = np.bincount(codes.astype(int).ravel(), minlength=8 * radius + 2)
        return found

    first, second = histograms(real), histograms(simulated)
    return {name: chi_squared(first[name], second[name]) for name in first}


def best_matches(image: np.ndarray, windows: np.ndarray, count: int, own_place: bool = False) -> np.ndarray:
    """For each window of classes, the largest share of its cells that agree with any one place in ``image``.

    With ``own_place`` the windows were cut from ``image``, and places that overlap their source do not count.
    """
    size, shape = [fft.next_fast_len(side, real=True) for side in image.shape], windows.shape[1:]
    spectra = [fft.rfftn((image == k).astype(np.float32), size) for k in range(count)]
    places = tuple(slice(side - width + 1) for side, width in zip(image.shape, shape, strict=True))
    shares = []
    for window in windows:
        product = sum(s * fft.rfftn((window == k).astype(np.float32), size).conj() for k, s in enumerate(spectra))
        agreement = fft.irfftn(product, size)[places] / window.size
        if own_place:
            source = np.unravel_index(agreement.argmax(), agreement.shape)
            agreement[tuple(slice(max(0, at - w + 1), at + w) for at, w in zip(source, shape, strict=True))] = 0
        shares.append(agreement.max())
    return np.array(shares, float)
