"""The protocol of section 2.4.2, for sets of images.

A fifth of each split gives the constraint maps and is then removed, so that no map belongs to an image that the
discriminator or a score takes as real.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from gancond.data.image_sets import ImageSet
from gancond.data.patches import constraint_maps
from gancond.metrics.extractors import Extractor
from gancond.metrics.frechet import frechet_distance

MOST_MAPS = 500
DRAWS = 4


def split_fifth(images: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Four images in five, and the fifth."""
    return np.delete(images, np.s_[::5], 0), images[::5]


@dataclass(frozen=True)
class Trial:
    """Maps to reconstruct, the images that they came from, and other ``real`` images. All are (n, H, W, channels)."""

    real: np.ndarray
    truth: np.ndarray
    known: np.ndarray
    extractor: Extractor

    @classmethod
    def of(cls, images: np.ndarray, density: float, extractor: Extractor) -> Self:
        if len(images) < 6:
            raise ValueError(f"a split of {len(images)} images is too small to score; it needs 6")
        real, truth = split_fifth(images[: 5 * MOST_MAPS])
        return cls(real, truth, constraint_maps(truth, density).astype(np.float32), extractor)

    @cached_property
    def real_features(self) -> np.ndarray:
        return self.extractor.features(self.real).numpy()

    def score(self, samples: np.ndarray) -> dict[str, float]:
        """Score (maps, draws, H, W, channels) from 0 to 255. Errors are on the thesis's scale, from -1 to 1.

        Returns:
            ``mse`` at the known pixels (eq. 2.27); ``error``, the same over the whole image; ``frechet``; and
            ``spread``, the difference of two draws over that of a draw and the truth, which is 0 for one draw.
        """
        features = self.extractor.features(samples.reshape(-1, *samples.shape[2:]))
        errors = (samples - self.truth[:, None]) / 127.5
        return {
            "mse": float(np.square(errors).mean(1)[~np.isnan(self.known)].mean()),
            "error": float(np.square(errors).mean()),
            "frechet": frechet_distance(self.real_features, features.numpy()),
            "spread": float(np.abs(errors[:, 0] - errors[:, -1]).mean() / np.abs(errors).mean()),
        }

    def run(self, sample_each: Callable[[np.ndarray, int], np.ndarray]) -> dict[str, float]:
        """Score as many samples as there are real images."""
        return self.score(sample_each(self.known, DRAWS))


def split_validation(data: ImageSet) -> tuple[np.ndarray, np.ndarray]:
    """The images to train on, and a random sixth of them, or the thesis's 5,000 if that is fewer, for validation."""
    order = np.random.default_rng(0).permutation(len(data.train))
    validation, train = np.split(order, [min(5000, len(order) // 6)])
    return data.train[train], data.train[validation]
