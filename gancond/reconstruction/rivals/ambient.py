"""GANs that never see a whole image."""

from typing import Any

import torch
from torch import Tensor, nn

from gancond.adversarial import GAN
from gancond.nets.blocks import Up, blur, conv, residuals
from gancond.reconstruction.masks import random_pixels
from gancond.reconstruction.rivals.latent import known_error
from gancond.training import Batch


def filled(x: Tensor, mask: Tensor) -> Tensor:
    """The known pixels, and an average of those nearby everywhere. A network learns from this sooner than from dots."""
    return torch.cat([x * mask, mask, blur(x * mask, 1.2) / (blur(mask, 1.2) + 1e-3)], 1)


class AmbientGAN(GAN):
    """Eq. 2.16: mask each sample as the data were masked, and let D compare the two.

    ``maps`` and ``masks`` are all the data. D reads :func:`filled` images, of ``2 * channels + 1`` channels.
    """

    def __init__(self, g: nn.Module, d: nn.Module, maps: Tensor, masks: Tensor, latent: int, **options: Any) -> None:
        super().__init__(g, d, maps * masks, latent, labels=masks, **options)
        self.density = masks.mean().item()

    def judge(self, samples: Tensor, batch: Batch) -> Tensor:
        return self.d(filled(samples, batch["y"]))


class UNIR(AmbientGAN):
    """Eq. 2.17: G completes a map. Masked anew, its image must pass for a map, and be completed to itself.

    G reads :func:`filled` images too.
    """

    lam = 10.0  # With less, G can settle on a wrong completion that D accepts, such as the negative.

    def batch(self, rng: torch.Generator) -> Batch:
        batch = super().batch(rng)
        return batch | {"new_mask": random_pixels(batch["x"], self.density, rng)}

    def generate(self, batch: Batch) -> Tensor:
        return self.g(filled(batch["x"], batch["y"]))

    def judge(self, samples: Tensor, batch: Batch) -> Tensor:
        return self.d(filled(samples, batch["y" if samples is batch["x"] else "new_mask"]))

    def generator_terms(self, batch: Batch) -> dict[str, Tensor]:
        first, mask = self.fake(batch).detach(), batch["new_mask"]
        again = known_error(self.g(filled(first, mask)), first, mask).mean()
        return super().generator_terms(batch) | {"cycle": self.lam * again}


class Completer(nn.Sequential):
    """A generator for :class:`UNIR`, from :func:`filled` images to whole ones."""

    def __init__(self, channels: int, width: int = 32) -> None:
        stem = conv(2, 16 * (2 * channels + 1), width, 1)
        super().__init__(nn.PixelUnshuffle(4), stem, residuals(2, width, 1), Up(2, width, channels, 4, 3), nn.Tanh())
