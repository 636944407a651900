"""Tables of numbers as spreadsheets and people save them."""

import csv
import re
import unicodedata
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import TextIO

import numpy as np

from gancond.io.grid import mark_missing

DELIMITERS = (";", "\t", ",", "|", " ")
BLANKS = {"", "na", "n/a", "#n/a", "nan", "null", "none", "-"}
SUMMARIES = {"total", "totals", "grandtotal", "sum", "mean", "average"}
MAX_BYTES = 100_000_000
_IDENTIFIER = re.compile(r"(well|borehole|hole|sample)?(id|name|no|nr|number|index|)|unnamed\d*")
_FACIES = re.compile(r"(facies|lithofacies|lithology|litho|category|class)(code)?|code")
_AXES = {"x": "x|east|easting", "y": "y|north|northing", "z": "z|elev|elevation"}
_FILLER = "utm|coord|coordinate|loc|location|pos|position|m|ft"

Row = tuple[int, list[str]]


def open_text(path: Path) -> TextIO:
    # Only names can hold other bytes, and they are matched loosely.
    return path.open(encoding="utf-8-sig", errors="replace")


def plain(name: str) -> str:
    """A column's name without case, units or punctuation.

    >>> plain(" UTM_X (m) ")
    'utmx'
    """
    return re.sub(r"\(.*?\)|\[.*?\]|[\W_]", "", name.casefold())


def axis_columns(names: Sequence[str]) -> dict[str, list[int]]:
    """For each of x, y and z, the columns that are named as that coordinate."""
    patterns = {axis: re.compile(f"({_FILLER})*({words})({_FILLER})*") for axis, words in _AXES.items()}
    return {axis: [i for i, n in enumerate(names) if p.fullmatch(plain(n))] for axis, p in patterns.items()}


def choose_column(names: Sequence[str], variable: str | None) -> int:
    """The column called ``variable``, which may be left out if there is only one."""
    exact = [i for i, name in enumerate(names) if variable is None or name == variable]
    matches = exact or [i for i, name in enumerate(names) if plain(name) == plain(variable or "")]
    if len(matches) != 1:
        asked = "" if variable is None else f"{len(matches)} columns are called {variable!r}; "
        listed = ", ".join(map(repr, names[:20])) + (", ..." if len(names) > 20 else "")
        raise ValueError(f"{asked}set variable to one of {listed}")
    return matches[0]


def split_rows(lines: Sequence[str], delimiter: str) -> list[Row]:
    """The cells of each row that is neither empty nor a comment, with the row's line number."""
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
    try:
        rows = [(reader.line_num, list(map(str.strip, cells))) for cells in reader]
    except csv.Error as error:
        raise ValueError(f"line {reader.line_num} cannot be read: {error}") from None
    return [row for row in rows if any(row[1]) and row[1][0][:2].rstrip() != "#"]


def _number(cell: str, decimal: str) -> float | None:
    """``cell`` read with this decimal mark; NaN if it is blank, and None if it is not a number."""
    if cell.casefold() in BLANKS:
        return np.nan
    grouping = r"[\s'’" + ("," if decimal == "." else ".") + "]"
    cell = unicodedata.normalize("NFKC", cell).replace("−", "-")
    whole = rf"(\d*|[1-9]\d{{0,2}}({grouping}\d{{3}})+)"
    if not re.fullmatch(rf"[+-]?(?=[{decimal}]?\d){whole}([{decimal}]\d*)?([eE][+-]?\d+)?", cell):
        return None
    return float(re.sub(grouping, "", cell).replace(decimal, "."))


def _numbers(cells: list[str], decimal: str) -> list[float | None]:
    if decimal == "." and re.fullmatch(r"[-+.0-9eE]*", "".join(cells)):
        with suppress(ValueError):  # Bare numbers are the usual case, and far faster to read.
            return list(map(float, cells))
    distinct = {cell: _number(cell, decimal) for cell in set(cells)}
    return [distinct[cell] for cell in cells]


def is_number(cell: str) -> bool:
    return cell.casefold() not in BLANKS and any(_number(cell, mark) is not None for mark in ".,")


