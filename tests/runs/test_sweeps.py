import json
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import nbformat
import pytest

from gancond.runs.sweeps import grid, notebook_job, sweep


def test_a_sweep_finishes_the_rest_after_a_failure_and_then_skips_them(tmp_path):
    calls, broken = [], {2}

    def job(folder, lam, seed):
        calls.append(lam)
        if lam in broken:
            raise FloatingPointError
        return {"scores": {"error": lam + seed}}

    with ThreadPoolExecutor(2) as executor:
        with pytest.raises(RuntimeError, match="'lam': 2"):
            sweep(job, grid(lam=[1, 2, 3], seed=[10]), tmp_path, executor)
        broken.clear()
        table = sweep(job, grid(lam=[1, 2, 3], seed=[10]), tmp_path, executor)
    assert sorted(calls) == [1, 2, 2, 3] and table["scores.error"].tolist() == [11, 12, 13]


def test_a_notebook_runs_in_local_processes(tmp_path):
    write = "open(out_dir + '/metrics.json', 'w').write(__import__('json').dumps({'results': {'twice': 2 * lam}}))"
    cells = [nbformat.v4.new_code_cell("lam = 0", metadata={"tags": ["parameters"]}), nbformat.v4.new_code_cell(write)]
    kernel = {"kernelspec": {"name": "python3", "language": "python", "display_name": "Python"}}
    nbformat.write(nbformat.v4.new_notebook(cells=cells, metadata=kernel), tmp_path / "a.ipynb")
    table = sweep(notebook_job(tmp_path / "a.ipynb"), grid(lam=[1, 4]), tmp_path)
    assert table["twice"].tolist() == [2, 8]
    assert json.loads((table.index[1] / "result.json").read_text()) == {"twice": 8}


def test_a_run_on_a_file_that_has_changed_is_not_reused(tmp_path):
    def job(folder, image):
        return {"text": Path(image).read_text()}

    for text in ("old", "new"):
        (tmp_path / "a").write_text(text)
        with ThreadPoolExecutor(1) as executor:
            assert sweep(job, grid(image=[str(tmp_path / "a")]), tmp_path / "runs", executor).text.tolist() == [text]
