import pickle

import numpy as np
import pytest
import skimage.data
import torch
from safetensors.torch import save_file

from gancond.data.patches import constraint_maps, draw_windows
from gancond.io import read_grid
from gancond.metrics.reconstruction import reconstruction_scores
from gancond.reconstruction import Reconstructor
from gancond.reconstruction.settings import choose_settings
from gancond.reconstruction.tasks import ReconstructionTask, energy_score
from gancond.training import loop

BRICK = skimage.data.brick()[:128, :160]
KINDS = {
    "grey": (BRICK, {}),
    "colour": (skimage.data.immunohistochemistry()[:64, :80], {"channel_axis": -1}),
    "channels first": (skimage.data.immunohistochemistry()[:64, :80].transpose(2, 0, 1), {"channel_axis": 0}),
    "facies": (np.array([10, 20, 70])[np.digitize(BRICK, [100, 140])], {"categorical": True}),
    "facies by energy": (BRICK > 120, {"categorical": True, "method": "energy"}),
    "facies in 3-D": (np.indices((20, 24, 28)).sum(0) // 5 % 2, {"categorical": True}),
    "values in 3-D": (np.sin(np.indices((20, 24, 28)).sum(0) / 3), {}),
    "unet_res": (BRICK, {"architecture": "unet_res", "method": "pacgan"}),
}


def fit(image=BRICK, **options):
    return Reconstructor.fit(image, **({"progress": False, "device": "cpu"} | options))


def sparse(image, share, channel_axis=None):
    shape = np.array(image.shape)
    if channel_axis is not None:
        shape[channel_axis] = 1
    return np.where(np.random.default_rng(0).random(shape) < share, image, np.nan)


@pytest.fixture(scope="module", params=KINDS)
def case(request):
    image, options = KINDS[request.param]
    image = image[tuple(slice(side if side == 3 else side - 3) for side in image.shape)]
    return fit(image, **options), image, sparse(image, 0.02, options.get("channel_axis"))


@pytest.fixture(scope="module")
def grey():
    return fit()


def test_known_cells_are_met_only_when_exact(case):
    model, image, known = case
    at = ~np.isnan(known)
    exact, raw = model.sample(known, 2), model.sample(known, 2, exact=False)
    assert exact.shape == raw.shape == (2, *known.shape)
    assert (exact[:, at] == known[at]).all()
    assert (raw[:, at] != known[at]).any()
    assert np.isin(exact, image).all() if model.codes else image.min() <= exact.min() < exact.max() <= image.max()


def test_nothing_known_and_everything_known(case):
    model, image, known = case
    assert np.isfinite(model.sample(known * np.nan)).all()
    assert np.array_equal(model.sample(image)[0], image)


def test_realisation_k_does_not_depend_on_the_ensemble_size(case):
    model, _, known = case
    many = model.sample(known, 11, seed=3)
    for n in (1, 2, 9):
        assert np.array_equal(model.sample(known, n, seed=3), many[:n])
    assert not np.array_equal(many[0], many[1])
    assert not np.array_equal(model.sample(known, seed=4)[0], many[0])


def test_realisation_k_does_not_depend_on_the_batch(case, monkeypatch):
    model, _, known = case
    together = model.sample(known, 3)
    monkeypatch.setattr("gancond.reconstruction.sampling.BATCH_CELLS", 1)
    assert np.mean(np.abs(model.sample(known, 3) - together) > 1e-2) < 1e-3  # Rounding may flip a near tie.


def test_a_code_that_training_never_saw_is_named():
    with pytest.raises(ValueError, match="facies 30 is not in the training image"):
        fit(KINDS["facies"][0], categorical=True).sample(np.full((5, 5), 30))


def test_a_saved_model_draws_the_same(case, tmp_path):
    model, _, known = case
    model.save(tmp_path / "m.safetensors")
    loaded = Reconstructor.load(tmp_path / "m.safetensors", "cpu")
    assert loaded.description == model.description
    assert np.array_equal(loaded.sample(known, 2), model.sample(known, 2))


@pytest.mark.parametrize(
    ("kind", "grid"), [("grey", (1100, 700)), ("facies", (1500, 700)), ("facies in 3-D", (16, 20, 600))]
)
def test_tiles_leave_no_seams(kind, grid):
    image, options = KINDS[kind]
    model = fit(image, **options)
    known = sparse(np.resize(image, grid), 0.005)
    whole, calls = model.sample(known), []
    model.generator.tile_cells = known.size // 2
    model.generator.stem.register_forward_hook(lambda _, inputs, __: calls.append(inputs[0][0, 0].numel()))
    tiled = model.sample(known)
    assert len(calls) > 2 and max(calls) < 0.6 * known.size
    # Rounding may flip a facies whose logits all but tie.
    assert np.mean(np.abs(tiled - whole) > 1e-2) < 1e-5


def test_lam_is_what_meets_the_pixels():
    truth = draw_windows(skimage.data.brick()[300:].astype(float), (64, 64), 16)
    known = constraint_maps(truth, 0.005)

    def error(lam):
        model = fit(method="map", lam=lam, steps=250, patch=32)
        samples = np.stack([model.sample(y, 2, exact=False) for y in known])
        return reconstruction_scores(truth, known, samples, truth.var())["mse"]

    assert error(10) < 0.2 < 0.8 < error(0)


def test_training_does_not_depend_on_the_units():
    known = sparse(BRICK, 0.01)
    np.testing.assert_allclose(fit(BRICK / 256).sample(known / 256) * 256, fit().sample(known), atol=0.5)


@pytest.mark.parametrize("bfloat16", [False, True])
@pytest.mark.parametrize(
    ("method", "terms"),
    [("cgan", set()), ("map", {"known"}), ("pacgan", {"known"}), ("energy", {"known", "energy", "roughness"})],
)
def test_each_method_has_its_terms(method, terms, bfloat16, monkeypatch):
    monkeypatch.setattr(loop, "has_native_bfloat16", lambda device: bfloat16)
    for categorical in (False, True):
        row = fit(BRICK > 120, method=method, categorical=categorical, steps=2, patch=32).history[-1]
        found = {name.removeprefix("generator/") for name in row if name.startswith("generator/")}
        assert found == {"adversarial"} | (terms if categorical else terms - {"roughness"})


def test_the_likelihood_changes_only_the_term_at_the_wells():
    first, second = (
        fit(BRICK > 120, categorical=True, likelihood=name, steps=1).history[0] for name in ("categorical", "gaussian")
    )
    assert [name for name in first if first[name] != second[name]] == ["generator/known"]


def test_the_energy_score_is_lowest_at_the_true_spread():
    truth, first, second = torch.randn(3, 200_000, generator=torch.Generator().manual_seed(0))
    scores = {scale: energy_score(scale * first, scale * second, truth) for scale in (0, 0.7, 1, 1.4)}
    assert min(scores, key=scores.get) == 1


@pytest.mark.parametrize("kind", ["grey", "facies"])
def test_an_interrupted_fit_resumes_exactly(kind, tmp_path, monkeypatch):
    image, options = KINDS[kind]
    batches, allowed, draw_batch = [], 2, ReconstructionTask.batch

    def limited(task, rng):
        if len(batches) == allowed:
            raise KeyboardInterrupt
        batches.append(1)
        return draw_batch(task, rng)

    whole = fit(image, **options)
    monkeypatch.setattr(ReconstructionTask, "batch", limited)
    with pytest.raises(KeyboardInterrupt):
        fit(image, checkpoints=tmp_path, **options)
    allowed = 4
    resumed = fit(image, checkpoints=tmp_path, **options)
    torch.testing.assert_close(resumed.generator.state_dict(), whole.generator.state_dict(), rtol=0, atol=0)
    with pytest.raises(KeyboardInterrupt):  # Other data must train afresh.
        fit(image[::-1], checkpoints=tmp_path, **options)


def test_holes_are_never_trained_on():
    image = np.ma.masked_array(BRICK, np.indices(BRICK.shape).sum(0) % 150 < 4)
    assert np.isfinite(fit(image, steps=20).sample(np.full((20, 20), np.nan))).all()


def test_a_small_facies_image_trains_for_less_unless_steps_are_given():
    small, large = (choose_settings("laptop", (side, side), True, {"method": "energy"}).steps for side in (250, 2500))
    assert small < large
    assert choose_settings("laptop", (250, 250), True, {"method": "energy", "steps": large}).steps == large


def test_the_thesis_preset_is_the_thesis():
    settings = choose_settings("thesis", (2400, 3840), False, {})
    assert (settings.architecture, settings.method, settings.widths[0]) == ("unet_res", "pacgan", 64)
    assert settings.steps * settings.batch == 40 * 20_000
    assert choose_settings("thesis", (30, 60, 50), True, {}).architecture == "compact"


@pytest.mark.parametrize(
    ("image", "options", "message"),
    [
        (BRICK[:20], {}, "at least 32 cells a side"),
        (KINDS["colour"][0], {}, "channel_axis=-1"),
        (np.ones((64, 64)), {}, "one value"),
        (np.full((64, 64), np.nan), {}, "missing"),
        (np.arange(64), {}, "2-D or 3-D"),
        (BRICK, {"categorical": True}, "2 to 32 facies"),
        (BRICK, {"lamm": 1}, "did you mean lam"),
        (BRICK, {"lam": -1}, "lam = -1"),
        (BRICK, {"preset": "big"}, "unknown preset"),
    ],
)
def test_fit_refuses(image, options, message):
    with pytest.raises(ValueError, match=message):
        fit(image, **options)


@pytest.mark.parametrize(
    ("known", "n", "message"),
    [
        (np.zeros((8, 8, 3)), 1, "takes 2-D grids"),
        (np.full((8, 8), np.inf), 1, "infinite"),
        (np.zeros((8, 8)), 0, "at least 1"),
        (np.zeros((8, 8)), 10**9, "limit of 2,000,000,000"),
        (np.broadcast_to(np.nan, (9000, 9000)), 1, "limit of 64,000,000"),
    ],
)
def test_sample_refuses(grey, known, n, message):
    with pytest.raises(ValueError, match=message):
        grey.sample(known, n)


def test_load_refuses_damaged_and_foreign_files(grey, tmp_path):
    class Trap:
        def __reduce__(self):
            return (tmp_path / "ran").touch, ()

    path = tmp_path / "m.safetensors"
    save_file({"w": torch.zeros(1)}, path)
    foreign = path.read_bytes()
    grey.save(path)
    whole = path.read_bytes()
    for contents in (
        foreign,
        whole[:-10],
        b"<html>404</html>",
        pickle.dumps(Trap()),
        whole.replace(b"head.", b"heed."),
    ):
        path.write_bytes(contents)
        with pytest.raises(ValueError, match="m.safetensors is damaged"):
            Reconstructor.load(path)
    assert not (tmp_path / "ran").exists()
    path.write_bytes(whole.replace(b'format\\": 1', b'format\\": 9'))
    with pytest.raises(ValueError, match="has format 9"):
        Reconstructor.load(path)


def test_an_image_smaller_than_the_patch_gives_any_size():
    assert fit(BRICK[:40, :50], patch=64).sample(np.full((37, 53), np.nan)).shape == (1, 37, 53)


def test_a_missing_marker_in_a_file_is_never_a_facies(tmp_path):
    image = KINDS["facies"][0].copy()
    image[:3, :2] = -999
    np.save(tmp_path / "a.npy", image)
    grid = read_grid(tmp_path / "a.npy")
    assert (grid.missing, fit(grid.values, categorical=True).codes) == (6, (10, 20, 70))
