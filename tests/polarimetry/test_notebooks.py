"""Chapter 3's notebooks on folders, as users run them."""

import json
from pathlib import Path

import papermill
import pytest

from gancond.data.streets import write_streets
from gancond.polarimetry.parameters import CycleGANParameters

NOTEBOOKS = Path(__file__).parents[2] / "notebooks"


def test_from_two_folders_to_a_translated_set_and_a_detector(tmp_path):
    write_streets(tmp_path / "rgb", range(3))
    write_streets(tmp_path / "polar", range(3, 6), polarimetric=True)

    def run(name, **parameters):
        papermill.execute_notebook(
            NOTEBOOKS / f"ch3_{name}.ipynb", tmp_path / "out.ipynb", parameters | {"out_dir": name}, cwd=tmp_path
        )
        return json.loads((tmp_path / name / "metrics.json").read_text())["results"]

    assert run("cyclegan", rgb_dir="rgb", polar_dir="polar")["uncalibrated"] == 0
    assert run("detection", rgb_dir="rgb", polar_dir="polar", test_dir="polar", seeds=1)["table"]["colour"]["mAP"] >= 0
    (tmp_path / "rgb/image_2/cut.png").write_bytes(b"\x89PNG")
    with pytest.raises(papermill.PapermillExecutionError, match="cut.png"):
        run("translate", model="cyclegan/model.safetensors", source="rgb", target="made")
    assert len(list(tmp_path.glob("made/image_2/*.tif"))) == 3 and not (tmp_path / "translate/metrics.json").exists()


def test_one_real_folder_is_never_mixed_with_rendered_scenes(tmp_path):
    values = {"rgb_dir": tmp_path, "constraint": "exact", "lam": 1, "mu": 1, "nu": 1, "seed": 0}
    with pytest.raises(ValueError, match="give polar_dir too"):
        CycleGANParameters.from_notebook(values)
