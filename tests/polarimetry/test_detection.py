import numpy as np
import pytest
import torch

from gancond.data.streets import render_street
from gancond.metrics.detection import average_precision
from gancond.polarimetry.detection import LabelledSet, build_detector, detect, detector_features, train_detector


def test_average_precision_on_a_case_worked_by_hand():
    truth = [{"boxes": torch.tensor([[0.0, 0, 10, 10], [20, 20, 22, 22]]), "labels": torch.tensor([0, 0])}]
    boxes = torch.tensor([[50.0, 50, 60, 60], [0, 0, 10, 9]])
    found = [{"boxes": boxes, "labels": torch.tensor([0, 0]), "scores": torch.tensor([0.9, 0.8])}]
    ap = average_precision(found, truth, 2, (0, 50))
    assert ap[0] == pytest.approx([0.25, 0.5], abs=0.01) and np.isnan(ap[1]).all()


def test_the_small_detector_learns_a_few_scenes_and_their_mirror_images():
    scenes = [render_street(seed, 64, 96) for seed in range(4)]
    data = LabelledSet.of([s.polar for s in scenes], [(s.boxes, s.labels) for s in scenes], (64, 96))
    torch.manual_seed(0)
    detector = train_detector(build_detector((64, 96), 16), data, 200, 1e-2)
    assert average_precision(detect(detector, data.images), data.targets, 2)[0, 0] > 0.5


def test_retinanet_50_takes_four_channels():
    detector, images = build_detector((64, 96), None, pretrained=False), torch.ones(1, 4, 64, 96, dtype=torch.uint8)
    assert detector_features(detector, images).shape == (1, 256) and len(detect(detector, images)) == 1
