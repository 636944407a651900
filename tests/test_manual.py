import re
from pathlib import Path

from gancond.io import read_polar
from gancond.reconstruction import Reconstructor


def run_example(page, index):
    code = re.findall(r"```python\n(.*?)```", (Path(__file__).parents[1] / "book" / page).read_text(), re.DOTALL)[index]
    exec(code, namespace := {})
    return namespace


def test_the_texture_example_runs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    images = run_example("manual.md", 0)["images"]
    assert images.shape == (4, 300, 500) and (images[:, 150, ::25] == 220).all()
    assert Reconstructor.load("gravel.safetensors").codes is None


def test_the_sweep_example_runs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    table = run_example("scaling.md", 0)["table"]
    assert table.lam.tolist() == [1, 10] and table.mse.nunique() == 2


def test_the_translation_example_runs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    example = run_example("frames.md", 0)
    assert example["report"].translated == 20
    assert (read_polar("polar-photographs/image_2/000000.tif") == example["polar"]).all()


def test_the_classification_example_runs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    example = run_example("recognition.md", 0)
    assert example["answer"].label in example["animals"].classes and example["answer"].occlusion.shape == (96, 96)
