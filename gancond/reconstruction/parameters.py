"""The parameters of chapter 2's notebooks."""

from pathlib import Path
from typing import Any, get_args

from pydantic import Field, field_validator

from gancond.data.textures import TextureName
from gancond.reconstruction.settings import Architecture, Count, Density, Lam, Method
from gancond.runs import Parameters
from gancond.runs.parameters import existing_file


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
