"""Translating a whole labelled data set, from folder to folder."""

import json
import os
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, field
from functools import cache, partial
from pathlib import Path

import numpy as np
import torch
from PIL import ExifTags, Image

from gancond.io.atomic import atomic_path
from gancond.io.images import read_photograph
from gancond.io.labels import json_labels
from gancond.io.polar import write_polar
from gancond.optics import mirror, turn
from gancond.polarimetry.mirroring import Mirror
from gancond.polarimetry.translator import Translator
from gancond.training.checkpoint import fingerprint
from gancond.training.progress import Progress

RECORD = ".gancond-translation.json"
# By EXIF orientation: whether to mirror an upright image, and how often to turn it, to get the stored one.
BACK_TO_STORED = {5: (True, 1), 6: (False, 1), 7: (True, 3), 8: (False, 3)}


@dataclass
class Report:
    translated: int = 0
    kept: int = 0  #: Photographs that an earlier run had translated.
    copied: int = 0  #: Labels and all other files.
    failed: dict[str, str] = field(default_factory=dict)  #: The cause, for each file that could not be done.
    seconds: float = 0.0


class TranslationError(RuntimeError):
    """Some files failed. All the others are done, and ``report`` says which."""

    def __init__(self, report: Report) -> None:
        causes = "\n".join(f"{name}: {cause}" for name, cause in list(report.failed.items())[:20])
        super().__init__(f"{len(report.failed)} of the files failed, and the rest are done:\n{causes}")
        self.report = report


def _claim(model: Translator, source: Path, target: Path, seed: int | None) -> None:
    """Let only this model, source and seed write to ``target``, and clear what a killed run left there."""
    if target.resolve().is_relative_to(source.resolve()) or source.resolve().is_relative_to(target.resolve()):
        raise ValueError(f"target {target} and source {source} must not lie inside one another")
    weights = (tensor.cpu().numpy() for tensor in model.generators.state_dict().values())
    digest, origin = fingerprint(model.description.model_dump_json(), *weights), fingerprint(repr(source.resolve()))
    mine, record = {"model": digest, "source": origin, "seed": seed}, target / RECORD
    if record.exists():
        earlier = json.loads(record.read_text())
        if changed := [name for name in mine if earlier.get(name) != mine[name]]:
            raise ValueError(f"target {target} holds a translation with another {changed[0]}; choose another target")
        for leftover in target.rglob(".partial-*"):
            leftover.unlink()
    elif target.exists() and any(not path.name.startswith(".") for path in target.iterdir()):
        raise ValueError(f"target {target} already holds other files; choose an empty folder")
    with atomic_path(record) as unfinished:
        unfinished.write_text(json.dumps(mine))


def _declared_sizes(files: Mirror) -> dict[str, tuple[int, int]]:
    records = (json_labels(files.source / name) for name in files.others if name.lower().endswith(".json"))
    return {name: (image.get("height", 0), image.get("width", 0)) for file in records for name, image, _ in file}


def _as_labelled(frame: np.ndarray, path: Path, sizes: Callable[[], dict[str, tuple[int, int]]]) -> np.ndarray:
    """Boxes are drawn on the upright picture, unless a COCO file gives the size of the stored, sideways one."""
    with Image.open(path) as image:
        back = BACK_TO_STORED.get(image.getexif().get(ExifTags.Base.Orientation, 1))
    if back is None or frame.shape[0] == frame.shape[1] or sizes().get(path.name) != frame.shape[1::-1]:
        return frame
    upright = torch.from_numpy(frame)
    return turn(mirror(upright) if back[0] else upright, back[1]).numpy()


def _overlapped(jobs: Iterable[tuple[str, Callable[[], bool]]]) -> Iterator[tuple[str, Future[bool]]]:
    """Run a few ``jobs`` at once, so that one reads or writes while another computes, and yield them in order."""
    workers = min(8, torch.get_num_threads() + 1)
    waiting: deque[tuple[str, Future[bool]]] = deque()
    with ThreadPoolExecutor(workers) as pool:
        for name, job in jobs:
            waiting.append((name, pool.submit(job)))
            if len(waiting) > 2 * workers:
                yield waiting.popleft()
        yield from waiting


def translate_dataset(
    model: Translator, source: str | Path, target: str | Path, seed: int | None = None, progress: bool = True
) -> Report:
    """Mirror ``source`` in ``target``, with each photograph as an (H, W, 4) TIFF and labels that still work.

    Other files are copied, and in COCO, BDD100K and YOLO lists only the photographs' names change. Pictures in
    folders such as ``labels`` or ``masks`` are labels. Called again, it does only what is missing or has changed.

    Args:
        model: The translator.
        source: A KITTI, BDD100K, COCO or YOLO folder, or any folder of photographs.
        target: A new or empty folder, or one that the same call began.
        seed: As in :meth:`Translator.translate`.
        progress: Whether to print a line every ten seconds.

    Raises:
        TranslationError: At the end, if a file could not be read or written.
    """
    started, source, target = time.perf_counter(), Path(source), Path(target)
    files, report = Mirror(source), Report()
    _claim(model, source, target, seed)
    sizes = cache(partial(_declared_sizes, files))

    def translate(name: str) -> bool:
        old, new = source / name, target / files.translated(name)
        # An output carries its photograph's time, so a photograph that has changed is done again.
        stamp = old.stat().st_mtime_ns
        if new.exists() and new.stat().st_mtime_ns == stamp:
            return False
        write_polar(new, _as_labelled(model.translate(read_photograph(old), seed), old, sizes))
        os.utime(new, ns=(stamp, stamp))
        return True

    reporter, reported = Progress(0, len(files.photographs), progress, "image"), started
    for done, (name, job) in enumerate(_overlapped((n, partial(translate, n)) for n in files.photographs), 1):
        try:
            fresh = job.result()
            report.translated, report.kept = report.translated + fresh, report.kept + (not fresh)
        except (OSError, ValueError) as error:
            report.failed[name] = str(error)
        if time.perf_counter() - reported > 10 or done == len(files.photographs):
            reporter.report(done, {"failed": len(report.failed)})
            reported = time.perf_counter()
    for name in files.others:
        try:
            for place in files.places(name):
                files.copy(source / name, target / place)
            report.copied += 1
        except (OSError, ValueError) as error:
            report.failed[name] = str(error)
    report.seconds = time.perf_counter() - started
    if report.failed:
        raise TranslationError(report)
    return report
