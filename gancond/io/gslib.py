"""The text format of GSLIB, SGeMS and Geo-EAS: a title, a count, that many names, then rows of numbers."""

import math
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from gancond.io.grid import Grid, check_size, mark_missing
from gancond.io.tables import choose_column, open_text


@dataclass(frozen=True)
class Header:
    title: str
    numbers: list[float]  # Those after the count, on the second line.
    names: list[str]


def _numbers(text: str) -> list[float]:
    """The finite numbers that ``text`` starts with."""
    numbers = []
    for word in text.split():
        try:
            numbers.append(float(word))
        except ValueError:
            break
    return numbers if all(map(math.isfinite, numbers)) else []


def read_header(lines: Iterator[str]) -> Header | None:
    """Take the header off ``lines``, or return None if they do not start with one."""
    title, counts = next(lines, ""), _numbers(next(lines, ""))
    if not counts or not counts[0].is_integer() or not 1 <= counts[0] <= 10**6:
        return None
    names = [name.strip() for name in islice(lines, int(counts[0]))]
    is_data = [len(_numbers(name)) == len(name.split()) for name in names]
    return None if len(names) < counts[0] or any(is_data) else Header(title.strip(), counts[1:], names)


def _geometry(header: Header) -> tuple[list[float], Sequence[float], Sequence[float]]:
    """The sizes, origin and spacing that the header gives; no sizes if it has only a title."""
    first, second = _numbers(header.title), header.numbers
    origin, spacing = Grid.origin, Grid.spacing
    if len(second) >= 9:  # pygeostat: sizes, the centre of the first cell, spacing.
        return second[:3], [c - s / 2 for c, s in zip(second[3:6], second[6:9], strict=True)], second[6:9]
    if len(second) >= 3:
        return second[:3], origin, spacing
    if len(first) >= 3:  # geone and MPSlib: sizes, then perhaps spacing, then perhaps the corner.
        return first[:3], first[6:9] if len(first) >= 9 else origin, first[3:6] if len(first) >= 6 else spacing
    sgems = re.search(r"\((\d+)\s*x\s*(\d+)\s*x\s*(\d+)\)", header.title, re.IGNORECASE)
    return [float(size) for size in sgems.groups()] if sgems else [], origin, spacing


def read_gslib(path: Path, variable: str | None, size: Sequence[int] | None) -> Grid:
    with open_text(path) as file:
        header = read_header(file)
        if header is None:
            raise ValueError("it is not a GSLIB grid: a title, a count of variables and their names must come first")
        stated, origin, spacing = _geometry(header)
        if size is None and not stated:
            raise ValueError("its header gives no grid size; give size as (nx, ny) or (nx, ny, nz)")
        nx, ny, nz = (*map(int, stated if size is None else size), 1)[:3]
        check_size((nx, ny, nz), "the grid")
        column, count = choose_column(header.names, variable), len(header.names)
        try:
            # Only NaN by name is missing, so that a short row is an error and not a hole.
            missing: dict[str, Any] = {"na_values": ["nan", "NaN", "NAN", "-nan"], "keep_default_na": False}
            numbers = pd.read_csv(file, sep=r"\s+", header=None, dtype=float, comment="#", **missing).to_numpy()
        except pd.errors.EmptyDataError:
            numbers = np.empty(0)
        except ValueError as error:
            raise ValueError(f"after the header, {error}") from None
    if numbers.size != nx * ny * nz * count:
        raise ValueError(f"it holds {numbers.size} values, and {nx} x {ny} x {nz} cells need {nx * ny * nz * count}")
    values = numbers.reshape(-1, count)[:, column].reshape((ny, nx) if nz == 1 else (nz, ny, nx))
    return Grid(mark_missing(values), tuple(origin), tuple(spacing), header.names[column])


def _text(rows: np.ndarray) -> bytes:
    """A line for each row. Each distinct number is spelled once, and facies have only a few."""
    codes, distinct = pd.factorize(rows.astype(rows.dtype.newbyteorder("="), order="C").ravel(), use_na_sentinel=False)
    words = np.where(np.isnan(distinct), b"-9999999", distinct.astype("S"))
    letters = words.astype(f"S{np.strings.str_len(words).max() + 1}")[codes].view(np.uint8).reshape(*rows.shape, -1)
    letters[..., -1], letters[:, -1, -1] = b" "[0], b"\n"[0]
    return letters[letters != 0].tobytes()


def write_gslib(path: Path, fields: np.ndarray, names: Sequence[str], grid: Grid) -> None:
    """Write one variable for each field, with the geometry on the first line, as geone does."""
    sizes = (*reversed(fields.shape[1:]), 1)[:3]
    title = " ".join(map(str, (*sizes, *(*grid.spacing, 1.0)[:3], *(*grid.origin, 0.0)[:3])))
    columns = fields.reshape(len(fields), -1).T
    with path.open("wb") as file:
        file.write("\n".join([title, str(len(names)), *(" ".join(name.split()) for name in names), ""]).encode())
        step = max(1, 2**20 // len(fields))
        for start in range(0, len(columns), step):
            file.write(_text(columns[start : start + step]))
