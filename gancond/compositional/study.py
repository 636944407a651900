"""The set-up that chapter 5's classification notebooks share."""

from collections.abc import Mapping
from functools import cached_property
from typing import Any

import numpy as np
from sklearn.model_selection import train_test_split

from gancond.compositional.backbone import Backbone
from gancond.compositional.classifier import PRESETS, CompositionalClassifier
from gancond.compositional.features import TrainingFeatures
from gancond.compositional.judging import Judge, OrdinaryHead
from gancond.compositional.parameters import StudyParameters
from gancond.compositional.pictures import Pictures, read_pictures, rendered_animals
from gancond.runs import ParameterError, Run

HEAD, AUGMENTED, LECTURE, SECOND_LOOK = "ordinary head", "augmented head", "lecture's net", "Compositional Net"
RENDERED = {"smoke": (20, 5), "laptop": (400, 100), "thesis": (2000, 500)}


def _pictures(p: StudyParameters, side: int) -> tuple[Pictures, Pictures]:
    if p.train_dir is None:
        if p.test_dir is not None:
            raise ParameterError("give train_dir too, or leave out test_dir")
        train, test = RENDERED[p.preset]
        return rendered_animals(train, side, "train"), rendered_animals(test, side, "test")
    given = read_pictures(p.train_dir, side)
    if p.test_dir is not None:
        return given, read_pictures(p.test_dir, side, given.classes)
    counts = np.bincount(given.labels)
    if counts.min() < 5:
        raise ParameterError(
            f"{given.classes[counts.argmin()]} has under 5 images, too few to hold some out; give test_dir"
        )
    kept, held = train_test_split(np.arange(len(given.labels)), test_size=0.2, stratify=given.labels, random_state=0)
    return given[kept], given[held]


class Study:
    """Check a notebook's parameters, claim its folder, and read or render its pictures."""

    def __init__(self, notebook: str, namespace: Mapping[str, Any]) -> None:
        self.parameters = p = StudyParameters.from_notebook(namespace)
        self.settings = PRESETS[p.preset]
        self.train, self.test = _pictures(p, self.settings.side)
        self.run = Run.begin(notebook, p)

    @cached_property
    def features(self) -> TrainingFeatures:
        p = self.parameters
        return TrainingFeatures(Backbone(p.backbone, p.device), self.train, p.seed, self.settings.least_copies)

    def model(self, name: str) -> Judge:
        if name in (HEAD, AUGMENTED):
            return OrdinaryHead(self.features, name == AUGMENTED)
        return CompositionalClassifier.from_features(self.features, self.settings, name == SECOND_LOOK)
