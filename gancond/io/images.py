"""Photographs and textures."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
from PIL import Image, ImageOps

MAX_CELLS = 64_000_000


@contextmanager
def open_image(path: str | Path) -> Iterator[Image.Image]:
    """Open an image the right way up, refusing one that is damaged or past ``MAX_CELLS``."""
    too_large = f"{path} is past the limit of {MAX_CELLS:,} pixels"
    with Path(path).open("rb") as file:
        try:
            image = Image.open(file)
            if image.width * image.height > MAX_CELLS:
                raise ValueError(too_large)
            yield ImageOps.exif_transpose(image)
        except Image.DecompressionBombError:
            raise ValueError(too_large) from None
        except (OSError, SyntaxError) as error:
            raise ValueError(f"{path} is damaged or is not an image ({error})") from None


def read_image(path: str | Path) -> np.ndarray:
    """Read a photograph as float32 in the file's own units: (H, W) if grey, else (H, W, 3).

    Fully transparent pixels are NaN, so that nothing is learned from them.
    """
    with open_image(path) as image:
        if image.mode.startswith(("I", "F")):
            return np.asarray(image, np.float32)
        rgba = np.asarray(image.convert("RGBA"))
    rgb = rgba[..., :3]
    pixels = (rgb[..., 0] if (rgb == rgb[..., :1]).all() else rgb).astype(np.float32)
    pixels[rgba[..., 3] == 0] = np.nan
    return pixels
