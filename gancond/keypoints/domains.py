"""The rendered domains: two sources whose labels are free, a target, and a third that is only ever tested on."""

import zlib
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from gancond.data.animals import looks
from gancond.data.animals.body import KEYPOINTS, SPECIES, Pose, assemble
from gancond.data.animals.view import CROP, look_at
from gancond.io.keypoints import read_keypoints

SIDE = 96
LOOKS = {"plain": looks.plain, "randomised": looks.randomised, "field": looks.field, "drawing": looks.drawing}
SOURCES = ("plain", "randomised")
INDIVIDUAL_SPREAD = 0.2


@dataclass(frozen=True)
class Animals:
    """Square crops, each 1.5 times as wide as the box of its keypoints."""

    images: np.ndarray  #: (n, side, side, 3) uint8.
    keypoints: np.ndarray  #: (n, keypoints, 3): x, y, and COCO's flag: 0 unlabelled, 1 hidden, 2 visible.
    parts: np.ndarray | None = None  #: (n, side, side) indices into ``PARTS``.


def render(domain: str, count: int, split: str = "train", species: str = "horse", frames: int = 1) -> Animals:
    """``count`` clips of ``frames`` images each, one clip after another. Each ``split`` has animals of its own.

    A source shows the one annotated model in any pose. The other domains show walking individuals, each of whose
    proportions differs from the model's by up to a fifth.

    >>> render("field", 2, frames=3).images.shape
    (6, 96, 96, 3)
    """
    rendered = []
    for clip in range(count):
        seed = [clip, zlib.crc32(f"{domain} {split} {species}".encode())]
        rng = np.random.default_rng(seed)
        azimuth, elevation = rng.choice([0, np.pi]) + rng.uniform(-1, 1), rng.uniform(0, 0.3)
        pose, build = Pose.random(rng), SPECIES[species].varied(rng, 0 if domain in SOURCES else INDIVIDUAL_SPREAD)
        phase, stride = rng.uniform((0, 0.25), (1, 0.5))
        for frame in range(frames):
            posed = pose if domain in SOURCES else pose.walking(phase + 0.06 * frame, stride)
            view = look_at(assemble(build, posed), azimuth + 0.03 * frame, elevation, SIDE)
            colours = LOOKS[domain](view, np.random.default_rng([*seed, 1]), 0.1 * frame * np.cos(azimuth))
            rendered.append((looks.photograph(colours), view.keypoints.astype(np.float32), view.parts))
    return Animals(*map(np.stack, zip(*rendered, strict=True)))


def read_animals(path: str | Path) -> Animals:
    """The animals of a COCO keypoint file. It may name its keypoints as Animal-Pose or AP-10K does."""
    return Animals(*read_keypoints(path, KEYPOINTS, SIDE, CROP))
