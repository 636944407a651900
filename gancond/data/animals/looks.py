"""Ways to colour a view. Each returns (H, W, 3) from 0 to 1; one seed gives one animal and place in any pose."""

import numpy as np
from scipy import ndimage

from gancond.data.animals.body import PIECES
from gancond.data.animals.view import DISTANCE, View
from gancond.data.photographs import random_crop
from gancond.data.raycast import unit
from gancond.data.shading import mottle

PHOTOGRAPHS = (
    *("astronaut", "brick", "camera", "chelsea", "coffee", "coins", "gravel"),
    *("hubble_deep_field", "immunohistochemistry", "rocket", "stereo_motorcycle"),
)
# For each species: its two colours, their pattern, and where it lives.
COATS = {
    "horse": ((0.45, 0.26, 0.13), (0.36, 0.20, 0.10), "patches", "meadow"),
    "tiger": ((0.92, 0.52, 0.14), (0.08, 0.05, 0.04), "stripes", "jungle"),
    "giraffe": ((0.90, 0.78, 0.52), (0.50, 0.26, 0.10), "spots", "savanna"),
    "elephant": ((0.50, 0.49, 0.48), (0.42, 0.41, 0.41), "spots", "desert"),
    "pig": ((0.93, 0.68, 0.64), (0.85, 0.60, 0.55), "patches", "snow"),
}
# The ground, the bushes and the sky.
HABITATS = {
    "meadow": ((0.38, 0.55, 0.20), (0.15, 0.32, 0.12), (0.55, 0.72, 0.95)),
    "jungle": ((0.16, 0.30, 0.12), (0.05, 0.22, 0.08), (0.25, 0.45, 0.28)),
    "savanna": ((0.72, 0.62, 0.32), (0.38, 0.40, 0.16), (0.80, 0.85, 0.92)),
    "desert": ((0.85, 0.58, 0.36), (0.62, 0.36, 0.22), (0.35, 0.58, 0.92)),
    "snow": ((0.92, 0.94, 0.98), (0.25, 0.32, 0.33), (0.72, 0.76, 0.82)),
}


