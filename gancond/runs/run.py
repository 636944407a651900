"""A notebook's run: its folder, and the record that marks it finished."""

import hashlib
import json
import platform
import time
from collections.abc import Callable, Mapping
from importlib.metadata import version
from pathlib import Path
from typing import Any, Self

import torch

from gancond import __version__
from gancond.io.atomic import atomic_path
from gancond.io.faults import reading
from gancond.io.folders import walk
from gancond.runs.parameters import ParameterError, Parameters


def digest(path: Path) -> str:
    if path.is_dir():  # It may hold a whole data set, which would take minutes to read.
        stamps = [(str(file.relative_to(path)), file.stat().st_size, file.stat().st_mtime_ns) for file in walk(path)]
        return hashlib.sha256(repr(stamps).encode()).hexdigest()
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _identity(notebook: str, parameters: Parameters) -> dict[str, Any]:
    """All that decides the result. A file counts by its contents, and the device does not count."""
    values = parameters.model_dump(exclude={"device", "out_dir"})
    contents = {name: digest(value) for name, value in values.items() if isinstance(value, Path)}
    return json.loads(json.dumps({"notebook": notebook, **values, **contents}))


class Run:
    """Claim ``out_dir`` for one notebook with one set of parameters and data.

    The same run may come back to the folder, and resumes. Any other is refused, so that no result is
    reused or overwritten by mistake.
    """

    def __init__(self, notebook: str, parameters: Parameters) -> None:
        self._started = time.perf_counter()
        self.parameters = parameters
        identity = _identity(notebook, parameters)
        text = json.dumps(identity, indent=2)
        default = Path("runs", f"{notebook}-{hashlib.sha256(text.encode()).hexdigest()[:10]}")
        self.out_dir = parameters.out_dir or default
        self.checkpoints = self.out_dir / "checkpoints"
        try:
            self._refuse_another_run(identity)
            with atomic_path(self.out_dir / "run.json") as partial:
                partial.write_text(text)
        except OSError as error:
            raise ParameterError(f"out_dir {self.out_dir} cannot be used: {error}") from None

    @classmethod
    def begin(cls, notebook: str, parameters: Parameters) -> Self:
        """Claim the folder, take the book's style for figures, and say where the results go."""
        from gancond.plots import use_style  # Only a notebook should wait for Matplotlib.

        run = cls(notebook, parameters)
        use_style()
        print(f"preset {parameters.preset} on {parameters.device}; results go to {run.out_dir}")
        return run

    def _refuse_another_run(self, identity: dict[str, Any]) -> None:
        record = self.out_dir / "run.json"
        if record.exists():
            with reading(record, "the record of a run"):
                earlier = dict(json.loads(record.read_text()))
            changed = [name for name in identity if earlier.get(name) != identity[name]]
            clash = f"a run with another {', '.join(changed)}" if changed else ""
        else:
            results = ("metrics.json", "model.safetensors", "realisations.*")
            clash = ", ".join(path.name for pattern in results for path in self.out_dir.glob(pattern))
        if clash:
            raise ParameterError(f"out_dir {self.out_dir} already holds {clash}; choose another out_dir")

    def check(self, claims: Callable[[], Mapping[str, Any]]) -> None:
        """Check what the page claims, unless the run was too short to bear it out."""
        if self.parameters.preset != "smoke" and (failed := [claim for claim, held in claims().items() if not held]):
            raise AssertionError(f"this run does not bear out: {'; '.join(failed)}")

    def finish(self, results: dict[str, Any]) -> None:
        """Write ``metrics.json``. Call it last: the file marks a finished run."""
        record = {
            "results": results,
            "parameters": self.parameters.model_dump(mode="json") | {"out_dir": str(self.out_dir)},
            "versions": {
                "gancond": __version__,
                "python": platform.python_version(),
                **{name: version(name) for name in ("torch", "numpy", "scikit-image")},
            },
            "device": self.parameters.device,
            "threads": torch.get_num_threads(),
            "wall_seconds": round(time.perf_counter() - self._started, 1),
        }
        with atomic_path(self.out_dir / "metrics.json") as partial:
            partial.write_text(json.dumps(record, indent=2, default=float))
