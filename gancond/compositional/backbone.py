"""A frozen network from timm, which turns images into features."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Annotated, Any

import numpy as np
import timm
import torch
from pydantic import AfterValidator
from torch import Tensor
from torch.nn.functional import adaptive_avg_pool2d

from gancond.nets.blocks import cell_norm, channels_last
from gancond.training.device import pick_device, store_channels_last

DEFAULT_BACKBONE = "resnet18.a1_in1k"
BATCH = 8


def _known(name: str) -> str:
    # timm would also take an address, which a model file must not be able to name.
    if name not in timm.list_pretrained(["vgg*", "resnet*", "resnext*"]):
        raise ValueError(f"choose one of timm's VGGs or ResNets, such as {DEFAULT_BACKBONE} or vgg16.tv_in1k")
    return name


BackboneName = Annotated[str, AfterValidator(_known)]


@dataclass(frozen=True)
class Look:
    """What the backbone makes of some images."""

    images: np.ndarray
    stages: list[Tensor]  #: The three before the last, which see little of the image.
    top: Tensor  #: (n, positions, dims): the last stage, with a position for each 32 × 32 pixels.

    @cached_property
    def middle(self) -> Tensor:
        """(n, channels, H / 16, W / 16): the ``stages`` at one size."""
        size = self.stages[-1].shape[2], self.stages[-1].shape[3]
        return torch.cat([cell_norm(adaptive_avg_pool2d(stage, size).relu().sqrt()) for stage in self.stages], 1)


class Backbone:
    """Its weights are downloaded once, and are no part of a model file."""

    def __init__(self, name: str = DEFAULT_BACKBONE, device: str | None = None) -> None:
        self.name, self.device = _known(name), pick_device(device)
        network: Any = timm.create_model(name, pretrained=True, features_only=True, out_indices=(-4, -3, -2, -1))
        self.network = network.eval().requires_grad_(False).to(self.device)
        store_channels_last(self.network)
        *middle, self.dims = network.feature_info.channels()
        self.channels = sum(middle)
        config = network.pretrained_cfg
        self.mean, self.std = (255 * torch.tensor(config[key], device=self.device) for key in ("mean", "std"))

    @torch.no_grad()
    def look(self, images: np.ndarray, hidden: Tensor | None = None) -> Look:
        """Read a few (n, H, W, 3) uint8 ``images``. Where the (n, H, W) mask ``hidden`` is true they count as grey."""
        x = (torch.tensor(images, device=self.device) - self.mean) / self.std
        *stages, top = self.network(channels_last((x if hidden is None else x * ~hidden[..., None]).movedim(-1, 1)))
        return Look(images, stages, top.flatten(2).mT)

    def looks(self, images: np.ndarray) -> Iterator[Look]:
        """Read any number of images, a batch at a time."""
        return (self.look(images[start : start + BATCH]) for start in range(0, len(images), BATCH))

    def tops(self, images: np.ndarray) -> Tensor:
        return torch.cat([look.top.half() for look in self.looks(images)])
