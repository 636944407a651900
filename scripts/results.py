"""Rebuild notebooks from their paired scripts, with the outputs of a laptop run, for the book."""

import argparse
import base64
import io
import itertools
import os
import tempfile
from pathlib import Path

import jupytext
import nbformat
import papermill
from nbformat import NotebookNode
from PIL import Image

WIDGET = "application/vnd.jupyter.widget-view+json"


def code_cells(notebook: NotebookNode) -> list[NotebookNode]:
    code = [cell for cell in notebook.cells if cell.cell_type == "code"]
    return [cell for cell in code if "injected-parameters" not in cell.metadata.get("tags", [])]


def execute(notebook: NotebookNode) -> NotebookNode:
    os.environ["GANCOND_PRESET"] = "laptop"
    with tempfile.TemporaryDirectory() as folder:  # Empty, so that nothing is resumed.
        path = Path(folder, "notebook.ipynb")
        nbformat.write(notebook, path)
        return papermill.execute_notebook(path, path, cwd=folder)


def compact(outputs: list[NotebookNode]) -> list[NotebookNode]:
    """Join printed lines, and store figures with a palette, which is a third of the size."""
    kept = []
    for stream, group in itertools.groupby(outputs, lambda output: output.get("name")):
        if stream:
            kept.append(nbformat.v4.new_output("stream", name=stream, text="".join(output.text for output in group)))
        else:
            kept.extend(group)
    for data in (output.data for output in kept if "image/png" in output.get("data", {})):
        if WIDGET in data:  # It needs its kernel, so a page keeps only its picture.
            for kind in set(data) - {"image/png"}:
                del data[kind]
        figure, smaller = Image.open(io.BytesIO(base64.b64decode(data["image/png"]))), io.BytesIO()
        if figure.mode != "P":
            figure.convert("RGB").quantize(256, Image.Quantize.MAXCOVERAGE, kmeans=3).save(
                smaller, "png", optimize=True
            )
            data["image/png"] = base64.b64encode(smaller.getvalue()).decode()
    return kept


def rebuild(script: Path, outputs: Path | None) -> None:
    notebook = jupytext.read(script)
    notebook.metadata["language_info"] = {"name": "python", "pygments_lexer": "ipython3"}
    if script.parent.name != "assignments":  # A master holds no outputs.
        executed = execute(notebook) if outputs is None else nbformat.read(outputs, 4)
        for count, (cell, run) in enumerate(zip(code_cells(notebook), code_cells(executed), strict=True), 1):
            if cell.source != run.source:
                raise SystemExit(f"{script}: the code differs from that in {outputs}, so it must be run again")
            cell.outputs, cell.execution_count = compact(run.outputs), count
    for index, cell in enumerate(notebook.cells):
        cell.id = f"cell-{index}"
    nbformat.write(notebook, script.with_suffix(".ipynb"))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("notebooks", nargs="+", type=Path)
    parser.add_argument("--outputs", type=Path, help="take the outputs from this executed notebook instead of running")
    args = parser.parse_args()
    for name in args.notebooks:
        rebuild(name.with_suffix(".py"), args.outputs)
