"""Reading keypoints in COCO's format."""

import json
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from gancond.io.faults import reading
from gancond.io.images import read_photograph

MAX_ANIMALS = 100_000
LEAST_KEYPOINTS = 3
_WORDS = {"l": "left", "r": "right", "f": "front", "b": "back", "wither": "withers", "tailbase": "tail_base"}
# A set that names shoulders and hips, as AP-10K does, calls each joint by the name of the one below it.
_AP10K = {"shoulder": "front_elbow", "elbow": "front_knee", "hip": "back_elbow", "knee": "back_knee"}
_SYNONYMS = {f"{side}_{a}": f"{side}_{b}" for side in ("left", "right") for a, b in _AP10K.items()} | {
    "root_of_tail": "tail_base"
}


def standard_name(name: str) -> str:
    """
    >>> standard_name("L_F_Paw"), standard_name("Right hip")
    ('left_front_paw', 'right_back_elbow')
    """
    joined = "_".join(_WORDS.get(word, word) for word in re.split(r"[\s_-]+", name.strip().lower()))
    return _SYNONYMS.get(joined, joined)


def _notes(path: Path) -> list[tuple[dict[str, Any], list[str], np.ndarray]]:
    """For each annotation with enough keypoints for a box: its image's record, their names, and (names, 3)."""
    with reading(path, "a COCO keypoint file"):
        content = json.loads(path.read_bytes())
        images = {image["id"]: image | {"file_name": str(image["file_name"])} for image in content["images"]}
        names = {kind["id"]: [*map(standard_name, kind.get("keypoints", []))] for kind in content["categories"]}
        notes = [
            (images[note["image_id"]], own := names[note["category_id"]], np.reshape(note["keypoints"], (len(own), 3)))
            for note in content["annotations"]
            if note.get("keypoints") and not note.get("iscrowd")
        ]
        if not all((np.abs(points) < 1e6).all() and np.isin(points[:, 2], (0, 1, 2)).all() for *_, points in notes):
            raise ValueError("each keypoint needs a finite x and y in pixels, and a flag of 0, 1 or 2")
    return [note for note in notes if len(np.unique(note[2][note[2][:, 2] > 0, :2], axis=0)) >= LEAST_KEYPOINTS]


def _photograph(path: Path, record: dict[str, Any]) -> Image.Image:
    """The image lies beside the file, or in a folder where COCO and AP-10K keep it."""
    name, above = record["file_name"].replace("\\", "/"), path.absolute().parents[1]
    folders = [path.parent, path.parent / "images", above / "images", above / "data", above / path.stem.split("_")[-1]]
    file = next((folder / name for folder in folders if (folder / name).is_file()), None)
    if file is None:
        raise ValueError(f"{path} lists {name}, which is in none of {', '.join(map(str, folders))}")
    picture = Image.fromarray(read_photograph(file))
    stated = (record.get("width") or picture.width, record.get("height") or picture.height)
    if stated != picture.size:
        raise ValueError(f"{file} is {picture.size} pixels, but {path} says {stated}: it was resized or turned since")
    return picture


def read_keypoints(path: str | Path, names: Sequence[str], side: int, crop: float) -> tuple[np.ndarray, np.ndarray]:
    """Cut out each animal that has ``LEAST_KEYPOINTS``, in a square ``crop`` times as wide as its keypoints' box.

    Returns:
        (n, side, side, 3) uint8, and (n, names, 3) of x, y and COCO's flag, which is 0 for a name that the file lacks.
    """
    path = Path(path)
    notes = _notes(path)
    if not 0 < len(notes) <= MAX_ANIMALS:
        raise ValueError(f"{path} has {len(notes):,} animals with keypoints; it needs from 1 to {MAX_ANIMALS:,}")
    if not any(set(own) & set(names) for _, own, _ in notes):
        raise ValueError(f"{path} names its keypoints {', '.join(notes[0][1])}; none is among {', '.join(names)}")
    if not any(
        name in names and flag == 2 for _, own, points in notes for name, flag in zip(own, points[:, 2], strict=True)
    ):
        raise ValueError(f"{path} flags no keypoint as visible; in COCO's format 1 means hidden, and 2 visible")
    images, keypoints = np.empty((len(notes), side, side, 3), np.uint8), np.zeros((len(notes), len(names), 3), "f4")
    for index, (record, own, points) in enumerate(notes):
        labelled = points[points[:, 2] > 0, :2]
        width = crop * np.ptp(labelled, axis=0).max()
        corner = (labelled.min(0) + labelled.max(0) - width) / 2
        picture = _photograph(path, record)
        factor = int(np.clip(width / side, 1, min(picture.size)))
        box = (*corner / factor, *(corner + width) / factor)
        cut = picture.reduce(factor).transform((side, side), Image.Transform.EXTENT, box, Image.Resampling.BILINEAR)
        images[index] = np.asarray(cut)
        for name, (x, y, flag) in zip(own, points, strict=True):
            if name in names and flag:
                keypoints[index, names.index(name)] = *((x, y) - corner) * side / width, flag
    return images, keypoints
