"""The textures that need no download: public-domain photographs that scikit-image ships."""

from pathlib import Path
from typing import Literal

import numpy as np
import skimage.data

from gancond.io.images import read_image

TextureName = Literal["brick", "grass", "gravel", "immunohistochemistry"]


def load_texture(image: TextureName | Path) -> np.ndarray:
    """A named texture or an image file, as float32: (H, W) if grey, else (H, W, 3)."""
    return read_image(image) if isinstance(image, Path) else getattr(skimage.data, image)().astype(np.float32)
