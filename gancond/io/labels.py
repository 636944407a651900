"""Reading the boxes of a KITTI, BDD100K, COCO or YOLO folder."""

import json
import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path, PurePath, PureWindowsPath
from typing import Any, NamedTuple

import numpy as np
import yaml

from gancond.io.faults import reading
from gancond.io.folders import is_picture, walk
from gancond.io.images import orientation

Box = tuple[str, float, float, float, float]
SYNONYMS = {"pedestrian": "person"}
COCO_NAMES = {0: "person", 2: "car"}


def _box(name: object, left: float, top: float, right: float, bottom: float) -> Box:
    box = str(name), float(left), float(top), float(right), float(bottom)
    if not all(map(math.isfinite, box[1:])):
        raise ValueError("a box needs four finite numbers")
    return box


def _lines(path: Path) -> list[str]:
    with reading(path, "text in UTF-8"):
        return path.read_text("utf-8-sig").splitlines()


def _yolo_names(path: Path) -> dict[int, str]:
    with reading(path, "a YOLO data file"):
        content = yaml.safe_load(path.read_bytes())
        names = content.get("names", {}) if isinstance(content, dict) else {}
        return {int(k): str(name) for k, name in (names.items() if isinstance(names, dict) else enumerate(names))}


def _upright(corners: np.ndarray, turn: int, size: Sequence[int]) -> np.ndarray:
    """Move boxes from a picture that is stored sideways, with the EXIF orientation ``turn``, to the upright one."""
    y, x = corners[:, ::2], corners[:, 1::2]
    x, y = size[1] - x[:, ::-1] if turn in (6, 7) else x, size[0] - y[:, ::-1] if turn in (7, 8) else y
    return np.stack([x, y], 2).reshape(-1, 4)


def json_labels(path: Path) -> Iterator[tuple[str, dict[str, Any], list[Box]]]:
    """For each image that a COCO or BDD100K file lists: its name, its record and its boxes."""
    with reading(path, "a COCO or BDD100K file"):
        content = json.loads(path.read_bytes())
        if isinstance(content, dict) and "images" in content:
            names = {category["id"]: category["name"] for category in content.get("categories", [])}
            boxes: dict[Any, list[Box]] = defaultdict(list)
            for note in content.get("annotations", []):
                if "bbox" in note and not note.get("iscrowd"):
                    x, y, width, height = note["bbox"]
                    boxes[note["image_id"]].append(_box(names[note["category_id"]], x, y, x + width, y + height))
            for image in content["images"]:
                yield PureWindowsPath(image["file_name"]).name, image, boxes[image["id"]]
            return
        frames = content.get("frames", [content]) if isinstance(content, dict) else content
        for frame in (frame for frame in frames if isinstance(frame, dict) and "name" in frame):
            drawn = [label for label in frame.get("labels") or [] if label.get("box2d")]
            found = [_box(label["category"], *(label["box2d"][k] for k in ("x1", "y1", "x2", "y2"))) for label in drawn]
            yield PureWindowsPath(frame["name"]).name, frame, found


def _text_boxes(path: Path, size: Sequence[int], names: dict[int, str]) -> Iterator[Box]:
    for number, line in enumerate(_lines(path), 1):
        words = line.split()
        try:
            if len(words) in (15, 16) and not words[0].isdigit():
                yield _box(words[0], *map(float, words[4:8]))
            elif words:
                x, y, width, height = np.array(words[1:5], float) * np.tile(size[::-1], 2)
                if len(words) > 6:
                    raise ValueError
                yield _box(names.get(int(words[0]), ""), x - width / 2, y - height / 2, x + width / 2, y + height / 2)
        except ValueError:
            raise ValueError(f"{path}, line {number}, is neither a KITTI label nor a YOLO box: {line!r}") from None


class _Listing(NamedTuple):
    """What a JSON file says of one image."""

    source: str  #: The file's own path, which may name the split.
    folders: tuple[str, ...]  #: Those that the file gives with the image's name.
    size: tuple[Any, Any]
    boxes: list[Box]

    def fit(self, folders: tuple[str, ...]) -> tuple[int, int]:
        """How well this suits a picture in ``folders``: by the folders given, and then by the file's own path."""
        given = sum(a == b for a, b in zip(folders[::-1], self.folders[::-1], strict=False))
        return given, sum(folder in self.source or folder in self.folders for folder in folders)


