"""Polarimetric frames: four angles in one file, in four files, or in a raw mosaic."""

import math
import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from pathlib import Path

import imagecodecs
import numpy as np
import tifffile

from gancond.io.atomic import atomic_path
from gancond.io.faults import reading
from gancond.io.folders import PICTURES, find_pictures
from gancond.io.images import LUMA, MAX_CELLS, open_image
from gancond.io.rasters import like_the_first, stacked

ANGLES = (0, 45, 90, 135)
_ANGLE = re.compile(r"(?<!\d)(0{1,3}|0?45|0?90|135)(?!\d)")


def _check_size(path: Path, shape: Sequence[int]) -> None:
    if math.prod(sorted(shape)[-2:]) > MAX_CELLS or math.prod(shape) > 4 * MAX_CELLS:
        raise ValueError(f"{path} is past the limit of {MAX_CELLS:,} pixels")


def _stored(path: Path) -> np.ndarray:
    """The stored numbers. Pillow alone would cut 16-bit colour to 8 bits, and take a fourth angle for alpha."""
    suffix = path.suffix.lower()
    if suffix not in (".npy", ".tif", ".tiff"):
        with open_image(path) as image:
            if suffix != ".png":
                return np.asarray(image if image.mode.startswith(("L", "I")) else image.convert("RGB"))
    with reading(path, "an image"):
        if suffix == ".png":
            return imagecodecs.png_decode(path.read_bytes())
        if suffix == ".npy":
            stored = np.load(path, mmap_mode="r")
            _check_size(path, stored.shape)
            return np.array(stored)
        with tifffile.TiffFile(path) as file:
            parts = like_the_first(file)
            _check_size(path, (len(parts), *parts[0].shape))
            return stacked(parts)


def _decode(path: Path) -> np.ndarray:
    pixels = _stored(path)
    if pixels.dtype.kind not in "uif" or not pixels.size or not np.isfinite(pixels).all():
        raise ValueError(f"{path} must hold finite intensities, with no NaN")
    return pixels


def _angle_sets(paths: Iterable[Path], marked: bool) -> dict[Path, list[Path]]:
    """For each file that is one of four named for the angles, those four. ``marked`` demands names like I45."""
    groups: dict[tuple[bool, int, Path, str, str], dict[int, Path]] = defaultdict(dict)
    for path in paths:
        for match in _ANGLE.finditer(path.stem):
            before, after = path.name[: match.start()], path.name[match.end() :]
            has_mark = before[-1:] in ("I", "i")
            if has_mark or not marked:
                groups[has_mark, -len(after), path.parent, before, after.lower()][int(match[0])] = path
    # Where a name has two numbers that could be the angle, one after an I wins, and then the last.
    complete = [[group[alpha] for alpha in ANGLES] for _, group in sorted(groups.items()) if len(group) == 4]
    return {path: files for files in complete for path in files}


def _is_opaque(pixels: np.ndarray, path: Path) -> bool:
    if path.suffix.lower() == ".npy" or pixels.dtype.kind != "u" or pixels.shape[2:] not in ((2,), (4,)):
        return False
    white = np.iinfo(pixels.dtype).max
    return bool((pixels[..., -1] == white).all() and (pixels.shape[2] == 2 or (pixels != white).any()))


def _stack(pixels: np.ndarray, path: Path) -> np.ndarray | None:
    """``pixels`` with the angles last, if it holds all four."""
    if pixels.ndim == 3 and pixels.shape[2] == 4 and not _is_opaque(pixels, path):
        return pixels
    if (pixels.ndim == 3 and pixels.shape[0] == 4 and pixels.shape[2] > 4) or pixels.shape[::3] == (4, 3):
        return np.stack([_grey(plane, path) for plane in pixels], -1)
    return None


