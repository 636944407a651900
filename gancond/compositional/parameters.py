"""The parameters of chapter 5's classification notebooks."""

from gancond.compositional.backbone import BackboneName
from gancond.runs import Parameters
from gancond.runs.parameters import Folder


class BackboneParameters(Parameters):
    backbone: BackboneName


class StudyParameters(BackboneParameters):
    train_dir: Folder | None
    test_dir: Folder | None
