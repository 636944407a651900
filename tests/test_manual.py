import re
import runpy
from pathlib import Path

from gancond.reconstruction import Reconstructor


def test_the_manuals_example_runs(tmp_path, monkeypatch):
    (code,) = re.findall(r"```python\n(.*?)```", (Path(__file__).parents[1] / "book/manual.md").read_text(), re.DOTALL)
    monkeypatch.chdir(tmp_path)
    Path("example.py").write_text(code)
    images = runpy.run_path("example.py")["images"]
    assert images.shape == (4, 300, 500) and (images[:, 150, ::25] == 220).all()
    assert Reconstructor.load("gravel.safetensors").codes is None
