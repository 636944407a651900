import numpy as np
import pytest
import torch
from torch.nn.functional import one_hot

from gancond.data.channels import channel_field
from gancond.data.warps import warp
from gancond.nets.blocks import pool
from gancond.nets.compact import CompactShape
from gancond.nets.diffusion import DiffusionGenerator
from gancond.reconstruction import CHANNEL_MODEL, Reconstructor, calibration, sampling
from gancond.reconstruction.denoising import DenoiseTask
from gancond.reconstruction.settings import choose_settings
from gancond.reconstruction.traits import FIRST_LEVEL, looks_the_same_turned, noise_levels
from gancond.reconstruction.values import Facies
from gancond.training import loop

FIELD = channel_field((512, 512))
SHAPES = [(2, CompactShape(4, (8, 8, 8), (1, 1, 2))), (3, CompactShape(2, (8, 8, 8), (2, 2, 1)))]


def encoded(classes):
    return one_hot(torch.tensor(classes.copy()).long()).movedim(-1, 0).float()


def task_for(image, model=None):
    settings = choose_settings("laptop", image.shape, True, {})
    generator = model.generator if model else DiffusionGenerator(2, int(image.max()) + 1, SHAPES[0][1])
    return DenoiseTask(generator.denoiser, encoded(image), Facies.of(image), settings)


def warped(windows, shape, strength):
    return warp(windows, torch.zeros(len(windows), len(shape)), shape, strength, torch.Generator().manual_seed(0))


def farthest(outputs, inputs, factor=1):
    """How far along the first axis, in the input's cells, the middle outputs look beyond their own cells."""
    middle, distances = outputs.shape[2] // 2, []
    for row in range(middle, middle + 4):
        (gradient,) = torch.autograd.grad(outputs[:, 0, row].sum(), inputs, retain_graph=True)
        rows = gradient.nonzero()[:, 2]
        distances += [factor * row - rows.min(), rows.max() - factor * (row + 1) + 1]
    return max(distances)


