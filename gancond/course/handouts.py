"""From a master, which holds the solutions and hidden tests, to the students' version."""

import copy
from pathlib import Path

import jupytext
import nbformat
from nbformat import NotebookNode
from nbgrader import preprocessors
from nbgrader.nbgraderformat import ValidationError

from gancond.io.atomic import atomic_path

_STEPS = (
    *(preprocessors.CheckCellMetadata, preprocessors.LockCells, preprocessors.ClearSolutions),
    *(preprocessors.ClearOutput, preprocessors.ClearHiddenTests, preprocessors.ClearMarkScheme),
    preprocessors.ComputeChecksums,
)
STAMP = "gancond_assignment"


def cell_id(cell: NotebookNode) -> str | None:
    return cell.metadata.get("nbgrader", {}).get("grade_id")


def student_version(master: NotebookNode, name: str) -> NotebookNode:
    notebook = copy.deepcopy(master)
    # Without the pairing, a student's Jupyter keeps one file, and that is the one to hand in.
    notebook.metadata.pop("jupytext", None)
    notebook.metadata[STAMP] = name
    for step in _STEPS:
        notebook, _ = step().preprocess(notebook, {})
    for index, cell in enumerate(notebook.cells):
        cell.id = f"cell-{index}"
    return notebook


def read_master(path: Path) -> NotebookNode:
    """Read a master, as a notebook or its paired script, and check that a handout can be made from it."""
    try:
        master = jupytext.read(path)
        student_version(master, path.stem)
    except (ValueError, RuntimeError, ValidationError, nbformat.ValidationError) as error:
        raise ValueError(f"{path} is not a valid master: {error}") from None
    pair = [path.with_suffix(suffix) for suffix in (".py", ".ipynb")]
    if all(map(Path.exists, pair)) and len({tuple(c.source for c in jupytext.read(file).cells) for file in pair}) > 1:
        raise ValueError(f"{pair[0]} and {pair[1]} differ; delete the stale one, or run jupytext --sync on the newer")
    if STAMP in master.metadata or not any(cell.metadata.get("nbgrader", {}).get("grade") for cell in master.cells):
        raise ValueError(f"{path} is not a master: it is a student's version, or has no graded cell")
    return master


def write_handouts(masters: Path, folder: Path) -> list[Path]:
    """Write the students' version of one master, or of each in a folder. A file that differs is never replaced."""
    found = [*masters.glob("*.ipynb"), *masters.glob("*.py")] if masters.is_dir() else [masters]
    paths = {path.stem: path for path in sorted(found)}.values()  # A pair is one master.
    if not paths:
        raise ValueError(f"{masters} holds no notebook")
    texts = {folder / f"{p.stem}.ipynb": nbformat.writes(student_version(read_master(p), p.stem)) for p in paths}
    for target, text in texts.items():
        if target.exists() and target.read_bytes() != text.encode():
            raise ValueError(f"{target} is there already, and differs; move it away or choose another folder")
    for target, text in texts.items():
        with atomic_path(target) as partial:
            partial.write_bytes(text.encode())
    return list(texts)
