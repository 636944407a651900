"""Synthetic street scenes, each seen by a colour camera and a polarimetric one, with the truth behind both."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal, get_args

import numpy as np
import torch
from PIL import Image
from scipy import ndimage

from gancond.data.raycast import Camera
from gancond.data.shading import decorate, shade
from gancond.data.street_layout import CLASSES, SKY, street
from gancond.io.polar import write_polar
from gancond.optics import to_intensities

ELECTRONS_A_COUNT, READ_NOISE = 20, 0.5
Split = Literal["photographs", "frames", "test"]


@dataclass(frozen=True)
class Scene:
    rgb: np.ndarray  #: (H, W, 3) uint8, gamma-encoded.
    polar: np.ndarray  #: (H, W, 4) uint8, linear, with shot and read noise.
    stokes: np.ndarray  #: (H, W, 3) float32 in the polarimetric camera's counts, without noise.
    material: np.ndarray  #: (H, W) indices into ``MATERIALS``.
    boxes: np.ndarray  #: (objects, 4): left, top, right and bottom of what is visible.
    labels: np.ndarray  #: (objects,) indices into ``CLASSES``.


def render_street(seed: int, height: int = 128, width: int = 192) -> Scene:
    """Render the street that ``seed`` decides.

    >>> scene = render_street(0, 32, 48)
    >>> scene.rgb.shape, scene.polar.shape
    ((32, 48, 3), (32, 48, 4))
    """
    rng = np.random.default_rng(seed)
    camera = Camera(height, width, 1.25 * height, rng.uniform(0.42, 0.58) * height)
    scenery, objects = street(rng)
    parts = scenery + [part for _, group in objects for part in group]
    nearest, depth, normals = camera.cast([part.solid for part in parts])
    # Index -1, a ray that hit nothing, takes the last entry.
    material = np.array([part.material for part in parts] + [SKY], np.uint8)[nearest]
    albedo = np.array([part.albedo for part in parts] + [np.zeros(3)])[nearest]
    rays = camera.rays
    decorate(rng, rays * np.nan_to_num(depth, posinf=0)[..., None], normals, material, albedo)
    light = np.concatenate(shade(rng, rays, normals, material, albedo), -1) * rng.uniform(0.7, 1.2)
    colour, stokes = np.split(ndimage.gaussian_filter(light, (0.5, 0.5, 0)).astype(np.float32), 2, -1)

    stokes = 300 * stokes
    counts = to_intensities(torch.from_numpy(stokes)).numpy().clip(0)
    polar = counts + np.sqrt(counts / ELECTRONS_A_COUNT + READ_NOISE**2) * rng.standard_normal(counts.shape)
    rgb = 255 * colour.clip(0, 1) ** (1 / 2.2) + rng.standard_normal(colour.shape)

    owner = np.array([0] * len(scenery) + [k for k, (_, group) in enumerate(objects, 1) for _ in group] + [0])[nearest]
    found = [
        ((window[1].start, window[0].start, window[1].stop, window[0].stop), label)
        for k, (window, (label, _)) in enumerate(zip(ndimage.find_objects(owner), objects, strict=False), 1)
        if window and (owner[window] == k).sum() >= height**2 / 1000
    ]
    boxes, labels = np.array([box for box, _ in found], np.float32), np.array([label for _, label in found], np.int64)
    rgb, polar = (np.ascontiguousarray(image.round().clip(0, 255), np.uint8) for image in (rgb, polar))
    return Scene(rgb, polar, stokes, material, boxes.reshape(-1, 4), labels)


def write_streets(folder: str | Path, seeds: range, polarimetric: bool = False) -> None:
    """Write rendered scenes in KITTI's layout: colour PNGs or four-channel TIFFs, and a label file for each."""
    images, labels = Path(folder, "image_2"), Path(folder, "label_2")
    for part in (images, labels):
        part.mkdir(parents=True, exist_ok=True)
    for seed in seeds:
        scene = render_street(seed)
        if polarimetric:
            write_polar(images / f"{seed:06}.tif", scene.polar)
        else:
            Image.fromarray(scene.rgb).save(images / f"{seed:06}.png")
        names = [{"car": "Car", "person": "Pedestrian"}[CLASSES[label]] for label in scene.labels]
        rows = [
            f"{name} 0.00 0 -10 {' '.join(f'{edge:.2f}' for edge in box)} -1 -1 -1 -1000 -1000 -1000 -10\n"
            for name, box in zip(names, scene.boxes, strict=True)
        ]
        (labels / f"{seed:06}.txt").write_text("".join(rows))


def render_split(name: Split, count: int) -> list[Scene]:
    """The first ``count`` scenes of one of three sets that share none."""
    first = 1_000_000 * (1 + get_args(Split).index(name))
    return [render_street(seed) for seed in range(first, first + count)]
