"""The parameters of chapter 3's notebooks."""

from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, Field, field_validator

from gancond.optics import parse_layout
from gancond.polarimetry.settings import Constraint, Weight
from gancond.runs import Count, Parameters
from gancond.runs.parameters import AllOrNone, File, Folder, existing_file, existing_folder


def _layout(layout: str) -> str:
    parse_layout(layout)
    return layout


Layout = Annotated[str, AfterValidator(_layout)]


class PolarimetryParameters(Parameters):
    frame: File | None
    layout: Layout | None


class CycleGANParameters(AllOrNone):
    together = ("rgb_dir", "polar_dir")
    rgb_dir: Folder | None
    polar_dir: Folder | None
    layout: Layout | None
    constraint: Constraint
    lam: Weight
    mu: Weight
    nu: Weight
    steps: Count | None


class ComparisonParameters(Parameters):
    steps: Count | None


class TranslateParameters(AllOrNone):
    together = ("model", "source", "target")
    model: Literal["streets"] | Path | None
    # Text and not paths: the run must stay the same one while their contents change.
    source: str | None
    target: str | None
    noise: bool

    @field_validator("model", mode="before")
    @classmethod
    def _model(cls, model: Any) -> Any:
        return model if model in (None, "streets") else existing_file(model)

    @field_validator("source", mode="before")
    @classmethod
    def _source(cls, source: Any) -> str | None:
        return None if source is None else str(existing_folder(source))

    @field_validator("target", mode="before")
    @classmethod
    def _target(cls, target: Any) -> str | None:
        return None if target is None else str(Path(str(target)).expanduser())


class DetectionParameters(AllOrNone):
    together = ("rgb_dir", "polar_dir", "test_dir")
    rgb_dir: Folder | None
    polar_dir: Folder | None
    test_dir: Folder | None
    layout: Layout | None
    constraint: Constraint
    labelled: Count | None
    seeds: int = Field(gt=0, le=20)
