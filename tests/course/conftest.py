import csv

import nbformat
import pytest

from gancond.course.cli import main
from gancond.course.handouts import read_master, student_version


@pytest.fixture
def hand_in():
    """Save what a student would: the handout, with the master's answers changed by ``edits`` unless ``blank``."""

    def save(master_path, target, *edits, blank=False):
        master = read_master(master_path)
        notebook = student_version(master, master_path.stem)
        used = set()
        for theirs, ours in zip(notebook.cells, master.cells, strict=True):
            if ours.metadata.get("nbgrader", {}).get("solution") and not blank:
                theirs.source = ours.source
                for old, new in (edit for edit in edits if edit[0] in ours.source):
                    theirs.source = theirs.source.replace(old, new)
                    used.add(old)
        assert len(used) == len(edits)
        target.parent.mkdir(parents=True, exist_ok=True)
        nbformat.write(notebook, target)
        return notebook

    return save


@pytest.fixture
def graded(tmp_path):
    def run(master, *options):
        assert main(["grade", str(master), str(tmp_path / "in"), str(tmp_path / "out"), *map(str, options)]) == 0
        with (tmp_path / "out/grades.csv").open(encoding="utf-8-sig", newline="") as file:
            rows = {row["student"]: row for row in csv.DictReader(file)}
        return {name: row | {"page": (tmp_path / "out" / row["feedback"]).read_text()} for name, row in rows.items()}

    return run