def _grey(pixels: np.ndarray, path: Path) -> np.ndarray:
    if pixels.ndim == 2:
        return pixels
    if pixels.ndim != 3 or pixels.shape[2] > 4:
        raise ValueError(f"{path} has shape {pixels.shape}; a polarimetric frame is (H, W, 4) or (4, H, W)")
    return pixels[..., 0] if pixels.shape[2] < 3 else _like(pixels[..., :3] @ np.array(LUMA), pixels)


def _like(values: np.ndarray, stored: np.ndarray) -> np.ndarray:
    return (values if stored.dtype.kind == "f" else values.round()).astype(stored.dtype)


def _from_mosaic(pixels: np.ndarray, path: Path, layout: str) -> np.ndarray:
    # Imported here, so that reading other files does not wait for torch.
    import torch

    from gancond.optics import demosaic, parse_layout

    if sorted(parse_layout(layout)) != list(ANGLES):
        raise ValueError(f"layout {layout!r} must hold 0, 45, 90 and 135; for others use gancond.optics.demosaic")
    if pixels.ndim == 3 and (pixels[..., :3] != pixels[..., :1]).any():
        raise ValueError(f"{path} is in colour, so it is not a raw mosaic; leave layout out, or give the raw frame")
    with reading(path, "a raw mosaic"):
        return _like(demosaic(torch.from_numpy(_grey(pixels, path).astype(np.float32)), layout).numpy(), pixels)


def _from_files(files: Sequence[Path]) -> np.ndarray:
    planes = [_grey(_decode(path), path) for path in files]
    if len({(plane.shape, plane.dtype.str[1:]) for plane in planes}) > 1:
        kinds = ", ".join(f"{path.name} {p.shape} {p.dtype}" for path, p in zip(files, planes, strict=True))
        raise ValueError(f"the four angles in {files[0].parent} differ in size or depth: {kinds}")
    return np.stack(planes, -1)


def read_polar(path: str | Path, layout: str | None = None) -> np.ndarray:
    """Read one frame as (H, W, 4) at 0, 45, 90 and 135 degrees, in the file's own type and units.

    Args:
        path: A TIFF, NPY or PNG with the four angles first or last; any one of four files named for the angles
            (``a_I45.png``, ``a_45.png``, ``45.png``, ``I45_a.png``); a folder with one frame; or a raw mosaic.
        layout: For a raw mosaic, ``IMX250MZR`` or the angles of a cell, row by row, such as ``"45 0 / 90 135"``.
    """
    path = Path(path)
    if path.is_dir():
        frames = find_polar(path, layout)
        if len(frames) > 1:
            raise ValueError(f"{path} holds {len(frames)} frames; name one file")
        path = frames[0]
    pixels = _decode(path)
    frame = _stack(pixels, path)
    if frame is None and (files := _angle_sets(path.parent.iterdir(), layout is not None).get(path)):
        frame = _from_files(files)
    elif frame is None and layout is not None:
        frame = _from_mosaic(pixels, path, layout)
    elif frame is None:
        raise ValueError(
            f"{path}, of shape {pixels.shape}, does not hold four angles, and is not one of four files named for "
            "0, 45, 90 and 135. If it is a raw mosaic, give its layout: IMX250MZR, or angles such as '45 0 / 90 135'"
        )
    return np.ascontiguousarray(frame, frame.dtype.newbyteorder("="))


def find_polar(folder: str | Path, layout: str | None = None) -> list[Path]:
    """One path for each frame under ``folder``, to give to :func:`read_polar`."""
    paths = find_pictures(folder, PICTURES | {".npy"})
    sets = _angle_sets(paths, layout is not None)
    # Whole frames may be numbered 0, 45, 90 and 135 too.
    return [p for p in paths if p not in sets or p == sets[p][0] or _stack(_decode(p), p) is not None]


def write_polar(path: str | Path, frame: np.ndarray) -> None:
    """Write (H, W, 4) as a TIFF whose fourth channel no reader takes for alpha."""
    with atomic_path(path) as partial:
        tifffile.imwrite(partial, frame, photometric="minisblack", planarconfig="contig")
