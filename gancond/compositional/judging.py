"""What every classifier gives, and the ordinary head that the Compositional Net is compared with."""

from collections.abc import Mapping
from typing import NamedTuple, Protocol

import numpy as np
import torch
from sklearn.linear_model import LogisticRegression

from gancond.compositional.backbone import Backbone, Look
from gancond.compositional.features import TrainingFeatures


class Verdict(NamedTuple):
    scores: np.ndarray  #: (n, classes) logits.
    occlusion: np.ndarray  #: (n, h, w) log odds that each cell is hidden.

    @property
    def labels(self) -> np.ndarray:
        return self.scores.argmax(1)


class Judge(Protocol):
    backbone: Backbone

    def judge(self, look: Look) -> Verdict: ...


def judge_all(models: Mapping[str, Judge], images: np.ndarray) -> dict[str, Verdict]:
    """The verdicts of ``models``, which have one backbone and share its first look at (n, H, W, 3) ``images``."""
    backbone = next(iter(models.values())).backbone
    batches = [{name: model.judge(look) for name, model in models.items()} for look in backbone.looks(images)]
    return {name: Verdict(*map(np.concatenate, zip(*(b[name] for b in batches), strict=True))) for name in models}


class OrdinaryHead:
    """Logistic regression on the mean of the top features; if ``augmented``, of the occluded copies too."""

    def __init__(self, features: TrainingFeatures, augmented: bool = False) -> None:
        self.backbone = features.backbone
        sets = [(features.clean, features.labels)]
        sets += [(features.copies.top, features.copies.labels)] if augmented else []
        pooled = torch.cat([top.mean(1, dtype=torch.float32) for top, _ in sets]).cpu().numpy()
        self.head = LogisticRegression(max_iter=2000).fit(pooled, torch.cat([y for _, y in sets]).cpu().numpy())

    def judge(self, look: Look) -> Verdict:
        """It has no notion of an occluder, so its map is flat."""
        scores = np.log(self.head.predict_proba(look.top.mean(1).cpu().double().numpy()).clip(1e-300))
        return Verdict(scores, np.zeros((len(scores), 1, 1), np.float32))
