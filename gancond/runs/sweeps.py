"""Running one function, or one notebook, over a grid of parameters."""

import hashlib
import itertools
import json
import os
from collections.abc import Callable, Iterable, Mapping
from concurrent.futures import Executor, ThreadPoolExecutor, as_completed
from contextlib import nullcontext
from pathlib import Path
from typing import Any

import loky
import pandas as pd
import papermill
import torch

from gancond.io.atomic import atomic_path
from gancond.io.faults import reading
from gancond.runs.parameters import Parameters
from gancond.runs.run import digest

Job = Callable[..., Mapping[str, Any]]


def grid(**values: Iterable[Any]) -> list[dict[str, Any]]:
    """Every combination of ``values``.

    >>> grid(lam=[1, 10], seed=[0])
    [{'lam': 1, 'seed': 0}, {'lam': 10, 'seed': 0}]
    """
    return [dict(zip(values, point, strict=True)) for point in itertools.product(*values.values())]


def local_executor(parameters: Parameters | None = None) -> Executor:
    """A process of one thread for each core, which trains small networks faster than sharing the cores does.

    For a GPU, or a ``smoke`` run that would be over before the processes start, runs take turns in this process.
    """
    if parameters is not None and (parameters.preset == "smoke" or parameters.device != "cpu"):
        return ThreadPoolExecutor(1)
    threads = dict.fromkeys(("OMP_NUM_THREADS", "MKL_NUM_THREADS", "OPENBLAS_NUM_THREADS"), "1")
    return loky.ProcessPoolExecutor(torch.get_num_threads(), env=threads)


def notebook_job(notebook: str | os.PathLike[str]) -> Job:
    """A job that runs ``notebook`` through papermill, and gives the results in its ``metrics.json``."""
    path = Path(notebook).resolve(strict=True)

    def job(folder: Path, **parameters: Any) -> Mapping[str, Any]:
        values = parameters | {"out_dir": str(folder)}
        papermill.execute_notebook(path, folder / path.name, values, progress_bar=False)
        return json.loads((folder / "metrics.json").read_text())["results"]

    return job


def _name(point: Mapping[str, Any]) -> str:
    """A file or folder that a point names counts by its contents, so that a run on old data is not reused."""
    paths = {key: value for key, value in point.items() if isinstance(value, str) and os.path.exists(value)}  # noqa: PTH110
    contents = {f"{key} contents": digest(Path(value)) for key, value in paths.items()}
    return hashlib.sha256(json.dumps(dict(point) | contents, sort_keys=True).encode()).hexdigest()[:12]


def _result(run: Path) -> dict[str, Any]:
    with reading(run / "result.json", "the result of a run"):
        return json.loads((run / "result.json").read_text())


def _run(job: Job, folder: Path, point: Mapping[str, Any]) -> str:
    folder.mkdir(parents=True, exist_ok=True)
    return json.dumps(dict(job(folder, **point)), default=float)


def sweep(
    job: Job, points: Iterable[Mapping[str, Any]], folder: str | Path, executor: Executor | None = None
) -> pd.DataFrame:
    """Call ``job(run_folder, **point)`` for each point that is not finished, and gather a row for each.

    Args:
        job: Returns a mapping of results. Its own folder is the place for checkpoints and larger outputs.
        points: Parameters that JSON can hold, such as those from :func:`grid`.
        folder: Keeps each run under a name made from its point and the files that this names, so
            give each job a folder of its own.
        executor: Any ``concurrent.futures`` executor whose workers see ``folder``. By default, local processes.

    Returns:
        The parameters and results of each point in order, with its run's ``folder`` as the index.

    Raises:
        RuntimeError: At the end, if runs failed. Those that did not are kept.
    """
    named = {_name(point): point for point in points}
    runs = {Path(folder, name).absolute(): point for name, point in named.items()}
    failures = {}
    with local_executor() if executor is None else nullcontext(executor) as pool:
        jobs = {pool.submit(_run, job, run, p): run for run, p in runs.items() if not (run / "result.json").exists()}
        try:
            for future in as_completed(jobs):
                if error := future.exception():
                    failures[str(runs[jobs[future]])] = error
                    continue
                with atomic_path(jobs[future] / "result.json") as partial:
                    partial.write_text(future.result())
        finally:  # After Ctrl-C, start no more.
            for future in jobs:
                future.cancel()
    if failures:
        raise RuntimeError(f"these runs failed: {', '.join(failures)}") from next(iter(failures.values()))
    rows = [dict(point) | _result(run) for run, point in runs.items()]
    return pd.json_normalize(rows).set_axis(list(runs))
