"""Random crops of the sample photographs that scikit-image ships, for backgrounds, coats and occluders."""

from collections.abc import Sequence
from functools import cache

import numpy as np
import skimage.data
from PIL import Image

from gancond.io.images import as_photograph

Shares = tuple[float, float]


@cache
def _photograph(name: str) -> Image.Image:
    pixels = getattr(skimage.data, name)()
    return Image.fromarray(as_photograph(pixels[0] if name == "stereo_motorcycle" else pixels))


def crop(picture: Image.Image, shape: Sequence[int], rng: np.random.Generator, shares: Shares) -> np.ndarray:
    """A random square, whose side is between ``shares`` of the picture's, as (*shape, 3) uint8."""
    side = rng.uniform(*shares) * min(picture.size)
    left, top = (rng.uniform(0, whole - side) for whole in picture.size)
    box = (left, top, left + side, top + side)
    return np.array(picture.resize((shape[1], shape[0]), Image.Resampling.BILINEAR, box, reducing_gap=1.0))


def random_crop(
    names: Sequence[str], shape: Sequence[int], rng: np.random.Generator, shares: Shares = (0.3, 0.8)
) -> np.ndarray:
    """A :func:`crop` from one of the photographs ``names``."""
    return crop(_photograph(names[int(rng.integers(len(names)))]), shape, rng, shares)
