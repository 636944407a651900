"""The ``gancond`` command: run one of the book's notebooks, or copy them all."""

import argparse
import shutil
import subprocess
import sys
from pathlib import Path

_PACKAGE = Path(__file__).parent
# A wheel holds the notebooks inside the package; a checkout holds them beside it.
NOTEBOOKS = _PACKAGE / "notebooks" if (_PACKAGE / "notebooks").is_dir() else _PACKAGE.parent / "notebooks"


def copy_notebooks(notebooks: list[Path], folder: Path) -> None:
    """Copy the notebooks into ``folder``, or none of them if one there has been edited."""
    for source in notebooks:
        target = folder / source.name
        if target.exists() and target.read_bytes() != source.read_bytes():
            raise FileExistsError(f"{target} differs from the book's copy; choose another folder")
    folder.mkdir(parents=True, exist_ok=True)
    for source in notebooks:
        if not (folder / source.name).exists():
            shutil.copyfile(source, folder / source.name)
        print(folder / source.name)


def main(argv: list[str] | None = None) -> int:
    notebooks = {path.stem: path for path in sorted(NOTEBOOKS.glob("*.ipynb"))}
    parser = argparse.ArgumentParser(
        prog="gancond",
        description="Run a notebook of the gancond book through papermill.",
        epilog="example: gancond ch2_texture out.ipynb -p lam 1",
    )
    parser.add_argument("--copy", type=Path, metavar="DIR", help="copy the notebooks into DIR")
    parser.add_argument("notebook", nargs="?", choices=notebooks)
    parser.add_argument(
        "arguments",
        nargs=argparse.REMAINDER,
        help="the output notebook and papermill's options; --help-notebook lists the parameters",
    )
    args = parser.parse_args(argv)
    if (args.copy is None) == (args.notebook is None):
        parser.error("give either a notebook or --copy DIR")
    if args.copy is not None:
        try:
            copy_notebooks(list(notebooks.values()), args.copy)
        except OSError as error:
            parser.exit(1, f"gancond: {error}\n")
        return 0
    papermill = [sys.executable, "-m", "papermill", "--stdout-file", "-", "--no-progress-bar"]
    return subprocess.call([*papermill, str(notebooks[args.notebook]), *args.arguments])
