"""How a :class:`Reconstructor` is built and trained, and the presets."""

import math
from typing import Annotated, Any, Literal

from pydantic import Field

from gancond.runs import Checked, Count, ParameterError, Preset
from gancond.runs.parameters import without_none

Method = Literal["cgan", "cgan_pac", "map", "pacgan", "energy"]
Architecture = Literal["compact", "dcgan", "unet_res_cifar", "up_dil", "up_encdec", "unet", "res", "unet_res"]
Lam = Annotated[float, Field(ge=0)]
Density = Annotated[float, Field(gt=0, le=0.25)]


class Settings(Checked):
    """Any of these can be given to :meth:`Reconstructor.fit`; the preset supplies the rest."""

    method: Method | Literal["diffusion"] = "energy"
    """``map`` is algorithm 3, ``pacgan`` algorithm 4, and ``energy`` algorithm 3 with the energy score.
    With ``cgan``, D sees the map and ``lam`` is unused; ``cgan_pac`` is the same, two at a time.
    ``diffusion``, for facies alone and their default, is algorithm 3 on top of a denoiser's sketch."""
    architecture: Architecture = "compact"
    """This book's ``compact`` generator, or the thesis's ``dcgan`` (table C.1), ``unet_res_cifar`` (C.2),
    ``up_dil``, ``up_encdec``, ``unet``, ``res`` or ``unet_res`` (C.5 to C.9)."""
    lam: Lam = 1.0
    """The weight of the error at the known cells (eq. 2.26)."""
    density: Density = 0.005
    """The usual share of known cells. Training sees from none to about twice this, and now and then more."""
    steps: Count
    """Adversarial steps."""
    estimate_steps: int = Field(0, ge=0)
    """The most steps to spend first on the compact generator's estimator or denoiser, which is then frozen and
    shown to D."""
    patch: Count
    """The side of a training patch. A small image gets smaller patches, and more of them."""
    batch: Count
    energy: float = Field(1.0, ge=0)
    """The weight of the energy score."""
    spread: float = Field(0.6, ge=0, lt=1)
    """The energy score's reward for two samples that differ. 0.5 is proper; a small network needs more."""
    roughness: float = Field(0.1, ge=0)
    """For facies, the weight of a charge on speckled logits."""
    sweeps: int = Field(0, ge=0, le=8)
    """For ``diffusion``, how often a Markov random field redraws the cells along each outline. It gives them the
    image's own roughness, and slows sampling."""
    patterns: float = Field(4.0, ge=0)
    """For ``diffusion``, the weight of matching the frequencies of the image's patterns."""
    connectivity: float = Field(2.0, ge=0)
    """For ``diffusion``, the weight of matching how well each facies is connected."""
    likelihood: Literal["categorical", "gaussian"] = "categorical"
    """For facies, ``categorical`` is a cross-entropy at the wells, and ``gaussian`` the thesis's squared error."""
    widths: tuple[Count, Count, Count] = (48, 48, 64)
    """Channels on each level of the compact generator. The thesis's generators take the first as their base
    width, and their discriminators the second; 64 is the tables' own."""
    blocks: tuple[Count, Count, Count] = (2, 1, 1)
    """Residual blocks on each level of the compact generator."""
    optimiser: Literal["muon", "adam"] = "muon"
    """``muon`` or ``adam``, for adversarial training. Estimator and denoiser always move by Muon."""
    lr: float = Field(5e-3, gt=0)
    discriminator_lr: float = Field(4e-3, gt=0)
    momentum: float = Field(0.5, ge=0, lt=1)


TEXTURE: dict[str, Any] = {"steps": 3600, "estimate_steps": 500, "patch": 64, "batch": 4}
FACIES: dict[str, Any] = {
    "steps": 7500,
    "estimate_steps": 5500,
    "patch": 128,
    "batch": 2,
    "energy": 25.0,
    "spread": 0.53,
    "widths": (24, 48, 64),
    "blocks": (1, 2, 2),
    "lr": 5e-3,
    "discriminator_lr": 3e-3,
    "momentum": 0.85,
}
VOLUME: dict[str, Any] = {
    "steps": 2500,
    "estimate_steps": 500,
    "patch": 24,
    "batch": 2,
    "widths": (16, 24, 32),
    "blocks": (1, 1, 1),
    "discriminator_lr": 6e-3,
    "momentum": 0.5,
}
DIFFUSION: dict[int, dict[str, Any]] = {
    2: {"steps": 2500, "estimate_steps": 12_000, "patch": 96, "widths": (16, 40, 56), "blocks": (1, 1, 2)},
    3: {"steps": 1000, "estimate_steps": 1500, "patch": 24, "widths": (16, 32, 32), "blocks": (1, 1, 1)},
}
APPENDIX_C: dict[str, Any] = {
    "steps": 2000,
    "estimate_steps": 0,
    "patch": 64,
    "batch": 4,
    "widths": (8, 16, 16),
    "lr": 2e-3,
    "discriminator_lr": 2e-3,
    "momentum": 0.5,
}
# Section 2.4.2 and appendix C: 40 epochs of 20,000 patches.
THESIS: dict[str, Any] = {
    "method": "pacgan",
    "steps": 100_000,
    "patch": 160,
    "batch": 8,
    "widths": (64, 64, 64),
    "optimiser": "adam",
    "lr": 1e-5,
    "discriminator_lr": 1e-5,
}