def _compose(view: View, coat: np.ndarray, background: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    sun = unit(rng.uniform((-1, 0.3, -1), (1, 1, -0.2)))
    lit = coat * (0.45 + 0.65 * (view.normals @ sun).clip(0))[..., None]
    lit[view.piece == PIECES.index("eye")] = 0.03
    return np.where(view.piece[..., None] >= 0, lit, background)


def _pattern(view: View, kind: str, rng: np.random.Generator) -> np.ndarray:
    """(H, W, 1): how much of a coat's second colour shows."""
    u, v = view.skin[..., 0], view.skin[..., 1] + 0.5 * view.skin[..., 2]
    if kind == "stripes":
        wave = np.sin(rng.uniform(18, 28) * u + 4 * mottle(rng, 3 * u, 3 * v)) - 0.2
    else:
        scale = rng.uniform(7, 10) if kind == "spots" else rng.uniform(2, 3.5)
        wave = 5 * (mottle(rng, scale * u, scale * v) - 0.5)
    return (0.5 + 2 * wave).clip(0, 1)[..., None]


def _landscape(view: View, habitat: str, rng: np.random.Generator, travelled: float = 0.0) -> np.ndarray:
    """Ground with the animal's shadow, bushes and sky, ``travelled`` further along than at first."""
    soil, leaves, sky = np.array(HABITATS[habitat]) * rng.uniform(0.85, 1.15, (3, 3))
    x, y = (view.camera.rays[..., k] / view.camera.rays[..., 2] for k in (0, 1))
    edge = view.ground / rng.uniform(11, 16)
    z = view.ground / np.minimum(y, edge)
    across = x * z + travelled
    grain = 0.6 * mottle(rng, 2 * across, 2 * z) + 0.6 * mottle(rng, 14 * across, 150 * y)
    shadow = 1 - 0.55 * np.exp(-((x * z / 1.3) ** 4) - ((z - DISTANCE) / 0.7) ** 2)
    foliage = 0.6 * mottle(rng, 3 * across, 40 * y) + 0.4 * mottle(rng, 9 * across, 110 * y)
    crowns = y < edge + rng.uniform(0.05, 0.3) * mottle(rng, 0.8 * across, 0 * y) + 0.06 * (foliage - 0.5)
    far = np.where(crowns[..., None], leaves * (0.3 + 1.5 * foliage[..., None]), sky)
    return np.where((y < edge)[..., None], soil * ((0.4 + grain) * shadow)[..., None], far)


def plain(view: View, rng: np.random.Generator, travelled: float = 0.0) -> np.ndarray:
    """The model as it comes: one brown coat, before a bare wall."""
    return _compose(view, np.array(COATS["horse"][0]) * 1.4, rng.uniform(0.6, 0.9) * np.ones(3), rng)


def randomised(view: View, rng: np.random.Generator, travelled: float = 0.0) -> np.ndarray:
    """A crop of one photograph for the coat, and of another for the background."""
    coat, background = (random_crop(PHOTOGRAPHS, view.piece.shape, rng, (0.15, 0.6)) / 255 for _ in range(2))
    return _compose(view, 0.75 * coat + 0.25 * rng.random(3), background, rng)


def field(view: View, rng: np.random.Generator, travelled: float = 0.0) -> np.ndarray:
    """Striped, spotted or piebald animals in a landscape, before a fence whose posts look like legs."""
    light, dark = rng.uniform(0.6, 1) * np.array([1, 0.92, 0.8]) ** rng.uniform(0, 5), rng.uniform(0.05, 0.3)
    share = _pattern(view, rng.choice(["stripes", "spots", "patches"]), rng)
    background = _landscape(view, rng.choice(["meadow", "savanna", "desert"]), rng, travelled)
    x, y = (10.5 * view.camera.rays[..., k] / view.camera.rays[..., 2] for k in (0, 1))
    height, gap = y - view.ground, rng.uniform(0.7, 1.3)
    posts = ((x + travelled + rng.random()) % gap < 0.13) & (height > 0) & (height < 1.3)
    background[posts | (np.abs(height - 1.05) < 0.05)] = rng.uniform(0.2, 0.9) * np.array([1, 0.85, 0.7])
    return _compose(view, light * (1 - share + dark * share), background, rng)


def drawing(view: View, rng: np.random.Generator, travelled: float = 0.0) -> np.ndarray:
    """Ink outlines and hatching, with a wash of colour, on paper."""
    depth = np.minimum(view.depth, 2 * DISTANCE)
    outline = ndimage.maximum_filter(depth, 2) - ndimage.minimum_filter(depth, 2) > 0.22
    rows, columns = np.indices(depth.shape)
    hatching = ((rows + rng.choice([-1, 1]) * columns) % 4 == 0) & (view.normals[..., 1] < 0) & (view.piece >= 0)
    paper = np.array([0.95, 0.92, 0.84]) * (0.88 + 0.12 * mottle(rng, rows / 9, columns / 9))[..., None]
    wash = np.where(view.piece[..., None] >= 0, rng.uniform(0.5, 0.95, 3), 1)
    ink = outline | hatching | (view.piece == PIECES.index("eye"))
    return np.where(ink[..., None], rng.uniform(0.05, 0.3), paper * wash)


def natural(view: View, species: str, habitat: str, rng: np.random.Generator) -> np.ndarray:
    """A species in its own coat."""
    first, second, kind, _ = COATS[species]
    share = _pattern(view, kind, rng)
    coat = (np.array(first) * (1 - share) + np.array(second) * share) * rng.uniform(0.85, 1.15)
    return _compose(view, coat, _landscape(view, habitat, rng), rng)


def photograph(colours: np.ndarray) -> np.ndarray:
    """Soften the edges as a lens would, and store as uint8."""
    return (255 * ndimage.gaussian_filter(colours.clip(0, 1), (0.5, 0.5, 0), truncate=2)).round().astype(np.uint8)
