"""Grading a folder of submissions."""

from pathlib import Path

import loky
from nbformat import NotebookNode
from nbgrader.preprocessors import ClearSolutions
from nbgrader.utils import is_grade, is_solution

from gancond.course.handouts import cell_id, read_master
from gancond.course.marking import marks, merged, run
from gancond.course.reports import Result, write_reports
from gancond.course.submissions import Submission, find_submissions, read_submission


def _result(master: NotebookNode, submission: Submission, seconds: int) -> Result:
    if submission.path is None:
        return Result(submission, [])
    theirs = read_submission(submission.path)
    lost = {cell_id(cell) for cell in master.cells if is_solution(cell)} - set(map(cell_id, theirs.cells))
    if lost:
        submission.notes.append(f"These answer cells were deleted: {', '.join(sorted(map(str, lost)))}.")
    notebook = merged(master, theirs)
    try:
        submission.status = run(notebook, seconds) or submission.status
    except (RuntimeError, OSError) as error:  # The grader's trouble, which must not cost the rest their grades.
        return Result(Submission(submission.student, "not run", [f"Grade it again: {error}"]), [])
    return Result(submission, marks(notebook, ClearSolutions().text_stub))


def grade(master: Path, submissions: Path, out: Path, roster: Path | None, seconds: int) -> list[Result]:
    """Run every submission, one on each core, and write ``grades.csv`` and ``feedback/`` into ``out``.

    This runs the students' code with the rights of whoever calls it.
    """
    if seconds < 1:
        raise ValueError(f"a cell needs at least 1 second, not {seconds}")
    if out.exists() and any(out.iterdir()):
        raise ValueError(f"{out} is not empty, and may hold marks that were typed in; choose another folder")
    if out.resolve().is_relative_to(submissions.resolve()):
        raise ValueError(f"{out} is inside {submissions}, where it would be taken for a student")
    notebook = read_master(master)
    cells = {name for cell in notebook.cells if (name := cell_id(cell))}
    found = find_submissions(submissions, master.stem, cells, roster)
    out.mkdir(parents=True, exist_ok=True)
    # Processes, because nbclient gives each kernel the signal handlers of its main thread.
    with loky.ProcessPoolExecutor(min(len(found), loky.cpu_count())) as pool:
        results = [job.result() for job in [pool.submit(_result, notebook, each, seconds) for each in found]]
    write_reports(results, master.stem, [str(cell_id(cell)) for cell in notebook.cells if is_grade(cell)], out)
    return results
