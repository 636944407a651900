"""Where each file of a data set goes in its translation, and the file names inside its labels."""

import json
import mmap
import re
import shutil
from collections import Counter
from pathlib import Path, PurePath

from gancond.io.atomic import atomic_path
from gancond.io.folders import is_picture, walk

# The last part of a path: a JSON value under COCO's or BDD100K's key, or a whole line of a YOLO list.
_IN_JSON = re.compile(rb'"(?:file_name|name)"\s*:\s*"(?:(?:[^"\\]|\\.)*(?:\\?/|\\\\))?((?:[^"\\/]|\\u)+)"')
_IN_LIST = re.compile(rb"(?m)^(?:\xef\xbb\xbf)?(?:[^\r\n]*[/\\])?([^/\\\r\n]+\.[A-Za-z]{3,4})[ \t]*\r?$")


class Mirror:
    """The photographs and other files under ``source``, as relative paths, and the photographs' new names."""

    def __init__(self, source: Path) -> None:
        self.source = source
        files = [path.relative_to(source) for path in walk(source)]
        self.photographs = [str(file) for file in files if is_picture(file)]
        self.others = [str(file) for file in files if not is_picture(file)]
        if not self.photographs:
            raise ValueError(f"{source} holds no photograph")
        photographs = [PurePath(name) for name in self.photographs]
        stems = Counter(str(path.with_suffix("")).casefold() for path in photographs)
        # a.jpg and a.png become a.jpg.tif and a.png.tif, so that neither overwrites the other.
        twins = {path.name for path in photographs if stems[str(path.with_suffix("")).casefold()] > 1}
        for path in sorted(photographs, key=lambda path: len(path.name)):  # And a.jpg.png must then not take a.jpg.tif.
            twins |= {path.name} if path.stem in twins else set()
        self.names = {p.name: f"{p.name if p.name in twins else p.stem}.tif" for p in photographs}
        self.twins: dict[str, list[str]] = {}
        for name in sorted(twins):
            self.twins.setdefault(PurePath(name).stem, []).append(name)

    def translated(self, photograph: str) -> PurePath:
        path = PurePath(photograph)
        return path.with_name(self.names[path.name])

    def places(self, other: str) -> list[PurePath]:
        """Where another file goes. A label that two photographs shared by its stem is copied for each."""
        path = PurePath(other)
        shared = self.twins.get(path.stem, []) if path.suffix.lower() == ".txt" else []
        return [path, *(path.with_name(name + path.suffix) for name in shared)]

    def copy(self, source: Path, target: Path) -> None:
        """Copy a file. In JSON and text files the photographs' names change, and no other byte."""
        pattern = {".json": _IN_JSON, ".txt": _IN_LIST}.get(source.suffix.lower())
        with atomic_path(target) as partial, source.open("rb") as old, partial.open("wb") as new:
            if pattern is None or not source.stat().st_size:
                shutil.copyfileobj(old, new)
                return
            # Mapped and not parsed: BDD100K's labels are a gigabyte.
            with mmap.mmap(old.fileno(), 0, access=mmap.ACCESS_READ) as content:
                done = 0
                for found, end in ((match[1], match.end(1)) for match in pattern.finditer(content)):
                    name = found.decode(errors="replace")
                    name = json.loads(f'"{name}"') if "\\u" in name else name
                    if name in self.names:
                        dropped = 0 if self.names[name] == f"{name}.tif" else len(PurePath(name).suffix)
                        new.write(content[done : end - dropped] + b".tif")
                        done = end
                new.write(content[done:])
