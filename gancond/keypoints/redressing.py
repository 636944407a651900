"""Dressing the annotated model in the coats that a network has found on the target's animals."""

import numpy as np
from scipy import ndimage

from gancond.data.animals.body import PARTS
from gancond.keypoints.domains import Animals

UNCHANGED = 0.25


def _tiled(patch: np.ndarray, side: int, start: np.ndarray) -> np.ndarray:
    """``patch`` mirrored again and again over a square, from the offset ``start``."""
    return np.pad(patch, [*((int(first), side) for first in start), (0, 0)], "symmetric")[:side, :side]


def _coat(image: np.ndarray, parts: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """The middle of the torso, or of the crop if no torso was found."""
    side, torso = len(image), np.argwhere(parts == PARTS.index("torso"))
    reach = np.array([side // 16, side // 10])
    centre = (np.median(torso, 0).astype(int) if len(torso) else np.array([side // 2] * 2)).clip(reach, side - reach)
    (top, left), (bottom, right) = centre - reach, centre + reach
    coat = _tiled(image[top:bottom, left:right], side, rng.integers(side, size=2))
    return np.rot90(coat, int(rng.integers(4)))


def _scenery(image: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """A crop is 1.5 times as wide as its keypoints' box, so its outer sixths hold almost none of the animal."""
    margin = len(image) // 6
    return _tiled(np.concatenate([image[:, -margin:], image[:, :margin]], 1), len(image), rng.integers((1, len(image))))


def redress(source: Animals, target: Animals, seed: int = 0) -> Animals:
    """``source``, with its true labels, in coats and scenery cut from the pseudo-labelled ``target``.

    A share ``UNCHANGED`` stays as it was, so that the network does not forget other looks.
    """
    assert source.parts is not None and target.parts is not None
    rng, images = np.random.default_rng(seed), source.images.copy()
    for index in np.flatnonzero(rng.random(len(images)) > UNCHANGED):
        image, parts = source.images[index], source.parts[index]
        wearer, place = rng.integers(len(target.images), size=2)
        # The fine shading stays, for it tells which leg is in front.
        light, animal = image.mean(2) + 20, (parts > 0).astype(float)
        shading = light * ndimage.uniform_filter(animal, 9) / (ndimage.uniform_filter(light * animal, 9) + 1e-3)
        coat = _coat(target.images[wearer], target.parts[wearer], rng) * shading.clip(0.3, 1.3)[..., None]
        images[index] = np.where(parts[..., None] > 0, coat.clip(0, 255), _scenery(target.images[place], rng))
    return Animals(images, source.keypoints, source.parts)
