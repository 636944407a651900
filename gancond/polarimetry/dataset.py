"""Translating a whole labelled data set, from folder to folder."""

import json
import os
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Executor, Future, ThreadPoolExecutor
from contextlib import nullcontext
from dataclasses import dataclass, field
from functools import cached_property, partial
from itertools import chain
from pathlib import Path
from typing import TypeVar

import numpy as np
import torch

from gancond.io.atomic import atomic_path
from gancond.io.faults import reading
from gancond.io.images import orientation, read_photograph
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
# The model travels with each job that an executor runs, so a job holds enough work to pay for that.
PHOTOGRAPHS_A_JOB, JOBS_IN_FLIGHT = 16, 128
T = TypeVar("T")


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
    """Let only this model, source and seed write to ``target``."""
    if target.resolve().is_relative_to(source.resolve()) or source.resolve().is_relative_to(target.resolve()):
        raise ValueError(f"target {target} and source {source} must not lie inside one another")
    weights = (tensor.cpu().numpy() for tensor in model.generators.state_dict().values())
    digest, origin = fingerprint(model.description.model_dump_json(), *weights), fingerprint(repr(source.resolve()))
    mine, record = {"model": digest, "source": origin, "seed": seed}, target / RECORD
    if record.exists():
        with reading(record, "the record of a translation"):
            earlier = dict(json.loads(record.read_text()))
        if changed := [name for name in mine if earlier.get(name) != mine[name]]:
            raise ValueError(f"target {target} holds a translation with another {changed[0]}; choose another target")
    elif target.exists() and any(not path.name.startswith(".") for path in target.iterdir()):
        raise ValueError(f"target {target} already holds other files; choose an empty folder")
    with atomic_path(record) as unfinished:
        unfinished.write_text(json.dumps(mine))


@dataclass
class _Labels:
    """JSON label files. They may be a gigabyte, so they are read only if a sideways photograph needs them."""

    paths: list[Path]

    @cached_property
    def sizes(self) -> dict[str, tuple[int, int]]:
        records = map(json_labels, self.paths)
        return {name: (image.get("height", 0), image.get("width", 0)) for file in records for name, image, _ in file}


def _as_labelled(frame: np.ndarray, path: Path, labels: _Labels) -> np.ndarray:
    """Boxes are drawn on the upright picture, unless a COCO file gives the size of the stored, sideways one."""
    back = BACK_TO_STORED.get(orientation(path))
    if back is None or frame.shape[0] == frame.shape[1] or labels.sizes.get(path.name) != frame.shape[1::-1]:
        return frame
    upright = torch.from_numpy(frame)
    return turn(mirror(upright) if back[0] else upright, back[1]).numpy()


def _translate(
    model: Translator, pairs: list[tuple[Path, Path]], labels: _Labels, seed: int | None
) -> list[bool | str]:
    """For each photograph and its output: True if it was written, False if it was there, or else what went wrong."""
    outcomes: list[bool | str] = []
    for old, new in pairs:
        try:
            # An output carries its photograph's time, so a photograph that has changed is done again.
            stamp = old.stat().st_mtime_ns
            if fresh := not new.exists() or new.stat().st_mtime_ns != stamp:
                write_polar(new, _as_labelled(model.translate(read_photograph(old), seed), old, labels))
                os.utime(new, ns=(stamp, stamp))
            outcomes.append(fresh)
        except (OSError, ValueError) as error:
            outcomes.append(str(error))
    return outcomes


def _in_order(jobs: Iterable[Callable[[], T]], executor: Executor | None) -> Iterator[T]:
    """By default a few threads run ``jobs``, so that one reads or writes while another computes."""
    threads = min(8, torch.get_num_threads() + 1)
    waiting: deque[Future[T]] = deque()
    with ThreadPoolExecutor(threads) if executor is None else nullcontext(executor) as pool:
        for job in jobs:
            waiting.append(pool.submit(job))
            if len(waiting) > (2 * threads if executor is None else JOBS_IN_FLIGHT):
                yield waiting.popleft().result()
        yield from (future.result() for future in waiting)


def translate_dataset(
    model: Translator,
    source: str | Path,
    target: str | Path,
    seed: int | None = None,
    progress: bool = True,
    executor: Executor | None = None,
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
        executor: Any ``concurrent.futures`` executor whose workers see both folders. By default, local threads.

    Raises:
        TranslationError: At the end, if a file could not be read or written.
    """
    started, source, target = time.perf_counter(), Path(source), Path(target)
    files, report = Mirror(source), Report()
    _claim(model, source, target, seed)
    labels = _Labels([source.absolute() / name for name in files.others if name.lower().endswith(".json")])
    names, each = list(files.photographs), 1 if executor is None else PHOTOGRAPHS_A_JOB

    def job(first: int) -> Callable[[], list[bool | str]]:
        pairs = [(source.absolute() / n, target.absolute() / files.translated(n)) for n in names[first : first + each]]
        return partial(_translate, model, pairs, labels, seed)

    outcomes = chain.from_iterable(_in_order(map(job, range(0, len(names), each)), executor))
    reporter, reported = Progress(0, len(names), progress, "image"), started
    for done, (name, outcome) in enumerate(zip(names, outcomes, strict=True), 1):
        if isinstance(outcome, str):
            report.failed[name] = outcome
        else:
            report.translated, report.kept = report.translated + outcome, report.kept + (not outcome)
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
    for leftover in target.rglob(".partial-*"):  # From a run or a worker that was killed.
        leftover.unlink()
    report.seconds = time.perf_counter() - started
    if report.failed:
        raise TranslationError(report)
    return report
