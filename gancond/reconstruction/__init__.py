"""Chapter 2: images from a few known pixels, and subsurface maps from a few wells."""

from gancond.reconstruction.reconstructor import CHANNEL_MODEL, Reconstructor
from gancond.reconstruction.settings import Settings

__all__ = ["CHANNEL_MODEL", "Reconstructor", "Settings"]
