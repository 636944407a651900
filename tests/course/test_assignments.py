import re
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

from gancond.course.cli import main
from gancond.course.handouts import read_master

ROOT = Path(__file__).parents[2]
MASTERS = sorted(ROOT.glob("notebooks/assignments/*.ipynb"))
# For each assignment: the task that a typical mistake should lose, the mistake, and a word of the advice.
MISTAKES = {
    "em_vae": {
        "kl": ("return 0.5 * (log_var_p", "return -0.5 * (log_var_p", "sign is flipped"),
        "draw": ("(log_var / 2).exp()", "log_var.exp()", "not the variance"),
    },
    "flows": {
        "log_density": ("stretch = stretch + log_det", "pass", "log-determinants are missing"),
        "forward": ("-s.sum(1)", "s.sum(1)", "sign is flipped"),
    },
    "gan_losses": {
        "top_k": ("topk(k)", "topk(k, largest=False)", "likes least"),
        "penalty": (", create_graph=True", "", "no gradient"),
    },
    "conditioning": {
        "misfit": ("errors.sum() / known.sum().clamp_min(1)", "errors.mean()", "known entries"),
        "posterior": ("sigma**2", "sigma", "variance"),
    },
    "stokes": {
        "projection": (".clamp_min(0)", "", "third case"),
        "camera": ("2 * degrees.deg2rad()", "degrees.deg2rad()", "doubled"),
    },
    "occlusion": {
        "density": (" - log_z", "", "normaliser"),
        "robust": ("torch.logaddexp", "torch.maximum", "larger"),
    },
}


def squeezed(text):
    """Letters and digits alone, so that neither JSON's escapes nor highlighting can hide a copy."""
    return re.sub(r"<span[^<>]*>|</span>|&\w+;|\\n|[\W_]", "", text)


def secrets(path):
    """The longest line of each solution and hidden test, and the start of each written answer."""
    found = []
    for cell in read_master(path).cells:
        blocks = re.findall(r"# BEGIN [A-Z ]+\n(.*?)# END", cell.source, re.DOTALL)
        found += [max(map(squeezed, block.splitlines()), key=len) for block in blocks]
        if cell.cell_type == "markdown" and cell.metadata.get("nbgrader", {}).get("solution"):
            found.append(squeezed(cell.source)[:40])
    assert len(found) >= 10
    return found


def leaks(texts):
    haystack = squeezed("\n".join(texts))
    return [secret for path in MASTERS for secret in secrets(path) if secret in haystack]


def test_there_are_six():
    assert {path.stem for path in MASTERS} == set(MISTAKES)


@pytest.mark.parametrize("master", MASTERS, ids=lambda path: path.stem)
def test_solutions_blanks_and_mistakes_get_their_marks(master, tmp_path, hand_in, graded):
    hand_in(master, tmp_path / "in/right.ipynb")
    hand_in(master, tmp_path / "in/blank.ipynb", blank=True)
    for task, (old, new, _) in MISTAKES[master.stem].items():
        hand_in(master, tmp_path / f"in/{task}.ipynb", (old, new))
    rows = graded(master)
    right = rows["right"]
    assert [float(right[key]) for key in ("points", "left to read", "out of")] == [12, 8, 20], right["page"]
    assert [float(rows["blank"][key]) for key in ("points", "left to read")] == [0, 0]
    for task, (*_, advice) in MISTAKES[master.stem].items():
        row = rows[task]
        changed = {key for key in row if row[key] != right[key]} - {"student", "points", "feedback", "page"}
        assert changed == {task} and float(row[task]) == 0 and float(row["points"]) == 12 - float(right[task])
        assert advice in row["page"]
    assert not leaks([rows["blank"]["page"]])


def test_the_search_for_leaks_finds_the_masters():
    assert len(leaks(path.read_text() for path in MASTERS)) == sum(len(secrets(path)) for path in MASTERS)


def test_handouts_hold_no_secret(tmp_path):
    main(["handout", str(MASTERS[0].parent), str(tmp_path)])
    texts = [path.read_text() for path in tmp_path.iterdir()]
    assert len(texts) == 6 and all("YOUR CODE HERE" in text and "HIDDEN" not in text for text in texts)
    assert not leaks(texts)


def test_the_built_book_holds_no_secret():
    built = ROOT / "_build/html"
    if not built.is_dir():
        pytest.skip("run make book first")
    files = [path for path in built.rglob("*") if path.suffix in (".html", ".ipynb", ".md", ".py", ".txt")]
    assert any("_sources" in path.parts for path in files) and not list(built.rglob("*assignments*"))
    assert not leaks(path.read_text() for path in files)


def test_the_wheel_holds_no_secret(tmp_path):
    subprocess.run([sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", tmp_path], cwd=ROOT, check=True)
    with zipfile.ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        names = [name for name in wheel.namelist() if name.endswith((".py", ".ipynb"))]
        assert "gancond/notebooks/ch5_bayes.ipynb" in names and not any("assignments" in name for name in names)
        assert not leaks(wheel.read(name).decode() for name in names)
