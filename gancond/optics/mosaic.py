"""Raw frames from sensors that put a different polariser on each pixel of a 2 × 2 cell."""

import re

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import pad

SENSORS = {"IMX250MZR": "90 45 / 135 0"}


def parse_layout(layout: str) -> tuple[float, ...]:
    """The angles of a cell's top row and then its bottom row, from those four numbers or a sensor's name.

    >>> parse_layout("45 0 / 90 135")
    (45.0, 0.0, 90.0, 135.0)
    """
    words = re.split(r"[\s,/]+", SENSORS.get(layout.strip().upper(), layout).strip())
    if len(words) == 4 and all(re.fullmatch(r"-?\d+(\.\d*)?", word) for word in words):
        angles = tuple(float(word) % 180 for word in words)
        if len(set(angles)) == 4:
            return angles
    raise ValueError(
        f"layout {layout!r} is neither {' nor '.join(SENSORS)} nor four different angles such as '45 0 / 90 135'; "
        "PolarCam cameras differ, so take the angles from the camera's own sheet"
    )


def demosaic(raw: Tensor, layout: str) -> Tensor:
    """Interpolate each angle bilinearly: (H, W) to float32 (H, W, 4), with the angles in rising order."""
    angles = parse_layout(layout)
    if raw.ndim != 2 or min(raw.shape) < 2:
        raise ValueError(f"a mosaic is one grey image of at least 2 × 2 pixels, not one of shape {tuple(raw.shape)}")
    height, width = raw.shape
    # Reflection keeps each pixel's place in its cell.
    padded = pad(raw.float()[None], (1, 1, 1, 1), "reflect")[0]
    across = (padded[:, :-2] + padded[:, 2:]).mul_(0.5)
    # A pixel is its own angle's sample, or lies between two of them, or between four.
    between = [padded[:, 1:-1], across]
    # NumPy asks for huge pages, and with small ones most of the time goes on page faults.
    planes = torch.from_numpy(np.empty((4, height, width), np.float32)).to(raw.device)
    for plane, alpha in zip(planes, sorted(angles), strict=True):
        top, left = divmod(angles.index(alpha), 2)
        for step, source in enumerate(between):
            columns = slice((left + step) % 2, None, 2)
            plane[top::2, columns] = source[1 + top : height + 1 : 2, columns]
        rows = torch.cat([plane[1:2], plane[1::2]] if top else [plane[::2]])
        rows = torch.cat([rows, rows[-1:]])
        gaps = plane[1 - top :: 2]
        torch.lerp(rows[: len(gaps)], rows[1 : len(gaps) + 1], 0.5, out=gaps)
    return planes.movedim(0, -1)
