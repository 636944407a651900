import numpy as np
import pytest
import torch
from torch.nn.functional import one_hot

from gancond.data.channels import channel_field
from gancond.metrics.spatial import pattern_distance
from gancond.nets.blocks import blur
from gancond.nets.field import SETTLED, MarkovField
from gancond.reconstruction import Reconstructor
from gancond.reconstruction.denoising import FieldTask
from gancond.training import fit

SMOOTH = channel_field((200, 200))


def encoded(classes):
    return one_hot(torch.tensor(classes).long()).movedim(-1, 0).float()


def test_the_field_gives_smooth_outlines_the_teeth_of_its_image():
    torch.manual_seed(0)
    toothed = np.where(np.arange(200) % 2, SMOOTH, np.roll(SMOOTH, 1, 0))
    field = MarkovField(2, 2, 16)
    fit(FieldTask(field, encoded(toothed), False), 150, epochs=1, seed=0, device=torch.device("cpu"), progress=False)
    votes = blur(encoded(SMOOTH)[None], 0.9)
    retouched = field.retouch(votes, torch.rand(1, 4, 200, 200)).argmax(1).numpy()
    before, after = (pattern_distance(toothed[None], maps, 2) for maps in (SMOOTH[None], retouched))
    assert after < 0.7 * before


@pytest.mark.parametrize("grid", [(21, 30), (9, 10, 12)])
def test_only_cells_with_a_close_vote_are_redrawn(grid):
    torch.manual_seed(0)
    votes = (3 * torch.randn(2, 3, *grid)).softmax(1)
    changed = MarkovField(len(grid), 3, 8).retouch(votes, torch.rand(2, 2, *grid)).argmax(1) != votes.argmax(1)
    close = votes.amax(1) < SETTLED
    assert changed[close].float().mean() > 0.5 and not changed[~close].any()


def test_a_small_image_gets_a_field_that_is_saved_seamless_and_keeps_the_wells(tmp_path):
    model = Reconstructor.fit(SMOOTH, categorical=True, device="cpu", progress=False)
    assert model.generator.field is not None
    truth = channel_field((300, 421), seed=1)
    known = np.where(np.random.default_rng(0).random(truth.shape) < 0.005, truth, np.nan)
    whole = model.sample(known, 2)
    model.save(tmp_path / "model.safetensors")
    loaded = Reconstructor.load(tmp_path / "model.safetensors", "cpu")
    loaded.generator.tile_cells = 80_000
    assert np.mean(loaded.sample(known, 2) != whole) < 1e-4  # Rounding may flip a near tie.
    assert (whole == known)[:, ~np.isnan(known)].all()
