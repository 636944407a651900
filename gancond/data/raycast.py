"""A ray caster for convex solids. The camera is at the origin; x runs right, y up and z ahead."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

Window = tuple[slice, slice]
_CUBE = np.indices((2, 2, 2)).reshape(3, 8).T


def yawed(yaw: float) -> np.ndarray:
    """The matrix that turns row vectors about the vertical."""
    cos, sin = np.cos(yaw), np.sin(yaw)
    return np.array([[cos, 0, -sin], [0, 1, 0], [sin, 0, cos]])


@dataclass(frozen=True)
class Ellipsoid:
    centre: ArrayLike
    radii: ArrayLike
    axes: np.ndarray = field(default_factory=lambda: np.eye(3))  #: A row for the direction of each radius.

    @property
    def corners(self) -> np.ndarray:
        return np.asarray(self.centre) + (np.asarray(self.radii) * (2 * _CUBE - 1)) @ self.axes

    def hit(self, rays: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The distance along each of (..., 3) ``rays``, infinite for a miss, and the normal there."""
        to_sphere = self.axes.T / np.asarray(self.radii)
        direction, centre = rays @ to_sphere, np.asarray(self.centre) @ to_sphere
        a, b = np.einsum("...i,...i", direction, direction), direction @ centre
        reach = b**2 - a * (centre @ centre - 1)
        distance = (b - np.sqrt(reach.clip(0))) / a
        normals = (distance[..., None] * direction - centre) @ to_sphere.T
        return np.where((reach > 0) & (distance > 0), distance, np.inf), normals


@dataclass(frozen=True)
class Block:
    """A box that stands on ``base``, is turned by ``yaw``, and whose sides lean in by ``lean`` along x and z."""

    base: ArrayLike
    size: tuple[float, float, float]
    yaw: float = 0.0
    lean: tuple[float, float] = (0.0, 0.0)

    @property
    def rotation(self) -> np.ndarray:
        return yawed(self.yaw)

    @property
    def corners(self) -> np.ndarray:
        unit = _CUBE - [0.5, 0, 0.5]
        return np.asarray(self.base) + (unit * self.size) @ self.rotation

    def hit(self, rays: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """A ray is inside from the last face that it enters until the first that it leaves."""
        (width, height, length), (x, z) = self.size, self.lean
        faces = np.array([[1, x, 0], [-1, x, 0], [0, z, 1], [0, z, -1], [0, 1, 0], [0, -1, 0]]) @ self.rotation
        offsets = np.array([width / 2, width / 2, length / 2, length / 2, height, 0]) + faces @ np.asarray(self.base)
        rates = np.tensordot(faces, rays, (1, -1))
        distances = offsets[:, None, None] / np.where(rates == 0, 1e-12, rates)
        entries = np.where(rates < 0, distances, -np.inf)
        entry, leaving = entries.max(0), np.where(rates < 0, np.inf, distances).min(0)
        return np.where((entry < leaving) & (entry > 0), entry, np.inf), faces[entries.argmax(0)]


Solid = Ellipsoid | Block


def unit(vectors: np.ndarray) -> np.ndarray:
    return vectors / np.sqrt(np.einsum("...i,...i", vectors, vectors)[..., None] + 1e-18)


@dataclass(frozen=True)
class Camera:
    height: int
    width: int
    focal: float  #: In pixels.
    horizon: float  #: The row that a level ray reaches.

    @cached_property
    def rays(self) -> np.ndarray:
        rows, columns = np.indices((self.height, self.width)) + 0.5
        return unit(np.stack([columns - self.width / 2, self.horizon - rows, np.full(rows.shape, self.focal)], -1))

    def window(self, solid: Solid) -> Window:
        """The pixels that ``solid`` can cover."""
        x, y, z = solid.corners.T
        scale = self.focal / z.clip(0.01)
        rows, columns = (self.horizon - y * scale).clip(0, self.height), (self.width / 2 + x * scale).clip(0)
        return slice(int(rows.min()), int(rows.max()) + 1), slice(int(columns.min()), int(columns.max()) + 1)

    def cast(self, solids: Sequence[Solid]) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """At each pixel, the index of the nearest solid or -1, its distance, and its unit normal."""
        rays = self.rays
        nearest, depth, normals = np.full(rays.shape[:2], -1), np.full(rays.shape[:2], np.inf), -rays
        for index, solid in enumerate(solids):
            window = self.window(solid)
            distance, normal = solid.hit(rays[window])
            nearer = distance < depth[window]
            nearest[window][nearer], depth[window][nearer] = index, distance[nearer]
            normals[window][nearer] = normal[nearer]
        return nearest, depth, unit(normals)
