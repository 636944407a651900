"""Random crops of the sample photographs that scikit-image ships, for backgrounds, coats and occluders."""

from collections.abc import Sequence
from functools import cache

import numpy as np
import skimage.data
from PIL import Image

from gancond.io.images import as_photograph


@cache
def _photograph(name: str) -> Image.Image:
    pixels = getattr(skimage.data, name)()
    return Image.fromarray(as_photograph(pixels[0] if name == "stereo_motorcycle" else pixels))


def random_crop(
    names: Sequence[str], shape: Sequence[int], rng: np.random.Generator, shares: tuple[float, float] = (0.3, 0.8)
) -> np.ndarray:
    """A square from one of ``names``, whose side is between ``shares`` of the picture's, as (*shape, 3) uint8."""
    picture = _photograph(names[rng.integers(len(names))])
    side = rng.uniform(*shares) * min(picture.size)
    left, top = (rng.uniform(0, whole - side) for whole in picture.size)
    box = (left, top, left + side, top + side)
    return np.array(picture.resize((shape[1], shape[0]), Image.Resampling.BILINEAR, box, reducing_gap=1.0))
