import numpy as np
import pytest
import torch
from scipy import ndimage

from gancond.nets.blocks import blur, blur_reach
from gancond.nets.compact import CompactGenerator, CompactShape
from gancond.nets.discriminators import PatchGAN
from gancond.nets.thesis import DCGAN, GENERATORS


@pytest.mark.parametrize("grid", [(30, 450), (200, 7, 9)])
def test_blur_agrees_with_scipy(grid):
    x = np.random.default_rng(0).random(grid, np.float32)
    top, bottom = (ndimage.gaussian_filter(a, 1.5, mode="constant", radius=blur_reach(1.5)) for a in (x, x * 0 + 1))
    np.testing.assert_allclose(blur(torch.tensor(x)[None, None], 1.5)[0, 0], top / bottom, atol=1e-5)


def layer_shapes(network, *inputs):
    """The channels and side after each convolution that is larger than 1 x 1, and the network's output."""
    shapes = []
    for layer in network.modules():
        if isinstance(layer, torch.nn.Conv2d | torch.nn.ConvTranspose2d) and layer.kernel_size != (1, 1):
            layer.register_forward_hook(lambda _, __, output: shapes.append(tuple(output.shape[1:3])))
    return shapes, network(*inputs)


def down(side):
    return [(64, side), (128, side // 2), (256, side // 4), (512, side // 8)]


def up(side):
    return [(256, side // 4), (128, side // 2), (64, side)]


TABLES = {
    "C.1": ("dcgan", 28, [(128, 14), (64, 28)]),
    "C.2": ("unet_res_cifar", 32, [*down(32)[:3], *[(256, 8)] * 12, (256, 16), (128, 32), (64, 32)]),
    "C.3": ("unet_res", 128, [*down(128), *[(256, 16)] * 18, *up(128)]),
    "C.5": ("up_dil", 160, [*up(160), (64, 160), (128, 160), (256, 160), (512, 160)]),
    "C.6": ("up_encdec", 160, [*up(160), (64, 80), (128, 40), (256, 20), *up(160)]),
    "C.7": ("unet", 160, [*down(160), *up(160)]),
    "C.8": ("res", 160, [*down(160), *[(256, 20)] * 18, *up(160)]),
    "C.9": ("unet_res", 160, [*down(160), *[(256, 20)] * 18, *up(160)]),
}


@pytest.mark.parametrize("table", TABLES)
def test_generators_follow_appendix_c(table):
    name, side, expected = TABLES[table]
    with torch.device("meta"):
        generator = DCGAN(3, (side, side)) if name == "dcgan" else GENERATORS[name](3, 64, True)
        y, z = torch.zeros(1, 3, side, side), torch.zeros(1, *generator.noise_shape((side, side)))
        shapes, _ = layer_shapes(generator, y, y[:, :1], z)
    assert shapes == [*expected, (3, side)]


@pytest.mark.parametrize(("side", "levels", "dense"), [(28, 2, True), (32, 3, True), (128, 4, True), (160, 4, False)])
def test_discriminators_follow_tables_c1_to_c4(side, levels, dense):
    with torch.device("meta"):
        network = PatchGAN(3, 64, levels, (side, side) if dense else None)
        shapes, (logits,) = layer_shapes(network, torch.zeros(1, 3, side, side))
    assert shapes[:levels] == down(side // 2)[:levels]
    assert logits.shape == ((1, 1) if dense else (1, 1, 10, 10))


@pytest.mark.parametrize(
    ("build", "dims"),
    [
        (lambda: CompactGenerator(2, 2, CompactShape(4, (8, 8, 8), (1, 2, 2)), True), 2),
        (lambda: CompactGenerator(2, 2, CompactShape(4, (8, 8, 8), (2, 1, 1)), False), 2),
        (lambda: CompactGenerator(3, 2, CompactShape(2, (8, 8, 8), (1, 1, 1)), False), 3),
        *((lambda make=make: make(2, 8, False), 2) for make in GENERATORS.values()),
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
