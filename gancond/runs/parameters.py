"""The one place where a notebook's parameters are checked."""

import ast
import difflib
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, ClassVar, Literal, Self, cast, get_args

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError, field_validator, model_validator

from gancond.training.device import pick_device

Preset = Literal["smoke", "laptop", "thesis"]
Count = Annotated[int, Field(gt=0)]


class ParameterError(ValueError):
    """A parameter is unknown or has a value that cannot be used."""


def resolve_preset(preset: str | None) -> Preset:
    """``preset`` if given, else ``GANCOND_PRESET``, else ``laptop``."""
    chosen = (os.environ.get("GANCOND_PRESET") or "laptop") if preset is None else preset
    if chosen not in get_args(Preset):
        raise ParameterError(f"unknown preset {chosen!r}; choose from {', '.join(get_args(Preset))}")
    return cast(Preset, chosen)


def without_none(overrides: Mapping[str, Any]) -> dict[str, Any]:
    """The settings that were given. None leaves one to the preset."""
    return {name: value for name, value in overrides.items() if value is not None}


def existing_file(value: Any) -> Path:
    """For validators: ``value`` as the path of a file that is there."""
    path = Path(str(value)).expanduser()
    if not path.is_file():
        raise ValueError(f"there is no file {path.absolute()}")
    return path


def existing_folder(value: Any) -> Path:
    """For validators: ``value`` as the path of a folder that is there."""
    path = Path(str(value)).expanduser()
    if not path.is_dir():
        raise ValueError(f"there is no folder {path.absolute()}")
    return path


File = Annotated[Path, BeforeValidator(existing_file)]
Folder = Annotated[Path, BeforeValidator(existing_folder)]


def _injected_names(namespace: Mapping[str, Any]) -> list[str]:
    """The names that papermill assigned, read from its cell in IPython's history.

    papermill itself only warns of a misspelled name, and the run would go on with the default.
    """
    cells = [cell for cell in namespace.get("In", []) if cell.startswith("# Parameters\n")]
    statements = ast.parse(cells[-1]).body if cells else []
    names = [ast.unparse(line.targets[0]) for line in statements if isinstance(line, ast.Assign)]
    return [name for name in names if not name.startswith("PAPERMILL_")]


class Checked(BaseModel):
    """Frozen values that refuse unknown names, NaN and infinity."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    @classmethod
    def checked(cls, values: Mapping[str, Any]) -> Self:
        """Validate ``values``, or raise one :class:`ParameterError` that names every fault."""
        try:
            return cls.model_validate(values)
        except ValidationError as error:
            faults = []
            for fault in error.errors():
                name, reason = str(next(iter(fault["loc"]), "")), fault["msg"].removeprefix("Value error, ")
                if fault["type"] == "extra_forbidden":
                    close = difflib.get_close_matches(name, cls.model_fields, n=1) or cls.model_fields
                    faults.append(f"unknown parameter {name!r}; did you mean {' or '.join(close)}?")
                else:
                    faults.append(f"{name} = {fault['input']!r}: {reason}" if name else reason)
            raise ParameterError("\n".join(faults)) from None


class Parameters(Checked):
    """The four parameters of every notebook. Each notebook's own class adds the rest."""

    preset: Preset
    seed: int = Field(ge=0, lt=2**32)
    device: str
    out_dir: Path | None

    @field_validator("preset", mode="before")
    @classmethod
    def _preset(cls, preset: str | None) -> str:
        return resolve_preset(preset)

    @field_validator("device", mode="before")
    @classmethod
    def _device(cls, device: Any) -> str:
        return str(pick_device(None if device is None else str(device)))

    @field_validator("out_dir", mode="before")
    @classmethod
    def _out_dir(cls, out_dir: Any) -> Path | None:
        # papermill hands over a folder named 1 as a number.
        return None if out_dir is None else Path(str(out_dir)).expanduser()

    @classmethod
    def from_notebook(cls, namespace: Mapping[str, Any]) -> Self:
        """Check the parameters in a notebook's ``globals()``, with any that papermill added."""
        names = [*cls.model_fields, *_injected_names(namespace)]
        return cls.checked({name: namespace.get(name) for name in names})


class AllOrNone(Parameters):
    """Real data comes whole, so that it is never mixed with the rendered default."""

    together: ClassVar[tuple[str, ...]]

    @model_validator(mode="after")
    def _whole(self) -> Self:
        missing = [name for name in self.together if getattr(self, name) is None]
        if 0 < len(missing) < len(self.together):
            raise ValueError(f"give {' and '.join(missing)} too, or none of {', '.join(self.together)}")
        return self
