"""Finding each student's notebook, and saying what is wrong where there is none to grade."""

import unicodedata
from dataclasses import dataclass, field
from pathlib import Path

import nbformat
from nbformat import NotebookNode

from gancond.course.handouts import cell_id
from gancond.io.folders import visible, walk
from gancond.io.tables import read_lines

MAX_BYTES = 50_000_000


@dataclass
class Submission:
    student: str
    status: str
    notes: list[str] = field(default_factory=list)
    path: Path | None = None


def read_submission(path: Path) -> NotebookNode:
    """The notebook's cells, with only what grading needs. A ValueError says why it cannot be read."""
    try:
        if path.stat().st_size > MAX_BYTES:
            raise ValueError(f"it is past the limit of {MAX_BYTES // 10**6} MB; clear its outputs")
        makers = {"code": nbformat.v4.new_code_cell, "markdown": nbformat.v4.new_markdown_cell}
        cells = nbformat.reader.reads(path.read_text("utf-8-sig")).cells
        notebook = nbformat.v4.new_notebook()
        for cell in (cell for cell in cells if cell.cell_type in makers):
            metadata = {"nbgrader": {"grade_id": str(name)}} if (name := cell_id(cell)) else {}
            notebook.cells.append(makers[cell.cell_type](cell.source, metadata=metadata))
        return notebook
    except (OSError, ValueError, TypeError, LookupError, AttributeError, nbformat.ValidationError) as error:
        reason = "it is not a notebook, or was cut short" if "JSON" in str(error) else str(error).splitlines()[0]
        raise ValueError(f"{path.name} cannot be read: {reason}") from None


def _choose(student: str, files: list[Path], names: set[str], assignment: str, cells: set[str]) -> Submission:
    """The submission is the one notebook that has the assignment's ``cells``, whatever its name."""
    fitting, faults = [], []
    for file in (file for file in files if ".ipynb" in file.name.lower()):
        try:
            if len(cells & set(map(cell_id, read_submission(file).cells))) > len(cells) / 2:
                fitting.append(file)
        except ValueError as error:
            faults.append(str(error))
    if len(fitting) > 1:
        return Submission(student, "ambiguous", [f"Keep one of {', '.join(file.name for file in fitting)}."])
    if fitting:
        named = fitting[0].name.lower() in names
        notes = [] if named else [f"{fitting[0].name} was graded in place of {assignment}.ipynb."]
        return Submission(student, "graded" if named else "renamed", notes + faults, fitting[0])
    if faults:
        return Submission(student, "corrupt", faults)
    if files:
        listed = ", ".join(file.name for file in files[:5])
        return Submission(student, "wrong file", [f"No notebook with this assignment's cells is among: {listed}."])
    return Submission(student, "missing", ["Nothing was handed in."])


def _key(name: str) -> str:
    return " ".join(unicodedata.normalize("NFKC", name).casefold().split())


def find_submissions(folder: Path, assignment: str, cells: set[str], roster: Path | None = None) -> list[Submission]:
    """One for each student, who has a subfolder or a file in ``folder``, or a line in ``roster``."""
    entries = visible(folder)
    files: dict[str, list[Path]] = {}
    found = []
    for entry in filter(Path.is_dir, entries):
        try:
            files[entry.name] = list(walk(entry))
        except OSError as error:
            found.append(Submission(entry.name, "corrupt", [f"The folder cannot be read: {error.strerror}."]))
    for file in filter(Path.is_file, entries):
        if roster is None or not file.samefile(roster):
            files.setdefault(file.stem, []).append(file)
    found += [
        _choose(name, own, {f"{assignment}.ipynb".lower(), f"{name}.ipynb".lower()}, assignment, cells)
        for name, own in files.items()
    ]
    if roster is not None:
        enrolled = {_key(line): line.strip() for line in read_lines(roster) if line.strip()}
        present = {_key(submission.student) for submission in found}
        if present and not present & set(enrolled):
            raise ValueError(f"no line of {roster} is the name of a submission; it needs one name a line, and no more")
        for stranger in (submission for submission in found if _key(submission.student) not in enrolled):
            stranger.notes.append("This name is not in the roster.")
        found += [_choose(name, [], set(), assignment, cells) for key, name in enrolled.items() if key not in present]
    if not found:
        raise ValueError(f"{folder} holds no submission")
    return sorted(found, key=lambda submission: _key(submission.student))
