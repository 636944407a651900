"""The model that users train, sample from, save and load."""

import math
from pathlib import Path
from typing import Any, Literal, Self

import numpy as np
from numpy.typing import ArrayLike
from pydantic import Field

from gancond.io.images import MAX_CELLS
from gancond.io.models import load_model, write_model
from gancond.metrics.extractors import Extractor
from gancond.nets.generator import Generator
from gancond.reconstruction.protocol import Trial
from gancond.reconstruction.sampling import draw, draw_each
from gancond.reconstruction.set_training import as_set, train_on_set
from gancond.reconstruction.settings import Settings, choose_set_settings, choose_settings
from gancond.reconstruction.training import build_generator, train
from gancond.reconstruction.values import Continuous, Facies, Values
from gancond.runs import Checked, resolve_preset
from gancond.training import pick_device

MAX_ENSEMBLE_VALUES = 2_000_000_000
#: A model of :func:`gancond.data.channels.channel_field`: the one that ch2_subsurface trains by default.
CHANNEL_MODEL = Path(__file__).with_name("channels.safetensors")


class Description(Checked):
    """All that a model file holds besides the weights."""

    dims: Literal[2, 3]
    channel_axis: int | None
    values: Values = Field(discriminator="kind")
    settings: Settings
    history: list[dict[str, float]]
    size: tuple[int, int] | None = None  #: Of the images, for a model of a set.


def check_ensemble_size(n: int, values_each: int) -> None:
    if n * values_each > MAX_ENSEMBLE_VALUES:
        raise ValueError(
            f"{n} realisations of this grid are past the limit of {MAX_ENSEMBLE_VALUES:,} values a call; "
            "draw fewer at a time, with different seeds"
        )


def _with_channels(array: ArrayLike, channel_axis: int | None, name: str) -> np.ndarray:
    """Check ``array`` and return it as floats of shape (*grid, channels). Masked cells become NaN."""
    cells: np.ndarray = np.ma.asanyarray(array)
    cells = cells[..., None] if channel_axis is None else np.moveaxis(cells, channel_axis, -1)
    if cells.ndim not in (3, 4) or cells.size == 0 or cells.dtype.kind not in "biuf":
        raise ValueError(f"{name} must be a 2-D or 3-D grid of numbers, not {cells.dtype} {np.shape(array)}")
    if math.prod(cells.shape[:-1]) > MAX_CELLS:
        raise ValueError(f"{name} has shape {np.shape(array)}, past the limit of {MAX_CELLS:,} cells")
    floats = np.ma.filled(cells.astype(np.result_type(cells.dtype, np.float32), copy=False), np.nan)
    if np.isinf(floats).any():
        raise ValueError(f"{name} holds an infinite value; mark unknown cells with NaN")
    return floats


