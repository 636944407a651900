"""Consistency-constrained self-training (Mu et al., 2020): a network learns from its own steadiest answers."""

from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np
import torch
from scipy.ndimage import map_coordinates
from skimage.color import rgb2gray
from skimage.registration import optical_flow_ilk
from torch import Tensor

from gancond.data.image_sets import as_tensor
from gancond.keypoints.augmentation import Warp, recolour
from gancond.keypoints.domains import Animals
from gancond.keypoints.network import HeatmapNet, peaks
from gancond.keypoints.redressing import redress
from gancond.keypoints.tasks import LATER_RATE, RECOLOUR, UNKNOWN_PART, WARP, HeatmapTask
from gancond.training import fit

SHARES = (0.2, 0.4, 0.6, 0.8)
DECAY = 0.9
Flow = Callable[[int], np.ndarray]


@torch.no_grad()
def consensus(network: HeatmapNet, images: np.ndarray, views: int = 5, seed: int = 0) -> tuple[Tensor, Tensor]:
    """The network's beliefs, averaged over the images and ``views - 1`` recoloured, warped copies, each warped back."""
    rng, x = torch.Generator().manual_seed(seed), as_tensor(images)
    heatmaps, parts = (belief.cpu() for belief in network.beliefs(x))
    for _ in range(views - 1):
        warp = Warp.random(len(x), rng, WARP)
        warped_heatmaps, warped_parts = network.beliefs(recolour(warp.images(x), rng, RECOLOUR))
        heatmaps += warp.inverse().heatmaps(warped_heatmaps.cpu())
        parts += warp.inverse().images(warped_parts.cpu())
    return heatmaps / views, parts / views


def flows(images: np.ndarray) -> Flow:
    """A function that gives the motion from frame ``k - 1`` to frame ``k``, as (2, H, W) rows and columns."""
    return cache(lambda k: optical_flow_ilk(rgb2gray(images[k - 1]), rgb2gray(images[k]), radius=4, num_warp=2))


def follow(keypoints: np.ndarray, frames: int, flow: Flow) -> np.ndarray:
    """Where confidence falls below ``DECAY`` of the last frame's, carry the last frame's keypoint along the flow."""
    followed = keypoints.copy()
    for k in (k for k in range(len(followed)) if k % frames):
        lost = followed[k, :, 2] < DECAY * followed[k - 1, :, 2]
        if lost.any():
            x, y, confidence = followed[k - 1, lost].T
            down, across = (map_coordinates(part, [y - 0.5, x - 0.5], order=1, mode="nearest") for part in flow(k))
            followed[k, lost] = np.stack([x + across, y + down, DECAY * confidence], 1)
    return followed


def pseudo_label(
    network: HeatmapNet, images: np.ndarray, share: float, frames: int = 1, views: int = 5, flow: Flow | None = None
) -> Animals:
    """Label clips of ``frames`` images, keeping the most confident ``share`` of each kind of keypoint."""
    beliefs = [consensus(network, images[start : start + 32], views, start) for start in range(0, len(images), 32)]
    keypoints = follow(torch.cat([peaks(heatmaps) for heatmaps, _ in beliefs]).numpy(), frames, flow or flows(images))
    keypoints[..., 2] = keypoints[..., 2] >= np.quantile(keypoints[..., 2], 1 - share, axis=0)
    sureness, parts = (tensor.numpy() for tensor in torch.cat([parts for _, parts in beliefs]).max(1))
    # Part by part, or the background would be all that is kept.
    for part in np.unique(parts):
        mine = parts == part
        parts[mine & (sureness < np.quantile(sureness[mine], 1 - share))] = UNKNOWN_PART
    return Animals(images, keypoints, parts.astype(np.uint8).repeat(2, 1).repeat(2, 2))


def self_train(
    network: HeatmapNet,
    source: Animals,
    target: np.ndarray,
    steps: int,
    frames: int = 1,
    borrow: bool = True,
    seed: int = 0,
    **loop: Any,
) -> None:
    """Label ``target`` and train on it beside ``source``, once for each of ``SHARES``, for ``steps`` in all.

    ``target`` holds clips of ``frames`` images. With ``borrow``, the source wears the target's coats and scenery.
    """
    flow = flows(target)
    for index, share in enumerate(SHARES):
        labelled = pseudo_label(network, target, share, frames, flow=flow)
        task = HeatmapTask(network, [redress(source, labelled, index) if borrow else source, labelled], lr=LATER_RATE)
        fit(task, max(1, steps // len(SHARES)), seed=seed * len(SHARES) + index + 1, **loop)
