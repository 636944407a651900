import ast
import json
import re
from pathlib import Path

import jupytext
import pytest

ROOT = Path(__file__).parents[1]
CHAPTERS = {"generative", "reconstruction", "polarimetry", "compositional", "keypoints"}
STEMS = sorted({path.with_suffix("") for path in ROOT.glob("notebooks/*") if path.suffix in (".py", ".ipynb")})
MASTERS = sorted({path.with_suffix("") for path in ROOT.glob("notebooks/assignments/*") if path.is_file()})


def test_nothing_in_the_package_imports_another_chapter():
    for path in ROOT.glob("gancond/**/*.py"):
        nodes = ast.walk(ast.parse(path.read_text()))
        imports = " ".join(ast.unparse(node) for node in nodes if isinstance(node, ast.Import | ast.ImportFrom))
        assert set(re.findall(r"gancond(?:\.| import )(\w+)", imports)) & CHAPTERS <= set(
            path.relative_to(ROOT).parts
        ), path


@pytest.mark.parametrize("stem", STEMS + MASTERS, ids=lambda stem: stem.name)
def test_pairs_agree(stem):
    script, notebook = (jupytext.read(stem.with_suffix(suffix)).cells for suffix in (".py", ".ipynb"))
    for first, second in zip(script, notebook, strict=True):
        assert (first.cell_type, first.source) == (second.cell_type, second.source)
        assert all(first.metadata.get(key) == second.metadata.get(key) for key in ("tags", "nbgrader"))


@pytest.mark.parametrize("stem", STEMS, ids=lambda stem: stem.name)
def test_notebooks_hold_clean_laptop_outputs(stem):
    path = stem.with_suffix(".ipynb")
    outputs = [output for cell in jupytext.read(path).cells for output in cell.get("outputs", [])]
    text = json.dumps([[output.get("text"), output.get("data", {}).get("text/plain")] for output in outputs])
    assert path.stat().st_size < 1_000_000
    assert "preset laptop" in text
    assert not re.search(r"Warning|resuming| at 0x|/(home|Users|root|tmp|work)/", text)
    assert not any(output.output_type == "error" or output.get("name") == "stderr" for output in outputs)


def test_the_scripts_that_the_pages_name_exist():
    pages = [ROOT / "README.md", *ROOT.glob("book/*.md"), *ROOT.glob("notebooks/*.py")]
    named = {name for page in pages for name in re.findall(r"python (\S+\.py)", page.read_text())}
    assert {name for name in named if not (ROOT / name).is_file()} == set()
    assert {f"benchmarks/{path.name}" for path in ROOT.glob("benchmarks/*.py")} <= named
