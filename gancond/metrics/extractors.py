"""Networks whose features and class probabilities judge generated images."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import cross_entropy, interpolate

from gancond.data.image_sets import ImageSet, as_tensor
from gancond.metrics.frechet import frechet_distance
from gancond.nets.blocks import channels_last, conv
from gancond.training import Minimise, fit, pick_device
from gancond.training.seeding import seeded

INCEPTION = "inception_v3.tv_in1k"


class _InceptionInput(nn.Module):
    def forward(self, x: Tensor) -> Tensor:
        return interpolate(x.expand(-1, 3, -1, -1), (299, 299), mode="bilinear")


@dataclass(frozen=True)
class Extractor:
    """``body`` takes (n, channels, H, W) from -1 to 1 to features, and ``head`` takes those to logits.

    Distances from different extractors cannot be compared, so every score should carry the ``name``.
    """

    name: str
    body: nn.Module
    head: nn.Module

    @classmethod
    def trained_on(cls, data: ImageSet, steps: int = 500, seed: int = 0, **loop: Any) -> Self:
        """A small classifier of ``data``'s own classes, as in section 2.4.2 of the thesis."""
        if (classes := int(data.train_labels.max()) + 1) < 2:
            raise ValueError(
                f"{data.source} has one class, so no classifier can be trained; set extractor to inception"
            )
        channels = data.train.shape[-1]
        with seeded(seed):
            layers = [conv(2, channels, 16, 4, 2), conv(2, 16, 32, 4, 2), conv(2, 32, 48, 3, 2)]
            stack = [part for layer in layers for part in (layer, nn.ReLU())]
            body = nn.Sequential(*stack, nn.AdaptiveAvgPool2d(4), nn.Flatten(), nn.Linear(48 * 16, 64), nn.ReLU())
            network = nn.Sequential(body, nn.Linear(64, classes))
        labels = torch.tensor(data.train_labels)

        def terms(rows: Tensor) -> dict[str, Tensor]:
            x = as_tensor(data.train[rows.cpu().numpy()]).to(rows.device).roll((rows[:2] % 5 - 2).tolist(), (2, 3))
            return {"cross-entropy": cross_entropy(network(x), labels[rows.cpu()].to(x.device), label_smoothing=0.02)}

        fit(
            Minimise(network, terms, torch.arange(len(labels)), 64, 5e-3, True),
            steps,
            seed=seed,
            progress=False,
            **loop,
        )
        return cls(f"a classifier trained on {data.source}", body, network[1])

    @classmethod
    def inception(cls, device: str | None = None) -> Self:
        """Inception v3 with its ImageNet weights, which timm downloads once."""
        import timm

        network: Any = timm.create_model(INCEPTION, pretrained=True).eval().to(pick_device(device))
        head, network.fc = network.fc, nn.Identity()
        return cls(f"timm's {INCEPTION}", nn.Sequential(_InceptionInput(), network), head)

    @torch.no_grad()
    def features(self, images: np.ndarray | Tensor) -> Tensor:
        """Of a tensor as ``body`` takes it, or of an (n, H, W, channels) array from 0 to 255."""
        x, device = as_tensor(images) if isinstance(images, np.ndarray) else images, next(self.head.parameters()).device
        return torch.cat([self.body(channels_last(part.to(device))) for part in x.split(64)]).cpu()

    @torch.no_grad()
    def probabilities(self, images: np.ndarray | Tensor) -> Tensor:
        return self.head(self.features(images).to(next(self.head.parameters()).device)).softmax(1).cpu()

    def accuracy(self, images: np.ndarray | Tensor, labels: np.ndarray | Tensor) -> float:
        return (self.probabilities(images).argmax(1) == torch.as_tensor(labels).cpu()).float().mean().item()

    def distance(self, real: np.ndarray | Tensor, generated: np.ndarray | Tensor) -> float:
        """The Fréchet distance between their features."""
        return frechet_distance(self.features(real).numpy(), self.features(generated).numpy())
