"""Reading the boxes of a KITTI, BDD100K, COCO or YOLO folder."""

import json
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path, PurePath, PureWindowsPath
from typing import Any

import numpy as np
import yaml

from gancond.io.folders import walk

Box = tuple[str, float, float, float, float]
SYNONYMS = {"pedestrian": "person"}
COCO_NAMES = {0: "person", 2: "car"}


def json_labels(path: Path) -> Iterator[tuple[str, dict[str, Any], list[Box]]]:
    """For each image that a COCO or BDD100K file lists: its name, its record and its boxes."""
    try:
        content = json.loads(path.read_bytes())
        if isinstance(content, dict) and "images" in content:
            names = {category["id"]: category["name"] for category in content.get("categories", [])}
            boxes: dict[Any, list[Box]] = defaultdict(list)
            for note in content.get("annotations", []):
                if "bbox" in note and not note.get("iscrowd"):
                    x, y, width, height = note["bbox"]
                    boxes[note["image_id"]].append((names[note["category_id"]], x, y, x + width, y + height))
            for image in content["images"]:
                yield PureWindowsPath(image["file_name"]).name, image, boxes[image["id"]]
            return
        frames = content.get("frames", [content]) if isinstance(content, dict) else content
        for frame in (frame for frame in frames if isinstance(frame, dict) and "name" in frame):
            drawn = [label for label in frame.get("labels") or [] if label.get("box2d")]
            found = [(label["category"], *(label["box2d"][k] for k in ("x1", "y1", "x2", "y2"))) for label in drawn]
            yield PureWindowsPath(frame["name"]).name, frame, found
    except (KeyError, TypeError, ValueError) as error:
        raise ValueError(f"{path} is damaged or is not a COCO or BDD100K file ({error!r})") from None


def _text_boxes(path: Path, size: Sequence[int], names: dict[int, str]) -> Iterator[Box]:
    for number, line in enumerate(path.read_text("utf-8-sig").splitlines(), 1):
        words = line.split()
        try:
            if len(words) in (15, 16) and not words[0].isdigit():
                left, top, right, bottom = map(float, words[4:8])
                yield words[0], left, top, right, bottom
            elif words:
                x, y, width, height = np.array(words[1:5], float) * np.tile(size[::-1], 2)
                if len(words) > 6:
                    raise ValueError
                yield names.get(int(words[0]), ""), x - width / 2, y - height / 2, x + width / 2, y + height / 2
        except ValueError:
            raise ValueError(f"{path}, line {number}, is neither a KITTI label nor a YOLO box: {line!r}") from None


class Labels:
    """The boxes in a data set's folder, for the ``classes`` that are wanted.

    YOLO's class numbers are named by a YAML file or ``classes.txt`` in the folder; without one they are COCO's.
    """

    def __init__(self, folder: str | Path, classes: Sequence[str]) -> None:
        self.folder, self.classes, self.names = Path(folder), classes, COCO_NAMES
        self.listed: dict[str, list[Box]] = {}
        self.texts: dict[str, list[Path]] = defaultdict(list)
        for path in walk(self.folder):
            suffix = path.suffix.lower()
            if suffix == ".json":
                for name, _, boxes in json_labels(path):
                    self.listed[name] = self.listed.get(name) or boxes
            elif suffix in (".yaml", ".yml") and "names" in (config := yaml.safe_load(path.read_bytes()) or {}):
                names = config["names"]
                self.names = names if isinstance(names, dict) else dict(enumerate(names))
            elif path.name == "classes.txt":
                self.names = dict(enumerate(path.read_text("utf-8-sig").splitlines()))
            elif suffix == ".txt" and "calib" not in path.parent.name:
                self.texts[path.stem].append(path)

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
        text = self._text_for(image)
        found = self.listed.get(image.name) or (list(_text_boxes(text, size, self.names)) if text else [])
        kept = [
            (self.classes.index(name), *corners)
            for raw, *corners in found
            if (name := SYNONYMS.get(raw.strip().lower(), raw.strip().lower())) in self.classes
            and corners[2] > corners[0]
            and corners[3] > corners[1]
        ]
        table = np.array(kept, np.float32).reshape(-1, 5)
        return table[:, 1:], table[:, 0].astype(np.int64)
