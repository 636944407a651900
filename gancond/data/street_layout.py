"""What stands where in a random street, in metres."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from gancond.data.raycast import Block, Ellipsoid, Solid

MATERIALS = ("sky", "road", "wall", "glass", "paint", "cloth", "leaves")
SKY, ROAD, WALL, GLASS, PAINT, CLOTH, LEAVES = range(len(MATERIALS))
CLASSES = ("car", "person")
GROUND = -1.6
KERB = 5.0


@dataclass(frozen=True)
class Part:
    solid: Solid
    material: int
    albedo: ArrayLike


def _colour(rng: np.random.Generator, low: float, high: float, tint: float) -> np.ndarray:
    return (np.exp(rng.uniform(np.log(low), np.log(high)) + tint * rng.standard_normal(3))).clip(0, 0.9)


def car(rng: np.random.Generator, x: float, z: float) -> list[Part]:
    yaw = rng.normal(0, 0.12) if rng.random() < 0.75 else rng.uniform(0, np.pi)
    width, length, waist, cabin = rng.uniform((1.6, 3.6, 0.55, 0.5), (1.9, 4.6, 0.8, 0.75))
    paint = _colour(rng, 0.04, 0.6, 0.6)
    body = Block((x, GROUND + 0.25, z), (width, waist, length), yaw, (0.08, 0.25))
    windows = Block((x, GROUND + 0.25 + waist, z), (width - 0.1, cabin, 0.75 * length), yaw, (0.3, 1.2))
    top = (width - 0.05 - 0.6 * cabin, 0.08, 0.75 * length - 2.3 * cabin)
    roof = Block((x, GROUND + 0.25 + waist + cabin, z), top, yaw)
    axles = np.array([[i * 0.43 * width, 0.32, k * 0.32 * length] for i in (-1, 1) for k in (-1, 1)])
    wheels = [Ellipsoid(at + (x, GROUND, z), (0.24, 0.32, 0.3)) for at in axles @ body.rotation]
    shell = [Part(body, PAINT, paint), Part(roof, PAINT, paint), Part(windows, GLASS, (0.015, 0.02, 0.02))]
    return shell + [Part(wheel, CLOTH, (0.015, 0.015, 0.015)) for wheel in wheels]


def person(rng: np.random.Generator, x: float, z: float) -> list[Part]:
    size, stride = rng.uniform(0.85, 1.1), rng.uniform(0.09, 0.2)
    skin, top, legs = np.array([0.6, 0.4, 0.3]) * rng.uniform(0.2, 1), *(_colour(rng, 0.03, 0.5, 0.6) for _ in "ab")
    limbs = [(0.0, 1.65, (0.12, 0.14, 0.12), skin), (0.0, 1.15, (0.28, 0.42, 0.18), top)]
    limbs += [(side * stride, 0.46, (0.11, 0.5, 0.11), legs) for side in (-1, 1)]
    return [
        Part(Ellipsoid((x + across, GROUND + size * up, z), size * np.array(radii)), CLOTH, albedo)
        for across, up, radii, albedo in limbs
    ]


def _roadside(rng: np.random.Generator, side: int) -> list[Part]:
    parts, z = [], rng.uniform(4, 10)
    while z < 70:
        length, kind = rng.uniform(7, 16), rng.random()
        x = side * (KERB + rng.uniform(2.5, 5))
        if kind < 0.6:
            house = Block((x + 5 * side, GROUND, z + length / 2), (10, rng.uniform(5, 14), length))
            parts.append(Part(house, WALL, _colour(rng, 0.12, 0.55, 0.15) * (1.15, 1, 0.85)))
        elif kind < 0.85:
            trunk = Block((x, GROUND, z + length / 2), (0.35, 3, 0.35))
            crown = Ellipsoid((x, GROUND + 4.5, z + length / 2), rng.uniform(1.6, 2.8, 3))
            parts += [Part(trunk, CLOTH, (0.08, 0.05, 0.03)), Part(crown, LEAVES, (0.05, rng.uniform(0.1, 0.2), 0.03))]
        z += length + rng.uniform(0, 3)
    return parts


def street(rng: np.random.Generator) -> tuple[list[Part], list[tuple[int, list[Part]]]]:
    """The scenery, and the objects with the index of each one's class."""
    ground = Part(Block((0, GROUND - 1, 150), (600, 1, 299)), ROAD, np.full(3, rng.uniform(0.05, 0.13)))
    far = Part(Block((0, GROUND, 110), (300, rng.uniform(3, 10), 5)), LEAVES, (0.07, 0.12, 0.08))
    places = [(x, z) for x in (-3.3, 0, 3.3) for z in (8, 14, 20, 27)]
    cars = [
        (0, car(rng, x + rng.normal(0, 0.3), z + rng.uniform(-0.7, 0.7)))
        for x, z in rng.permutation(places)[: rng.integers(1, 5)]
    ]
    people = [
        (1, person(rng, rng.choice([-1, 1]) * rng.uniform(1.5, 6.5), rng.uniform(6, 18)))
        for _ in range(rng.integers(0, 4))
    ]
    return [ground, far, *_roadside(rng, -1), *_roadside(rng, 1)], cars + people
