"""Raw frames from sensors that put a different polariser on each pixel of a 2 × 2 cell."""

import re

import torch
from torch import Tensor

from gancond.optics.memory import empty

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


def _fill_between(lines: Tensor, first: int) -> None:
    """Every other line is known, from the ``first``. Give the rest the mean of their neighbours, in place."""
    known = lines[first::2]
    torch.lerp(known[:-1], known[1:], 0.5, out=lines[first + 1 : -1 : 2])
    lines[:first] = known[0]
    lines[first + 2 * len(known) - 1 :] = known[-1]


def demosaic(raw: Tensor, layout: str) -> Tensor:
    """Interpolate each angle bilinearly: (H, W) to float32 (H, W, 4), with the angles in rising order."""
    angles = parse_layout(layout)
    if raw.ndim != 2 or min(raw.shape) < 2:
        raise ValueError(f"a mosaic is one grey image of at least 2 × 2 pixels, not one of shape {tuple(raw.shape)}")
    planes = empty((4, *raw.shape), torch.float32)
    for plane, alpha in zip(planes, sorted(angles), strict=True):
        top, left = divmod(angles.index(alpha), 2)
        plane[top::2, left::2] = raw[top::2, left::2]
        _fill_between(plane[top::2].T, left)
        _fill_between(plane, top)
    return planes.movedim(0, -1).to(raw.device)
