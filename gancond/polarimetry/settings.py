"""How a :class:`Translator` is built and trained, and the presets."""

from typing import Annotated, Any, Literal

from pydantic import Field

from gancond.runs import Checked, Count, Preset
from gancond.runs.parameters import without_none

Constraint = Literal["none", "relaxed", "projected", "proximal", "exact"]
Architecture = Literal["compact", "resnet9"]
Weight = Annotated[float, Field(ge=0)]


class Settings(Checked):
    """Any of these can be given to :meth:`Translator.fit`; the preset supplies the rest."""

    constraint: Constraint = "exact"
    """``none`` is a plain CycleGAN, and ``relaxed``, ``projected`` and ``proximal`` are algorithms 5, 6 and 7.
    ``exact``: keep the photograph's brightness, and learn only the polarisation."""
    architecture: Architecture = "compact"
    lam: Weight = 10.0
    """The weight of the round trips."""
    mu: Weight = 100.0
    """The weight of the calibration loss, on intensities from 0 to 1."""
    nu: Weight = 100.0
    """The weight of the cone's loss, on the same scale."""
    adversarial: Weight = 0.02
    """For ``exact``, the weight of the adversarial loss. With few frames, more of it paints blobs."""
    consistency: Weight = 1.0
    """The weight of the task-consistency term, if a ``task_network`` is given."""
    noise: int = Field(4, ge=0, le=64)
    """How many random numbers ``exact`` reads beside a photograph. The other methods read none."""
    steps: Count = 3000
    batch: Count = 3
    height: int = Field(128, ge=32, le=1024)
    """Pictures are trained on at this height. The compact generator also reads them at it when translating."""
    patch: int = Field(128, ge=32, le=1024)
    """The side of a training view. For the compact generator it is ``height``."""
    widths: tuple[Count, Count, Count, Count] = (32, 48, 64, 64)
    """Channels on each level of the compact networks. ResNet-9 and PatchGAN take the first as their base width."""
    lr: float = Field(1.5e-3, gt=0)
    momentum: float = Field(0.9, ge=0, lt=1)
    pool: int = Field(0, ge=0)
    """How many earlier images D may be shown. ``exact`` shows none."""
    frames: Count = 2500
    """The most pictures to learn from in each set. A larger set is sampled evenly, and training says so."""

    @property
    def admissible(self) -> bool:
        """Whether every translated pixel meets the three constraints exactly."""
        return self.constraint in ("exact", "projected")


RESNET9: dict[str, Any] = {
    "steps": 1000,
    "batch": 1,
    "patch": 96,
    "widths": (8, 8, 8, 8),
    "lr": 2e-4,
    "momentum": 0.5,
    "pool": 50,
}
# Section 3.4.2: 400 epochs of 2,485 images.
THESIS: dict[str, Any] = {"steps": 994_000, "height": 500, "patch": 200, "widths": (64, 64, 64, 64)}
SMOKE: dict[str, Any] = {"steps": 4, "height": 32, "patch": 32, "widths": (8, 8, 8, 8)}


def choose_settings(preset: Preset, overrides: dict[str, Any], frames: int | None = None) -> Settings:
    """The preset's settings for this many polarimetric ``frames``, changed by the ``overrides`` that are not None."""
    given = without_none(overrides)
    values: dict[str, Any] = {"architecture": given.get("architecture", "resnet9" if preset == "thesis" else "compact")}
    if given.get("constraint", "exact") != "exact":
        values |= {"batch": 1}
    elif frames is not None and frames < 30:  # A long run would learn them by heart.
        values |= {"steps": max(1000, 100 * frames)}
    if values["architecture"] == "resnet9":
        values |= RESNET9 | (THESIS if preset == "thesis" else {})
    elif preset == "thesis":
        values |= {"steps": 30_000, "batch": 8}
    settings = Settings.checked(values | (SMOKE if preset == "smoke" else {}) | given)
    if settings.architecture == "resnet9":
        return settings.model_copy(update={"patch": min(settings.patch, settings.height)})
    if settings.height % 32:
        raise ValueError(f"height must be a multiple of 32 for the compact generator, not {settings.height}")
    return settings.model_copy(update={"patch": settings.height})
