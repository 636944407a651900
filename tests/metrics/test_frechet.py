import numpy as np
import pytest
import skimage.data
from scipy.linalg import sqrtm

from gancond.data.patches import constraint_maps, draw_windows
from gancond.metrics.frechet import frechet_distance, texture_distance
from gancond.metrics.reconstruction import interpolate, reconstruction_scores


def test_agrees_with_the_textbook_formula():
    rng = np.random.default_rng(0)
    a, b = (rng.normal(size=(n, 5)) @ rng.normal(size=(5, 5)) + n / 100 for n in (200, 300))
    first, second = np.cov(a.T), np.cov(b.T)
    expected = np.sum((a.mean(0) - b.mean(0)) ** 2) + np.trace(first + second - 2 * sqrtm(first @ second).real)
    assert frechet_distance(a, b) == pytest.approx(expected)


def test_ten_samples_of_many_features():
    a, b = np.random.default_rng(0).normal(size=(2, 10, 500))
    assert 0 <= frechet_distance(a, a) < 1e-8 < frechet_distance(a, b) < np.inf


def test_a_texture_is_nearest_to_itself_in_any_units():
    grass, other, gravel = (
        draw_windows(image.astype(float), (64, 64), 40, seed)
        for seed, image in enumerate([skimage.data.grass(), skimage.data.grass(), skimage.data.gravel()])
    )
    assert 5 * texture_distance(grass, other) < texture_distance(grass, gravel)
    assert texture_distance(grass / 255 + 1, gravel / 255 + 1) == pytest.approx(texture_distance(grass, gravel), 1e-3)


def test_scores_expose_collapse_pasting_and_misses():
    brick = skimage.data.brick().astype(float)
    truth, first, second = (draw_windows(brick, (64, 64), 60, seed) for seed in range(3))
    known = constraint_maps(truth, 0.01)

    def scores(*samples):
        return reconstruction_scores(truth, known, np.stack(samples, 1), brick.var())

    unrelated, pasted = scores(first, second), scores(*[np.where(np.isnan(known), first, known)] * 2)
    assert [unrelated[name] for name in ("mse", "spread", "blend")] == pytest.approx([2, 1, 1], rel=0.2)
    assert (pasted["mse"], pasted["spread"]) == (0, 0)
    assert pasted["blend"] > 3


def test_interpolation_recovers_a_plane_and_survives_one_pixel():
    plane = np.add.outer(np.arange(9.0), 2 * np.arange(13.0))
    known = np.full(plane.shape, np.nan)
    known[0, 0] = 0
    assert (interpolate(known) == 0).all()
    known[::8, ::12] = plane[::8, ::12]
    np.testing.assert_allclose(interpolate(known), plane, atol=1e-9)
