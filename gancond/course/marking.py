"""Running one student's answers against the master's tests."""

import copy
import os
import subprocess
import tempfile
import time
from collections import defaultdict
from dataclasses import dataclass

from nbclient import NotebookClient
from nbclient.exceptions import DeadKernelError
from nbformat import NotebookNode
from nbgrader.utils import is_grade, is_solution

from gancond.course.handouts import cell_id

CELL_LIMITS_A_NOTEBOOK = 4
_PASSED_ON = ("PATH", "PYTHONPATH", "SYSTEMROOT", "LD_LIBRARY_PATH", "CONDA_PREFIX", "VIRTUAL_ENV", "LANG")


@dataclass(frozen=True)
class Mark:
    task: str
    points: float | None  #: None for a written answer, which a person must read.
    most: float
    message: str = ""


def merged(master: NotebookNode, submission: NotebookNode) -> NotebookNode:
    """The master with the student's answers in place of its own, and the cells that the student added.

    So a test that was edited or deleted still runs as it was written. Cells tagged ``experiment`` are left out.
    """
    known = {cell_id(cell) for cell in master.cells} - {None}
    written = {cell_id(cell) for cell in master.cells if is_solution(cell) and cell.cell_type == "markdown"}
    prose = {cell.source for cell in master.cells if not cell_id(cell)}
    answers: dict[str | None, str] = {}
    added: dict[str | None, list[NotebookNode]] = defaultdict(list)
    last = None
    for cell in submission.cells:
        if (name := cell_id(cell)) in known and name not in answers:
            answers[name], last = cell.source, name
        elif cell.cell_type == "markdown" and last in written and cell.source not in prose:
            answers[last] += f"\n\n{cell.source}"
        elif cell.cell_type == "code":
            added[last].append(NotebookNode(copy.deepcopy(cell) | {"metadata": NotebookNode()}))
    notebook = NotebookNode(master | {"cells": list(added[None])})
    for cell in (copy.deepcopy(cell) for cell in master.cells if cell_id(cell)):
        if is_solution(cell):
            cell.source = answers.get(cell_id(cell), "")
        notebook.cells += ([] if "experiment" in cell.metadata.get("tags", []) else [cell]) + added[cell_id(cell)]
    return notebook


def run(notebook: NotebookNode, seconds: int) -> str | None:
    """Run in an empty folder, without the grader's environment variables. Returns what cut the run short, if any."""
    trouble = None
    late = {"ename": "Timeout", "evalue": f"This cell was stopped after {seconds} seconds.", "traceback": []}
    client = NotebookClient(
        notebook,
        kernel_name="python3",
        timeout=seconds,
        interrupt_on_timeout=True,
        error_on_timeout=late,
        allow_errors=True,
        shutdown_kernel="immediate",
    )
    client.log.disabled = True
    for cell in notebook.cells:
        cell.metadata["ran"] = False
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        env = {name: os.environ[name] for name in _PASSED_ON if name in os.environ}
        env |= dict.fromkeys(("HOME", "USERPROFILE"), folder) | {"OMP_NUM_THREADS": "1", "MPLBACKEND": "agg"}
        with client.setup_kernel(cwd=folder, env=env, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL):
            deadline = time.monotonic() + CELL_LIMITS_A_NOTEBOOK * seconds
            for index, cell in enumerate(notebook.cells):
                if (started := time.monotonic()) > deadline:
                    return "timed out"
                if cell.cell_type == "code":
                    cell.outputs = []
                    try:
                        client.execute_cell(cell, index, store_history=False)
                    except DeadKernelError:
                        return "crashed"
                    cell.outputs = [output for output in cell.outputs if output.output_type == "error"]
                    if time.monotonic() - started >= seconds:
                        trouble, cell.outputs = "timed out", [NotebookNode(late | {"output_type": "error"})]
                cell.metadata["ran"] = True
    return trouble


def _failure(cell: NotebookNode) -> str:
    error = next((output for output in cell.get("outputs", []) if output.output_type == "error"), None)
    if error is None:
        return ""
    if error.ename == "NotImplementedError":
        return "Not answered."
    advice = error.evalue if error.ename in ("AssertionError", "Timeout") else ""
    return (advice or f"{error.ename}: {error.evalue}")[:500]


def marks(notebook: NotebookNode, unanswered: str) -> list[Mark]:
    """A mark for each graded cell of a notebook that has been run. ``unanswered`` is the stub of a written answer."""
    found, earlier = [], ""
    for cell in notebook.cells:
        if is_solution(cell) and cell.cell_type == "code":
            earlier = _failure(cell)
        if not is_grade(cell):
            continue
        task, most = str(cell_id(cell)), float(cell.metadata.nbgrader.points)
        if is_solution(cell):
            blank = cell.source.strip() in ("", unanswered)
            found.append(Mark(task, 0 if blank else None, most, "Not answered." if blank else cell.source))
        elif not cell.metadata.ran:
            found.append(Mark(task, 0, most, "The notebook stopped before this test."))
        else:
            failure = _failure(cell)
            cause = f"Your answer's own cell failed. {earlier}" if failure and earlier else failure
            found.append(Mark(task, 0 if failure else most, most, cause))
    return found
