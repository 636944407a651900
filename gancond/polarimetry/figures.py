"""Figures of polarimetric frames."""

from collections.abc import Mapping, Sequence

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.cm import ScalarMappable
from matplotlib.colors import Normalize
from matplotlib.figure import Figure

from gancond import plots
from gancond.metrics.polarisation import block_stokes
from gancond.optics import angle, degree

DEGREE = ScalarMappable(Normalize(0, 0.8), "viridis")
ANGLE = ScalarMappable(Normalize(0, 180), "twilight_shifted")


def show_frames(frames: Mapping[str, np.ndarray], photographs: Sequence[np.ndarray] = ()) -> Figure:
    """A row for each frame: its photograph if given, s0, the degree, and the angle, which fades with the degree."""
    rows = {}
    for index, (label, frame) in enumerate(frames.items()):
        block = 1 + max(frame.shape) // 450
        s = block_stokes(frame, block)
        s0, amount = s[..., 0].numpy(), degree(s).numpy()
        grey = (s0 / max(np.quantile(s0, 0.995), 1e-6)).clip(0, 1) ** (1 / 2.2)
        weight = (amount / 0.15).clip(0, 1)[..., None] ** 2
        turned = weight * ANGLE.to_rgba(angle(s).numpy())[..., :3] + (1 - weight) * 0.6
        photograph = [photographs[index][::block, ::block] / 255] if len(photographs) else []
        rows[label] = [*photograph, grey, DEGREE.to_rgba(amount)[..., :3], turned]
    titles = ["photograph"] * bool(len(photographs)) + ["intensity, $s_0$", "degree", "angle"]
    figure, axes = plots.image_grid(rows, titles, vmin=0, vmax=1)
    figure.set_figheight(figure.get_figheight() + 0.5)
    for column, scale, ticks in ((-2, DEGREE, (0, 0.4, 0.8)), (-1, ANGLE, (0, 45, 90, 135, 180))):
        bar = axes[-1, column].inset_axes((0.08, -0.12, 0.84, 0.07))
        plt.colorbar(scale, bar, orientation="horizontal", ticks=ticks)
    return figure
