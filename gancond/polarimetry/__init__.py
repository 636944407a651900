"""Chapter 3: from colour photographs to polarimetric frames that obey optics."""

from gancond.polarimetry.dataset import TranslationError, translate_dataset
from gancond.polarimetry.settings import Settings
from gancond.polarimetry.translator import STREET_MODEL, Translator

__all__ = ["STREET_MODEL", "Settings", "TranslationError", "Translator", "translate_dataset"]
