"""Photographs and textures."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
from PIL import ExifTags, Image, ImageOps

from gancond.io.faults import reading

MAX_CELLS = 64_000_000
LUMA = (0.299, 0.587, 0.114)


@contextmanager
def open_image(path: str | Path) -> Iterator[Image.Image]:
    """Open an image the right way up, refusing one that is damaged or past ``MAX_CELLS``."""
    too_large = f"{path} is past the limit of {MAX_CELLS:,} pixels"
    with reading(path, "an image"), Path(path).open("rb") as file:
        try:
            image = Image.open(file)
            if image.width * image.height > MAX_CELLS:
                raise ValueError(too_large)
            yield ImageOps.exif_transpose(image)
        except Image.DecompressionBombError:
            raise ValueError(too_large) from None


def orientation(path: Path) -> int:
    """The EXIF tag that says how the stored picture lies. 5 to 8 are sideways."""
    with reading(path, "an image"), Image.open(path) as image:
        return image.getexif().get(ExifTags.Base.Orientation, 1)


def read_image(path: str | Path) -> np.ndarray:
    """Read a photograph as float32: (H, W) in the file's own units if grey, else (H, W, 3) from 0 to 255.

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


def as_photograph(pixels: np.ndarray) -> np.ndarray:
    """Return grey, RGB or RGBA ``pixels`` of 8 or 16 bits as (H, W, 3) uint8."""
    if pixels.ndim == 2:
        pixels = pixels[..., None]
    if pixels.ndim != 3 or pixels.shape[2] not in (1, 3, 4) or pixels.dtype.str[1:] not in ("u1", "u2"):
        raise ValueError(f"a photograph is (H, W, 3) uint8, not {pixels.shape} {pixels.dtype}")
    if not 0 < pixels.shape[0] * pixels.shape[1] <= MAX_CELLS:
        raise ValueError(f"a photograph has from 1 to {MAX_CELLS:,} pixels, not shape {pixels.shape}")
    if pixels.itemsize == 2:
        pixels = (pixels >> 8).astype(np.uint8)
    return np.array(np.broadcast_to(pixels[..., :3], (*pixels.shape[:2], 3)), order="C")


def read_photograph(path: str | Path) -> np.ndarray:
    """Read any photograph as (H, W, 3) uint8, the right way up."""
    with open_image(path) as image:
        if image.mode == "I" and Path(path).suffix.lower() == ".pgm":  # Pillow widens its 16 bits.
            return as_photograph(np.asarray(image, np.uint16))
        if image.mode in ("I", "F"):
            raise ValueError(f"{path} holds 32-bit values, whose range is unknown; save it with 8 or 16 bits")
        return as_photograph(np.asarray(image if image.mode.startswith(("I;", "RGB")) else image.convert("RGBA")))
