"""Training the heatmap network on labelled crops, alone or against a discriminator of domains."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import cross_entropy

from gancond.adversarial.losses import discriminator_loss, generator_loss
from gancond.keypoints.augmentation import Warp, recolour
from gancond.keypoints.domains import Animals
from gancond.keypoints.network import HeatmapNet, bumps
from gancond.nets.discriminators import PatchGAN
from gancond.training import Batch, Phase, Task

UNKNOWN_PART = 255
TARGET_SIGMA = 2.5
# Mild, since the crops are centred and coats are already random. At full strength PCK falls by 15 points or more.
WARP, RECOLOUR = 0.2, 0.3
LATER_RATE = 1.5e-3
"""For a network that is already trained. The first rate would shake out what it has learned."""


class _Stock(nn.Module):
    """A set of crops on the training device."""

    images: Tensor
    keypoints: Tensor
    parts: Tensor

    def __init__(self, animals: Animals) -> None:
        super().__init__()
        parts = np.full(animals.images.shape[:3], UNKNOWN_PART, np.uint8) if animals.parts is None else animals.parts
        for name, array in {"images": animals.images, "keypoints": animals.keypoints, "parts": parts}.items():
            self.register_buffer(name, torch.from_numpy(array), persistent=False)

    def draw(self, count: int, rng: torch.Generator, augment: bool) -> Batch:
        rows = torch.randint(len(self.images), (count,), generator=rng, device=rng.device)
        images, keypoints = self.images[rows].movedim(-1, 1) / 127.5 - 1, self.keypoints[rows]
        parts = self.parts[rows, None, ::2, ::2].float()
        if augment:
            warp = Warp.random(count, rng, WARP)
            images, parts = recolour(warp.images(images), rng, RECOLOUR), warp.images(parts, "nearest")
            keypoints = warp.keypoints(keypoints, images.shape[-1])
        return {"images": images, "keypoints": keypoints, "parts": parts[:, 0].long()}


def supervised_terms(heatmaps: Tensor, parts: Tensor, batch: Batch) -> dict[str, Tensor]:
    """The cross-entropy of each labelled keypoint's map against a small Gaussian, and of each labelled pixel's part."""
    wanted = bumps(batch["keypoints"][..., :2], heatmaps.shape[2:], TARGET_SIGMA).flatten(2)
    surprise = -(wanted * heatmaps.flatten(2).log_softmax(2)).sum(2) / wanted.sum(2).clamp_min(1e-6)
    labelled = batch["keypoints"][..., 2] > 0
    return {
        "keypoints": (surprise * labelled).sum() / labelled.sum().clamp_min(1),
        "parts": cross_entropy(parts, batch["parts"], ignore_index=UNKNOWN_PART, reduction="none").mean(),
    }


class HeatmapTask(Task):
    """Each batch takes an equal share from each of ``sets``. Nothing is validated, so the last weights are kept."""

    def __init__(
        self, network: HeatmapNet, sets: Sequence[Animals], augment: bool = True, batch: int = 16, lr: float = 5e-3
    ) -> None:
        super().__init__()
        self.network, self.stocks = network, nn.ModuleList(map(_Stock, sets))
        self.augment, self.count, self.lr = augment, batch, lr

    @property
    def model(self) -> HeatmapNet:
        return self.network

    def batch(self, rng: torch.Generator) -> Batch:
        stocks = [stock for stock in self.stocks if isinstance(stock, _Stock)]
        shares = [stock.draw(self.count // len(stocks), rng, self.augment) for stock in stocks]
        return {name: torch.cat([share[name] for share in shares]) for name in shares[0]}

    def terms(self, batch: Batch) -> dict[str, Tensor]:
        heatmaps, parts = self.network(batch["images"])
        return supervised_terms(heatmaps, parts, batch)

    def phases(self) -> list[Phase]:
        return [Phase("network", list(self.network.parameters()), self.terms, self.lr, orthogonal=True)]


class AdversarialTask(HeatmapTask):
    """A discriminator tells the network's answers on ``source`` from those on ``target`` (Tsai et al., 2018)."""

    def __init__(self, network: HeatmapNet, source: Animals, target: np.ndarray, weight: float = 0.03) -> None:
        unlabelled = Animals(target, np.zeros((len(target), *source.keypoints.shape[1:]), np.float32))
        super().__init__(network, [source, unlabelled], lr=LATER_RATE)
        self.weight, self.d = weight, PatchGAN(network.heatmaps.out_channels, 24, 3)

    def terms(self, batch: Batch) -> dict[str, Tensor]:
        heatmaps, parts = self.network(batch["images"])
        # The square root lets the discriminator see faint second guesses.
        batch["source"], batch["target"] = (heatmaps.flatten(2).log_softmax(2) / 2).exp().view(heatmaps.shape).chunk(2)
        fooling = self.weight * generator_loss(self.d(batch["target"]))
        return supervised_terms(heatmaps, parts, batch) | {"adversarial": fooling}

    def _judge(self, batch: Batch) -> dict[str, Tensor]:
        return {"domains": discriminator_loss(self.d(batch["source"].detach()), self.d(batch["target"].detach()))}

    def phases(self) -> list[Phase]:
        return [*super().phases(), Phase("d", list(self.d.parameters()), self._judge, 1e-3, (0.5, 0.99))]
