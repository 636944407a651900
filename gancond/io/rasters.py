"""Grids stored as pictures, whose first row is in the north."""

from pathlib import Path

import numpy as np
import tifffile

from gancond.io.grid import Grid, check_size, mark_missing
from gancond.io.images import open_image

PIXEL_SCALE, TIE_POINT, NO_DATA = 33550, 33922, 42113


def _picture(path: Path) -> tuple[np.ndarray, dict[int, str]]:
    """Grey levels as they are; else palette indices; else 0, 1, 2 and so on for the colours in order."""
    with open_image(path) as image:
        if image.mode.startswith(("1", "I", "F")):
            return mark_missing(np.asarray(image)), {}
        red, green, blue, alpha = map(np.asarray, image.convert("RGBA").split())
        indices = np.asarray(image) if image.mode == "P" else None
    opaque, codes, colours = alpha > 0, red, {}
    if (opaque & ((red != green) | (red != blue))).any():
        packed = red.astype(np.int32) << 16 | green.astype(np.int32) << 8 | blue
        shades, first = np.unique(packed[opaque], return_index=True)
        if len(shades) > 256:
            raise ValueError(f"it has {len(shades)} colours; save facies with one colour each and no smoothing")
        codes = np.searchsorted(shades, packed) if indices is None else indices
        colours = {int(code): f"#{shade:06x}" for code, shade in zip(codes[opaque][first], shades, strict=True)}
    return np.where(opaque, codes.astype(np.float32), np.nan), colours


def read_picture(path: Path) -> Grid:
    values, colours = _picture(path)
    return Grid(values[::-1].copy(), colours=colours)


def like_the_first(file: tifffile.TiffFile) -> list[tifffile.TiffPageSeries]:
    """Pages that were appended one by one each form a series. Thumbnails and masks are left out."""
    first = file.series[0]
    if (file.shaped_metadata or [{}])[0].get("shape", list(first.shape)) != list(first.shape):
        raise ValueError("it has lost some of its pages")
    sides = first.keyframe.imagelength, first.keyframe.imagewidth
    parts = [s for s in file.series if (s.keyframe.imagelength, s.keyframe.imagewidth) == sides]
    parts = [series for series in parts if series is first or not series.keyframe.is_mask]
    if len({(series.shape, series.dtype) for series in parts}) > 1:
        raise ValueError("its pages differ in type, or were appended in unequal stacks; save them as one stack")
    return parts


def stacked(parts: list[tifffile.TiffPageSeries]) -> np.ndarray:
    return np.stack([series.asarray() for series in parts]) if len(parts) > 1 else parts[0].asarray()


def read_tiff(path: Path) -> Grid:
    """One page is a 2-D grid, and several are layers from the bottom up. GeoTIFF tags give the geometry."""
    with tifffile.TiffFile(path) as file:
        parts, series, page = like_the_first(file), file.series[0], file.pages.first
        layers = [len(parts)] if len(parts) > 1 else []
        check_size([*layers, *series.shape[: series.ndim - ("S" in series.axes)]], "the grid")
        is_colour = page.photometric in (tifffile.PHOTOMETRIC.RGB, tifffile.PHOTOMETRIC.PALETTE)
        if len(parts) * len(series.pages) == 1 and is_colour:
            stored, colours = _picture(path)
        elif "S" in series.axes:
            raise ValueError("it has several bands; save the one to use alone, or layers as grey pages")
        else:
            stored, colours = stacked(parts), {}
        scale, tie, no_data = (page.tags.valueof(code) for code in (PIXEL_SCALE, TIE_POINT, NO_DATA))
        centred = (file.geotiff_metadata or {}).get("GTRasterTypeGeoKey") == 2
    values = mark_missing(np.flip(stored, -2))
    if no_data is not None:
        values[values == float(no_data)] = np.nan
    if scale is None or tie is None:
        return Grid(values, colours=colours)
    column, row = (tie[axis] + 0.5 * centred for axis in (0, 1))
    origin = (tie[3] - column * scale[0], tie[4] - (values.shape[-2] - row) * scale[1], tie[5])
    return Grid(values, origin, (scale[0], scale[1], scale[2] or 1.0), colours=colours)


def write_tiff(path: Path, values: np.ndarray, grid: Grid) -> None:
    (west, _), (_, north), *layers = grid.bounds
    scale, tie = (*grid.spacing, 0.0)[:3], (0, 0, 0, west, north, layers[0][0] if layers else 0)
    tags = [(PIXEL_SCALE, "d", 3, scale, True), (TIE_POINT, "d", 6, tie, True)]
    tifffile.imwrite(path, np.flip(values, -2), photometric="minisblack", extratags=tags)