def _folders(path: PurePath) -> tuple[str, ...]:
    return tuple(part.lower() for part in path.parent.parts)


class Labels:
    """The boxes in a data set's folder, for the ``classes`` that are wanted.

    YOLO's class numbers are named by a YAML file or ``classes.txt`` in the folder; without one they are COCO's.
    """

    def __init__(self, folder: str | Path, classes: Sequence[str]) -> None:
        self.folder, self.classes, self.names = Path(folder), classes, COCO_NAMES
        self.listed: dict[str, list[_Listing]] = defaultdict(list)
        self.pictures: dict[str, list[Path]] = defaultdict(list)
        self.texts: dict[str, list[Path]] = defaultdict(list)
        self.matched: dict[str, dict[Path, _Listing]] = {}
        for path in walk(self.folder):
            suffix = path.suffix.lower()
            if suffix == ".json":
                source = str(path.relative_to(self.folder)).lower()
                for name, record, boxes in json_labels(path):
                    folders = _folders(PureWindowsPath(record.get("file_name") or record["name"]))
                    size = record.get("height"), record.get("width")
                    self.listed[name].append(_Listing(source, folders, size, boxes))
            elif is_picture(path.relative_to(self.folder)):
                self.pictures[path.name].append(path)
            elif suffix in (".yaml", ".yml"):
                self.names = _yolo_names(path) or self.names
            elif path.name == "classes.txt":
                self.names = dict(enumerate(_lines(path)))
            elif suffix == ".txt" and "calib" not in path.parent.name:
                self.texts[path.stem].append(path)

    def _match(self, name: str) -> dict[Path, _Listing]:
        """Splits may reuse a name. A listing goes to the picture that it suits best, which keeps its best one."""
        places = {path: _folders(path.relative_to(self.folder)) for path in self.pictures[name]}
        offers: dict[Path, list[_Listing]] = defaultdict(list)
        for listing in self.listed[name] if places else ():
            fits = {path: listing.fit(folders) for path, folders in places.items()}
            best, *others = sorted(fits, key=fits.__getitem__, reverse=True)
            if not others or fits[others[0]] < fits[best]:
                offers[best].append(listing)
            elif listing.boxes:
                raise ValueError(f"{best} and {others[0]} share a name, and the JSON labels do not say which is meant")
        # COCO lists each image again for its captions and its keypoints, with fewer boxes.
        chosen = {path: max(offers[path], key=lambda x: (x.fit(places[path]), len(x.boxes))) for path in offers}
        return {path: listing for path, listing in chosen.items() if listing.boxes}

    def _text_for(self, image: PurePath) -> Path | None:
        """Splits may reuse a stem, so a label must lie where its image does, but for one folder's name."""
        for path in self.texts[image.stem]:
            mine, theirs = image.parent.parts, path.parent.parts
            differing = [b for a, b in zip(mine, theirs, strict=False) if a != b]
            if len(mine) == len(theirs) and all("label" in name.lower() for name in differing):
                return path
        return None

    def boxes(self, image: Path, size: Sequence[int]) -> tuple[np.ndarray, np.ndarray]:
        """(n, 4) corners in pixels and (n,) class indices, for an image of ``size`` (H, W), without empty boxes."""
        if image.name not in self.matched:
            self.matched[image.name] = self._match(image.name)
        listing, text = self.matched[image.name].get(image), self._text_for(image)
        found = listing.boxes if listing else list(_text_boxes(text, size, self.names)) if text else []
        kept = [
            (self.classes.index(name), *corners)
            for raw, *corners in found
            if (name := SYNONYMS.get(raw.strip().lower(), raw.strip().lower())) in self.classes
            and corners[2] > corners[0]
            and corners[3] > corners[1]
        ]
        table = np.array(kept, np.float32).reshape(-1, 5)
        if listing and listing.size == tuple(size[::-1]) != tuple(size) and (turn := orientation(image)) > 4:
            table[:, 1:] = _upright(table[:, 1:], turn, size)
        return table[:, 1:], table[:, 0].astype(np.int64)
