"""Average precision, by COCO's own code."""

import contextlib
import io
from collections.abc import Mapping, Sequence

import numpy as np
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval
from torch import Tensor

Boxes = Mapping[str, Tensor]


def _as_coco(images: Sequence[Boxes], classes: int) -> COCO:
    notes: list[dict[str, object]] = []
    for image, found in enumerate(images):
        scores = found["scores"].tolist() if "scores" in found else [1.0] * len(found["labels"])
        for (x0, y0, x1, y1), label, score in zip(found["boxes"].tolist(), found["labels"], scores, strict=True):
            box = {"bbox": [x0, y0, x1 - x0, y1 - y0], "area": (x1 - x0) * (y1 - y0), "score": score, "iscrowd": 0}
            notes.append({"id": len(notes) + 1, "image_id": image, "category_id": int(label), **box})
    coco = COCO()
    ids = {"images": len(images), "categories": classes}
    coco.dataset = {"annotations": notes} | {key: [{"id": k} for k in range(count)] for key, count in ids.items()}
    coco.createIndex()
    return coco


def average_precision(
    found: Sequence[Boxes], truth: Sequence[Boxes], classes: int, least_areas: Sequence[float] = (0,)
) -> np.ndarray:
    """AP at an overlap of 0.5, as (classes, least_areas), ignoring smaller boxes. NaN where no true box is left.

    Each image has ``boxes``, (n, 4) corners, and ``labels``; what was found also has ``scores``.
    """
    with contextlib.redirect_stdout(io.StringIO()):
        judge = COCOeval(_as_coco(truth, classes), _as_coco(found, classes), "bbox")
        judge.params.iouThrs, judge.params.maxDets = np.array([0.5]), [100]
        judge.params.areaRng = [[least, np.inf] for least in least_areas]
        judge.evaluate()
        judge.accumulate()
    precision = judge.eval["precision"][0, ..., 0].mean(0)
    return np.where(precision < 0, np.nan, precision)
