"""Time the grading of a class: 28 right submissions, one that never ends, and one that is blank."""

import tempfile
import time
from pathlib import Path

import nbformat

from gancond.course.cli import main
from gancond.course.handouts import read_master, student_version

if __name__ == "__main__":
    master = Path(__file__).parents[1] / "notebooks/assignments/flows.ipynb"
    text = master.read_text()
    with tempfile.TemporaryDirectory() as scratch:
        (folder := Path(scratch, "in")).mkdir()
        for student in range(28):
            (folder / f"{student}.ipynb").write_text(text)
        (folder / "endless.ipynb").write_text(text.replace("for layer in layers:", "while layer := layers[0]:"))
        nbformat.write(student_version(read_master(master), master.stem), folder / "blank.ipynb")
        started = time.perf_counter()
        main(["grade", str(master), str(folder), str(Path(scratch, "out"))])
        print(f"{time.perf_counter() - started:.0f} s")
