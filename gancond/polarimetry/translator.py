"""The model that users train, translate with, save and load."""

import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any, Literal, Self, cast

import numpy as np
import torch
from pydantic import Field
from torch import Tensor, nn

from gancond.data.frames import at_height, resized
from gancond.io.images import as_photograph
from gancond.io.models import load_model, write_model
from gancond.nets.translation import ImageNetwork, enlarge
from gancond.optics import quantise
from gancond.polarimetry.generators import build_generators
from gancond.polarimetry.settings import Settings, choose_settings
from gancond.polarimetry.tone import Tone
from gancond.polarimetry.training import Pictures, TrainingSets, as_frame, train
from gancond.runs import Checked, resolve_preset
from gancond.training import pick_device

STRIP_PIXELS = 125_000
MAX_RESNET_PIXELS = 4_000_000
#: A model of the rendered streets: the one that ch3_cyclegan trains by default.
STREET_MODEL = Path(__file__).with_name("streets.safetensors")


class Description(Checked):
    """All that a model file holds besides the weights."""

    angles: tuple[Literal[0], Literal[45], Literal[90], Literal[135]] = (0, 45, 90, 135)
    white: float = Field(gt=0)
    tone: Tone
    settings: Settings
    history: list[dict[str, float]]


class Translator:
    """Turns colour photographs into polarimetric frames, having seen no pair of the two.

    >>> from gancond.data.streets import render_street
    >>> one, other = render_street(0, 32, 48), render_street(1, 32, 48)
    >>> model = Translator.fit([one.rgb], [other.polar], preset="smoke", progress=False)
    >>> model.translate(one.rgb).shape
    (32, 48, 4)
    """

    def __init__(self, generators: nn.Module, description: Description) -> None:
        self.generators, self.description = generators.eval(), description

    @property
    def settings(self) -> Settings:
        return self.description.settings

    @property
    def history(self) -> list[dict[str, float]]:
        """One row for each epoch, as :func:`gancond.training.fit` returns it."""
        return self.description.history

    @property
    def white(self) -> int:
        """The largest intensity that is written: that of the training frames' bit depth, or 65535 for floats."""
        white = self.description.white
        return int(white) if white in [2**bits - 1 for bits in range(8, 17)] else 65535

    @classmethod
    def fit(
        cls,
        rgb: Pictures,
        polar: Pictures,
        *,
        layout: str | None = None,
        task_network: nn.Module | None = None,
        preset: str | None = None,
        seed: int = 0,
        device: str | None = None,
        checkpoints: str | Path | None = None,
        progress: bool = True,
        **settings: Any,
    ) -> Self:
        """Learn from two sets of pictures of the same kind of scene.

        Args:
            rgb: A folder of photographs, or (H, W, 3) uint8 arrays.
            polar: A folder of anything that :func:`gancond.io.read_polar` reads, or (H, W, 4) arrays.
            layout: For raw mosaics, as in :func:`gancond.io.read_polar`.
            task_network: A trained network from colour images, 0 to 1, to logits on axis 1. If given, the
                translation must keep what it reads.
            preset: ``smoke``, ``laptop`` or ``thesis``; by default ``GANCOND_PRESET``, else ``laptop``.
            seed: Decides the starting weights and every batch.
            device: By default CUDA, else MPS, else the CPU.
            checkpoints: A folder. The same call, made again after an interruption, resumes from it.
            progress: Whether to print a line after each epoch.
            **settings: Any of :class:`Settings`, such as ``constraint``, ``lam`` or ``steps``.
        """
        size, where = resolve_preset(preset), pick_device(device)
        sets = TrainingSets.read(rgb, polar, layout, choose_settings(size, settings))
        chosen = choose_settings(size, settings, len(sets.y.spans))
        tone, folder = sets.tone(), None if checkpoints is None else Path(checkpoints)
        generators, history = train(sets, tone, chosen, task_network, folder, seed, device=where, progress=progress)
        return cls(generators, Description(white=sets.y.white, tone=tone, settings=chosen, history=history))

    def _strips(self, way: str, image: Tensor, white: float, z: Tensor | None = None) -> Iterator[tuple[slice, Tensor]]:
        """Run a generator on (H, W, channels), and yield its output a few rows at a time, which bounds memory."""
        network = cast(ImageNetwork, self.generators.get_submodule(way))
        device, size = next(network.parameters()).device, image.shape[:2]
        image = image.movedim(-1, 0)[None]
        compact = self.settings.architecture == "compact"
        if not compact and size.numel() > MAX_RESNET_PIXELS:
            raise ValueError(f"an image of {tuple(size)} is past ResNet-9's limit of {MAX_RESNET_PIXELS:,} pixels")
        seen = resized(image, at_height(size, self.settings.height, 32)) if compact else image
        maps = network.maps(seen.to(device) / white, None if z is None else z.to(device))
        step = max(1, STRIP_PIXELS // size[1])
        for rows in (slice(top, top + step) for top in range(0, size[0], step)):
            strip = image[:, :, rows].to(device).contiguous() / white
            yield rows, network.finish(enlarge(maps, size, rows), strip)[0].movedim(0, -1)

    @torch.inference_mode()
    def translate(self, rgb: np.ndarray, seed: int | None = None) -> np.ndarray:
        """Return (H, W, 4) integers up to :attr:`white`, at 0, 45, 90 and 135 degrees.

        With ``constraint`` ``exact`` or ``projected``, every pixel meets C1, C2 and C3 exactly.

        Args:
            rgb: (H, W, 3) uint8. A stack of them gives a stack.
            seed: None gives the best guess. A number, with the photograph itself, decides the noise, and each
                gives another plausible translation.
        """
        if np.ndim(rgb) == 4:
            return np.stack([self.translate(one, seed) for one in rgb])
        pixels, z = as_photograph(np.asarray(rgb)), torch.zeros(1, self.settings.noise)
        if seed is not None:
            z = torch.from_numpy(np.random.default_rng([seed, zlib.crc32(pixels.data)]).normal(size=z.shape)).float()
        frame = np.empty((*pixels.shape[:2], 4), np.uint8 if self.white == 255 else np.uint16)
        for rows, y in self._strips("xy", torch.from_numpy(pixels), 255, z):
            counts = quantise(self.white * y, self.white) if self.settings.admissible else (self.white * y).round()
            for index, plane in enumerate(counts.cpu().unbind(-1)):
                frame[rows, :, index] = plane.numpy()
        return frame

    @torch.inference_mode()
    def to_colour(self, polar: np.ndarray) -> np.ndarray:
        """The way back: (H, W, 4) in the training frames' units to (H, W, 3) uint8."""
        frame = torch.from_numpy(as_frame(polar).astype(np.float32))
        strips = [x for _, x in self._strips("yx", frame, self.description.white)]
        return (255 * torch.cat(strips)).round().clamp(0, 255).byte().cpu().numpy()

    def save(self, path: str | Path) -> None:
        """Write a safetensors file that describes itself."""
        write_model(path, "Translator", self.description.model_dump(), self.generators.state_dict())

    @classmethod
    def load(cls, path: str | Path, device: str | None = None) -> Self:
        """Open a file that :meth:`save` wrote. Nothing in the file is run."""
        return cls(*load_model(path, "Translator", Description, lambda d: build_generators(d.settings, d.tone), device))
