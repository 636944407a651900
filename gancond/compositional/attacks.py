"""Searching for a classifier's worst case with nothing but its scores."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np
from PIL import Image

from gancond.compositional.judging import Judge, judge_all
from gancond.data.photographs import crop


class Space(Protocol):
    """What may be done to case ``k``. A state is never changed in place."""

    def start(self, k: int, rng: np.random.Generator) -> Any: ...

    def change(self, k: int, state: Any, progress: float, rng: np.random.Generator) -> Any: ...

    def draw(self, k: int, state: Any) -> tuple[np.ndarray, np.ndarray]:
        """The image, and the mask of what was put on it."""


@dataclass(frozen=True)
class Outcome:
    queries: np.ndarray  #: For each case, how many it took to succeed, or infinity.
    images: np.ndarray  #: The worst that was found.
    masks: np.ndarray


def margins(scores: np.ndarray, classes: np.ndarray) -> np.ndarray:
    """By how much each row's class leads the best of the others.

    >>> margins(np.array([[3.0, 1.0], [3.0, 1.0]]), np.array([0, 1]))
    array([ 2., -2.])
    """
    chosen = np.arange(scores.shape[1]) == classes[:, None]
    return scores[chosen] - np.where(chosen, -np.inf, scores).max(1)


def random_search(
    model: Judge, space: Space, classes: np.ndarray, budget: int, targeted: bool, seed: int = 0
) -> Outcome:
    """Keep each random change that helps, until ``model`` gives ``classes`` if ``targeted``, or else anything but.

    Every case has its own random numbers and at most ``budget`` queries, so models meet the same first guesses.
    """
    rngs = np.random.default_rng(seed).spawn(len(classes))
    states = [space.start(k, rng) for k, rng in enumerate(rngs)]
    best, queries = np.full(len(classes), np.inf), np.full(len(classes), np.inf)
    for query in range(budget):
        if not (left := np.flatnonzero(np.isinf(queries)).tolist()):
            break
        trials = [space.change(k, states[k], query / budget, rngs[k]) if query else states[k] for k in left]
        images = np.stack([space.draw(k, trial)[0] for k, trial in zip(left, trials, strict=True)])
        costs = (-1 if targeted else 1) * margins(judge_all({"": model}, images)[""].scores, classes[left])
        for k, trial, cost in zip(left, trials, costs, strict=True):
            if cost <= best[k]:
                states[k], best[k], queries[k] = trial, cost, query + 1 if cost < 0 else np.inf
    return Outcome(queries, *map(np.stack, zip(*(space.draw(k, state) for k, state in enumerate(states)), strict=True)))


Patch = tuple[np.ndarray, np.ndarray]


class _Patches(ABC):
    """``count`` squares that together cover ``share`` of an image. A change moves one, or repaints it."""

    def __init__(self, images: np.ndarray, share: float, count: int) -> None:
        self.images, self.count = images, count
        self.side = max(1, round(images.shape[1] * (share / count) ** 0.5))
        self.room = images.shape[1] - self.side

    @abstractmethod
    def paint(self, k: int, old: np.ndarray | None, progress: float, rng: np.random.Generator) -> np.ndarray:
        """A patch's content, afresh or as a change of the ``old``."""

    def start(self, k: int, rng: np.random.Generator) -> list[Patch]:
        return [(rng.integers(self.room + 1, size=2), self.paint(k, None, 0, rng)) for _ in range(self.count)]

    def change(self, k: int, state: list[Patch], progress: float, rng: np.random.Generator) -> list[Patch]:
        index = rng.integers(self.count)
        corner, content = state[index]
        if rng.random() < 0.3:
            corner = (corner + rng.uniform(-0.75, 0.75, 2) * (1 - progress) * self.room).clip(0, self.room).astype(int)
        else:
            content = self.paint(k, content, progress, rng)
        return [*state[:index], (corner, content), *state[index + 1 :]]

    def draw(self, k: int, state: list[Patch]) -> tuple[np.ndarray, np.ndarray]:
        image, mask = self.images[k].copy(), np.zeros(self.images.shape[1:3], bool)
        for (top, left), content in state:
            window = np.s_[top : top + self.side, left : left + self.side]
            image[window], mask[window] = content, True
        return image, mask


class SquaresPatch(_Patches):
    """One patch, painted with ever smaller squares of pure colour, in the manner of Sparse-RS (Croce et al., 2022)."""

    def __init__(self, images: np.ndarray, share: float = 0.2) -> None:
        super().__init__(images, share, 1)

    def paint(self, k: int, old: np.ndarray | None, progress: float, rng: np.random.Generator) -> np.ndarray:
        content = np.zeros((self.side, self.side, 3), np.uint8) if old is None else old.copy()
        for _ in range(200 if old is None else 1):
            size = max(1, round(self.side * rng.uniform(0.1, 0.6) * (1 - 0.6 * progress)))
            top, left = rng.integers(self.side - size + 1, size=2)
            content[top : top + size, left : left + size] = 255 * rng.integers(2, size=3)
        return content


class TexturePatches(_Patches):
    """Four patches cut from ``donors[k]``, pictures of the wanted class, after PatchAttack (Yang et al., 2020)."""

    def __init__(self, images: np.ndarray, donors: list[np.ndarray]) -> None:
        super().__init__(images, share=0.2, count=4)
        self.donors = donors

    def paint(self, k: int, old: np.ndarray | None, progress: float, rng: np.random.Generator) -> np.ndarray:
        return crop(Image.fromarray(rng.choice(self.donors[k])), (self.side, self.side), rng, (0.2, 0.5))
