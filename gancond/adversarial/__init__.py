"""The GAN losses that the chapters build on."""

from gancond.adversarial.losses import discriminator_loss, generator_loss

__all__ = ["discriminator_loss", "generator_loss"]