class Reconstructor:
    """A generator that draws images which look like a training image and agree with some known cells.

    >>> image = np.indices((40, 60)).sum(0) // 8 % 2
    >>> model = Reconstructor.fit(image, categorical=True, preset="smoke", progress=False)
    >>> known = np.full((37, 53), np.nan)
    >>> known[5, 7] = 1
    >>> fields = model.sample(known, n=3)
    >>> fields.shape, fields[:, 5, 7].tolist()
    ((3, 37, 53), [1, 1, 1])
    """

    def __init__(self, generator: Generator, description: Description) -> None:
        self.generator, self.description = generator.eval(), description

    @property
    def settings(self) -> Settings:
        return self.description.settings

    @property
    def history(self) -> list[dict[str, float]]:
        """One row for each epoch of adversarial training, as :func:`gancond.training.fit` returns it."""
        return self.description.history

    @property
    def codes(self) -> tuple[float, ...] | None:
        """The facies codes, or None for a continuous image."""
        values = self.description.values
        return values.codes if isinstance(values, Facies) else None

    @classmethod
    def fit(
        cls,
        image: ArrayLike,
        *,
        categorical: bool = False,
        channel_axis: int | None = None,
        validation: ArrayLike | None = None,
        preset: str | None = None,
        seed: int = 0,
        device: str | None = None,
        checkpoints: str | Path | None = None,
        progress: bool = True,
        **settings: Any,
    ) -> Self:
        """Learn from one training image.

        Args:
            image: ``[y, x]`` or ``[z, y, x]``. No training patch holds a NaN.
            categorical: Whether the values are facies codes.
            channel_axis: The axis of a colour image's channels, usually -1.
            validation: A 2-D image that training does not see, on which the best epoch is chosen.
                Without one, the last epoch is kept.
            preset: ``smoke``, ``laptop`` or ``thesis``; by default ``GANCOND_PRESET``, else ``laptop``.
            seed: Decides the starting weights and every batch.
            device: By default CUDA, else MPS, else the CPU.
            checkpoints: A folder. The same call, made again after an interruption, resumes from it.
            progress: Whether to print a line after each epoch.
            **settings: Any of :class:`Settings`, such as ``lam``, ``method`` or ``steps``.
        """
        if categorical and channel_axis is not None:
            raise ValueError("a categorical image has one code a cell, so it takes no channel_axis")
        cells = _with_channels(image, channel_axis, "image")
        dims = cells.ndim - 1
        chosen = choose_settings(resolve_preset(preset), cells.shape[:-1], categorical, settings)
        if np.isnan(cells).any(-1).all():
            raise ValueError("every cell of the image is missing")
        values = Facies.of(cells) if categorical else Continuous.of(cells)
        held_out = None if validation is None else _with_channels(validation, channel_axis, "validation")
        if held_out is not None and (dims, held_out.ndim, held_out.shape[-1]) != (2, 3, cells.shape[-1]):
            raise ValueError("validation needs a 2-D image with the training image's channels")
        if held_out is not None and min(held_out.shape[:2]) < 16:
            raise ValueError("validation needs at least 16 pixels a side")
        folder = None if checkpoints is None else Path(checkpoints)
        generator, history = train(
            values.encode(cells), values, chosen, held_out, seed, pick_device(device), folder, progress
        )
        fields = {"dims": dims, "channel_axis": channel_axis, "values": values, "settings": chosen}
        return cls(generator, Description.checked(fields | {"history": history}))

    @classmethod
    def fit_set(
        cls,
        images: ArrayLike,
        *,
        validation: ArrayLike | None = None,
        extractor: Extractor | None = None,
        preset: str | None = None,
        seed: int = 0,
        device: str | None = None,
        checkpoints: str | Path | None = None,
        progress: bool = True,
        **settings: Any,
    ) -> Self:
        """Learn from many small images of one size, by the protocol of the thesis's section 2.4.2.

        Args:
            images: (n, H, W) or (n, H, W, channels) uint8, as :func:`~gancond.data.image_sets.load_images` gives.
            validation: Other such images, on which the best epoch is chosen. Without them, the last is kept.
            extractor: What the validation's Fréchet distance compares.

        The other arguments are those of :meth:`fit`.
        """
        stack = as_set(images, "images")
        chosen = choose_set_settings(resolve_preset(preset), stack.shape[1:], settings)
        if (validation is None) != (extractor is None):
            raise ValueError("validation and extractor go together")
        trial = Trial.of(as_set(validation, "validation"), chosen.density, extractor) if extractor else None
        if trial and trial.real.shape[1:] != stack.shape[1:]:
            raise ValueError(f"validation holds images of {trial.real.shape[1:]}, and training of {stack.shape[1:]}")
        folder = None if checkpoints is None else Path(checkpoints)
        values = Continuous(mean=(127.5,) * stack.shape[-1], deviation=127.5, low=0, high=255)
        generator, history = train_on_set(stack, values, chosen, trial, folder, seed, device=device, progress=progress)
        fields = {"dims": 2, "channel_axis": -1 if np.ndim(images) == 4 else None, "size": stack.shape[1:3]}
        return cls(generator, Description.checked(fields | {"values": values, "settings": chosen, "history": history}))

    def sample_each(self, known: np.ndarray, n: int = 1, seed: int = 0) -> np.ndarray:
        """For a model of a set: the network's own output for a stack of maps, shaped ``(maps, n, *map.shape)``."""
        values, size = self.description.values, self.description.size
        if size is None or not isinstance(values, Continuous) or known.shape[1:3] != size or n < 1:
            raise ValueError(f"sample_each needs a model from fit_set, n of at least 1, and maps of its size, {size}")
        maps = known.astype(np.float32).reshape(len(known), *size, values.channels)
        return draw_each(self.generator, values, maps, n, seed).reshape(len(known), n, *known.shape[1:])

    def sample(self, known: ArrayLike, n: int = 1, seed: int = 0, exact: bool = True) -> np.ndarray:
        """Draw ``n`` realisations, shaped ``(n, *known.shape)``, in the training image's units.

        Args:
            known: A grid of any size, laid out like the training image, with NaN where it is unknown.
            n: How many. Realisation ``k`` does not depend on it.
            seed: Decides the noise.
            exact: Whether to meet every known cell exactly. If not, the network's output is returned as it is.
        """
        described = self.description
        cells = _with_channels(known, described.channel_axis, "known")
        channels = 1 if self.codes else described.values.channels
        if (cells.ndim - 1, cells.shape[-1]) != (described.dims, channels):
            colours = f" with {channels} channels" if described.channel_axis is not None else ""
            raise ValueError(f"known has shape {np.shape(known)}; this model takes {described.dims}-D grids{colours}")
        if described.size not in (None, cells.shape[:-1]):
            raise ValueError(f"known has shape {np.shape(known)}; this model learned from images of {described.size}")
        if channels > 1 and (np.isnan(cells).any(-1) != np.isnan(cells).all(-1)).any():
            raise ValueError("a known pixel needs all of its channels, and an unknown one NaN in all")
        if n < 1 or seed < 0:
            raise ValueError(f"n must be at least 1 and seed at least 0, not {n} and {seed}")
        check_ensemble_size(n, cells.size)
        ensemble = draw(self.generator, described.values, cells, n, seed, exact)
        if described.channel_axis is None:
            return ensemble[..., 0]
        return np.moveaxis(ensemble, -1, described.channel_axis % cells.ndim + 1)

    def save(self, path: str | Path) -> None:
        """Write a safetensors file that describes itself."""
        write_model(path, "Reconstructor", self.description.model_dump(), self.generator.state_dict())

    @classmethod
    def load(cls, path: str | Path, device: str | None = None) -> Self:
        """Open a file that :meth:`save` wrote. Nothing in the file is run."""
        return cls(
            *load_model(
                path,
                "Reconstructor",
                Description,
                lambda d: build_generator(d.dims, d.values, d.settings, d.size),
                device,
            )
        )
