"""Finding the files of a data set."""

import re
from collections.abc import Iterator
from pathlib import Path, PurePath

PICTURES = frozenset({".png", ".jpg", ".jpeg", ".bmp", ".webp", ".ppm", ".pgm", ".tif", ".tiff"})
# Folders whose pictures are labels and not photographs, as KITTI, BDD100K, COCO and CamVid name them.
_LABEL_FOLDER = re.compile(
    r"(\w+_)?(labels?|masks?|annotations?|semantic|instance|depth)(_\d+|_rgb)?|\w*annot|panoptic_\w+|gt(fine|coarse)",
    re.IGNORECASE,
)


def visible(folder: Path) -> list[Path]:
    """What ``folder`` holds, in order, without hidden entries such as ``.DS_Store``."""
    return [p for p in sorted(folder.iterdir()) if p.name[0] != "." and p.name not in ("__MACOSX", "Thumbs.db")]


def walk(folder: Path, _above: frozenset[Path] = frozenset()) -> Iterator[Path]:
    """Every :func:`visible` file under ``folder``, in order, through links."""
    above = _above | {folder.resolve()}
    for path in visible(folder):
        if not path.is_dir():
            yield path
        elif path.resolve() not in above:
            yield from walk(path, above)


def is_picture(relative: PurePath, suffixes: frozenset[str] = PICTURES) -> bool:
    """Whether the file at this place in a data set is an image of a scene."""
    return relative.suffix.lower() in suffixes and not any(map(_LABEL_FOLDER.fullmatch, relative.parts[:-1]))


def find_pictures(folder: str | Path, suffixes: frozenset[str] = PICTURES) -> list[Path]:
    """The images under ``folder``, apart from those in folders of labels. There must be one."""
    folder = Path(folder)
    found = [path for path in walk(folder) if is_picture(path.relative_to(folder), suffixes)]
    if not found:
        raise ValueError(f"{folder} holds no image ({', '.join(sorted(suffixes))})")
    return found