@pytest.mark.parametrize(("dims", "shape"), SHAPES)
def test_each_part_looks_no_further_than_its_stated_reach(dims, shape):
    torch.manual_seed(0)
    generator = DiffusionGenerator(dims, 2, shape).eval()
    denoiser, grid = generator.denoiser, (384, *[16] * (dims - 1))
    y, mask = torch.rand(1, 2, *grid, requires_grad=True), torch.ones(1, 1, *grid)
    z = torch.rand(1, 6, *(side // shape.fold for side in grid), requires_grad=True)
    wells = denoiser.read(y, mask)
    assert denoiser.read_reach / 2 < farthest(wells, y, 2 * shape.fold) <= denoiser.read_reach
    assert denoiser.reach / 2 < farthest(denoiser.shares(wells, z[:, :2], 1), z) <= denoiser.reach
    assert generator.reach / 2 < farthest(generator(y, mask, z), y) <= generator.reach


def test_stage_zero_sees_only_the_wells():
    denoiser = DiffusionGenerator(2, 2, SHAPES[0][1]).denoiser
    wells, (first, second) = torch.randn(1, 8, 4, 4), torch.randn(2, 1, 2, 8, 8)
    assert torch.equal(denoiser.shares(wells, first, 0), denoiser.shares(wells, second, 0))
    assert not torch.equal(denoiser.shares(wells, first, 1), denoiser.shares(wells, second, 1))


def test_the_trained_model_gives_the_same_map_in_tiles_and_in_groups(monkeypatch):
    model = Reconstructor.load(CHANNEL_MODEL, "cpu")
    known = np.where(np.random.default_rng(0).random((701, 1003)) < 0.001, channel_field((701, 1003), seed=3), np.nan)
    whole, sizes = model.sample(known, 3), []
    model.generator.tile_cells = 60_000
    monkeypatch.setattr(sampling, "SKETCH_VALUES", 1)
    model.generator.denoiser.stem.register_forward_hook(lambda _, inputs, __: sizes.append(inputs[0][0, 0].numel()))
    assert np.mean(model.sample(known, 3) != whole) < 1e-5  # Rounding may flip a near tie.
    assert max(sizes) <= 60_000 // 4


def test_larger_bodies_get_more_noise():
    def first_level(zoom):
        windows = encoded(np.kron(FIELD, np.ones((zoom, zoom)))[:512, :512]).unflatten(1, (4, 128)).transpose(0, 1)
        levels = noise_levels(pool(windows, 4))
        assert (levels[1:].diff() < 0).all()
        return levels[1]

    assert FIRST_LEVEL <= first_level(1) < 0.7 * first_level(4)


def test_bodies_that_face_one_way_are_never_turned():
    runs = np.random.default_rng(0).integers(3, 9, 300)
    ramps = np.tile(np.repeat(np.arange(300) % 3, runs)[:400], (200, 1))  # Always 0, 1, 2 from west to east.
    assert looks_the_same_turned(encoded(FIELD)) and not looks_the_same_turned(encoded(ramps))
    classes = task_for(ramps).batch(torch.Generator().manual_seed(0))["x"].argmax(1)
    steps = classes.diff(dim=2) % 3
    assert (steps == 2).sum() < 0.2 * (steps == 1).sum()


def test_a_small_image_is_warped_and_trained_on_for_less():
    small, large = task_for(FIELD[:300, :300]), task_for(np.tile(FIELD, (3, 3)))
    assert small.warping > large.warping == 0 and small.steps < large.steps


def test_bodies_of_one_thickness_are_warped_less():
    even, uneven = (np.tile(np.arange(400) ** power // 10 % 2, (300, 1)).astype(int) for power in (1, 0.8))
    assert task_for(even).warping < task_for(uneven).warping == 1


@pytest.mark.parametrize("grid", [(96, 64), (24, 32, 64)])
def test_warps_vary_the_proportions_and_invent_no_facies(grid):
    stripes = np.indices(grid)[-1] // 8 % 2
    windows = torch.cat([encoded(stripes), torch.zeros(1, *grid)]).expand(32, -1, *grid)
    shape = [side // 2 for side in grid]
    slight, full = (warped(windows, shape, strength) for strength in (0.01, 1))
    assert full.shape == (32, 3, *shape) and (full.sum(1) == 1).all() and not full[:, 2].any()
    assert slight[:, 0].flatten(1).mean(1).std() < full[:, 0].flatten(1).mean(1).std()


def test_a_mild_warp_keeps_fractures_one_cell_wide():
    fractures = encoded(np.indices((128, 128))[0] % 8 == 0).expand(32, -1, -1, -1)
    assert warped(fractures, (64, 64), 0.4)[:, 1].mean() == pytest.approx(1 / 8, rel=0.2)


@pytest.mark.parametrize("side", [np.s_[:40], np.s_[-40:], np.s_[:, :40], np.s_[:, -40:]])
def test_a_facies_at_the_margin_of_the_image_is_trained_on(side):
    image = np.zeros((400, 400), int)
    image[side] = 1  # A tenth of the cells, and a fiftieth of what windows drawn uniformly show.
    task, rng = task_for(image), torch.Generator().manual_seed(0)
    assert 0.05 < task.patches(400, rng)[:, 1].mean() < 0.12
    assert 0.05 < torch.cat([task.batch(rng)["sketch"] for _ in range(30)])[:, 1].mean() < 0.12


@pytest.mark.parametrize(
    ("trials", "scarcity", "flattery", "chosen"),
    [
        ({0.3: (1.0, 0.7), 0.6: (2.0, 0.9), 1.0: (3.0, 1.0)}, 0, 0, 0.6),
        ({0.3: (1.0, 0.7), 0.6: (2.0, 0.9), 1.0: (3.0, 1.0)}, 1, 0.1, 1.0),
        ({0.3: (1.05, 0.95), 0.6: (1.0, 1.0)}, 0, 0, 0.3),
        ({0.3: (1.05, 0.95), 0.6: (1.0, 1.0)}, 1, 0, 0.6),
        ({0.3: (1.0, 0.5), 0.6: (2.0, 0.6)}, 0, 0, 0.6),
    ],
)
def test_the_loudness_has_enough_spread_and_then_the_best_patterns(trials, scarcity, flattery, chosen):
    assert calibration.choose(trials, scarcity, flattery) == chosen


def test_louder_noise_spreads_the_trained_model():
    model = Reconstructor.load(CHANNEL_MODEL, "cpu")
    task, spreads = task_for(FIELD, model), []
    for loudness in (0.3, 1.3):
        model.generator.denoiser.loudness.fill_(loudness)
        spreads.append(calibration.trial(model.generator, task, 0, 2)[1])
    assert 0.5 < spreads[0] < spreads[1] - 0.1


@pytest.mark.parametrize("known_share", [0, 0.005])
def test_the_trained_model_keeps_the_share_of_sand_with_and_without_wells(known_share):
    field = channel_field((1024, 1024), seed=5)
    known = np.where(np.random.default_rng(0).random(field.shape) < known_share, field, np.nan)
    assert Reconstructor.load(CHANNEL_MODEL, "cpu").sample(known, 2).mean() == pytest.approx(field.mean(), abs=0.02)


@pytest.mark.parametrize("bfloat16", [False, True])
def test_facies_train_by_diffusion_and_can_be_validated(bfloat16, monkeypatch):
    monkeypatch.setattr(loop, "has_native_bfloat16", lambda device: bfloat16)
    image = np.where(np.indices((120, 150)).sum(0) < 9, np.nan, FIELD[:120, :150])
    model = Reconstructor.fit(image, categorical=True, validation=FIELD[-40:, -40:], device="cpu", progress=False)
    terms = {name.removeprefix("generator/") for name in model.history[-1] if name.startswith("generator/")}
    assert terms == {"adversarial", "known", "roughness", "keeping", "restoring", "patterns", "connectivity"}
    assert "validation/score" in model.history[-1]
    assert round(model.generator.denoiser.loudness.item(), 2) in calibration.LOUDNESS


@pytest.mark.parametrize("options", [{}, {"categorical": True, "architecture": "unet"}])
def test_diffusion_is_for_facies_and_the_compact_networks(options):
    with pytest.raises(ValueError, match="method 'diffusion' needs facies"):
        Reconstructor.fit(FIELD, method="diffusion", **options)