def choose_settings(preset: Preset, grid: tuple[int, ...], categorical: bool, overrides: dict[str, Any]) -> Settings:
    """The preset's settings for this kind of image, changed by the ``overrides`` that are not None."""
    dims = len(grid)
    given = without_none(overrides)
    architecture = given.get("architecture", "unet_res" if (preset, dims) == ("thesis", 2) else "compact")
    values = (FACIES if categorical else TEXTURE) | (VOLUME if dims == 3 else {})
    method = given.get("method", "diffusion" if categorical and architecture == "compact" else "energy")
    if method == "diffusion":
        if not categorical or architecture != "compact" or given.get("estimate_steps") == 0:
            raise ParameterError("method 'diffusion' needs facies, architecture 'compact' and some estimate_steps")
        values |= DIFFUSION[dims] | {"method": method}
        if dims == 2 and math.prod(grid) < 600_000:  # The denoiser stops early, and the outlines get its time.
            values |= {"steps": 3500, "widths": (24, 48, 64), "blocks": (3, 1, 2), "sweeps": 2, "patterns": 20.0}
    elif categorical and dims == 2:
        # In a long run D learns a small image by heart, and G grows too sure of itself.
        values["steps"] = min(values["steps"], max(2000, math.prod(grid) // 80))
    if architecture == "dcgan":
        raise ParameterError("architecture 'dcgan' makes images of one size, so it needs a set: see fit_set")
    if architecture != "compact":
        if dims == 3:
            raise ParameterError(f"architecture {architecture!r} is 2-D only; use 'compact' for a 3-D image")
        values |= APPENDIX_C | (THESIS if preset == "thesis" else {})
    elif preset == "thesis":
        values |= {"steps": 10 * values["steps"], "batch": 4 * values["batch"]}
    if preset == "smoke":
        values |= {"steps": 4, "estimate_steps": min(2, values["estimate_steps"]), "widths": (8, 8, 8)}
    if method not in ("energy", "diffusion"):
        values |= {"estimate_steps": 0}
    settings = Settings.checked(values | {"architecture": architecture} | given)
    if method != "diffusion" and (unused := sorted(given.keys() & {"sweeps", "patterns", "connectivity"})):
        raise ParameterError(f"{unused[0]} needs method 'diffusion'")
    if settings.estimate_steps and (settings.architecture != "compact" or settings.method == "cgan_pac"):
        raise ParameterError("estimate_steps needs architecture 'compact', and a method other than 'cgan_pac'")
    return settings


def choose_set_settings(preset: Preset, shape: tuple[int, ...], overrides: dict[str, Any]) -> Settings:
    """The same for a set of images, each of ``shape`` (H, W, channels)."""
    given, side = without_none(overrides), max(shape[:2])
    in_the_thesis = "dcgan" if side < 32 else "unet_res_cifar" if side <= 64 else "unet_res"
    architecture = given.get("architecture", in_the_thesis if preset == "thesis" else "compact")
    values = APPENDIX_C | {"method": "map", "batch": 32, "architecture": architecture}
    if preset == "thesis":  # 150 epochs of about 40,000 images.
        values |= THESIS | {"method": "map" if architecture == "dcgan" else "pacgan", "steps": 190_000, "batch": 32}
        values |= {"lr": 2e-4, "discriminator_lr": 2e-4}
    elif architecture == "compact":
        values |= {"lam": 10.0, "steps": 1600, "widths": (32, 32, 32), "lr": 1e-2, "discriminator_lr": 1e-2}
    if preset == "smoke":
        values |= {"steps": 4, "widths": (8, 8, 8)}
    settings = Settings.checked(values | {"patch": side} | given)
    if settings.estimate_steps or settings.method == "diffusion":
        raise ParameterError("estimate_steps and method 'diffusion' are for one large image, not for a set")
    return settings
