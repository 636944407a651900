"""Reading and writing the files that users bring."""

from gancond.io.grid import Grid
from gancond.io.grid_files import read_grid, write_ensemble, write_grid
from gancond.io.images import read_image, read_photograph
from gancond.io.polar import read_polar
from gancond.io.wells import read_wells

__all__ = [
    "Grid",
    "read_grid",
    "read_image",
    "read_photograph",
    "read_polar",
    "read_wells",
    "write_ensemble",
    "write_grid",
]
