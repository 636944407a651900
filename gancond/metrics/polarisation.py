"""How near generated polarimetric frames are to true ones. Frames are (H, W, 4) at the usual angles."""

from collections.abc import Iterable, Sequence

import numpy as np
import pandas as pd
import scipy
import torch
from torch import Tensor
from torch.nn.functional import avg_pool2d

from gancond.optics import angle, angle_gap, degree, to_stokes, violations

BLOCK = 5


def block_stokes(frame: np.ndarray, block: int = BLOCK) -> Tensor:
    """Stokes vectors of ``block`` × ``block`` means. Pixel by pixel, noise alone would pass for polarisation."""
    planes = torch.from_numpy(frame.astype(np.float32)).movedim(-1, 0)
    return to_stokes(avg_pool2d(planes, block, ceil_mode=True).movedim(0, -1))


def constraint_scores(frames: Iterable[np.ndarray], printed: bool = True) -> dict[str, float]:
    """The mean over ``frames`` of :func:`gancond.optics.violations`, by default as table 3.2 takes them."""
    return pd.DataFrame([violations(torch.from_numpy(frame), printed=printed) for frame in frames]).mean().to_dict()


def paired_errors(made: Sequence[np.ndarray], truth: Sequence[np.ndarray]) -> dict[str, float]:
    """The mean error of the degree, and of the angle where the true degree is over 0.1, on frames of one size.

    The ``blind`` errors are those of a guess that never sees the image: the truth's mean at each height.
    """
    guess, true = (torch.stack([block_stokes(frame) for frame in frames]) for frames in (made, truth))
    guess, true = (s / s[..., :1].clamp_min(1e-6) for s in (guess, true))
    errors = {}
    for suffix, s in (("", guess), ("_blind", true.mean((0, 2), keepdim=True))):
        errors[f"dolp_error{suffix}"] = (degree(s) - degree(true)).abs().mean().item()
        gaps = angle_gap(angle(s), angle(true))[degree(true) > 0.1]
        errors[f"angle_error{suffix}"] = gaps.mean().item() if len(gaps) else 0.0
    return errors


def degrees(frames: Iterable[np.ndarray]) -> np.ndarray:
    """Every block's degree of polarisation."""
    return torch.cat([degree(block_stokes(frame)).flatten() for frame in frames]).numpy()


def dolp_gap(made: Iterable[np.ndarray], real: Iterable[np.ndarray]) -> float:
    """The Wasserstein distance between two sets' degrees, over that of an unpolarised image. It needs no pairs."""
    measured = degrees(real)
    return float(scipy.stats.wasserstein_distance(degrees(made), measured) / max(measured.mean(), 1e-6))


def structure(made: Iterable[np.ndarray], photographs: Iterable[np.ndarray]) -> float:
    """The lowest correlation, over the images, between s0 and the photograph's brightness."""
    pairs = zip(made, photographs, strict=True)
    planes = [[torch.from_numpy(image.sum(-1, np.float32)).flatten() for image in pair] for pair in pairs]
    return min(torch.corrcoef(torch.stack(pair))[0, 1].nan_to_num(1).item() for pair in planes)
