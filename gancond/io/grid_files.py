"""Reading and writing grids, in the format that the file's extension names."""

import dataclasses
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from gancond.io.atomic import atomic_path
from gancond.io.faults import reading
from gancond.io.grid import Grid, check_size, mark_missing
from gancond.io.gslib import read_gslib, write_gslib
from gancond.io.rasters import read_picture, read_tiff, write_tiff
from gancond.io.tables import (
    DELIMITERS,
    Table,
    axis_columns,
    coordinate_columns,
    is_number,
    read_lines,
    split_rows,
    value_column,
)

TIFF = (".tif", ".tiff")
GSLIB = (".gslib", ".sgems", ".dat", ".out", ".txt")


def _read_npy(path: Path) -> Grid:
    values = np.lib.format.open_memmap(path, "r")
    if values.dtype.kind not in "biuf" or values.ndim not in (2, 3):
        raise ValueError(f"it holds {values.dtype} of shape {values.shape}, not a 2-D or 3-D grid of numbers")
    check_size(values.shape, "the grid")
    return Grid(mark_missing(np.asarray(values[0] if values.ndim == 3 and len(values) == 1 else values)))


def _read_cell_centres(table: Table, variable: str | None) -> Grid:
    columns = coordinate_columns(table, "xyz" if axis_columns(table.names)["z"] else "xy")
    value = value_column(table, variable)
    *coordinates, values = table.numbers([*columns, value]).T
    centres, cells = zip(*(np.unique(axis, return_inverse=True) for axis in coordinates), strict=True)
    shape = [len(axis) for axis in reversed(centres)]
    spacing = [np.ptp(axis) / (len(axis) - 1) if len(axis) > 1 else 1.0 for axis in centres]
    even = all(np.allclose(np.diff(axis), step, rtol=0.01) for axis, step in zip(centres, spacing, strict=True))
    flat = np.ravel_multi_index(cells[::-1], shape) if even and np.prod(shape) == len(values) > 0 else None
    if flat is None or len(np.unique(flat)) < len(flat):
        raise ValueError("its points are not the cells of a regular grid, each once; for wells use read_wells")
    origin = tuple(axis[0] - step / 2 for axis, step in zip(centres, spacing, strict=True))
    grid = values[np.argsort(flat)].reshape(shape[1:] if len(shape) == 3 and shape[0] == 1 else shape)
    return Grid(grid, origin, tuple(spacing), table.names[value])


def _read_csv(path: Path, variable: str | None) -> Grid:
    lines = read_lines(path)
    if table := Table.with_coordinates(lines):
        return _read_cell_centres(table, variable)
    delimiter = next((mark for mark in DELIMITERS if any(mark in line for line in lines[:100])), ",")
    rows = split_rows(lines, delimiter)
    if not rows or not any(map(is_number, rows[0][1])) or len({len(cells) for _, cells in rows}) > 1:
        raise ValueError("it must have columns x, y and a value, or be rows of equally many numbers with no header")
    columns = range(len(rows[0][1]))
    return Grid(Table([f"column {i + 1}" for i in columns], rows, delimiter).numbers(columns)[::-1].copy())


def read_grid(
    path: str | Path,
    *,
    variable: str | None = None,
    size: Sequence[int] | None = None,
    origin: Sequence[float] | None = None,
    spacing: Sequence[float] | None = None,
) -> Grid:
    """Read a grid from a picture, TIFF, NPY, CSV or TSV or, with any other extension, from GSLIB text.

    Args:
        path: The file.
        variable: Which variable, if the file has several.
        size: ``(nx, ny)`` or ``(nx, ny, nz)``, for a GSLIB file whose header does not say.
        origin: The outer corner of the south-western, lowest cell, in place of the file's.
        spacing: The size of a cell, in place of the file's.
    """
    path = Path(path)
    suffix = path.suffix.lower()
    with reading(path, "a grid"):
        try:
            if suffix in (".png", ".bmp", ".gif", ".jpg", ".jpeg"):
                grid = read_picture(path)
            elif suffix in TIFF:
                grid = read_tiff(path)
            elif suffix == ".npy":
                grid = _read_npy(path)
            elif suffix in (".csv", ".tsv"):
                grid = _read_csv(path, variable)
            else:
                grid = read_gslib(path, variable, size)
        except ValueError as error:
            raise ValueError(str(error) if str(error).startswith(str(path)) else f"{path}: {error}") from None
    origin, spacing = grid.origin if origin is None else origin, grid.spacing if spacing is None else spacing
    return dataclasses.replace(grid, origin=tuple(origin), spacing=tuple(spacing))


def _write(path: str | Path, values: np.ndarray, names: Sequence[str], grid: Grid) -> None:
    suffix = Path(path).suffix.lower()
    if suffix not in (".npy", *TIFF, *GSLIB):
        raise ValueError(f"{path}: the extension must be one of .npy, {', '.join(TIFF + GSLIB)}")
    values = values.astype(np.uint8) if values.dtype == bool else values
    with atomic_path(path) as partial:
        if suffix == ".npy":
            with partial.open("wb") as file:
                np.save(file, values)
        elif suffix in TIFF:
            write_tiff(partial, values, grid)
        else:
            write_gslib(partial, values.reshape(len(names), *grid.values.shape), names, grid)


def write_grid(path: str | Path, grid: Grid) -> None:
    """Write ``grid`` as GSLIB, TIFF or NPY. NPY holds no origin or spacing."""
    _write(path, grid.values, [grid.name], grid)


def write_ensemble(path: str | Path, fields: np.ndarray, grid: Grid) -> None:
    """Write ``fields``, (n, \\*grid), on ``grid``: as n GSLIB variables, as TIFF pages, or as one NPY array."""
    if fields.shape[1:] != grid.values.shape:
        raise ValueError(f"fields of shape {fields.shape} do not lie on a grid of shape {grid.values.shape}")
    _write(path, fields, [f"real{k:05}" for k in range(len(fields))], grid)
