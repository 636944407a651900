"""A synthetic aquifer of sand channels in clay, for running with no data of one's own."""

import numpy as np
from scipy.ndimage import gaussian_filter1d


def channel_field(shape: tuple[int, int] = (1500, 1500), seed: int = 0) -> np.ndarray:
    """Return ``[y, x]`` codes: 1 in channels, which wander from west to east and cross, and 0 between them.

    >>> round(float(channel_field((600, 900)).mean()), 1)
    0.3
    """
    half_width, gap, wander, bend = 4.5, 30, 17, 22
    rng = np.random.default_rng(seed)
    ny, nx = shape
    sources = np.arange(-3 * wander, ny + 3 * wander, gap) + rng.uniform(0, gap)
    noise = gaussian_filter1d(rng.standard_normal((len(sources), nx + 8 * bend)), bend)[:, 4 * bend : -4 * bend]
    # Smoothing white noise over a length b leaves a variance of 1 / (2 b sqrt(pi)).
    courses = sources[:, None] + wander * noise * np.sqrt(2 * bend * np.sqrt(np.pi))
    half_heights = half_width * np.hypot(1, np.gradient(courses, axis=1))
    banks = np.zeros((ny + 1, nx), np.int16)
    for side in (-1, 1):
        rows = np.ceil(courses + side * half_heights).clip(0, ny).astype(int)
        np.add.at(banks, (rows, np.arange(nx)), -side)
    return (banks.cumsum(0, dtype=np.int16)[:ny] > 0).astype(np.int16)
