"""The book as users run it: through papermill and the gancond command."""

import json
import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest
import skimage.data
from PIL import Image

from gancond.cli import main
from gancond.reconstruction import Reconstructor

ROOT = Path(__file__).parents[1]
TEXTURE = [sys.executable, "-m", "papermill", ROOT / "notebooks/ch2_texture.ipynb", "out.ipynb"]
COMMAND = [Path(sys.executable).with_name("gancond"), "ch2_texture"]


def test_the_package_and_its_readers_load_no_torch():
    check = "import sys, gancond, gancond.cli, gancond.io; sys.exit('torch' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", check]).returncode == 0


def test_a_misspelled_parameter_fails_before_anything_is_written(tmp_path):
    done = subprocess.run([*COMMAND, "out.ipynb", "-p", "lamda", "1"], cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode != 0
    assert "unknown parameter 'lamda'; did you mean lam?" in done.stderr
    assert not (tmp_path / "runs").exists()


def test_the_command_lists_a_notebooks_parameters():
    assert "lam" in subprocess.check_output([*COMMAND, "--help-notebook"], text=True)


def test_a_killed_run_on_a_small_colour_photograph_resumes(tmp_path):
    Image.fromarray(skimage.data.immunohistochemistry()[:77, :131]).save(tmp_path / "my wall.JPG")
    options = ["-p", "image", "my wall.JPG", "-p", "steps", "120", "-p", "comparison_steps", "0"]
    script = (ROOT / "notebooks/ch2_texture.py").read_text()
    for old, new in (
        ('= "brick"', '= "my wall.JPG"'),
        ("\nsteps = None", "\nsteps = 120"),
        ("n_steps = None", "n_steps = 0"),
    ):
        script = script.replace(old, new, 1)
    # The paired script is the same program in one process, so that the kill leaves no kernel behind.
    with subprocess.Popen([sys.executable, "-c", script], cwd=tmp_path, stdout=subprocess.PIPE, text=True) as first:
        next(line for line in first.stdout if line.startswith("step"))
        first.send_signal(signal.SIGKILL)
    (folder,) = (tmp_path / "runs").iterdir()
    assert not (folder / "metrics.json").exists()

    subprocess.run([*TEXTURE, *options], cwd=tmp_path, check=True, capture_output=True)
    assert "resuming from step" in (tmp_path / "out.ipynb").read_text()
    record = json.loads((folder / "metrics.json").read_text())
    assert record["parameters"]["steps"] == 120 and "oriented differences" in record["results"]["frechet_extractor"]
    assert record["results"]["frechet_patches"] == {"real": 48, "generated": 96}
    assert Reconstructor.load(folder / "model.safetensors").description.channel_axis == -1


def test_the_wheel_runs_the_main_job_outside_the_checkout(tmp_path):
    site = tmp_path / "site"
    subprocess.run([sys.executable, "-m", "pip", "install", "-q", "--no-deps", "--target", site, ROOT], check=True)
    shipped = {path.name for path in (site / "gancond/notebooks").iterdir()}
    assert shipped == {path.name for path in ROOT.glob("notebooks/*.ipynb")}
    command = [site / "bin/gancond", "ch2_texture", "out.ipynb", "-p", "lam", "1"]
    done = subprocess.run(
        command, cwd=tmp_path, env=os.environ | {"PYTHONPATH": str(site)}, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    assert str(site) in done.stderr and "step 4/4" in done.stdout
    assert len(list(tmp_path.glob("runs/*/metrics.json"))) == 1


def test_copy_never_overwrites_a_readers_edits(tmp_path):
    assert main(["--copy", str(tmp_path)]) == main(["--copy", str(tmp_path)]) == 0
    (tmp_path / "ch2_texture.ipynb").write_text("mine")
    with pytest.raises(SystemExit, match="1"):
        main(["--copy", str(tmp_path)])
    assert (tmp_path / "ch2_texture.ipynb").read_text() == "mine"
