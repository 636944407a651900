"""Chapter 2: images from a few known pixels, and subsurface maps from a few wells."""

from gancond.reconstruction.reconstructor import Reconstructor
from gancond.reconstruction.settings import Settings

__all__ = ["Reconstructor", "Settings"]
