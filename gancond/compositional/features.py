"""All that the classifiers learn from, read through the backbone once."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import avg_pool2d

from gancond.compositional.backbone import BATCH, Backbone
from gancond.compositional.finder import at_pixels
from gancond.compositional.occluders import TRAINING_OCCLUDERS, occlude_for_training
from gancond.compositional.pictures import Pictures

MOST_COPIES = 1500
MOST_CLEAN = 600


@dataclass(frozen=True)
class OccludedCopies:
    labels: Tensor
    hidden: Tensor  #: (n, 1, H / 16, W / 16): the share of each cell that is hidden.
    middle: Tensor
    top: Tensor
    greyed: Tensor  #: ``top`` again, with the occluders turned grey.


class TrainingFeatures:
    """Each kind of feature is made when first asked for. ``least`` is how many occluded copies a small set gets."""

    def __init__(self, backbone: Backbone, pictures: Pictures, seed: int = 0, least: int = 600) -> None:
        self.backbone, self.pictures, self.seed, self.least = backbone, pictures, seed, least
        self.labels = torch.tensor(pictures.labels, device=backbone.device)

    @cached_property
    def _unoccluded(self) -> tuple[Tensor, Tensor]:
        every = -(-len(self.labels) // MOST_CLEAN)
        looks = enumerate(self.backbone.looks(self.pictures.images))
        tops, middles = zip(
            *((look.top.half(), look.middle[: 0 if k % every else None].half()) for k, look in looks), strict=True
        )
        return torch.cat(tops), torch.cat(middles)

    @property
    def clean(self) -> Tensor:
        """The top features of every picture."""
        return self._unoccluded[0]

    @property
    def clean_middle(self) -> Tensor:
        """The middle features, which are large, of about ``MOST_CLEAN`` pictures."""
        return self._unoccluded[1]

    @cached_property
    def clutter(self) -> Tensor:
        """Pictures of nothing in particular, for the outlier models."""
        rng, shape = np.random.default_rng([self.seed, 1]), self.pictures.images.shape[1:3]
        each = range(2 + self.least // 30)
        return self.backbone.tops(np.stack([paint(shape, rng) for paint in TRAINING_OCCLUDERS.values() for _ in each]))

    @cached_property
    def copies(self) -> OccludedCopies:
        rng, images = np.random.default_rng([self.seed, 2]), self.pictures.images
        rows = np.resize(rng.permutation(len(images)), np.clip(len(images), self.least, MOST_COPIES))
        batches = []
        for start in range(0, len(rows), BATCH):
            chosen = rows[start : start + BATCH]
            pairs = [occlude_for_training(image, images, rng) for image in images[chosen]]
            covered, masks = map(np.stack, zip(*pairs, strict=True))
            hidden = avg_pool2d(torch.tensor(masks, device=self.backbone.device)[:, None].float(), 16)
            first = self.backbone.look(covered)
            second = self.backbone.look(covered, at_pixels(hidden, masks.shape[1:]) > 0.5)
            batches.append((self.labels[chosen], hidden, first.middle.half(), first.top.half(), second.top.half()))
        return OccludedCopies(*map(torch.cat, zip(*batches, strict=True)))
