import json
import re
import shlex
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from gancond.data.channels import channel_field
from gancond.data.patches import constraint_maps, draw_windows
from gancond.io import Grid, read_grid, read_wells, write_grid
from gancond.metrics.ensembles import ensemble_scores, lone_cells, miss_rate
from gancond.reconstruction import CHANNEL_MODEL, Reconstructor
from gancond.reconstruction.parameters import SubsurfaceParameters
from gancond.reconstruction.site import load_site

ROOT = Path(__file__).parents[2]
NOTEBOOK = ROOT / "notebooks/ch2_subsurface.ipynb"
UNSEEN = channel_field((700, 700), seed=5)


@pytest.fixture(scope="module")
def shipped():
    return Reconstructor.load(CHANNEL_MODEL, "cpu")


def report(folder, **parameters):
    options = json.dumps({"realisations": 3, "out_dir": "out"} | parameters, default=str)
    command = [sys.executable, "-m", "papermill", NOTEBOOK, "report.ipynb", "-y", options]
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr[-3000:]
    return np.load(folder / "out/realisations.npy"), json.loads((folder / "out/metrics.json").read_text())["results"]


def site(**given):
    return load_site(SubsurfaceParameters.from_notebook({"seed": 0, "realisations": 2} | given))


def test_the_shipped_model_draws_calibrated_channels(shipped):
    truth = draw_windows(UNSEEN, (128, 128), 32)
    known = constraint_maps(truth, 0.005)
    pairs = np.stack([shipped.sample(wells, 2, seed) for seed, wells in enumerate(known)])
    scores = ensemble_scores(truth, known, pairs, draw_windows(UNSEEN, (128, 128), 200, 1), 2)
    assert scores["wells"] == 0 and scores["lone_wells"] <= 0.002 and scores["patterns"] < 0.02
    assert 0.7 * scores["brier"] < scores["spread"] < 0.3


def test_wells_that_surprise_the_network_still_lie_in_bodies(shipped):
    known = np.full((96, 96), np.nan)
    known[3::6, 3::6] = np.random.default_rng(0).integers(2, size=(16, 16))
    assert miss_rate(shipped.sample(known, 8, exact=False), known) > 0.05
    fields = shipped.sample(known, 8)
    assert miss_rate(fields, known) == 0
    assert not any(lone_cells(field)[3::6, 3::6].any() for field in fields)


def test_no_wells_gives_the_training_images_proportion(shipped):
    assert shipped.sample(np.full((256, 256), np.nan), 6).mean() == pytest.approx(UNSEEN.mean(), abs=0.05)


@pytest.mark.parametrize("where", [np.s_[:, 40], np.s_[::3, ::3], np.s_[:, :40]])
def test_dense_data_are_continued_into_the_next_cells(shipped, where):
    truth, known = UNSEEN[:120, :90], np.full((120, 90), np.nan)
    known[where] = truth[where]
    fields = shipped.sample(known, 4)
    beside = np.isnan(known) & ~np.isnan(np.roll(known, 1, axis=1))
    assert miss_rate(fields, known) == 0
    assert (fields == truth)[:, beside].mean() > 0.9


def test_the_how_to_runs_as_written(tmp_path):
    blocks = re.findall(r"```(python|bash)\n(.*?)```", (ROOT / "book/wells.md").read_text(), re.DOTALL)
    assert len(blocks) == 3
    for language, code in blocks:
        command = ["-c", code] if language == "python" else ["-m", *shlex.split(code.replace("\\\n", ""))]
        command = [str(NOTEBOOK) if word.startswith("notebooks/") else word for word in command]
        subprocess.run([sys.executable, *command], cwd=tmp_path, check=True)
    grid = read_grid(tmp_path / "site/realisations.gslib", variable="real00007")
    assert (grid.values.shape, grid.origin, grid.spacing) == ((120, 200), (560000, 6230000), (25, 25))
    assert miss_rate(grid.values[None], read_wells(tmp_path / "wells.csv", grid)) == 0


def test_the_kasted_boreholes(real_data, tmp_path):
    wells = real_data / "geostat/mpslib/kasted_hard_well.dat"
    geometry = {"nx": 580, "ny": 420, "origin_x": 562000, "origin_y": 6225000, "cell_x": 25, "cell_y": 25}
    fields, results = report(tmp_path, model="channels", wells=wells, **geometry)
    x, y, _, valley = np.loadtxt(wells, skiprows=6).T
    assert (fields[:, ((y - 6225000) // 25).astype(int), ((x - 562000) // 25).astype(int)] == valley).all()
    assert len(valley) == 112 and "simulation" in results["cross_validation"]


def test_a_report_in_three_dimensions_with_holes_and_odd_codes(tmp_path):
    image = np.array([10.0, 20, 70])[np.indices((20, 30, 40)).sum(0) // 6 % 3]
    image[0, 0, 0] = np.nan
    write_grid(tmp_path / "ti.gslib", Grid(image))
    rows = [f"{x},3,{z},{image[z, 3, x]}" for x in (2, 11) for z in range(17)]
    (tmp_path / "wells.csv").write_text("\n".join(["x,y,z,facies", *rows]))
    fields, _ = report(tmp_path, training_image="ti.gslib", wells="wells.csv", nx=21, ny=19, nz=17)
    assert fields.shape == (3, 17, 19, 21) and np.isin(fields, [10, 20, 70]).all()
    assert (fields[:, :, 3, [2, 11]] == image[:17, 3, [2, 11]]).all()


def test_a_report_on_continuous_values_without_wells(tmp_path):
    np.save(tmp_path / "ti.npy", np.sin(np.indices((70, 90)).sum(0) / 7))
    fields, results = report(tmp_path, training_image="ti.npy", nx=53, ny=37)
    assert fields.shape == (3, 37, 53) and len(np.unique(fields)) > 100
    assert set(results["proportions"]["realisations"]) == {"low", "middle", "high"}


def test_a_saved_model_needs_no_training_image(tmp_path):
    fields, results = report(tmp_path, model=CHANNEL_MODEL, nx=9, ny=5)
    assert fields.shape == (3, 5, 9) and results["distances"] == {}
    assert not (tmp_path / "out/checkpoints").exists()


def test_inputs_that_disagree_are_refused_in_the_notebooks_terms(tmp_path):
    np.save(tmp_path / "ti.npy", 255 * UNSEEN[:64, :64])
    (tmp_path / "wells.csv").write_text("x,y,a,b\n1,1,1,0\n")
    files = {"training_image": tmp_path / "ti.npy", "wells": tmp_path / "wells.csv"}
    for given, message in [
        (files, "set well_variable"),
        (files | {"well_variable": "a"}, r"facies 1, which is not in the training image \(0, 255\)"),
        (files | {"model": "channels"}, "other dimensions or facies"),
        ({"nz": 4}, "3-D training image"),
        ({"nx": 10**5, "ny": 10**5}, "limit"),
    ]:
        with pytest.raises(ValueError, match=message):
            site(**given)
