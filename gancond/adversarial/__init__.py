"""The GAN, its losses and the CycleGAN that the chapters build on."""

from gancond.adversarial.cycle import CycleGAN
from gancond.adversarial.gan import GAN, MinimaxGAN
from gancond.adversarial.losses import discriminator_loss, generator_loss, least_squares_loss

__all__ = ["GAN", "CycleGAN", "MinimaxGAN", "discriminator_loss", "generator_loss", "least_squares_loss"]
