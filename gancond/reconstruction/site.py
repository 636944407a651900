"""A geologist's inputs, read and checked against each other before any training starts."""

from dataclasses import dataclass

import numpy as np

from gancond.data.channels import channel_field
from gancond.data.patches import constraint_maps
from gancond.io import Grid, read_grid, read_wells
from gancond.io.grid import MAX_FACIES, check_size
from gancond.reconstruction.parameters import SubsurfaceParameters
from gancond.reconstruction.reconstructor import CHANNEL_MODEL, Reconstructor, check_ensemble_size
from gancond.reconstruction.values import Facies
from gancond.runs import ParameterError

# The names that this package's own messages use, and the notebook's names for them.
_IMAGE_NAMES = {"set variable": "set image_variable", "give size": "give image_size"}
_WELL_NAMES = {"set variable": "set well_variable"}
DEMO_SIDE = 160


@dataclass(frozen=True)
class Site:
    training: Grid | None  # None if a model was given without its image.
    grid: Grid  # The wells, on the grid to simulate; NaN elsewhere.
    codes: tuple[float, ...] | None  # None for continuous values.
    model: Reconstructor | None
    synthetic_wells: bool


def _reworded(error: ValueError, names: dict[str, str]) -> ParameterError:
    message = str(error)
    for ours, notebooks in names.items():
        message = message.replace(ours, notebooks)
    return ParameterError(message)


def _training_image(p: SubsurfaceParameters) -> Grid | None:
    if p.training_image is None:
        return Grid(channel_field().astype(np.float32), name="facies") if p.model in (None, "channels") else None
    try:
        return read_grid(p.training_image, variable=p.image_variable, size=p.image_size)
    except ValueError as error:
        raise _reworded(error, _IMAGE_NAMES) from None


def _codes(training: Grid, categorical: bool | None) -> tuple[float, ...] | None:
    if categorical is None:
        levels = np.unique(training.values[~np.isnan(training.values)])
        categorical = len(levels) <= MAX_FACIES or bool(training.colours)
    return Facies.of(training.values).codes if categorical else None


def _empty_grid(p: SubsurfaceParameters, like: Grid) -> Grid:
    """``like``, with the geometry that the parameters change."""
    if like.values.ndim == 2 and p.nz not in (None, 1):
        raise ParameterError(f"nz = {p.nz} needs a 3-D training image")

    def changed(given: tuple, defaults: tuple) -> tuple:
        return tuple(default if value is None else value for value, default in zip(given, defaults, strict=False))

    sizes = changed((p.nx, p.ny, p.nz), like.values.shape[::-1])
    check_size(sizes, "nx, ny, nz")
    origin = changed((p.origin_x, p.origin_y, p.origin_z), like.origin)
    spacing = changed((p.cell_x, p.cell_y, p.cell_z), like.spacing)
    return Grid(np.broadcast_to(np.nan, sizes[::-1]), origin, spacing, like.name)


def _given_model(p: SubsurfaceParameters, training: Grid | None) -> Reconstructor | None:
    if p.model is None:
        return None
    model = Reconstructor.load(CHANNEL_MODEL if p.model == "channels" else p.model, p.device)
    if model.description.channel_axis is not None:
        raise ParameterError(f"model {p.model} draws colour images, not maps")
    if training is not None:
        found = (training.values.ndim, _codes(training, model.codes is not None))
        if found != (learned := (model.description.dims, model.codes)):
            raise ParameterError(
                f"model {p.model} has other dimensions or facies than the training image: {learned} against {found}"
            )
    return model


def load_site(p: SubsurfaceParameters) -> Site:
    """Read the files. With none, use a synthetic channel field, and wells drilled in another."""
    training = _training_image(p)
    model = _given_model(p, training)
    dims: int
    if model is not None:
        codes, dims = model.codes, model.description.dims
    else:
        assert training is not None
        codes, dims = _codes(training, p.categorical), training.values.ndim
    default = Grid(np.broadcast_to(np.nan, (32, 64, 64) if dims == 3 else (DEMO_SIDE, DEMO_SIDE)))
    grid = _empty_grid(p, training if training is not None and p.training_image is not None else default)
    check_ensemble_size(p.realisations, grid.values.size)

    known, synthetic = grid.values, p.wells is None and p.training_image is None and training is not None
    if p.wells is not None:
        try:
            known = read_wells(p.wells, grid, variable=p.well_variable, codes=codes, decimal=p.decimal)
        except ValueError as error:
            raise _reworded(error, _WELL_NAMES) from None
    elif synthetic:
        ny, nx = known.shape
        known = constraint_maps(channel_field((ny, max(2, nx)), seed=1)[None, :, :nx], 0.005)[0]
    return Site(training, Grid(known, grid.origin, grid.spacing, grid.name), codes, model, synthetic)
