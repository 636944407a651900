from itertools import islice

import pytest
import torch
from torch import nn

from gancond.nets.small import ImageGenerator, ImageReader, mlp
from gancond.reconstruction.masks import random_pixels
from gancond.reconstruction.rivals.ambient import UNIR, AmbientGAN, Completer, filled
from gancond.reconstruction.rivals.latent import best_start, latent_search
from gancond.reconstruction.rivals.sensing import LearnedSensing, SensingTask
from gancond.reconstruction.rivals.sparse import dct_basis, learn_dictionary, sparse_recovery
from gancond.training import fit

SIZE = (8, 8)
# Two patterns, each with either sign. Guessing grey has a squared error of 0.64.
STRIPES = 1.6 * (torch.arange(8) // 2 % 2).expand(SIZE) - 0.8
PATTERNS = torch.stack([STRIPES, STRIPES.T, -STRIPES, -STRIPES.T])[:, None]
IMAGES = PATTERNS.repeat(100, 1, 1, 1)
MASKS = random_pixels(IMAGES, 0.4, torch.Generator().manual_seed(0))
QUICK = {"batch": 32, "lr": (1e-2, 1e-2), "orthogonal": True}


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)


def error(images):
    return (images - IMAGES).square().mean()


def test_a_sparse_signal_is_recovered_exactly():
    basis = dct_basis((1, 16, 16))
    codes = torch.zeros(5, 256).scatter(1, torch.rand(5, 256).topk(6).indices, 1 + torch.rand(5, 6))
    x = torch.tensordot(codes, basis, 1)
    mask = random_pixels(x, 0.3, torch.Generator().manual_seed(0))
    torch.testing.assert_close(sparse_recovery(x * mask, mask, basis, alpha=1e-5, steps=800), x, atol=1e-4, rtol=0)


def test_a_dictionary_recovers_what_cosines_cannot():
    x = (torch.rand(600, 6).gt(0.7) * torch.randn(600, 6) @ torch.randn(6, 64)).view(-1, 1, *SIZE)
    y, mask = x[:50] * MASKS[:50], MASKS[:50]
    learned, fixed = (
        sparse_recovery(y, mask, atoms) for atoms in (learn_dictionary(x[50:], 10), dct_basis((1, *SIZE)))
    )
    assert (learned - x[:50]).square().mean() < 0.01 * (fixed - x[:50]).square().mean()


def test_latent_search_finds_the_hidden_pixels_and_obeys_the_discriminator():
    g, z = nn.Sequential(nn.Linear(4, 64), nn.Unflatten(1, (1, *SIZE))), torch.rand(20, 4)
    x, mask = g(z).detach(), MASKS[:20]
    assert torch.equal(best_start(g, x * mask, mask, z.flip(0)), z)
    found = next(islice(latent_search(g, None, x * mask, mask, -z), 200, None))
    torch.testing.assert_close(found, x, atol=0.01, rtol=0)
    brighter = next(islice(latent_search(g, lambda v: v.mean((1, 2, 3)), x * mask, mask, -z, lam=5), 200, None))
    assert brighter.mean() > x.mean() + 0.005


@pytest.mark.parametrize("deep", [False, True])
def test_three_learned_steps_reach_the_image(deep):
    sensing = LearnedSensing(nn.Sequential(mlp(4, 32, 64), nn.Tanh()), 4, mlp(64, 32, 8) if deep else None)
    fit(SensingTask(sensing, IMAGES, 0.4), 500, progress=False)
    before, after = sensing(IMAGES * MASKS, MASKS, torch.randn(400, 4))
    assert error(after) < 0.2 and error(before) > 0.6


def test_ambientgan_learns_whole_images_from_masked_ones():
    task = AmbientGAN(ImageGenerator(4, 1, SIZE, 16), ImageReader(3, SIZE, 16), IMAGES * MASKS, MASKS, 4, **QUICK)
    fit(task, 400, progress=False)
    errors, nearest = (task.g(torch.randn(200, 4))[:, None] - PATTERNS).square().mean((2, 3, 4)).min(1)
    assert errors.median() < 0.05 and len(nearest.unique()) == 4


def test_unir_completes_maps_without_ever_seeing_an_image():
    task = UNIR(Completer(1, 16), ImageReader(3, SIZE, 16), IMAGES * MASKS, MASKS, 1, **QUICK)
    fit(task, 400, progress=False)
    assert error(task.g(filled(IMAGES * MASKS, MASKS))) < 0.1
