import numpy as np
import pytest
import torch
from scipy.optimize import minimize

from gancond import optics
from gancond.data.shading import fresnel
from gancond.data.street_layout import GLASS, ROAD
from gancond.data.streets import render_street
from gancond.io import read_polar

ANGLE_SETS = [optics.ANGLES, (0, 60, 120), (10, 35, 80, 115, 170)]


def random_stokes(count=2000, most=1.0, seed=0):
    rng = torch.Generator().manual_seed(seed)
    s0, degree, turn = torch.rand(3, count, generator=rng, dtype=torch.float64)
    degree = (1.3 * degree).clamp_max(1) * most
    return torch.stack([s0, s0 * degree * (7 * turn).cos(), s0 * degree * (7 * turn).sin()], -1)


@pytest.mark.parametrize("angles", ANGLE_SETS)
def test_intensities_follow_maluss_law_and_give_the_state_back(angles):
    y = 0.6 * torch.tensor(np.cos(np.radians(np.array(angles) - 170.0)) ** 2) + 0.2
    s = optics.to_stokes(y, angles)
    assert (s[0], optics.degree(s), optics.angle(s)) == pytest.approx((1, 0.6, 170))
    torch.testing.assert_close(optics.to_intensities(s, angles), y)


def test_the_printed_inverse_agrees_only_on_calibrated_pixels():
    y = optics.to_intensities(random_stokes())
    torch.testing.assert_close(optics.to_stokes(y, printed=True), optics.to_stokes(y))
    odd = torch.tensor([1.0, 0, 1, 0])
    assert (optics.to_stokes(odd)[0], optics.to_stokes(odd, printed=True)[0]) == (1, 2)
    with pytest.raises(ValueError, match="three angles"):
        optics.calibration((0, 90, 180))


@pytest.mark.parametrize("angles", ANGLE_SETS)
def test_a_valid_image_has_no_loss_and_is_its_own_projection(angles):
    y = optics.to_intensities(random_stokes(), angles)
    for loss in (optics.calibration_loss, optics.cone_loss, optics.proximal_loss):
        assert loss(y, angles) < 1e-12
    torch.testing.assert_close(optics.project(y, angles), y)


def test_losses_on_a_pixel_worked_by_hand():
    assert optics.calibration_loss(torch.tensor([1.0, 0, 1, 0])) == pytest.approx(1)
    y = optics.to_intensities(torch.tensor([1.0, 3, 0]))
    assert (optics.cone_loss(y), optics.proximal_loss(y)) == pytest.approx((8, 2))
    assert optics.violations(y)["outside_cone"] == 1


def test_projection_is_the_nearest_point_and_idempotent():
    s = torch.randn(20, 3, generator=torch.Generator().manual_seed(0), dtype=torch.float64)
    projected = optics.project_cone(s)
    torch.testing.assert_close(optics.project_cone(projected), projected)
    assert (projected == 0).all(1).any()
    cone = {"type": "ineq", "fun": lambda p: p[0] - np.hypot(p[1], p[2])}
    for point, ours in zip(s.numpy(), projected.numpy(), strict=True):
        solved = minimize(lambda p, point=point: np.sum((p - point) ** 2), [3, 0.1, 0.1], constraints=cone, tol=1e-12)
        np.testing.assert_allclose(ours, solved.x, atol=5e-3)


def test_black_pixels_give_no_nan_even_in_gradients():
    y = torch.zeros(3, 4, requires_grad=True)
    s = optics.to_stokes(y)
    (optics.project(y).sum() + optics.proximal_loss(y) + optics.degree(s).sum()).backward()
    assert y.grad.isfinite().all() and optics.angle(s).isfinite().all()


@pytest.mark.parametrize("white", [255, 1023, 4095, 65535])
@pytest.mark.parametrize("scale", [0.02, 1, 5])
def test_rounding_is_admissible_in_exact_arithmetic(white, scale):
    rng = torch.Generator().manual_seed(1)
    clean = optics.to_intensities(random_stokes(20_000)) * white * scale
    y = torch.cat([clean, torch.randn(20_000, 4, generator=rng) * white * scale])
    rounded = optics.quantise(y, white)
    a, b, c, d = rounded.numpy().astype(np.int64).T
    assert (a + c == b + d).all() and (a + c > 0).all() and ((a - c) ** 2 + (b - d) ** 2 <= (a + c) ** 2).all()
    assert rounded.numpy().max() <= white
    assert torch.equal(optics.quantise(rounded, white), rounded)
    if scale <= 1:
        assert (rounded[: len(clean)].double() - clean).abs().max() <= 2


