"""Diagrams, sliders and scatter plots for chapter 1."""

import base64
import html
import io
from collections.abc import Callable, Mapping, Sequence

import matplotlib.pyplot as plt
from IPython.display import HTML
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from PIL import Image
from torch import Tensor

from gancond import plots
from gancond.data.image_sets import as_images


def diagram(nodes: Mapping[str, tuple[float, float]], arrows: str) -> Figure:
    """Boxes at (column, row), joined by ``arrows`` such as ``"z > G > x, x > D"``. A name in brackets is a network."""
    columns, rows = (max(place[axis] for place in nodes.values()) for axis in (0, 1))
    figure, axis = plt.subplots(figsize=(min(plots.WIDTH, 1.4 * (columns + 1)), 0.6 * (rows + 1) + 0.2))
    axis.set(xlim=(-0.5, columns + 0.5), ylim=(rows + 0.5, -0.5))
    axis.set_axis_off()
    boxes = {}
    for name, place in nodes.items():
        style = {"boxstyle": "round,pad=0.5", "fc": plots.SKY if name[0] == "[" else "white", "ec": "grey"}
        boxes[name.strip("[]")] = axis.text(*place, name.strip("[]"), ha="center", va="center", bbox=style)
    for chain in arrows.split(", "):
        path = [boxes[name] for name in chain.split(" > ")]
        for start, end in zip(path, path[1:], strict=False):
            arrow = {"arrowstyle": "->", "patchA": start.get_bbox_patch(), "patchB": end.get_bbox_patch()}
            axis.annotate("", end.get_position(), start.get_position(), arrowprops=arrow, zorder=4)
    return figure


def points(axis: Axes, samples: Tensor, real: Tensor | None = None, title: str = "", limit: float = 3) -> None:
    """Samples in the plane, over real ones in orange."""
    for cloud, colour in ((real, plots.ORANGE), (samples, plots.BLUE)):
        if cloud is not None:
            x, y = cloud[:1500].detach().numpy().T
            axis.scatter(x, y, s=2, color=colour, alpha=0.5, linewidths=0)
    axis.set(title=title, xlim=(-limit, limit), ylim=(-limit, limit), aspect="equal", xlabel="$x_1$", ylabel="$x_2$")


def digit_rows(rows: Mapping[str, Tensor], columns: int = 20) -> Figure:
    """:func:`gancond.plots.image_rows` for tensors from -1 to 1."""
    return plots.image_rows({label: as_images(x) for label, x in rows.items()}, columns)


def slider(draw: Callable[[Axes, int], None], labels: Sequence[str], alt: str) -> HTML:
    """One picture for each label, from ``draw(axis, index)``, and a slider that needs no running kernel."""
    frames = []
    for index, label in enumerate(labels):
        figure, axis = plt.subplots(figsize=(3.6, 3.6))
        draw(axis, index)
        axis.set_title(label)
        figure.savefig(drawn := io.BytesIO(), format="png")
        plt.close(figure)
        Image.open(drawn).convert("RGB").quantize(64, Image.Quantize.FASTOCTREE).save(small := io.BytesIO(), "png")
        source, shown = base64.b64encode(small.getvalue()).decode(), "block" if index == len(labels) - 1 else "none"
        frames.append(
            f'<img alt="{html.escape(f"{alt}: {label}")}" style="display:{shown}" src="data:image/png;base64,{source}">'
        )
    show = "parentNode.querySelectorAll('img').forEach((f, k) => f.style.display = k == this.value ? 'block' : 'none')"
    ends = f'max="{len(labels) - 1}" value="{len(labels) - 1}"'
    control = f'<input type="range" aria-label="{html.escape(alt)}" {ends} style="width:320px" oninput="{show}">'
    return HTML(f"<div>{''.join(frames)}{control}</div>")
