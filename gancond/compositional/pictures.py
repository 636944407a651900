"""Labelled pictures to classify: a user's folder, or rendered animals."""

import zlib
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from gancond.data.animals import looks
from gancond.data.animals.body import SPECIES, Pose, assemble
from gancond.data.animals.view import look_at
from gancond.io.folders import PICTURES, walk
from gancond.io.images import as_photograph, read_photograph

MAX_IMAGES = 20_000
MAX_CLASSES = 200


@dataclass(frozen=True)
class Pictures:
    images: np.ndarray  #: (n, side, side, 3) uint8.
    labels: np.ndarray  #: (n,) indices into ``classes``.
    classes: tuple[str, ...]
    regions: np.ndarray | None = None  #: (n, side, side): the objects' masks, where they are known.

    def __getitem__(self, rows: np.ndarray | slice) -> "Pictures":
        regions = None if self.regions is None else self.regions[rows]
        return Pictures(self.images[rows], self.labels[rows], self.classes, regions)


def squared(photograph: np.ndarray, side: int) -> np.ndarray:
    """The whole photograph, stretched to a square."""
    return np.array(Image.fromarray(as_photograph(photograph)).resize((side, side), Image.Resampling.BICUBIC))


def read_pictures(folder: str | Path, side: int, classes: Sequence[str] | None = None) -> Pictures:
    """Read a folder that has a subfolder for each class. A test set takes the ``classes`` of its training set."""
    folder = Path(folder)
    paths = [path for path in walk(folder) if path.suffix.lower() in PICTURES]
    if not 0 < len(paths) <= MAX_IMAGES:
        raise ValueError(f"{folder} holds {len(paths):,} images; it needs from 1 to the limit of {MAX_IMAGES:,}")
    if loose := [path for path in paths if path.parent == folder]:
        raise ValueError(f"{loose[0]} has no class: put each image in a subfolder named after its class")
    names = [path.relative_to(folder).parts[0] for path in paths]
    classes = tuple(sorted(set(names)) if classes is None else classes)
    if unknown := sorted(set(names) - set(classes)):
        raise ValueError(f"{folder} has classes that training did not: {', '.join(unknown)}")
    if len(splits := {name.lower() for name in classes} & {"train", "val", "valid", "validation", "test"}) > 1:
        raise ValueError(f"{folder} holds splits ({', '.join(sorted(splits))}), not classes; name one split's folder")
    if not 2 <= len(classes) <= MAX_CLASSES:
        raise ValueError(f"{folder} has {len(classes)} classes; it needs from 2 to {MAX_CLASSES}")
    images = np.stack([squared(read_photograph(path), side) for path in paths])
    return Pictures(images, np.array([classes.index(name) for name in names]), classes)


def portrait(
    label: int,
    azimuth: float,
    elevation: float,
    side: int,
    seed: Sequence[int],
    habitat_of: int | None = None,
    crop: float = 1.3,
    **framing: Any,
) -> tuple[np.ndarray, np.ndarray]:
    """One individual of a species, in its own habitat or in another species', and its mask."""
    rng, names = np.random.default_rng(seed), list(SPECIES)
    body = assemble(SPECIES[names[label]].varied(rng, 0.15), Pose.random(rng))
    view = look_at(body, azimuth, elevation, side, crop, **framing)
    habitat = looks.COATS[names[label if habitat_of is None else habitat_of]][3]
    return looks.photograph(looks.natural(view, names[label], habitat, rng)), view.piece >= 0


def rendered_animals(count: int, side: int, split: str, displaced: bool = False) -> Pictures:
    """Five synthetic species seen from all round. ``displaced`` puts the same animals in other species' habitats."""
    labels, key = np.arange(count) % len(SPECIES), zlib.crc32(split.encode())
    views = np.random.default_rng(key).uniform((0, 0, 1), (2 * np.pi, 0.3, len(SPECIES)), (count, 3))
    portraits = [
        portrait(label, azimuth, elevation, side, [key, index], (label + displaced * int(other)) % len(SPECIES))
        for index, (label, (azimuth, elevation, other)) in enumerate(zip(labels.tolist(), views, strict=True))
    ]
    images, regions = map(np.stack, zip(*portraits, strict=True))
    return Pictures(images, labels, tuple(SPECIES), regions)
