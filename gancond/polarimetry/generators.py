"""The generators between colour, (n, 3, H, W), and four intensities, (n, 4, H, W), both from 0 to 1."""

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import avg_pool2d

from gancond.nets.translation import GuidedUNet, ImageNetwork, ResNet9
from gancond.optics import degree, to_intensities, to_stokes
from gancond.polarimetry.settings import Settings
from gancond.polarimetry.tone import Tone, luminance


class Free(ImageNetwork):
    """The thesis's kind of generator: each channel comes through a tanh, and nothing ties them together."""

    def __init__(self, network: ImageNetwork) -> None:
        super().__init__()
        self.network = network

    def maps(self, image: Tensor, z: Tensor | None = None) -> Tensor:
        return self.network.maps(2 * image - 1)

    def finish(self, maps: Tensor, image: Tensor) -> Tensor:
        return (self.network.finish(maps, 2 * image - 1).tanh() + 1) / 2


def into_disc(vectors: Tensor) -> Tensor:
    r""":math:`v / \sqrt{1 + \|v\|^2}` along axis 1, which takes the plane inside the unit circle."""
    return vectors * (1 + vectors.square().sum(1, keepdim=True)).rsqrt()


class Polariser(ImageNetwork):
    """Takes s0 from the photograph's luminance, and predicts (s1, s2) / s0 inside the unit circle."""

    stretch: Tensor

    def __init__(self, network: ImageNetwork, tone: Tone) -> None:
        super().__init__()
        self.network, self.tone = network, tone
        self.register_buffer("stretch", torch.ones(2))

    @torch.no_grad()
    def match_degrees(self, photographs: Tensor, frames: Tensor) -> None:
        """Fit a gain and a power that give ``photographs`` the same spread of degrees as ``frames``.

        On scenes unlike those that it learned from, a regression hedges towards no polarisation.
        """
        made = torch.cat([self.polarisation(luminance(part), None) for part in photographs.to(self.stretch).split(8)])
        real = degree(to_stokes(avg_pool2d(frames, 2).movedim(1, -1)))
        levels = np.linspace(0.3, 0.97, 30)  # Below these, a measured degree is mostly noise.
        degrees = [np.quantile(d.cpu().numpy(), levels).clip(1e-3, 0.95) for d in (made.norm(dim=1), real)]
        ours, theirs = (np.log(d / np.sqrt(1 - d**2)) for d in degrees)
        power = np.clip((theirs.std() + 1e-6) / (ours.std() + 1e-6), 1, 2)
        self.stretch.copy_(torch.tensor([np.exp(np.mean(theirs - power * ours)), power]))

    def polarisation(self, grey: Tensor, z: Tensor | None) -> Tensor:
        return into_disc(self.network(2 * grey - 1, z))

    def maps(self, image: Tensor, z: Tensor | None = None) -> Tensor:
        return self.network.maps(2 * luminance(image) - 1, z)

    def finish(self, maps: Tensor, image: Tensor) -> Tensor:
        grey = luminance(image)
        s0 = self.tone.s0(grey)
        vectors, (gain, power) = self.network.finish(maps, 2 * grey - 1), self.stretch
        # exp and log are several times faster than a fractional power.
        scale = (vectors.square().sum(1, keepdim=True) + 1e-12).log().mul((power - 1) / 2).exp().mul(gain)
        stokes = torch.cat([s0, s0 * into_disc(scale * vectors)], 1)
        return to_intensities(stokes.movedim(1, -1)).movedim(-1, 1)


class Colouriser(ImageNetwork):
    """The way back. It reads s0 alone, so no colour can be smuggled through the polarisation."""

    def __init__(self, network: ImageNetwork, tone: Tone) -> None:
        super().__init__()
        self.network, self.tone = network, tone

    def grey(self, y: Tensor) -> Tensor:
        return self.tone.luminance(y.sum(1, keepdim=True) / 2)

    def coloured(self, grey: Tensor) -> Tensor:
        return grey + self.network(2 * grey - 1) / 8

    def maps(self, image: Tensor, z: Tensor | None = None) -> Tensor:
        return self.network.maps(2 * self.grey(image) - 1)

    def finish(self, maps: Tensor, image: Tensor) -> Tensor:
        grey = self.grey(image)
        return grey + self.network.finish(maps, 2 * grey - 1) / 8


def build_generators(settings: Settings, tone: Tone) -> nn.ModuleDict:
    """``xy``, from colour to intensities, and ``yx``."""

    def network(inputs: int, outputs: int, noise: int = 0, thinner: int = 1) -> ImageNetwork:
        widths = [max(8, width // thinner) for width in settings.widths]
        if settings.architecture == "resnet9":
            return ResNet9(inputs, outputs, widths[0], noise)
        return GuidedUNet(inputs, outputs, widths, noise)

    if settings.constraint != "exact":
        return nn.ModuleDict({"xy": Free(network(3, 4)), "yx": Free(network(4, 3))})
    return nn.ModuleDict(
        {"xy": Polariser(network(1, 2, settings.noise), tone), "yx": Colouriser(network(1, 3, thinner=3), tone)}
    )
