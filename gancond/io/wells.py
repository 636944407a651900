"""Wells: points with a value, from Geo-EAS or CSV files."""

import warnings
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from gancond.io.grid import MAX_FACIES, Grid
from gancond.io.gslib import read_header
from gancond.io.tables import Table, coordinate_columns, read_lines, value_column


def read_points(lines: list[str]) -> Table | None:
    """A Geo-EAS or delimited table of points, or None if the lines are neither."""
    header = read_header(iter(lines))
    if header is None or len(header.names) < 3:
        return Table.with_coordinates(lines)
    rows = [(number, line.split()) for number, line in enumerate(lines, 1)][len(header.names) + 2 :]
    return Table(header.names, [row for row in rows if row[1]], " ")


def _cells(points: np.ndarray, lines: np.ndarray, grid: Grid) -> np.ndarray:
    """The flat index of each point's cell."""
    if (blank := np.isnan(points).any(1)).any():
        raise ValueError(f"line {lines[blank][0]} lacks a coordinate")
    # Rounding first puts a point at 0.3 in cell 3 of a 0.1 grid, as on paper.
    cells = np.floor(((points - grid.origin) / grid.spacing).round(6))[:, ::-1]
    if (outside := ((cells < 0) | (cells >= grid.values.shape)).any(1)).any():
        extent = ", ".join(f"{a} {low:.12g} to {high:.12g}" for a, (low, high) in zip("xyz", grid.bounds, strict=False))
        raise ValueError(
            f"{outside.sum()} of {len(points)} wells lie outside the grid ({extent}), the first on line "
            f"{lines[outside][0]}; set the grid's origin, cell size and number of cells to cover them"
        )
    return np.ravel_multi_index(tuple(cells.astype(int).T), grid.values.shape)


def _place(cells: np.ndarray, values: np.ndarray, lines: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    _, first, group = np.unique(cells, return_index=True, return_inverse=True)
    if len(clashes := np.flatnonzero(values != values[first][group])):
        a, b = first[group[clashes[0]]], clashes[0]
        raise ValueError(
            f"lines {lines[a]} and {lines[b]} put {values[a]:g} and {values[b]:g} in one cell "
            f"({len(clashes)} such in all); use smaller cells, or keep one of the two"
        )
    known = np.full(shape, np.nan)
    known.flat[cells] = values
    return known


def read_wells(
    path: str | Path,
    grid: Grid,
    *,
    variable: str | None = None,
    codes: Sequence[float] | None = None,
    decimal: str | None = None,
) -> np.ndarray:
    """Place the wells of a Geo-EAS or CSV file on ``grid``, and return the array that ``sample`` takes.

    Args:
        path: A table with columns x, y, z if the grid is 3-D, and the value.
        grid: Gives the shape, origin and spacing.
        variable: The value's column, if several could be meant.
        codes: The training image's facies. Any other value is then an error.
        decimal: ``"."`` or ``","``, if the numbers could be read either way.
    """
    if decimal not in (None, ".", ","):
        raise ValueError(f"decimal is '.' or ',', not {decimal!r}")
    try:
        table = read_points(read_lines(Path(path)))
        if table is None:
            raise ValueError("no line names an x and a y column; it must be Geo-EAS or CSV text in UTF-8")
        columns = coordinate_columns(table, "xyz"[: grid.values.ndim])
        if not table.rows:
            return np.full(grid.values.shape, np.nan)
        sample = grid.values.flat[:100_000]
        facies = codes is not None or 1 <= len(np.unique(sample[~np.isnan(sample)])) <= MAX_FACIES
        numbers = table.numbers([*columns, value_column(table, variable, grid.name, facies)], decimal)
        lines, given = np.array([line for line, _ in table.rows]), ~np.isnan(numbers[:, -1])
        if not given.all():
            skipped = f"{(~given).sum()} of {len(given)} wells have no value and are left out"
            warnings.warn(f"{path}: {skipped}, the first on line {lines[~given][0]}", stacklevel=2)
        points, values, lines = numbers[given, :-1], numbers[given, -1], lines[given]
        if codes is not None and (foreign := ~np.isin(values, codes)).any():
            raise ValueError(
                f"line {lines[foreign][0]} has facies {values[foreign][0]:g}, which is not in the training image "
                f"({', '.join(f'{code:g}' for code in codes)})"
            )
        return _place(_cells(points, lines, grid), values, lines, grid.values.shape)
    except ValueError as error:
        raise ValueError(f"{path}: {error}") from None
