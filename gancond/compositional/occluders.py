"""Hiding part of an image. The test's occluders and training's have no source in common."""

from collections.abc import Callable, Sequence
from functools import reduce

import numpy as np
from PIL import Image
from scipy.ndimage import find_objects

from gancond.data.photographs import crop, random_crop

Paint = Callable[[Sequence[int], np.random.Generator], np.ndarray]
LEVELS = {"L1": (0.2, 0.4), "L2": (0.4, 0.6), "L3": (0.6, 0.8)}
"""The share of the object that each level hides. L0 hides none."""


def _textures(*names: str) -> Paint:
    return lambda shape, rng: (random_crop(names, shape, rng) * rng.uniform(0.5, 1, 3)).astype(np.uint8)


def _objects(*names: str) -> Paint:
    return lambda shape, rng: random_crop(names, shape, rng, (0.7, 1))


def _pattern(shape: Sequence[int], rng: np.random.Generator) -> np.ndarray:
    """Checks, stripes or clouds of random colours, with cells of 2 pixels or more."""
    cells = np.ceil(np.divide(shape, 2 + 30 * rng.random(2) ** 4)).astype(int)
    colours = rng.uniform(0, 255, (*cells, rng.choice([1, 3])))
    share = min(1, rng.uniform(0.2, 1.4))
    picture = Image.fromarray((share * colours + (1 - share) * rng.uniform(0, 255, 3)).astype(np.uint8))
    return np.array(
        picture.resize((shape[1], shape[0]), rng.choice([Image.Resampling.NEAREST, Image.Resampling.BICUBIC]))
    )


TEST_OCCLUDERS: dict[str, Paint] = {
    "white": lambda shape, rng: np.full((*shape, 3), 255, np.uint8),
    "noise": lambda shape, rng: rng.integers(0, 256, (*shape, 3), np.uint8),
    "texture": _textures("brick", "grass"),
    "object": _objects("chelsea", "coffee", "stereo_motorcycle", "astronaut"),
}
TRAINING_OCCLUDERS: dict[str, Paint] = {
    "colour": lambda shape, rng: np.full((*shape, 3), 240 * rng.random(rng.choice([1, 3])) ** 0.5, np.uint8),
    "pattern": _pattern,
    "texture": _textures("gravel", "immunohistochemistry", "page", "moon", "hubble_deep_field"),
    "object": _objects("camera", "rocket", "coins", "retina"),
}


def blobs(
    region: np.ndarray, share: float, centres: np.ndarray, rng: np.random.Generator, corners: int | None = None
) -> np.ndarray:
    """Number the pixels of shapes at (n, 2) ``centres``, grown until they hide ``share`` of ``region``.

    They are rounded oblongs, or else polygons with so many ``corners``.
    """
    turn, stretch = (
        rng.uniform((0, 0.7), (np.pi, 1.4), (len(centres), 1, 1, 2)).astype(np.float32).transpose(3, 0, 1, 2)
    )
    y, x = np.indices(region.shape, np.float32)[:, None] - centres.T[..., None, None].astype(np.float32)
    along, across = (x * np.cos(turn) + y * np.sin(turn)) * stretch, (y * np.cos(turn) - x * np.sin(turn)) / stretch
    if corners is None:
        distance = np.square(along**2) + np.square(across**2)
    else:
        faces = np.linspace(0, 2 * np.pi, corners, endpoint=False, dtype=np.float32)
        distance = reduce(np.maximum, (along * np.cos(face) + across * np.sin(face) for face in faces))
    nearest = distance.min(0)
    return np.where(nearest <= np.quantile(nearest[region], share), distance.argmin(0) + 1, 0)


def cover(image: np.ndarray, numbers: np.ndarray, paint: Paint, rng: np.random.Generator) -> np.ndarray:
    """A copy of ``image`` with an occluder of its own in each of the numbered shapes."""
    covered = image.copy()
    for number, window in enumerate(find_objects(numbers), 1):
        if window is not None:
            inside = numbers[window] == number
            covered[window][inside] = paint(inside.shape, rng)[inside]
    return covered


def any_test_occluder(shape: Sequence[int], rng: np.random.Generator) -> np.ndarray:
    return list(TEST_OCCLUDERS.values())[rng.integers(len(TEST_OCCLUDERS))](shape, rng)


def occlude(
    images: np.ndarray, level: str, paint: Paint, seed: int = 0, regions: np.ndarray | None = None
) -> tuple[np.ndarray, np.ndarray]:
    """Hide (n, H, W, 3) ``images`` behind 2, 3 or 4 shapes, for L1, L2 or L3.

    ``regions`` are the objects' masks; without them the whole image counts as the object. The shapes depend on the
    seed alone, so kinds of occluder can be compared on equal terms.

    Returns:
        The images, and the masks of what is hidden.
    """
    shapes, paints = np.random.default_rng([seed, int(level[1])]).spawn(2)
    covered, hidden = np.empty_like(images), np.empty(images.shape[:3], bool)
    for index, image in enumerate(images):
        region = np.ones(image.shape[:2], bool) if regions is None else regions[index]
        centres = shapes.choice(np.argwhere(region), int(level[1]) + 1)
        numbers = blobs(region, shapes.uniform(*LEVELS[level]), centres, shapes)
        covered[index], hidden[index] = cover(image, numbers, paint, paints), numbers > 0
    return covered, hidden


def occlude_for_training(
    image: np.ndarray, others: np.ndarray, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """Hide up to 85 % of ``image`` behind polygons cut from the training occluders and from the images ``others``."""

    # Often all the shapes look alike, so that together they make one occluder that is not convex.
    alike = rng.integers(2**31) if rng.random() < 0.6 else None

    def paint(shape: Sequence[int], rng: np.random.Generator) -> np.ndarray:
        rng = rng if alike is None else np.random.default_rng(alike)
        if rng.random() < 0.7:
            return rng.choice(np.array(list(TRAINING_OCCLUDERS.values())))(shape, rng)
        return crop(Image.fromarray(rng.choice(others)), shape, rng, (0.3, 1))

    whole = np.ones(image.shape[:2], bool)
    centres = rng.uniform(0, whole.shape, (rng.integers(1, 6), 2))
    numbers = blobs(whole, rng.uniform(0.03, 0.85), centres, rng, int(rng.integers(3, 9)))
    return cover(image, numbers, paint, rng), numbers > 0
