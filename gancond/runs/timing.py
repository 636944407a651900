"""The time and memory that a piece of work takes."""

import threading
import time
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import psutil

Work = Callable[[], Any]
PATIENCE = 1.5


def _resident(process: psutil.Process) -> int:
    with suppress(psutil.Error):  # A child may end while it is being read.
        return sum(each.memory_info().rss for each in (process, *process.children(recursive=True)))
    return 0


def first_run(work: Work) -> tuple[Any, float, float]:
    """The result, the seconds, and the most megabytes that this process and its children gained."""
    process, done = psutil.Process(), threading.Event()
    sizes = [_resident(process)]

    def watch() -> None:
        while not done.wait(min(0.05, 0.001 * len(sizes))):
            sizes.append(_resident(process))

    (watcher := threading.Thread(target=watch)).start()
    started = time.perf_counter()
    try:
        result, seconds = work(), time.perf_counter() - started
        sizes.append(_resident(process))
    finally:
        done.set()
        watcher.join()
    return result, seconds, (max(sizes) - sizes[0]) / 1e6


def best_time(work: Work, first: float) -> float:
    """The least of ``first`` and up to five more runs, which stop once they have taken ``PATIENCE`` seconds."""
    times = [first]
    while len(times) < 6 and sum(times) < PATIENCE:
        started = time.perf_counter()
        work()
        times.append(time.perf_counter() - started)
    return min(times)
