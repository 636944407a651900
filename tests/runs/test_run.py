import json

import pytest

from gancond.reconstruction.parameters import TextureParameters
from gancond.runs import ParameterError, Run, resolve_preset

DEFAULTS = {"lam": 1, "image": "brick", "density": 0.005, "seed": 0, "device": "cpu"}


def parameters(**changes):
    injected = "# Parameters\n" + "".join(f"{name} = {str(value)!r}\n" for name, value in changes.items())
    return TextureParameters.from_notebook(DEFAULTS | changes | {"In": ["", "lam = 1", injected]})


@pytest.mark.parametrize(
    ("name", "value"),
    [
        *(("lam", value) for value in (-1, float("nan"), float("inf"), "abc")),
        ("preset", "huge"),
        ("image", "nowhere.png"),
        ("method", "wgan"),
        ("steps", 0),
        ("steps", 2.5),
        ("density", 5),
        ("seed", -1),
        ("device", "tpu"),
    ],
)
def test_a_bad_value_is_named(name, value):
    with pytest.raises(ParameterError, match=f"^{name} = "):
        parameters(**{name: value})


def test_a_misspelled_name_gets_a_suggestion():
    with pytest.raises(ParameterError, match="unknown parameter 'lamda'; did you mean lam"):
        parameters(lamda=1)


def test_values_as_papermill_passes_them():
    assert parameters(lam="1e-3").lam == 0.001
    assert str(parameters(out_dir=7).out_dir) == "7"


def test_preset_falls_back_to_the_environment_and_then_to_laptop(monkeypatch):
    assert (resolve_preset("thesis"), resolve_preset(None)) == ("thesis", "smoke")
    monkeypatch.delenv("GANCOND_PRESET")
    assert resolve_preset(None) == "laptop"


def test_the_default_folder_follows_parameters_and_data(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    folders = [Run("n", parameters(lam=lam)).out_dir for lam in (1, 1.0, 5)]
    for contents in (b"one", b"two"):
        (tmp_path / "a.png").write_bytes(contents)
        folders.append(Run("n", parameters(image="a.png")).out_dir)
    assert folders[0] == folders[1]
    assert len(set(folders)) == 4


def test_another_runs_folder_is_refused_and_left_alone(tmp_path):
    Run("n", parameters(out_dir=tmp_path)).finish({"mse": 0.5})
    with pytest.raises(ParameterError, match="another lam"):
        Run("n", parameters(out_dir=tmp_path, lam=5))
    (tmp_path / "run.json").unlink()
    with pytest.raises(ParameterError, match="already holds metrics.json"):
        Run("n", parameters(out_dir=tmp_path))
    record = json.loads((tmp_path / "metrics.json").read_text())
    assert (record["results"], record["parameters"]["preset"]) == ({"mse": 0.5}, "smoke")


def test_an_unwritable_folder_is_named(tmp_path):
    (tmp_path / "file").touch()
    with pytest.raises(ParameterError, match="out_dir .* cannot be used"):
        Run("n", parameters(out_dir=tmp_path / "file" / "inside"))


def test_the_same_folder_with_other_data_is_refused(tmp_path):
    (image := tmp_path / "a.png").write_text("one")
    Run("n", parameters(out_dir=tmp_path / "out", image=image))
    image.write_text("two")
    with pytest.raises(ParameterError, match="another image"):
        Run("n", parameters(out_dir=tmp_path / "out", image=image))


def test_a_run_killed_while_writing_comes_back_to_its_folder(tmp_path):
    Run("n", parameters(out_dir=tmp_path))
    (tmp_path / ".partial-1-metrics.json").write_text('{"res')
    Run("n", parameters(out_dir=tmp_path)).finish({"mse": 0.5})
    assert json.loads((tmp_path / "metrics.json").read_text())["results"] == {"mse": 0.5}