@dataclass(frozen=True)
class Table:
    names: list[str]
    rows: list[Row]
    delimiter: str

    def __post_init__(self) -> None:
        width = len(self.names)
        for line, cells in self.rows:
            if len(cells) != width:
                if (self.delimiter == " " and len(cells) < width) or any(cells[width:]):
                    raise ValueError(f"line {line} has {len(cells)} values for {width} columns")
                cells.extend([""] * (width - len(cells)))
            if not cells[0][:1].isdigit() and plain(cells[0]) in SUMMARIES:
                raise ValueError(f"line {line} is a summary ({cells[0]!r}) and not data; remove it")

    @classmethod
    def with_coordinates(cls, lines: Sequence[str]) -> "Table | None":
        """The table under the first line that names an x and a y column, whatever title stands above it."""
        for start, line in enumerate(lines[:100]):
            for delimiter in DELIMITERS if re.search("[yYnN]", line) else ():  # Every name for y has one.
                names = next((cells for _, cells in split_rows([line.lstrip("#")], delimiter)), [])
                axes = axis_columns(names)
                if axes["x"] and axes["y"]:
                    body = split_rows([""] * (start + 1) + list(lines[start + 1 :]), delimiter)
                    rows = [row for row in body if row[1] != names]
                    # A title may mention x and y too, but no numbers stand under it.
                    if delimiter != " " or not rows or any(map(is_number, rows[0][1])):
                        return cls(names, rows, delimiter)
        return None

    def numbers(self, columns: Sequence[int], decimal: str | None = None) -> np.ndarray:
        """Those columns as float64, (rows, columns), all read with the one decimal mark that fits them."""
        cells = [row[column] for _, row in self.rows for column in columns]
        usual, other = (",", ".") if self.delimiter == ";" else (".", ",")
        marks = [decimal] if decimal else [usual, other] if other in "".join(cells) else [usual]
        readings = [_numbers(cells, mark) for mark in marks]
        fitting = [reading for reading in readings if None not in reading]

        def place(index: int) -> tuple[str, str]:
            row, column = divmod(index, len(columns))
            return f"line {self.rows[row][0]}: {cells[index][:40]!r}", self.names[columns[column]]

        if not fitting:
            cell, name = place(min(readings, key=lambda reading: reading.count(None)).index(None))
            raise ValueError(f"{cell} under {name!r} is not a number")
        if len(fitting) > 1:
            cell, _ = place(next(index for index, cell in enumerate(cells) if other in cell))
            raise ValueError(f"{cell} may hold decimals or thousands; set decimal to '.' or ','")
        return mark_missing(np.array(fitting[0], np.float64).reshape(len(self.rows), len(columns)))


def read_lines(path: Path) -> list[str]:
    if path.stat().st_size > MAX_BYTES:
        raise ValueError(f"it is past the limit of {MAX_BYTES:,} bytes for a table")
    with open_text(path) as file:
        return file.readlines()


def coordinate_columns(table: Table, axes: str) -> list[int]:
    found = axis_columns(table.names)
    for axis in axes:
        if len(found[axis]) != 1:
            raise ValueError(f"it needs one column called {axis}, and has {', '.join(map(repr, table.names))}")
    return [found[axis][0] for axis in axes]


def value_column(table: Table, variable: str | None, name: str = "", facies: bool = False) -> int:
    """The column called ``variable``; else the only one that could hold the values, or that says it does."""
    if variable is not None:
        return choose_column(table.names, variable)
    coordinates = sum(axis_columns(table.names).values(), [])
    others = {i: plain(title) for i, title in enumerate(table.names) if i not in coordinates}
    others = {i: title for i, title in others.items() if not _IDENTIFIER.fullmatch(title)}
    if not others:
        raise ValueError(f"it has no column of values; set variable to one of {', '.join(map(repr, table.names))}")
    numeric = [i for i in others if any(is_number(cells[i]) for _, cells in table.rows)]
    named = [i for i, title in others.items() if title == plain(name)]
    as_facies = [i for i, title in others.items() if facies and _FACIES.fullmatch(title)]
    candidates = named or as_facies or numeric or list(others)
    return candidates[choose_column([table.names[i] for i in candidates], None)]
