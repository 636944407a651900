"""The book's figures, in one colour-blind-safe style."""

import inspect
import textwrap
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import matplotlib.pyplot as plt
import numpy as np
from IPython.display import Markdown
from matplotlib.axes import Axes
from matplotlib.colors import to_rgb
from matplotlib.figure import Figure
from matplotlib.typing import ColorType

# Okabe and Ito's palette.
BLUE, ORANGE, GREEN, VERMILION, PURPLE, SKY, YELLOW = PALETTE = (
    "#0072B2",
    "#E69F00",
    "#009E73",
    "#D55E00",
    "#CC79A7",
    "#56B4E9",
    "#F0E442",
)
WIDTH = 9.0


def use_style() -> None:
    """Set Matplotlib's defaults to the book's."""
    plt.rcParams.update(
        {
            "figure.constrained_layout.use": True,
            "figure.dpi": 90,
            "axes.prop_cycle": plt.cycler(color=PALETTE),
            "axes.spines.top": False,
            "axes.spines.right": False,
            "axes.titlesize": 10,
            "legend.frameon": False,
        }
    )


def listing(code: Callable[..., Any]) -> Markdown:
    """The source of a function or class, so that a page need not retype it."""
    return Markdown(f"```python\n{textwrap.dedent(inspect.getsource(code))}```")


def image_grid(
    rows: Mapping[str, Sequence[np.ndarray] | np.ndarray], titles: Sequence[str] = (), **imshow: Any
) -> tuple[Figure, np.ndarray]:
    """Show each labelled row of images, grey by default. Colour images are scaled by ``vmin`` and ``vmax`` too."""
    first = next(iter(rows.values()))
    columns, aspect = max(map(len, rows.values())), np.clip(first[0].shape[0] / first[0].shape[1], 0.25, 2)
    width = min(WIDTH, 3 * columns)
    size = (width, (width - 0.3) / columns * aspect * len(rows) + (0.35 if titles else 0.1))
    figure, axes = plt.subplots(len(rows), columns, figsize=size, squeeze=False)
    for line, (label, images) in zip(axes, rows.items(), strict=True):
        line[0].set_ylabel(label)
        for axis in line:
            axis.set(xticks=[], yticks=[], frame_on=False)
        for axis, image in zip(line, images, strict=False):
            if image.ndim == 3:
                low, high = imshow.get("vmin", 0), imshow.get("vmax", 255)
                image = np.nan_to_num((image - low) / (high - low), nan=1).clip(0, 1)
            axis.imshow(image, **({"cmap": "gray"} | imshow))
    for axis, title in zip(axes[0], titles, strict=False):
        axis.set_title(title)
    return figure, axes


def mark(axis: Axes, cells: np.ndarray, colour: ColorType, marker: str = "o", size: float = 14) -> None:
    """Ring, or cross, the cells where the 2-D mask ``cells`` is true."""
    y, x = np.nonzero(cells)
    colours: dict[str, Any] = {"facecolors": "none", "edgecolors": colour} if marker == "o" else {"color": colour}
    axis.scatter(x, y, s=size, marker=marker, linewidths=1.1, **colours)


def training_curves(history: Sequence[Mapping[str, float]]) -> Figure:
    """One panel for each phase's terms and one for validation, with the chosen epoch marked."""
    names = [name.split("/") for name in history[0] if "/" in name]
    groups = list(dict.fromkeys(group for group, _ in names))
    figure, axes = plt.subplots(1, len(groups), figsize=(WIDTH, 2.7), squeeze=False)
    steps = [row["step"] for row in history]
    for axis, group in zip(axes[0], groups, strict=True):
        for name in (name for owner, name in names if owner == group):
            axis.plot(steps, [row[f"{group}/{name}"] for row in history], marker=".", label=name)
        axis.axvline(next(row["step"] for row in history if row["chosen"]), ymax=0.7, color="grey", linestyle=":")
        axis.set(title=group, xlabel="step", ylabel="measure" if group == "validation" else "loss")
        axis.set_ylim(bottom=min(0, axis.get_ylim()[0]), top=1.35 * axis.get_ylim()[1])
        axis.legend(fontsize=8, ncols=2, loc="upper right")
    return figure


def panels(count: int, height: float, columns: int = 3) -> tuple[Figure, np.ndarray]:
    """``count`` axes, in as many rows as they need."""
    columns = 2 if (count, columns) == (4, 3) else min(columns, count)
    rows = -(-count // columns)
    figure, axes = plt.subplots(rows, columns, figsize=(min(WIDTH, 3.5 * columns), height * rows), squeeze=False)
    for spare in axes.flat[count:]:
        spare.remove()
    return figure, axes.ravel()[:count]


def mosaic(images: np.ndarray, columns: int) -> np.ndarray:
    """Lay (n, H, W, channels) side by side as one picture, ``columns`` to a row."""
    rows = [
        np.concatenate(list(images[first : first + columns]), 1)
        for first in range(0, len(images) - columns + 1, columns)
    ]
    picture = np.concatenate(rows)
    return picture[..., 0] if picture.shape[-1] == 1 else picture


def image_rows(rows: Mapping[str, np.ndarray], columns: int = 16) -> Figure:
    """Small images, (n, H, W, channels) from 0 to 255, in a labelled strip for each entry. NaN is blue."""
    pictures = {label: mosaic(images, min(columns, len(images))) for label, images in rows.items()}
    heights = [picture.shape[0] / picture.shape[1] for picture in pictures.values()]
    size = (WIDTH, 0.84 * WIDTH * sum(heights) + 0.1 * len(heights))
    figure, axes = plt.subplots(len(heights), figsize=size, squeeze=False, height_ratios=heights)
    for axis, (label, picture) in zip(axes[:, 0], pictures.items(), strict=True):
        rgb = picture.reshape(*picture.shape[:2], -1) / 255 * np.ones(3)
        axis.imshow(np.where(np.isnan(rgb), to_rgb(BLUE), rgb.clip(0, 1)))
        axis.set(xticks=[], yticks=[], frame_on=False)
        axis.set_ylabel(label, rotation=0, ha="right", va="center", fontsize=9)
    return figure
