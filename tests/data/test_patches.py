import numpy as np
import pytest

from gancond.data.patches import draw_windows, hold_out, whole_windows


@pytest.mark.parametrize("seed", range(8))
def test_whole_windows_agrees_with_looking_at_each(seed):
    rng = np.random.default_rng(seed)
    dims = 2 + seed % 2
    missing, shape = rng.random(rng.integers(8, 14, dims)) < 0.02, rng.integers(1, 6, dims).tolist()
    windows = np.lib.stride_tricks.sliding_window_view(missing, shape)
    assert np.array_equal(whole_windows(missing, shape), ~windows.any(tuple(range(dims, 2 * dims))))


def test_windows_are_crops_that_avoid_holes():
    image = np.arange(30.0 * 41).reshape(30, 41)
    image[10:14, 20] = np.nan
    windows = draw_windows(image, (8, 12), 300)
    for window in windows:
        y, x = divmod(int(window[0, 0]), 41)
        assert np.array_equal(window, image[y : y + 8, x : x + 12])
    assert len(np.unique(windows[:, 0, 0])) > 200


def test_hold_out_shares_no_pixel():
    kept, held = hold_out(np.arange(20 * 40 * 3).reshape(20, 40, 3), 0.25)
    assert (kept.shape, held.shape) == ((20, 30, 3), (20, 10, 3))
    assert not np.isin(held, kept).any()
