import numpy as np
import pytest
import torch
from torch import nn

from gancond.adversarial.cycle import Pool
from gancond.data.frames import resized_picture
from gancond.data.streets import render_street
from gancond.io.polar import write_polar
from gancond.metrics.polarisation import constraint_scores, dolp_gap, paired_errors, structure
from gancond.polarimetry import STREET_MODEL, Translator, translator
from gancond.polarimetry.generators import build_generators
from gancond.polarimetry.settings import choose_settings
from gancond.polarimetry.tasks import ConstrainedCycleGAN
from gancond.polarimetry.tone import Tone
from gancond.reconstruction import CHANNEL_MODEL

SCENES = [render_street(seed, 32, 48) for seed in range(4)]
RGB, POLAR = [scene.rgb for scene in SCENES[:2]], [scene.polar for scene in SCENES[2:]]
ADMISSIBLE = {"residual": 0, "uncalibrated": 0, "outside_cone": 0, "dark": 0}


def task_for(constraint, task_network=None):
    settings = choose_settings("smoke", {"constraint": constraint})
    torch.manual_seed(0)
    generators = build_generators(settings, Tone(black=0, gain=1, power=1))
    for parameter in generators.parameters():
        nn.init.normal_(parameter, std=0.1)
    # Levels of (1, 1, 0, 0), which lie outside the cone.
    generators["xy"].network.head.conv.bias.data.view(4, 8)[:, 4:] = torch.tensor([2.0, 2, -2, -2])
    samplers = [lambda n, rng, c=channels: torch.rand(n, c, 32, 32, generator=rng) for channels in (3, 4)]
    task = ConstrainedCycleGAN(generators, samplers, settings, task_network)
    return task, task.batch(torch.Generator().manual_seed(0))


def reaches(term, network):
    gradients = torch.autograd.grad(term, list(network.parameters()), retain_graph=True, allow_unused=True)
    return any(gradient is not None and gradient.any() for gradient in gradients)


@pytest.mark.parametrize("constraint", ["none", "relaxed", "projected", "proximal"])
def test_each_term_reaches_the_right_generators(constraint):
    task, batch = task_for(constraint, nn.Conv2d(3, 5, 3))
    terms = task.generator_terms(batch)
    reached = {name: {way for way, g in task.g.items() if reaches(term, g)} for name, term in terms.items()}
    expected = {"fool_x": {"yx"}, "fool_y": {"xy"}} | dict.fromkeys(("cycle_x", "cycle_y", "consistency"), {"xy", "yx"})
    penalties = {"none": [], "projected": ["calibration"]}.get(constraint, ["calibration", "cone"])
    assert reached == expected | dict.fromkeys(penalties, {"xy"})


def test_algorithm_6_shows_the_discriminator_only_projected_images():
    task, batch = task_for("projected")
    task.generator_terms(batch)
    gaps = {
        name: (batch[name][:, ::2].sum(1) - batch[name][:, 1::2].sum(1)).abs().max()
        for name in ("y", "fake_y", "raw_y")
    }
    assert gaps["y"] < 1e-5 and gaps["fake_y"] < 1e-5 and gaps["raw_y"] > 0.01


def test_the_pool_gives_back_earlier_images():
    pool, slot = Pool(2, (1, 1, 1)), torch.tensor([1])
    shown = [pool(torch.full((1, 1, 1, 1), k), slot, torch.tensor([k != 2])).item() for k in (1.0, 2.0, 3.0, 4.0)]
    assert shown == [1, 2, 1, 3]


@pytest.mark.parametrize("architecture", ["compact", "resnet9"])
@pytest.mark.parametrize("constraint", ["none", "projected", "exact"])
def test_a_saved_model_translates_any_size_alike(tmp_path, constraint, architecture):
    model = Translator.fit(RGB, POLAR, constraint=constraint, architecture=architecture, progress=False)
    model.save(tmp_path / "model")
    for shape in [(37, 53), (1, 1), (3, 200)]:
        photograph = np.random.default_rng(0).integers(0, 256, (*shape, 3), np.uint8)
        frame = model.translate(photograph, seed=1)
        assert frame.shape == (*shape, 4) and model.to_colour(frame).shape == photograph.shape
        np.testing.assert_array_equal(Translator.load(tmp_path / "model").translate(photograph, seed=1), frame)
        assert constraint == "none" or constraint_scores([frame]) == ADMISSIBLE


def test_twelve_bit_frames_give_twelve_bit_translations():
    model = Translator.fit(RGB, [frame.astype(np.uint16) * 16 for frame in POLAR], progress=False)
    frame = model.translate(RGB[0])
    assert frame.dtype == np.uint16 and 255 < frame.max() <= 4095 and constraint_scores([frame]) == ADMISSIBLE


