"""Drawing occlusion maps."""

from collections.abc import Mapping, Sequence

import numpy as np
import torch
from matplotlib.colors import to_rgb
from matplotlib.figure import Figure

from gancond import plots
from gancond.compositional.finder import at_pixels
from gancond.compositional.judging import Verdict


def verdict_grid(rows: Mapping[str, tuple[np.ndarray, Verdict]], classes: Sequence[str]) -> Figure:
    """Rows of images, each with the class that it was given, and tinted where it is thought to be occluded."""
    tinted = {}
    for name, (images, verdict) in rows.items():
        odds = at_pixels(torch.from_numpy(verdict.occlusion)[:, None], images.shape[1:3]).numpy()
        tinted[name.replace("Compositional ", "Compositional\n")] = np.where(
            odds[..., None] > 0, 0.45 * images + 0.55 * 255 * np.array(to_rgb(plots.PURPLE)), images
        )
    figure, axes = plots.image_grid(tinted)
    for line, (_, verdict) in zip(axes, rows.values(), strict=True):
        for axis, label in zip(line, verdict.labels, strict=False):
            box = {"facecolor": "white", "pad": 1.5, "linewidth": 0}
            axis.text(0.03, 0.04, classes[label][:18], transform=axis.transAxes, size=8, bbox=box, parse_math=False)
    return figure
