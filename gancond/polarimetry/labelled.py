"""Pictures with their boxes, from a folder or from the renderer."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from gancond.data.frames import evenly_spaced, resized_picture
from gancond.data.street_layout import CLASSES
from gancond.data.streets import Split, render_split
from gancond.io import read_photograph, read_polar
from gancond.io.folders import find_pictures
from gancond.io.labels import Labels
from gancond.io.polar import find_polar


@dataclass(frozen=True)
class Labelled:
    pictures: list[np.ndarray]
    labels: list[tuple[np.ndarray, np.ndarray]]  #: For each picture, corners in pixels and class indices.


def labelled_streets(split: Split, count: int) -> Labelled:
    scenes = render_split(split, count)
    pictures = [scene.rgb if split == "photographs" else scene.polar for scene in scenes]
    return Labelled(pictures, [(scene.boxes, scene.labels) for scene in scenes])


def labelled_folder(
    folder: Path, size: Sequence[int], most: int, polarimetric: bool = False, layout: str | None = None
) -> Labelled:
    """At ``most`` pictures, evenly spaced and scaled to the height of ``size``, with their cars and people."""
    paths = find_polar(folder, layout) if polarimetric else find_pictures(folder)
    if len(paths) > most:
        print(f"using {most:,} of the {len(paths):,} images in {folder.name}; the thesis preset takes more")
        paths = evenly_spaced(paths, most)
    labels, found = Labels(folder, CLASSES), Labelled([], [])
    for path in paths:
        picture = read_polar(path, layout) if polarimetric else read_photograph(path)
        boxes, classes = labels.boxes(path, picture.shape[:2])
        scale = size[0] / picture.shape[0]
        small = resized_picture(picture, (size[0], max(1, round(scale * picture.shape[1])))).movedim(0, -1).numpy()
        found.pictures.append((small if picture.dtype.kind == "f" else small.round()).astype(picture.dtype))
        found.labels.append((scale * boxes, classes))
    if not any(len(classes) for _, classes in found.labels):
        raise ValueError(f"{folder} has no KITTI, BDD100K, COCO or YOLO box of a {' or '.join(CLASSES)} for its images")
    return found
