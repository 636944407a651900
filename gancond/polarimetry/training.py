"""From two sets of pictures and settings to trained generators."""

import copy
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path
from typing import Any, Self

import numpy as np
import torch
from torch import Tensor, nn

from gancond.data.frames import Frames, evenly_spaced, shrink
from gancond.io.folders import find_pictures
from gancond.io.images import as_photograph, read_photograph
from gancond.io.polar import find_polar, read_polar
from gancond.polarimetry.generators import build_generators
from gancond.polarimetry.settings import Settings
from gancond.polarimetry.tasks import ConstrainedCycleGAN, ExactCycleGAN
from gancond.polarimetry.tone import Tone, luminance
from gancond.training import fit
from gancond.training.checkpoint import fingerprint
from gancond.training.seeding import seeded

Pictures = str | Path | Sequence[np.ndarray] | np.ndarray


def as_frame(frame: np.ndarray) -> np.ndarray:
    if frame.ndim != 3 or frame.shape[2] != 4 or not frame.size or not np.isfinite(frame).all():
        raise ValueError(f"a polarimetric frame is (H, W, 4) and finite, not {frame.shape} {frame.dtype}")
    return frame


def _load(
    items: Any, read: Callable[[Any], np.ndarray], name: str, settings: Settings
) -> list[tuple[Tensor, np.generic]]:
    """Each picture at the training height, with its largest value in its own type."""
    if not len(items):
        raise ValueError(f"there are no {name} to learn from")
    if len(items) > settings.frames:
        print(f"learning from {settings.frames:,} of the {len(items):,} {name}, evenly spaced; see the setting frames")
        items = evenly_spaced(items, settings.frames)

    def one(item: Any) -> tuple[Tensor, np.generic]:
        picture = read(item)
        return shrink(picture, settings.height), picture.max()

    with ThreadPoolExecutor(torch.get_num_threads()) as readers:
        return list(readers.map(one, items))


@dataclass(frozen=True)
class TrainingSets:
    x: Frames
    y: Frames

    @classmethod
    def read(cls, rgb: Pictures, polar: Pictures, layout: str | None, settings: Settings) -> Self:
        sources: list[tuple[Any, Callable[[Any], np.ndarray], str]]
        sources = [(rgb, as_photograph, "photographs"), (polar, as_frame, "polarimetric frames")]
        if isinstance(rgb, str | Path):
            sources[0] = (find_pictures(rgb), read_photograph, "photographs")
        if isinstance(polar, str | Path):
            sources[1] = (find_polar(polar, layout), partial(read_polar, layout=layout), "polarimetric frames")
        photographs, frames = (_load(*source, settings) for source in sources)
        if len(kinds := sorted({str(top.dtype) for _, top in frames})) > 1:
            raise ValueError(f"the polarimetric frames mix {' and '.join(kinds)}, so share no scale; save them alike")
        top = max(float(top) for _, top in frames)  # type: ignore[arg-type]
        if top <= 0:
            raise ValueError("every polarimetric frame is black, so there is nothing to learn")
        # One scale for all angles and files: for integers, the fewest bits that hold them.
        white = top if kinds[0].startswith("float") else 2 ** max(8, int(top).bit_length()) - 1
        share = settings.patch / settings.height
        cover = (0.75, 1.0) if settings.architecture == "compact" else (share, share)
        x = Frames([picture for picture, _ in photographs], 255, settings.patch, cover)
        return cls(x, Frames([picture for picture, _ in frames], white, settings.patch, cover))

    @cached_property
    def views(self) -> tuple[Tensor, Tensor]:
        """A fixed sample of each set."""
        return self.x(128, torch.Generator().manual_seed(0)), self.y(128, torch.Generator().manual_seed(0))

    def tone(self) -> Tone:
        x, y = (views[..., ::4, ::4] for views in self.views)
        return Tone.matching(luminance(x), y.sum(1) / 2)


def train(
    sets: TrainingSets,
    tone: Tone,
    settings: Settings,
    task_network: nn.Module | None,
    checkpoints: Path | None,
    seed: int,
    **loop: Any,
) -> tuple[nn.Module, list[dict[str, float]]]:
    """Return the generators and the history of their training."""
    data = (sets.x.strip, sets.y.strip, *(task_network.state_dict().values() if task_network else ()))
    run = fingerprint(f"{settings!r} {seed}", *(tensor.cpu().numpy() for tensor in data))
    frozen = task_network and copy.deepcopy(task_network).requires_grad_(False)
    with seeded(seed):
        kind = ExactCycleGAN if settings.constraint == "exact" else ConstrainedCycleGAN
        task = kind(build_generators(settings, tone), (sets.x, sets.y), settings, frozen)
    checkpoint = checkpoints and checkpoints / f"{settings.constraint}-{run}.pt"
    epochs = min(400, max(10, settings.steps // 2500)) if settings.steps >= 1000 else 4
    history = fit(task, settings.steps, epochs=epochs, seed=seed, checkpoint=checkpoint, **loop)
    if isinstance(task, ExactCycleGAN):
        task.polariser.match_degrees(*sets.views)
    return task.model, history
