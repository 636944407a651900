"""RetinaNet on four channels, for the experiment of figure 3.7."""

import copy
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import interpolate, silu
from torchvision.models.detection import RetinaNet, retinanet_resnet50_fpn
from torchvision.models.detection.anchor_utils import AnchorGenerator
from torchvision.models.detection.retinanet import RetinaNetHead
from torchvision.models.detection.transform import GeneralizedRCNNTransform

from gancond.data.frames import resized_picture
from gancond.data.street_layout import CLASSES
from gancond.metrics.detection import Boxes
from gancond.nets.blocks import channels_last, conv, residuals
from gancond.optics import mirror
from gancond.training import Batch, Phase, Task, fit


@dataclass(frozen=True)
class LabelledSet:
    """Images of one size as (n, 4, H, W) uint8, with their boxes. The fourth channel of a photograph is its mean."""

    images: Tensor
    targets: Sequence[Boxes]
    polarimetric: bool

    @classmethod
    def of(
        cls, pictures: Any, labels: Sequence[tuple[np.ndarray, np.ndarray]], size: Sequence[int], white: float = 255
    ) -> Self:
        """Scale each of ``pictures`` to the height of ``size``, or less if it is too wide, and pad it to ``size``."""
        images, targets, channels = torch.zeros(len(labels), 4, *size, dtype=torch.uint8), [], 4
        for image, picture, (boxes, classes) in zip(images, pictures, labels, strict=True):
            scale, channels = min(size[0] / picture.shape[0], size[1] / picture.shape[1]), picture.shape[2]
            shape = [max(1, round(scale * side)) for side in picture.shape[:2]]
            pixels = resized_picture(picture, shape)
            pixels = torch.cat([pixels, pixels.mean(0, keepdim=True)])[:4]
            image[:, : shape[0], : shape[1]] = (pixels * 255 / white).round().clamp(0, 255)
            targets.append({"boxes": scale * torch.from_numpy(boxes), "labels": torch.from_numpy(classes)})
        return cls(images, targets, channels == 4)


class SmallBackbone(nn.Module):
    """Features at an eighth of the size, with context from a sixteenth."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.out_channels = width
        self.fine = nn.Sequential(
            conv(2, 4, width * 3 // 4, 4, 4), nn.SiLU(), conv(2, width * 3 // 4, width, 4, 2), residuals(2, width, 1)
        )
        self.coarse = nn.Sequential(conv(2, width, width, 2, 2), residuals(2, width, 2))

    def forward(self, images: Tensor) -> Tensor:
        fine = self.fine(channels_last(images))
        return silu(fine + interpolate(self.coarse(fine), scale_factor=2))


def build_detector(size: Sequence[int], width: int | None, pretrained: bool = True) -> RetinaNet:
    """A small RetinaNet of ``width`` channels or, for None, the thesis's RetinaNet-50 with its COCO weights."""
    if width is None:
        detector = retinanet_resnet50_fpn(weights="COCO_V1" if pretrained else None, weights_backbone=None)
        stem, head = detector.backbone.body.conv1, RetinaNetHead(256, 9, len(CLASSES))
        stem.weight = nn.Parameter(0.75 * torch.cat([stem.weight, stem.weight.mean(1, keepdim=True)], 1).detach())
        detector.head.classification_head = head.classification_head
    else:
        sides = tuple(round(size[0] * share) for share in (0.08, 0.15, 0.3))
        head = RetinaNetHead(width, 2 * len(sides), len(CLASSES))
        for branch in (head.classification_head, head.regression_head):
            branch.conv = nn.Sequential(conv(2, width, width, 1), nn.SiLU())
        anchors = AnchorGenerator((sides,), ((0.65, 2.8),))
        limits = {"fg_iou_thresh": 0.4, "bg_iou_thresh": 0.3, "topk_candidates": 200, "detections_per_img": 30}
        detector = RetinaNet(SmallBackbone(width), len(CLASSES), anchor_generator=anchors, head=head, **limits)
    detector.transform = GeneralizedRCNNTransform(min(size), max(size), [0.0] * 4, [1.0] * 4)
    return detector


def standardised(images: Tensor) -> Tensor:
    """Each image at one exposure, the same for its four channels so that the polarisation is kept."""
    images = images.float()
    return 2 * ((images / images.mean((1, 2, 3), keepdim=True).clamp_min(1)).sqrt() - 1)


class DetectionTask(Task):
    images: Tensor

    def __init__(self, detector: RetinaNet, data: LabelledSet, batch: int, lr: float) -> None:
        super().__init__()
        self.detector, self.data, self.count, self.lr = detector, data, batch, lr
        self.register_buffer("images", data.images, persistent=False)

    @property
    def model(self) -> nn.Module:
        return self.detector

    def phases(self) -> list[Phase]:
        trained = [p for p in self.detector.parameters() if p.requires_grad]
        return [
            Phase(
                "detector", trained, self.terms, self.lr, orthogonal=isinstance(self.detector.backbone, SmallBackbone)
            )
        ]

    def batch(self, rng: torch.Generator) -> Batch:
        index, flip = (torch.randint(n, (self.count,), generator=rng, device=rng.device) for n in (len(self.images), 2))
        return {"index": index, "flip": flip, "shift": torch.randint(-4, 5, (2,), generator=rng, device=rng.device)}

    def terms(self, batch: Batch) -> dict[str, Tensor]:
        images, targets = self.images[batch["index"]], []
        for image, index, flip in zip(images, batch["index"].tolist(), batch["flip"].tolist(), strict=True):
            boxes, labels = (self.data.targets[index][key].to(images.device) for key in ("boxes", "labels"))
            if flip:
                image[:] = mirror(image.movedim(0, -1)).movedim(-1, 0) if self.data.polarimetric else image.flip(-1)
                boxes = torch.stack(
                    [image.shape[2] - boxes[:, 2], boxes[:, 1], image.shape[2] - boxes[:, 0], boxes[:, 3]], 1
                )
            targets.append({"boxes": boxes + batch["shift"].repeat(2), "labels": labels})
        return self.detector(list(standardised(images.roll(batch["shift"].tolist(), (3, 2)))), targets)


def train_detector(detector: RetinaNet, data: LabelledSet, steps: int, lr: float, **loop: Any) -> RetinaNet:
    """Return a trained copy of ``detector``. ``loop`` goes to :func:`gancond.training.fit`."""
    task = DetectionTask(copy.deepcopy(detector), data, 4, lr)
    fit(task, steps, epochs=max(1, steps // 500), progress=False, **loop)
    return task.detector


def _batches(detector: RetinaNet, images: Tensor) -> list[Tensor]:
    return list(images.to(next(detector.eval().parameters()).device).split(16))


@torch.inference_mode()
def detect(detector: RetinaNet, images: Tensor) -> list[Boxes]:
    return [found for part in _batches(detector, images) for found in detector(list(standardised(part)))]


@torch.inference_mode()
def detector_features(detector: RetinaNet, images: Tensor) -> np.ndarray:
    """The backbone's finest features, averaged over each image: what the thesis's Fréchet distance compares."""
    levels = (detector.backbone(standardised(part)) for part in _batches(detector, images))
    return torch.cat([(maps["0"] if isinstance(maps, dict) else maps).mean((2, 3)) for maps in levels]).cpu().numpy()