@pytest.mark.parametrize("angles", ANGLE_SETS[1:])
def test_rounding_stays_in_the_cone_at_other_angles(angles):
    y = optics.to_intensities(random_stokes(20_000), angles) * 400
    found = optics.violations(optics.quantise(y, 255, angles), angles)
    assert (found["outside_cone"], found["dark"]) == (0, 0) and found["residual"] < 0.01


@pytest.mark.parametrize("angles", ANGLE_SETS)
def test_flips_and_turns_move_the_angle_with_the_pixels(angles):
    s = random_stokes(12, 0.9).view(3, 4, 3)
    y, alpha = optics.to_intensities(s, angles), optics.angle(s)
    moves = [
        (optics.mirror(y, angles), -alpha.flip(1)),
        (optics.mirror(y, angles, vertical=True), -alpha.flip(0)),
        *((optics.turn(y, k, angles), alpha.rot90(k) + 90 * k) for k in (1, 2, -1)),
    ]
    for moved, expected in moves:
        assert optics.angle_gap(optics.angle(optics.to_stokes(moved, angles)), expected).max() < 1e-6


@pytest.mark.parametrize("layout", ["IMX250MZR", "45 0 / 90 135", "0,45,135,90"])
@pytest.mark.parametrize("shape", [(8, 10), (7, 9)])
def test_demosaicing_recovers_ramps(layout, shape):
    rows, columns = np.indices(shape)
    truth = {alpha: alpha + 2.0 * rows + 3 * columns for alpha in optics.ANGLES}
    raw = np.choose(2 * (rows % 2) + columns % 2, [truth[alpha] for alpha in optics.parse_layout(layout)])
    frame = optics.demosaic(torch.tensor(raw), layout).numpy()
    np.testing.assert_allclose(frame[1:-1, 1:-1], np.stack(list(truth.values()), -1)[1:-1, 1:-1])
    assert np.abs(frame - np.stack(list(truth.values()), -1)).max() <= 5


def test_a_real_mosaic_agrees_with_polanalyser(real_data):
    import cv2
    import polanalyser

    path = real_data / "polar/polanalyser/polarizer_IMX250MZR.png"
    theirs = np.stack(polanalyser.demosaicing(cv2.imread(str(path), 0), polanalyser.COLOR_PolarMono), -1)[2:-2, 2:-2]
    assert np.abs(read_polar(path, layout="IMX250MZR")[2:-2, 2:-2].astype(int) - theirs).max() <= 1
    part = theirs[::16, ::16]
    expected = polanalyser.calcLinearStokes(list(np.moveaxis(part, -1, 0)), np.radians(optics.ANGLES))
    s = optics.to_stokes(torch.tensor(part))
    np.testing.assert_allclose(s, expected, atol=1e-3)
    clear = optics.degree(s) > 0.05
    assert (
        optics.angle_gap(optics.angle(s), torch.tensor(np.degrees(polanalyser.cvtStokesToAoLP(expected))))[clear].max()
        < 0.01
    )


def test_the_renderer_obeys_optics():
    assert fresnel(np.cos(np.arctan(1.5)), 1.5)[1] == pytest.approx(0, abs=1e-12)
    scene = render_street(3)
    s = torch.tensor(scene.stokes)
    assert optics.degree(s).max() <= 1
    assert optics.angle_gap(optics.angle(s)[scene.material == ROAD], 0).median() < 5
    assert optics.degree(s)[scene.material == GLASS].mean() > 2 * optics.degree(s)[scene.material == ROAD].mean()
    assert 0 < np.abs(scene.polar - optics.to_intensities(s).numpy()).mean() < 2
    assert len(scene.boxes) and np.array_equal(render_street(3).polar, scene.polar)
