"""Choosing the epoch to keep, by one validation measure or several."""

from collections.abc import Sequence

import numpy as np

History = Sequence[dict[str, float]]


def _measures(history: History, criteria: Sequence[str]) -> np.ndarray:
    values = np.array([[row.get(f"validation/{name}", 0.0) for name in criteria] for row in history])
    return np.nan_to_num(values, nan=1e300, posinf=1e300)


def unbeaten(history: History, criteria: Sequence[str]) -> list[int]:
    """The steps of the epochs that no other matches or beats in every measure. Of equals, the last stands."""
    values, order = _measures(history, criteria), np.arange(len(history))
    no_worse, equal = (values[:, None] <= values).all(2), (values[:, None] == values).all(2)
    beaten = (no_worse & (~equal | (order[:, None] > order))).any(0)
    return [int(row["step"]) for row, out in zip(history, beaten, strict=True) if not out]


def best_step(history: History, criteria: Sequence[str]) -> int:
    """The epoch nearest to the lowest of each measure, each scaled by its range: the thesis's C(FID, MSE).

    >>> rows = [{"step": k, "validation/a": a, "validation/b": b} for k, a, b in [(1, 0, 90), (2, 1, 20), (3, 9, 0)]]
    >>> best_step(rows, ["a", "b"]), best_step(rows, ["b"])
    (2, 3)
    """
    values = _measures(history, criteria)
    costs = np.linalg.norm((values - values.min(0)) / np.ptp(values, axis=0).clip(1e-300), axis=1)
    by_step = {int(row["step"]): cost for row, cost in zip(history, costs, strict=True)}
    return min(unbeaten(history, criteria), key=by_step.__getitem__)
