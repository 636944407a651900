"""Polarised light in a street: Rayleigh scattering in the sky, and Fresnel's equations at surfaces."""

import numpy as np
from scipy import ndimage

from gancond.data.raycast import unit
from gancond.data.street_layout import GLASS, GROUND, KERB, LEAVES, ROAD, SKY, WALL

LUMINANCE = np.array([0.2126, 0.7152, 0.0722])
# By material: the refractive index, and the share of the surface that is smooth enough to mirror.
INDEX = np.array([1.0, 1.6, 1.5, 1.52, 1.55, 1.45, 1.4])
GLOSS = np.array([0.0, 0.3, 0.7, 2.0, 1.0, 0.05, 0.05])


def fresnel(cosine: np.ndarray, index: np.ndarray | float) -> tuple[np.ndarray, np.ndarray]:
    """The reflectances across and along the plane of incidence. The second is 0 at Brewster's angle.

    >>> [round(float(r), 3) for r in fresnel(np.array(1.0), 1.5)]
    [0.04, 0.04]
    """
    inside = np.sqrt(index**2 - 1 + cosine**2)
    across = (cosine - inside) / (cosine + inside + 1e-12)
    along = (index**2 * cosine - inside) / (index**2 * cosine + inside + 1e-12)
    return across**2, along**2


def _across(rays: np.ndarray, directions: np.ndarray) -> np.ndarray:
    """(cos 2a, sin 2a) of the direction square to both, with a anticlockwise from the image's horizontal."""
    field = np.cross(rays, directions)
    x, y = (field[..., k] - rays[..., k] * field[..., 2] / (1 + rays[..., 2]) for k in (0, 1))
    return np.stack([x**2 - y**2, 2 * x * y], -1) / (x**2 + y**2 + 1e-12)[..., None]


def mottle(rng: np.random.Generator, u: np.ndarray, v: np.ndarray) -> np.ndarray:
    """Smooth noise from 0 to 1 that changes over a unit of ``u`` or ``v``."""
    return ndimage.map_coordinates(rng.random((32, 32)), [u, v], order=1, mode="grid-wrap")


def _sky(rng: np.random.Generator, rays: np.ndarray, sun: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Colour and degree of polarisation. Clouds scatter many times over, which undoes the polarisation."""
    up, cosine = rays[..., 1].clip(0), rays @ sun
    u, v = 2 * rays[..., 0] / (up + 0.25), 2 / (up + 0.25)
    cover = 0.7 * mottle(rng, u, v) + 0.3 * mottle(rng, 3 * u, 3 * v)
    cloud = (5 * (cover - rng.uniform(0.35, 0.8))).clip(0, 1)[..., None]
    haze = np.exp(-5 * up)[..., None]
    clear = ((1 - haze) * (0.14, 0.3, 0.7) + haze * (0.5, 0.6, 0.75)) * (1 + 0.6 * cosine[..., None])
    rayleigh = 0.6 * (1 - cosine**2) / (1 + cosine**2) * (1 - 0.6 * haze[..., 0])
    colour = (1 - cloud) * clear + cloud * 0.85
    return colour, rayleigh * ((1 - cloud) * clear @ LUMINANCE) / (colour @ LUMINANCE)


def decorate(
    rng: np.random.Generator, points: np.ndarray, normals: np.ndarray, material: np.ndarray, albedo: np.ndarray
) -> None:
    """Add windows, pavements, road markings and grain to ``material`` and ``albedo``."""
    x, y, z = np.moveaxis(points - (0, GROUND, 0), -1, 0)
    along = np.where(np.abs(normals[..., 0]) > 0.5, z, x)
    window = (material == WALL) & (along % 2.6 < 1.4) & ((y - 1) % 3 < 1.5)
    material[window], albedo[window] = GLASS, (0.02, 0.025, 0.03)
    road = material == ROAD
    albedo[road & (np.abs(x) > KERB)] = (0.26, 0.25, 0.22)
    albedo[road & (np.abs(np.abs(x) - 1.65) < 0.08) & ((z + rng.uniform(0, 5)) % 5 < 2.5)] = 0.7
    grain = mottle(rng, 2 * (x + y), np.where(road, z, 2 * (y + z))) - 0.5
    albedo *= 1 + np.select([material == LEAVES, road | (material == WALL)], [1.6, 0.25])[..., None] * grain[..., None]


def shade(
    rng: np.random.Generator, rays: np.ndarray, normals: np.ndarray, material: np.ndarray, albedo: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return linear colour and Stokes vectors, both (H, W, 3). What surfaces mirror is taken as unpolarised."""
    azimuth, elevation = rng.choice([-1, 1]) * rng.uniform(0.9, 2.2), rng.uniform(0.6, 1.1)
    sun = unit(np.array([np.sin(azimuth), np.tan(elevation), np.cos(azimuth)]))
    across, along = fresnel(-np.einsum("...i,...i", rays, normals).clip(-1, 0), INDEX[material])
    mirrored = GLOSS[material] * np.where(material == ROAD, 0.5, 0.7)
    diffuse = albedo * (0.45 + 0.15 * normals[..., 1] + 0.6 * (normals @ sun).clip(0))[..., None]
    colour = diffuse + (mirrored * (across + along) / 2)[..., None] * (0.9, 1.0, 1.15)
    # Light that comes back out of a surface is refracted, and so polarised the other way, more weakly.
    refracted = 0.3 * (diffuse @ LUMINANCE) * (across - along) / (2 - across - along + 1e-6)
    linear = (mirrored * (across - along) / 2 - refracted)[..., None] * _across(rays, normals)
    sky = material == SKY
    colour[sky], degree = _sky(rng, rays[sky], sun)
    linear[sky] = (degree * (colour[sky] @ LUMINANCE))[:, None] * _across(rays[sky], sun)
    return colour, np.concatenate([(colour @ LUMINANCE)[..., None], linear], -1)
