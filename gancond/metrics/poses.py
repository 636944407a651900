"""Scores for keypoints and parts."""

import numpy as np


def pck(found: np.ndarray, truth: np.ndarray, side: int, tolerance: float = 0.05) -> np.ndarray:
    """For each visible keypoint, 100 if it was found within ``tolerance`` of the crop's ``side``, else 0.

    Both are (n, keypoints, 3), and a true keypoint is visible if its flag is 2. The others get NaN.

    >>> pck(np.array([[[4.9, 0, 1], [5.1, 0, 1], [0, 0, 1]]]), np.array([[[0, 0, 2], [0, 0, 2], [0, 0, 1]]]), 100)
    array([[100.,   0.,  nan]])
    """
    near = np.linalg.norm(found[..., :2] - truth[..., :2], axis=-1) <= tolerance * side
    return np.where(truth[..., 2] == 2, 100.0 * near, np.nan)


def overlaps(found: np.ndarray, truth: np.ndarray, classes: int) -> np.ndarray:
    """Each class's intersection over union in per cent, over all the pixels.

    >>> overlaps(np.array([0, 0, 1, 1]), np.array([0, 1, 1, 1]), 2).round()
    array([50., 67.])
    """
    table = np.bincount(classes * truth.ravel().astype(int) + found.ravel(), minlength=classes**2).reshape(classes, -1)
    return 100 * table.diagonal() / (table.sum(0) + table.sum(1) - table.diagonal()).clip(1)
