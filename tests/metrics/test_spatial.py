import numpy as np
import pytest

from gancond.data.channels import channel_field
from gancond.data.patches import constraint_maps, draw_windows
from gancond.metrics import ensembles, spatial

STRIPES = (np.indices((1, 40, 50))[1] // 4 % 2).astype(np.uint8)


def test_stripes_have_the_curves_that_one_can_count():
    assert spatial.variogram(STRIPES, 0, [4, 8]).tolist() == [0.5, 0]
    assert spatial.variogram(STRIPES, 1, [4]).tolist() == [0]
    assert spatial.connectivity(STRIPES == 1, 0, [3, 8]).tolist() == [1, 0]
    assert spatial.connectivity(STRIPES == 1, 1, [30]).tolist() == [1]


def test_bodies_do_not_join_at_corners():
    assert spatial.connectivity(np.indices((1, 6, 6, 6)).sum(0) % 2 == 1, 2, [2]).tolist() == [0]


@pytest.mark.parametrize("shape", [(2, 20, 30), (1, 20, 8, 30)])
def test_pattern_distance_runs_from_zero_to_one_bit(shape):
    zeros = np.zeros(shape, np.uint8)
    assert [spatial.pattern_distance(zeros, other, 2) for other in (zeros, zeros + 1)] == pytest.approx([0, 1])


def test_distances_tell_channels_from_turned_or_speckled_ones():
    real, same = (draw_windows(channel_field((600, 600), seed), (96, 96), 30).astype(np.uint8) for seed in (0, 1))
    turned, speckled = same.swapaxes(1, 2), same ^ (np.random.default_rng(0).random(same.shape) < 0.05)
    for distance in (spatial.pattern_distance, spatial.connectivity_error):
        assert 3 * distance(real, same, 2) < distance(real, turned, 2)
    near = spatial.descriptor_distances(real, same)
    assert 10 * near["hog"] < spatial.descriptor_distances(real, turned)["hog"]
    assert 10 * near["lbp_1"] < spatial.descriptor_distances(real, speckled)["lbp_1"]


def test_a_copy_is_found_unless_its_own_place_is_barred():
    image = np.random.default_rng(0).integers(3, size=(60, 71))
    copy = image[None, 13:33, 40:65]
    assert spatial.best_matches(image, copy, 3) == pytest.approx([1], abs=1e-4)
    assert spatial.best_matches(image, copy, 3, own_place=True) < 0.5


def test_a_calibrated_ensemble_has_spread_equal_to_brier():
    truth, *draws = (np.random.default_rng(0).random((3, 20, 40, 40)) < 0.3).astype(np.uint8)
    scores = ensembles.ensemble_scores(truth, constraint_maps(truth, 0.1), np.stack(draws, 1), truth, 2)
    expected = {"brier": 0.42, "spread": 0.42, "wells": 0.42, "lone_wells": 0.3 * 0.7**4 + 0.7 * 0.3**4}
    assert {name: scores[name] for name in expected} == pytest.approx(expected, abs=0.02)


def test_entropy_in_bits():
    classes = np.array([[0, 0], [0, 1]])
    assert ensembles.entropy(ensembles.probabilities(classes, 2)) == pytest.approx([0, 1])


def test_cross_validation_hides_whole_boreholes_and_keeps_their_order():
    truth = np.arange(4 * 5 * 6.0).reshape(4, 5, 6)
    known = np.where(np.random.default_rng(0).random((5, 6)) < 0.5, truth, np.nan)

    def simulate(rest):
        return np.where(np.isnan(rest).all(0), truth, -1)[None]

    assert np.array_equal(ensembles.cross_validate(simulate, known)[0], known[~np.isnan(known)])


def test_the_variogram_is_its_definition_far_from_zero_and_at_the_longest_lag():
    fields = (1e4 + np.random.default_rng(0).standard_normal((3, 5, 7, 11)).cumsum(2)).astype(np.float32)
    for axis, side in enumerate(fields.shape[1:]):
        along = np.moveaxis(fields.astype(float), axis + 1, 0)
        expected = [np.square(along[lag:] - along[:-lag]).mean() / 2 for lag in range(1, side)]
        np.testing.assert_allclose(spatial.variogram(fields, axis, range(1, side)), expected, rtol=1e-6)
