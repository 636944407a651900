import numpy as np
import pytest
import torch
from scipy import ndimage

from gancond.nets.blocks import blur, blur_reach
from gancond.nets.compact import CompactGenerator, CompactShape
from gancond.nets.discriminators import PatchGAN
from gancond.nets.unet_res import UNetRes


@pytest.mark.parametrize("grid", [(30, 450), (200, 7, 9)])
def test_blur_agrees_with_scipy(grid):
    x = np.random.default_rng(0).random(grid, np.float32)
    top, bottom = (ndimage.gaussian_filter(a, 1.5, mode="constant", radius=blur_reach(1.5)) for a in (x, x * 0 + 1))
    np.testing.assert_allclose(blur(torch.tensor(x)[None, None], 1.5)[0, 0], top / bottom, atol=1e-5)


def test_unet_res_and_patchgan_follow_tables_c9_and_c4():
    with torch.device("meta"):
        generator, shapes = UNetRes(3), []
        for layer in [generator.stem, *generator.downs, *generator.blocks, *generator.ups]:
            layer.register_forward_hook(lambda _, __, output: shapes.append(output.shape[1:3]))
        image = generator(torch.zeros(1, 3, 160, 160), torch.zeros(1, 1, 160, 160), torch.zeros(1, 4, 20, 20))
        (logits,) = PatchGAN(3)(image)
    down, up = [(64, 160), (128, 80), (256, 40), (512, 20)], [(256, 40), (128, 80), (64, 160)]
    assert shapes == [*down, *[(256, 20)] * 6, *up]
    assert (image.shape, logits.shape) == ((1, 3, 160, 160), (1, 1, 10, 10))


@pytest.mark.parametrize(
    ("build", "dims"),
    [
        (lambda: CompactGenerator(2, 2, CompactShape(4, (8, 8, 8), (1, 2, 2)), True), 2),
        (lambda: CompactGenerator(2, 2, CompactShape(4, (8, 8, 8), (2, 1, 1)), False), 2),
        (lambda: CompactGenerator(3, 2, CompactShape(2, (8, 8, 8), (1, 1, 1)), False), 3),
        (lambda: UNetRes(2, 8), 2),
    ],
)
def test_no_output_depends_on_an_input_beyond_the_stated_reach(build, dims):
    torch.manual_seed(0)
    generator = build().eval()
    grid = (640, *[generator.stride] * (dims - 1))
    y = torch.randn(1, 2, *grid, requires_grad=True)
    output = generator(y, torch.ones(1, 1, *grid), torch.randn(1, *generator.noise_shape(grid)))
    for row in range(320, 320 + generator.stride):
        (gradient,) = torch.autograd.grad(output[:, :, row].sum(), y, retain_graph=True)
        farthest = (gradient.nonzero()[:, 2] - row).abs().max()
        assert generator.reach / 2 < farthest <= generator.reach
