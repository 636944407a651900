import nbformat
import pytest
from nbformat.v4 import new_code_cell, new_markdown_cell, new_notebook

from gancond.course.cli import main


def cell(make, source, name, **flags):
    flags = {"grade": False, "solution": False, "locked": False, "schema_version": 3, "grade_id": name} | flags
    return make(source, metadata={"nbgrader": flags})


@pytest.fixture
def master(tmp_path):
    answer = "def double(x):\n    # BEGIN SOLUTION\n    return 2 * x\n    # END SOLUTION"
    tests = "assert double(0) == 0\n# BEGIN HIDDEN TESTS\nassert double(21) == 42, 'Try more.'\n# END HIDDEN TESTS"
    cells = [
        cell(new_code_cell, answer, "answer", solution=True),
        cell(new_code_cell, tests, "double", grade=True, points=3),
        cell(new_code_cell, "# BEGIN SOLUTION\nseven = 7\n# END SOLUTION", "other", solution=True),
        cell(new_code_cell, "assert seven == 7", "seven", grade=True, points=1),
        cell(new_markdown_cell, "Because.", "why", grade=True, solution=True, points=2),
    ]
    nbformat.write(new_notebook(cells=cells), path := tmp_path / "sums.ipynb")
    return path


def test_each_kind_of_trouble_is_named_and_the_rest_are_graded(master, tmp_path, hand_in, graded):
    folder = tmp_path / "in"
    hand_in(master, folder / "Zoë/sums.ipynb")
    hand_in(master, folder / "Zoë/.ipynb_checkpoints/sums-checkpoint.ipynb", blank=True)
    hand_in(master, folder / "renamed/sums (1).ipynb")
    hand_in(master, folder / "two/sums.ipynb", blank=True)
    hand_in(master, folder / "two/b.ipynb")
    hand_in(master, folder / "loops.ipynb", ("return 2 * x", "while True: pass"))
    hand_in(
        master, folder / "stubborn.ipynb", ("seven = 7", "import signal\nsignal.signal(2, signal.SIG_IGN)\nwhile 1: 1")
    )
    hand_in(master, folder / "dies.ipynb", ("seven = 7", "import os; os._exit(1)"))
    (folder / "cut.ipynb").write_text((folder / "dies.ipynb").read_text()[:200])
    (folder / "zipped.zip").write_bytes(b"PK")
    nbformat.write(new_notebook(cells=[new_code_cell("1")]), folder / "other.ipynb")
    (folder / "empty").mkdir()
    (tmp_path / "roster.txt").write_text("ZOE\u0308 \r\n\r\nAbsent/Student\r\n", "utf-8-sig")

    rows = graded(master, "--roster", tmp_path / "roster.txt", "--seconds", 3)
    assert {name: (row["status"], row["points"] and float(row["points"])) for name, row in rows.items()} == {
        "Zoë": ("graded", 4),
        "renamed": ("renamed", 4),
        "two": ("ambiguous", ""),
        "loops": ("timed out", 1),
        "stubborn": ("timed out", 3),
        "dies": ("crashed", 3),
        "cut": ("corrupt", ""),
        "zipped": ("wrong file", ""),
        "other": ("wrong file", ""),
        "empty": ("missing", ""),
        "Absent/Student": ("missing", ""),
    }
    assert "roster" in rows["dies"]["notes"] and not rows["Zoë"]["notes"]


def test_the_masters_tests_run_whatever_the_student_did_to_theirs(master, tmp_path, hand_in, graded, monkeypatch):
    monkeypatch.setenv("TOKEN", "secret")
    edited = hand_in(master, path := tmp_path / "in/edited.ipynb", ("2 * x", "x"))
    edited.cells[1].source = "pass"
    del edited.cells[3]
    nbformat.write(edited, path)
    helped = hand_in(master, path := tmp_path / "in/helped.ipynb", ("2 * x", "warned(x)"))
    helper = "import os, warnings\nwarned = lambda x: warnings.warn('!') or 2 * x * ('TOKEN' not in os.environ)"
    helped.cells.insert(0, new_code_cell(helper))
    helped.cells[-1].source = "YOUR ANSWER HERE"
    helped.cells.append(new_markdown_cell("Typed below."))
    nbformat.write(helped, path)
    hand_in(
        master, tmp_path / "in/=1+1<b>.ipynb", ("Because.", "<script>alert(1)</script>"), ("seven = 7", "seven = (")
    )

    rows = graded(master)
    assert [float(rows["edited"][task]) for task in ("double", "seven")] == [0, 1]
    assert "Try more." in rows["edited"]["page"] and "double(21)" not in rows["edited"]["page"]
    assert float(rows["helped"]["points"]) == 4
    assert rows["helped"]["why"] == "" and "Typed below." in rows["helped"]["page"]
    page = rows["'=1+1<b>"]["page"]
    assert "&lt;script&gt;" in page and "1+1&lt;b&gt;" in page and "SyntaxError" in page


def test_nothing_is_overwritten(master, tmp_path, hand_in, capsys):
    before = master.read_bytes()
    hand_in(master, tmp_path / "in/one.ipynb")
    (stale := tmp_path / "stale.ipynb").write_bytes(before)
    stale.with_suffix(".py").write_text("edited = True")
    refusals = {
        "delete the stale one": ["handout", stale, tmp_path / "out"],
        "differs": ["handout", master, tmp_path],
        "not empty": ["grade", master, tmp_path / "in", tmp_path],
        "not a master": ["grade", tmp_path / "in/one.ipynb", tmp_path / "in", tmp_path / "out"],
    }
    for message, arguments in refusals.items():
        with pytest.raises(SystemExit):
            main(list(map(str, arguments)))
        assert message in capsys.readouterr().err
    assert master.read_bytes() == before


def test_an_unreadable_folder_stops_nobody_else(master, tmp_path, hand_in, graded, monkeypatch):
    def walk(folder):
        raise PermissionError(13, "Permission denied")

    monkeypatch.setattr("gancond.course.submissions.walk", walk)
    hand_in(master, tmp_path / "in/locked/sums.ipynb")
    hand_in(master, tmp_path / "in/open.ipynb")
    assert {name: row["status"] for name, row in graded(master).items()} == {"locked": "corrupt", "open": "graded"}
