"""Maps of facies and values, with their wells."""

from collections.abc import Sequence
from typing import Any

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.colors import BoundaryNorm, ListedColormap, Normalize
from matplotlib.figure import Figure
from matplotlib.image import AxesImage

from gancond.plots import PALETTE

Bounds = Sequence[tuple[float, float]]


def _plan(values: np.ndarray) -> np.ndarray:
    return values if values.ndim == 2 else values[len(values) // 2]


def show_map(axis: Axes, values: np.ndarray, title: str, bounds: Bounds | None = None, **imshow: Any) -> AxesImage:
    """Show a grid, or its middle layer, with north up; in world coordinates if given ``bounds``."""
    extent = None if bounds is None else (*bounds[0], *bounds[1])
    unit = " (cells)" if bounds is None else ""
    axis.set(title=title, xlabel=f"x{unit}", ylabel=f"y{unit}")
    axis.ticklabel_format(style="plain", useOffset=False)
    axis.locator_params(nbins=4)
    return axis.imshow(_plan(values), origin="lower", extent=extent, interpolation_stage="rgba", **imshow)


class Maps:
    """One colour scale for maps and wells: a colour for each facies, or a ramp over the range of ``arrays``."""

    def __init__(self, codes: Sequence[float] | None, arrays: Sequence[np.ndarray] = ()) -> None:
        self.codes = codes
        if codes is None:
            ends = [end.reduce(array, axis=None) for array in arrays for end in (np.fmin, np.fmax)]
            finite = [end for end in ends if np.isfinite(end)] or [0, 1]
            self.scale: dict[str, Any] = {"cmap": "viridis", "norm": Normalize(min(finite), max(finite))}
        else:
            few = len(codes) <= len(PALETTE)
            edges = [codes[0] - 1, *np.convolve(codes, [0.5, 0.5], "valid"), codes[-1] + 1]
            colours = ListedColormap(PALETTE[: len(codes)]) if few else plt.get_cmap("viridis", len(codes))
            self.scale = {"cmap": colours, "norm": BoundaryNorm(edges, len(codes))}

    def show(self, axis: Axes, values: np.ndarray, title: str, bounds: Bounds | None = None) -> None:
        show_map(axis, values, title, bounds, **self.scale)

    def wells(self, axis: Axes, known: np.ndarray, bounds: Bounds, size: float = 12) -> None:
        plan = _plan(known)
        rows, columns = np.nonzero(~np.isnan(plan))
        x = np.interp(columns + 0.5, (0, plan.shape[1]), bounds[0])
        y = np.interp(rows + 0.5, (0, plan.shape[0]), bounds[1])
        axis.scatter(x, y, s=size, c=plan[rows, columns], edgecolors="black", linewidths=0.5, **self.scale)

    def key(self, figure: Figure, axes: Any) -> None:
        bar = figure.colorbar(ScalarMappable(**self.scale), ax=axes, shrink=0.6)
        if self.codes is not None:
            middles = np.convolve(self.scale["norm"].boundaries, [0.5, 0.5], "valid").tolist()
            bar.set_ticks(middles, labels=[f"{code:g}" for code in self.codes])
            bar.set_label("facies")
