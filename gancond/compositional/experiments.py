"""Scoring classifiers under occlusion and attack."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import torch
from sklearn.metrics import roc_auc_score, roc_curve

from gancond.compositional.attacks import Outcome, SquaresPatch, TexturePatches, random_search
from gancond.compositional.finder import at_pixels
from gancond.compositional.judging import Judge, judge_all
from gancond.compositional.occluders import LEVELS, TEST_OCCLUDERS, occlude
from gancond.compositional.pictures import Pictures

FALSE_ALARMS = np.linspace(0, 1, 21)


def localisation(occlusion: np.ndarray, hidden: np.ndarray, regions: np.ndarray | None = None) -> dict[str, Any]:
    """The ROC curve and its area, over every 8th pixel of all the images, or of their objects' ``regions``."""
    truth = hidden[:, 4::8, 4::8]
    inside = np.ones_like(truth) if regions is None else regions[:, 4::8, 4::8]
    pair = truth[inside], at_pixels(torch.from_numpy(occlusion)[:, None], truth.shape[1:]).numpy()[inside]
    return {"auc": roc_auc_score(*pair), "roc": np.interp(FALSE_ALARMS, *roc_curve(*pair)[:2]).round(3).tolist()}


def occlusion_study(models: Mapping[str, Judge], test: Pictures, seed: int = 0) -> pd.DataFrame:
    """A row for each model, level and kind of occluder."""
    rows = []
    for level, kind in [("L0", "none"), *((level, kind) for level in LEVELS for kind in TEST_OCCLUDERS)]:
        images, hidden = (
            (test.images, None)
            if level == "L0"
            else occlude(test.images, level, TEST_OCCLUDERS[kind], seed, test.regions)
        )
        for name, verdict in judge_all(models, images).items():
            row = {"model": name, "level": level, "occluder": kind, "accuracy": (verdict.labels == test.labels).mean()}
            rows.append(row if hidden is None else row | localisation(verdict.occlusion, hidden, test.regions))
    return pd.DataFrame(rows)


def attack_study(
    models: Mapping[str, Judge], train: Pictures, test: Pictures, count: int, budget: int, seed: int = 0
) -> tuple[pd.DataFrame, dict[tuple[str, str], Outcome]]:
    """Attack ``count`` images, chosen at random from those that the most models get right.

    Two attacks must bring about one wrong class, drawn at random, as in the lecture.
    For the third any mistake will do.

    Returns:
        A row for each attack and model, and what each found.
    """
    rng = np.random.default_rng(seed)
    mistakes = sum(verdict.labels != test.labels for verdict in judge_all(models, test.images).values())
    cases = test[np.argsort(mistakes + rng.random(len(test.labels)))[:count]]
    wanted = (cases.labels + rng.integers(1, len(test.classes), len(cases.labels))) % len(test.classes)
    donors = {label: train.images[train.labels == label] for label in set(wanted)}
    attacks = {
        "squares": (SquaresPatch(cases.images), wanted, budget, True),
        "textures": (TexturePatches(cases.images, [donors[label] for label in wanted]), wanted, budget, True),
        "squares, any mistake": (SquaresPatch(cases.images, 0.1), cases.labels, budget, False),
    }
    rows, outcomes = [], {}
    for attack, search in attacks.items():
        for name, model in models.items():
            outcomes[attack, name] = found = random_search(model, *search, seed)
            success = {
                f"success in {n}": (found.queries <= n).mean() for n in sorted({1, max(1, budget // 10), budget})
            }
            auc = localisation(judge_all({name: model}, found.images)[name].occlusion, found.masks)["auc"]
            rows.append({"attack": attack, "model": name, "images": len(wanted), **success, "auc": auc})
    return pd.DataFrame(rows), outcomes


def recorded(name: str) -> pd.DataFrame:
    """A table that ``benchmarks/occlusion.py`` measured on Imagenette: ``occlusion`` or ``attacks``."""
    return pd.read_csv(Path(__file__).with_name(f"imagenette_{name}.csv"))
