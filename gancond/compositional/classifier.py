"""The Compositional Net as a classifier of photographs."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, Self

import numpy as np
import torch
from pydantic import Field
from torch import Tensor, nn
from torch.nn.functional import avg_pool2d, dropout

from gancond.compositional.backbone import BATCH, DEFAULT_BACKBONE, Backbone, BackboneName, Look
from gancond.compositional.features import TrainingFeatures
from gancond.compositional.finder import HIDDEN_ABOVE, OccluderFinder, at_pixels
from gancond.compositional.judging import Verdict
from gancond.compositional.net import PRIOR_LOG_ODDS, SHARPNESS, CompositionalNet
from gancond.compositional.pictures import read_pictures, squared
from gancond.io.images import read_photograph
from gancond.io.models import load_model, write_model
from gancond.runs import Checked, Count, resolve_preset
from gancond.training import Minimise, fit
from gancond.training.seeding import seeded


class Settings(Checked):
    side: Annotated[int, Field(gt=0, le=1024, multiple_of=32)] = 224
    kernels: Count = 512
    mixtures: Count = 4
    steps: Count = 200
    finder_steps: Count = 600
    least_copies: Count = 600


PRESETS = {
    "smoke": Settings(side=64, kernels=16, mixtures=2, steps=2, finder_steps=2, least_copies=8),
    "laptop": Settings(),
    "thesis": Settings(steps=1000, finder_steps=3000, least_copies=1500),
}


class Description(Checked):
    backbone: BackboneName
    dims: Count
    channels: Count
    classes: tuple[str, ...]
    second_look: bool
    settings: Settings


@dataclass(frozen=True)
class Prediction:
    label: str
    probabilities: dict[str, float]
    occlusion: np.ndarray  #: The probability that each pixel of the photograph is hidden.


def _position_odds(hidden: Tensor) -> Tensor:
    """From the hidden share of each of the finder's cells to the log odds at each top position."""
    return avg_pool2d(hidden, 2).flatten(1).logit(0.02)


def _after_clean(count: int, hidden: Tensor) -> Tensor:
    return torch.cat([hidden.new_zeros(count, *hidden.shape[1:]), hidden])


class CompositionalClassifier(nn.Module):
    """Gives a photograph's class, and a map of what hides the object.

    With ``second_look``, a finder proposes the map, and the backbone reads the image again with the occluder grey.
    Without, it is the lecture's model, and learns from unoccluded images alone.
    """

    backbone: Backbone

    def __init__(self, described: Description) -> None:
        super().__init__()
        self.described, self.classes, s = described, described.classes, described.settings
        self.net = CompositionalNet(len(self.classes), (s.side // 32) ** 2, described.dims, s.kernels, s.mixtures)
        self.finder = OccluderFinder(described.channels) if described.second_look else None
        self.history: list[dict[str, float]] = []

    @classmethod
    def fit(
        cls,
        folder: str | Path,
        *,
        backbone: str = DEFAULT_BACKBONE,
        second_look: bool = True,
        preset: str | None = None,
        seed: int = 0,
        device: str | None = None,
    ) -> Self:
        """Learn from a ``folder`` of unoccluded pictures that has a subfolder for each class."""
        settings = PRESETS[resolve_preset(preset)]
        pictures = read_pictures(folder, settings.side)
        features = TrainingFeatures(Backbone(backbone, device), pictures, seed, settings.least_copies)
        return cls.from_features(features, settings, second_look)

    @classmethod
    def from_features(cls, features: TrainingFeatures, settings: Settings, second_look: bool = True) -> Self:
        """Initialise by clustering, then train with the four-term loss."""
        backbone, classes = features.backbone, features.pictures.classes
        sizes = {"backbone": backbone.name, "dims": backbone.dims, "channels": backbone.channels}
        with seeded(features.seed, backbone.device):
            model = cls(
                Description.checked(sizes | {"classes": classes, "second_look": second_look, "settings": settings})
            )
            model.to(backbone.device).backbone = backbone
            model.net.initialise(features.clean, features.labels, features.clutter, features.seed)
            model._train(features, settings)
        return model.eval().requires_grad_(False)

    def _train(self, features: TrainingFeatures, settings: Settings) -> None:
        loop: dict[str, Any] = {"seed": features.seed, "device": self.backbone.device, "progress": False}
        tops, labels = features.clean, features.labels
        odds = torch.full(tops.shape[:2], PRIOR_LOG_ODDS, device=tops.device)
        if (finder := self.finder) is not None:
            copies = features.copies
            # Clean images teach it that an object is not an occluder.
            middle = torch.cat([features.clean_middle, copies.middle])
            hidden = _after_clean(len(features.clean_middle), copies.hidden)
            rows = torch.arange(len(middle))
            task = Minimise(finder, lambda k: finder.terms(middle[k], hidden[k]), rows, 32, 5e-3, orthogonal=True)
            fit(task, settings.finder_steps, **loop)
            odds = _position_odds(_after_clean(len(tops), copies.hidden))
            tops, labels = torch.cat([tops, copies.greyed]), torch.cat([labels, copies.labels])

        def terms(rows: Tensor) -> dict[str, Tensor]:
            return self.net.terms(dropout(tops[rows].float(), 0.2), labels[rows], odds[rows])

        self.history = fit(
            Minimise(self.net, terms, torch.arange(len(tops)), 32, 2e-3),
            settings.steps,
            **loop,
        )

    @torch.no_grad()
    def judge(self, look: Look) -> Verdict:
        if self.finder is None:
            scores, odds = self.net(look.top)
            occlusion = odds.unflatten(1, (self.described.settings.side // 32, -1))
        else:
            cells, top = self.finder(look.middle), look.top.clone()
            hidden = at_pixels(cells, look.images.shape[1:3]) > HIDDEN_ABOVE
            if (again := hidden.flatten(1).any(1)).any():
                top[again] = self.backbone.look(look.images[again.cpu().numpy()], hidden[again]).top
            scores, occlusion = self.net(top, _position_odds(cells.sigmoid()))[0], cells[:, 0]
        return Verdict(SHARPNESS * scores.amax(2).cpu().numpy(), occlusion.cpu().numpy())

    def predict(self, photographs: Sequence[np.ndarray | str | Path]) -> list[Prediction]:
        """Classify ``photographs``, which are files or (H, W, 3) uint8 arrays of any size."""
        if isinstance(photographs, str | Path) or (isinstance(photographs, np.ndarray) and photographs.ndim != 4):
            raise ValueError("predict takes a list of photographs; put a single one in a list")
        predictions = []
        for start in range(0, len(photographs), BATCH):
            batch = [p if isinstance(p, np.ndarray) else read_photograph(p) for p in photographs[start : start + BATCH]]
            verdict = self.judge(
                self.backbone.look(np.stack([squared(p, self.described.settings.side) for p in batch]))
            )
            for photograph, scores, cells in zip(batch, *map(torch.from_numpy, verdict), strict=True):
                probabilities = dict(zip(self.classes, scores.softmax(0).tolist(), strict=True))
                occlusion = at_pixels(cells[None, None], photograph.shape[:2])[0].sigmoid().numpy()
                predictions.append(Prediction(self.classes[scores.argmax()], probabilities, occlusion))
        return predictions

    def save(self, path: str | Path) -> None:
        write_model(path, "CompositionalClassifier", self.described.model_dump(), self.state_dict())

    @classmethod
    def load(cls, path: str | Path, device: str | None = None) -> Self:
        model, described = load_model(path, "CompositionalClassifier", Description, cls, device)
        model.backbone = Backbone(described.backbone, device)
        return model.eval().requires_grad_(False)
