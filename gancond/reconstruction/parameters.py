"""The parameters of chapter 2's notebooks."""

import re
from pathlib import Path
from typing import Annotated, Any, Literal, get_args

from pydantic import Field, ValidationInfo, field_validator

from gancond.data.image_sets import SetName
from gancond.data.textures import TextureName
from gancond.reconstruction.settings import Architecture, Density, Lam, Method
from gancond.runs import Count, Parameters
from gancond.runs.parameters import existing_file, existing_folder


class TextureParameters(Parameters):
    lam: Lam
    image: TextureName | Path
    method: Method | None
    architecture: Architecture | None
    density: Density
    steps: Count | None
    comparison_steps: int | None = Field(ge=0)

    @field_validator("image", mode="before")
    @classmethod
    def _image(cls, image: Any) -> str | Path:
        return image if image in get_args(TextureName) else existing_file(image)


CellSize = Annotated[float, Field(gt=0)]


class SubsurfaceParameters(Parameters):
    training_image: Path | None
    wells: Path | None
    model: Literal["channels"] | Path | None
    realisations: Count
    nx: Count | None
    ny: Count | None
    nz: Count | None
    origin_x: float | None
    origin_y: float | None
    origin_z: float | None
    cell_x: CellSize | None
    cell_y: CellSize | None
    cell_z: CellSize | None
    categorical: bool | None
    image_variable: str | None
    image_size: tuple[Count, Count] | tuple[Count, Count, Count] | None
    well_variable: str | None
    decimal: Literal[".", ","] | None
    steps: Count | None

    @field_validator("training_image", "wells", "model", mode="before")
    @classmethod
    def _file(cls, value: Any, info: ValidationInfo) -> Path | str | None:
        return value if value is None or (info.field_name, value) == ("model", "channels") else existing_file(value)

    @field_validator("image_size", mode="before")
    @classmethod
    def _size(cls, size: Any) -> Any:
        return re.split(r"[x,\s]+", size.strip().lower()) if isinstance(size, str) else size


class FaciesParameters(Parameters):
    steps: Count | None


class _SetParameters(Parameters):
    dataset: SetName | Path
    density: Density
    steps: Count | None

    @field_validator("dataset", mode="before")
    @classmethod
    def _dataset(cls, name: Any) -> str | Path:
        if name in get_args(SetName):
            return name
        return existing_file(name) if str(name).endswith(".npz") else existing_folder(name)


class ImagesParameters(_SetParameters):
    lam: Lam | None
    method: Method | None
    architecture: Architecture | None
    extractor: Literal["classifier", "inception"]
    side: int = Field(ge=8, le=256, multiple_of=4)


class RivalsParameters(_SetParameters):
    pass


class ArchitecturesParameters(Parameters):
    steps: Count | None
    seeds: int = Field(gt=0, le=20)
