"""Chapter 5: keypoints and parts, learned from one annotated model."""

from gancond.keypoints.domains import Animals, read_animals, render
from gancond.keypoints.network import HeatmapNet
from gancond.keypoints.self_training import self_train
from gancond.keypoints.tasks import AdversarialTask, HeatmapTask

__all__ = ["AdversarialTask", "Animals", "HeatmapNet", "HeatmapTask", "read_animals", "render", "self_train"]
