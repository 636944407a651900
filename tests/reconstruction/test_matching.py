import numpy as np
import pytest
import torch
from scipy import ndimage
from torch.nn.functional import one_hot

from gancond.metrics.spatial import pattern_distance
from gancond.nets.blocks import blur
from gancond.reconstruction import Reconstructor
from gancond.reconstruction.matching import ConnectivityMatching, PatternMatching, pair_counts, pairs_joined


def hills(grid, seed=0):
    return ndimage.gaussian_filter(np.random.default_rng(seed).standard_normal(grid), 1.5)


def logits_of(classes, count):
    return 8 * blur(one_hot(torch.tensor(classes).long(), count).movedim(-1, 1).float(), 1.5)


def descended(matching, logits, real, steps):
    """The facies after moving free logits down the term's gradient."""
    logits = logits.clone().requires_grad_()
    for _ in range(steps):
        (gradient,) = torch.autograd.grad(
            matching(logits, torch.stack([logits.argmax(1), torch.tensor(real).long()])), logits
        )
        gradient = blur(gradient, 1.5)
        logits.data -= 0.3 * gradient / gradient.abs().max().clamp_min(1e-12)
    return logits.argmax(1).numpy()


@pytest.mark.parametrize("grid", [(30, 41), (12, 14, 16)])
@pytest.mark.parametrize("seed", range(3))
def test_the_passes_account_for_every_pair_of_bodies_that_a_lower_level_joins(grid, seed):
    heights = hills(grid, seed)
    pairs = pairs_joined(heights)

    def joined_above(level):
        return np.square(np.bincount(ndimage.label(heights > level)[0][heights > 0])).sum()

    for level in np.quantile(heights[heights < 0], [0, 0.8, 0.95]):
        assert pairs[(level < heights) & (heights <= 0)].sum() == joined_above(level) - joined_above(0)
    assert pairs[heights < 0].any() and pairs[heights > 0].any()


@pytest.mark.parametrize("height", [-1, 0, 1])
def test_level_ground_has_no_passes(height):
    assert not pairs_joined(np.full((6, 7), float(height))).any()


def test_bodies_join_through_faces_alone():
    assert pair_counts(np.array([[0, 0, 1], [1, 1, 0]]), 3).tolist() == [[5, 5, 0], [9, 9, 0]]


@pytest.mark.parametrize("broken_is_real", [False, True])
def test_a_channel_is_mended_or_cut_to_match_the_image(broken_is_real):
    whole = np.zeros((1, 48, 48), int)
    whole[:, 21:26] = 1
    broken = whole.copy()
    broken[:, :, 22:26] = 0
    drawn, real = (whole, broken) if broken_is_real else (broken, whole)
    logits = logits_of(drawn, 2) + 0.2 * torch.tensor(np.array([[hills((48, 48), seed) for seed in (0, 1)]])).float()
    start, end = logits.argmax(1).numpy(), descended(ConnectivityMatching(2), logits, real, 40)
    before, after, wanted = (ndimage.label(classes[0] == 0)[1] for classes in (start, end, real))
    assert before != after == wanted
    assert np.mean(end != start) < 0.03


@pytest.mark.parametrize(("grid", "count"), [((48, 40), 2), ((48, 40), 12), ((20, 24, 8), 3)])
def test_patterns_move_towards_the_image(grid, count, monkeypatch):
    monkeypatch.setattr("gancond.reconstruction.matching.PATTERN_MEMORY", 0)  # Free logits move faster than a network.
    real, drawn = (np.stack([hills(grid, seed) > level for seed in range(4)]) * (count - 1) for level in (0, 0.06))
    logits = logits_of(drawn, count)
    end = descended(PatternMatching(count, grid), logits, real, 30)
    assert pattern_distance(real, end, count) < 0.5 * pattern_distance(real, logits.argmax(1).numpy(), count)


@pytest.mark.parametrize("matching", [PatternMatching(2, (32, 32)), ConnectivityMatching(2)])
def test_a_perfect_match_is_left_alone(matching):
    logits = logits_of(hills((32, 32))[None] > 0, 2).requires_grad_()
    matching(logits, logits.argmax(1).expand(2, -1, -1, -1)).backward()
    assert not logits.grad.any()


@pytest.mark.parametrize("setting", ["patterns", "connectivity", "sweeps"])
def test_a_setting_of_diffusion_is_refused_by_other_methods(setting):
    with pytest.raises(ValueError, match=f"{setting} needs method 'diffusion'"):
        Reconstructor.fit(hills((40, 40)) > 0, categorical=True, method="energy", **{setting: 1})