def test_training_resumes_exactly_and_never_from_other_data(tmp_path, capsys, monkeypatch):
    def interrupt(self, step, measures):
        if step == 2:
            raise KeyboardInterrupt

    first = Translator.fit(RGB, POLAR)
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr("gancond.training.progress.Progress.report", interrupt)
        Translator.fit(RGB, POLAR, checkpoints=tmp_path)
    again = Translator.fit(RGB, POLAR, checkpoints=tmp_path)
    assert "resuming from step 2" in capsys.readouterr().out
    np.testing.assert_array_equal(first.translate(RGB[0]), again.translate(RGB[0]))
    Translator.fit(RGB, POLAR[:1], checkpoints=tmp_path)
    assert "resuming" not in capsys.readouterr().out


def test_bad_input_is_refused_before_training(tmp_path):
    write_polar(tmp_path / "a.tif", POLAR[0])
    write_polar(tmp_path / "b.tif", POLAR[0].astype(np.uint16))
    faults = {
        "mix uint16 and uint8": (RGB, tmp_path, {}),
        "is black": (RGB, [0 * POLAR[0]], {}),
        r"\(H, W, 4\)": (RGB, RGB, {}),
        "did you mean constraint": (RGB, POLAR, {"constraints": "exact"}),
        "mu = -1": (RGB, POLAR, {"mu": -1}),
    }
    for message, (rgb, polar, settings) in faults.items():
        with pytest.raises(ValueError, match=message):
            Translator.fit(rgb, polar, **settings)
    with pytest.raises(ValueError, match="holds a Reconstructor"):
        Translator.load(CHANNEL_MODEL)


@pytest.fixture(scope="module")
def shipped():
    return Translator.load(STREET_MODEL)


def test_the_shipped_model_halves_the_blind_errors(shipped):
    scenes = [render_street(seed) for seed in range(50_000, 50_030)]
    frames = shipped.translate(np.stack([scene.rgb for scene in scenes]))
    errors = paired_errors(frames, [scene.polar for scene in scenes])
    assert errors["dolp_error"] <= errors["dolp_error_blind"] / 2
    assert errors["angle_error"] <= errors["angle_error_blind"] / 2
    assert structure(frames, [scene.rgb for scene in scenes]) > 0.9
    np.testing.assert_array_equal(frames[7], shipped.translate(scenes[7].rgb))


def test_strips_equal_the_whole_and_seeds_differ(shipped, monkeypatch):
    photograph = render_street(9, 150, 497).rgb
    whole = shipped.translate(photograph).astype(int)
    assert (shipped.translate(photograph, seed=1) != shipped.translate(photograph, seed=2)).mean() > 0.1
    monkeypatch.setattr(translator, "STRIP_PIXELS", 5000)
    assert (shipped.translate(photograph) != whole).mean() < 1e-3


def test_black_white_and_one_pixel_objects(shipped):
    photograph = np.zeros((300, 400, 3), np.uint8)
    assert constraint_scores([shipped.translate(photograph), shipped.translate(~photograph)]) == ADMISSIBLE
    photograph[123, 45] = 200
    assert np.argwhere(shipped.translate(photograph).sum(-1) > 50).tolist() == [[123, 45]]


def test_a_kitti_frame_keeps_its_size(shipped):
    assert shipped.translate(np.resize(RGB[0], (375, 1242, 3))).shape == (375, 1242, 4)


def test_all_files_share_the_scale_of_the_brightest():
    dim, top_of_word = POLAR[0].astype(np.uint16), np.full(POLAR[1].shape, 4095 << 4, np.uint16)
    assert Translator.fit(RGB, [dim, top_of_word], progress=False).white == 65535


def test_a_resize_keeps_the_fourth_angle():
    small = resized_picture(np.tile(np.uint8([12, 9, 5, 8]), (8, 8, 1)), (4, 4))
    np.testing.assert_allclose(small.movedim(0, -1), np.tile([12, 9, 5, 8], (4, 4, 1)), atol=1e-4)


@pytest.mark.parametrize("level", [0, 255])
def test_black_and_saturated_frames_give_no_nan(level):
    flat = [np.full_like(POLAR[0], level)]
    scores = paired_errors(flat, flat) | constraint_scores(flat) | {"gap": dolp_gap(flat, flat)}
    assert np.isfinite([*scores.values(), structure(flat, RGB[:1])]).all()
    history = Translator.fit(RGB, [*flat, POLAR[0]], progress=False).history
    assert np.isfinite(list(history[-1].values())).all()
