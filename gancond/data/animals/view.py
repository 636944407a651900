"""What a camera sees of a body, before any colour."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from gancond.data.animals.body import PART_OF_PIECE, Body
from gancond.data.raycast import Camera, Ellipsoid, yawed

DISTANCE = 9.0
CROP = 1.5
"""A keypoint image's side, over the longer side of its keypoints' box (Mu et al., 2020)."""


@dataclass(frozen=True)
class View:
    camera: Camera
    ground: float  #: The height of the ground, below the camera's.
    piece: np.ndarray  #: (H, W) indices into ``PIECES``, and -1 off the animal.
    depth: np.ndarray
    normals: np.ndarray
    skin: np.ndarray  #: (H, W, 3) coordinates that move with the limb; the first runs along it.
    keypoints: np.ndarray  #: (keypoints, 3): x and y from the image's top left corner, and 2 if visible or else 1.

    @property
    def parts(self) -> np.ndarray:
        """(H, W) indices into ``PARTS``."""
        return np.where(self.piece < 0, 0, PART_OF_PIECE[self.piece]).astype(np.uint8)


def look_at(
    body: Body,
    azimuth: float,
    elevation: float,
    side: int,
    crop: float = CROP,
    width: int | None = None,
    shift: Sequence[float] = (0, 0),
) -> View:
    """Frame ``body`` in an image of height ``side``, square by default, ``shift`` pixels right of and below its middle.

    At ``azimuth`` 0 it faces right, and at a quarter turn the camera.
    """
    turn, place = yawed(azimuth), DISTANCE * np.array([0, -np.tan(elevation), 1])
    points = body.keypoints @ turn + place
    flat, width = points[:, :2] / points[:, 2:], width or side
    aside = shift[0] * crop * np.ptp(flat, axis=0).max() / side
    place[0] += DISTANCE * (aside - (flat[:, 0].min() + flat[:, 0].max()) / 2)
    points = body.keypoints @ turn + place
    flat = points[:, :2] / points[:, 2:]
    focal = side / (crop * np.ptp(flat, axis=0).max())
    camera = Camera(side, width, focal, side / 2 + shift[1] + focal * (flat[:, 1].min() + flat[:, 1].max()) / 2)
    solids = [Ellipsoid(np.asarray(s.centre) @ turn + place, s.radii, s.axes @ turn) for s in body.solids]
    nearest, depth, normals = camera.cast(solids)

    on = nearest >= 0
    centres, axes = np.array([s.centre for s in solids]), np.array([s.axes for s in solids])
    skin = np.zeros_like(normals)
    offsets = camera.rays[on] * depth[on, None] - centres[nearest[on]]
    skin[on] = np.einsum("nij,nj->ni", axes[nearest[on]], offsets) + 0.37 * nearest[on, None]

    x, y = width / 2 + focal * flat[:, 0], camera.horizon - focal * flat[:, 1]
    surface = depth[y.astype(int).clip(0, side - 1), x.astype(int).clip(0, width - 1)]
    visible = np.linalg.norm(points, axis=1) - surface < body.depths
    piece = np.where(on, body.pieces[nearest], -1)
    return View(camera, points[:, 1].min() - 0.05, piece, depth, normals, skin, np.stack([x, y, 1 + visible], 1))
