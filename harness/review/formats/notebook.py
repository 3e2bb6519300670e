"""Running a notebook, such as review.ipynb, in this Python, whatever kernel it was saved with."""

import hashlib
import json
import sys
import tempfile
from pathlib import Path
from typing import Any

import nbformat
import papermill
from jupyter_client.kernelspec import KernelSpec
from jupyter_client.manager import AsyncKernelManager

from harness.files import cannot_write, write_whole


class ThisPythonsKernel(AsyncKernelManager):
    @property
    def kernel_spec(self) -> KernelSpec:
        launch = [sys.executable, "-m", "ipykernel_launcher", "-f", "{connection_file}"]
        launch.append("--log-level=CRITICAL")  # Its warnings would land among ours.
        return KernelSpec(argv=launch, language="python")


def execute(source: Path, output: Path, parameters: dict[str, object], without: str = "") -> None:
    """The notebook runs in `output`'s folder, and is saved there even if a cell fails.

    Cells that have the tag `without` are left out.
    """
    try:
        with tempfile.TemporaryDirectory() as folder:  # papermill writes in place, several times.
            draft = Path(folder) / output.name
            if without:
                notebook = nbformat.read(source, 4)
                cells = notebook.cells
                notebook.cells = [c for c in cells if without not in c.metadata.get("tags", [])]
                source = Path(folder) / ".source.ipynb"
                nbformat.write(notebook, source)
            try:
                papermill.execute_notebook(
                    source.absolute(),
                    draft,
                    parameters,
                    kernel_name="python3",
                    language="python",
                    cwd=output.absolute().parent,
                    progress_bar=False,
                    request_save_on_cell_execute=False,
                    kernel_manager_class=ThisPythonsKernel,
                )
            except papermill.PapermillExecutionError:
                _save(draft, output)
                raise
            _save(draft, output)
    except OSError as error:
        raise cannot_write(output, error) from None


def is_untouched(path: Path) -> bool:
    """Did `execute` save this, and has nobody changed a cell since?"""
    try:
        notebook = json.loads(path.read_bytes())
        return bool(notebook["metadata"]["harness"]["cells"] == _digest(notebook))
    except (ValueError, KeyError, TypeError):
        return False


def _digest(notebook: Any) -> str:
    sources = ["".join(cell["source"]) for cell in notebook["cells"]]
    return hashlib.sha256(json.dumps(sources).encode()).hexdigest()


def _save(draft: Path, output: Path) -> None:
    notebook = nbformat.read(draft, 4)
    notebook.metadata.papermill.output_path = str(output.absolute())
    notebook.metadata.harness = {"cells": _digest(notebook)}
    drop_widgets(notebook)
    write_whole(output, nbformat.writes(notebook) + "\n")


def drop_widgets(notebook: nbformat.NotebookNode) -> None:
    """A widget is dead without its kernel, and JupyterLab would show an error in its place."""
    notebook.metadata.pop("widgets", None)
    for cell in notebook.cells:
        for cell_output in cell.get("outputs", []):
            cell_output.get("data", {}).pop("application/vnd.jupyter.widget-view+json", None)
