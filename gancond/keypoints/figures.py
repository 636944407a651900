"""Drawing keypoints and parts."""

from collections.abc import Mapping

import numpy as np
from matplotlib.figure import Figure

from gancond import plots
from gancond.data.animals.body import KEYPOINTS, LEGS

_CHAINS = {plots.YELLOW: [("left_eye", "nose", "right_eye"), ("withers", "tail_base")]} | {
    colour: [tuple(f"{leg}_{joint}" for joint in ("elbow", "knee", "paw")) for leg in LEGS if leg.startswith(side)]
    for colour, side in ((plots.SKY, "left"), (plots.VERMILION, "right"))
}


def skeletons(rows: Mapping[str, tuple[np.ndarray, np.ndarray | None]]) -> Figure:
    """Rows of images, with the keypoints whose third value is above 0. Left legs are blue, and right ones red."""
    figure, axes = plots.image_grid({label: images for label, (images, _) in rows.items()})
    for line, (_, keypoints) in zip(axes, rows.values(), strict=True):
        for axis, points in zip(line, [] if keypoints is None else keypoints, strict=False):
            shown = np.where(points[:, 2:] > 0, points[:, :2] - 0.5, np.nan)
            for colour, chains in _CHAINS.items():
                for chain in chains:
                    places = shown[[KEYPOINTS.index(name) for name in chain]]
                    axis.plot(
                        *places.T, "o-", color=colour, ms=3, lw=1.3, mec="black", mew=0.4, scalex=False, scaley=False
                    )
    return figure
