import numpy as np
import pytest
import torch

from gancond.data.image_sets import ImageSet
from gancond.metrics.extractors import Extractor
from gancond.reconstruction import Reconstructor
from gancond.reconstruction.protocol import Trial, split_fifth
from gancond.reconstruction.studies import study

IMAGES = np.random.default_rng(0).integers(0, 256, (30, 16, 24, 3), np.uint8)


@pytest.fixture(scope="module")
def judge():
    labels = np.arange(30) % 2
    return Extractor.trained_on(ImageSet("noise", IMAGES, labels, IMAGES, labels), 2)


@pytest.mark.parametrize(
    ("architecture", "method"),
    [("compact", "energy"), ("compact", "cgan"), ("dcgan", "map"), ("unet_res_cifar", "pacgan"), ("res", "cgan_pac")],
)
def test_a_model_of_a_set_saves_and_honours_its_maps(tmp_path, judge, architecture, method):
    options = {"architecture": architecture, "method": method, "batch": 2, "progress": False}
    Reconstructor.fit_set(IMAGES, validation=IMAGES, extractor=judge, **options).save(tmp_path / "model")
    model, known = Reconstructor.load(tmp_path / "model"), Trial.of(IMAGES, 0.02, judge).known
    assert model.sample_each(known, 3).shape == (6, 3, 16, 24, 3)
    at = ~np.isnan(known[0])
    np.testing.assert_array_equal(model.sample(known[0], 2)[1][at], known[0][at])
    with pytest.raises(ValueError, match=r"learned from images of \(16, 24\)"):
        model.sample(known[0, :8])


def test_each_sample_goes_with_its_own_map():
    shades = np.repeat(np.arange(0, 250, 5, dtype=np.uint8), 64).reshape(-1, 8, 8)
    model = Reconstructor.fit_set(shades, steps=150, density=0.1, widths=(16, 8, 8), progress=False)
    known = np.full((900, 8, 8), np.nan)
    known[:, 1::3, 1::3] = (wanted := np.tile([20, 220, 120], 300))[:, None, None]
    assert np.abs(model.sample_each(known, 2).mean((2, 3)) - wanted[:, None]).mean() < 25


def test_the_protocol_removes_the_images_that_give_maps_and_scores_on_the_thesiss_scale(judge):
    rest, fifth = split_fifth(np.arange(20))
    assert len(fifth) == 4 and sorted([*rest, *fifth]) == list(range(20))
    trial = Trial.of(IMAGES, 0.02, judge)
    samples = np.where(np.isnan(trial.known), trial.truth, trial.known + 12.75)[:, None].repeat(2, 1)
    scores = trial.score(samples)
    assert (scores["mse"], scores["spread"]) == pytest.approx((0.01, 0)) and scores["error"] < 0.001


def test_bad_sets_are_refused():
    for images, message in [(IMAGES / 255, "uint8"), (IMAGES[:, :15], "multiples of 4"), (IMAGES[:1], "two or more")]:
        with pytest.raises(ValueError, match=message):
            Reconstructor.fit_set(images)


def test_inception_tells_colour_from_grey_noise_and_names_itself():
    try:
        inception = Extractor.inception("cpu")
    except OSError as error:
        pytest.skip(f"Inception's weights cannot be downloaded here: {error}")
    features = inception.features(np.concatenate([IMAGES[:2], IMAGES[:1, ..., :1].repeat(3, -1)]))
    assert features.shape == (3, 2048) and "inception_v3" in inception.name
    assert torch.dist(features[0], features[1]) < torch.dist(features[0], features[2])


@pytest.mark.parametrize("name", ["mnist", "fashion_mnist", "cifar10"])
def test_each_study_has_three_seeds_and_names_its_extractor(name):
    runs = study(name)
    assert (runs.groupby(["method", "lam"]).seed.nunique() == 3).all() and runs.extractor.str.contains(name).all()
