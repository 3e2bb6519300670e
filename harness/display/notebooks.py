"""Running a notebook with papermill in this Python, whatever kernel name it was saved with."""

import json
import sys
from pathlib import Path
from typing import Any

import papermill
from jupyter_client.kernelspec import KernelSpec
from jupyter_client.manager import AsyncKernelManager


class _ThisPython(AsyncKernelManager):
    @property
    def kernel_spec(self) -> KernelSpec:
        launch = [sys.executable, "-m", "ipykernel_launcher", "-f", "{connection_file}"]
        launch.append("--log-level=CRITICAL")  # Its warnings would land among ours.
        return KernelSpec(argv=launch, language="python")


def execute(source: Path, output: Path, parameters: dict[str, Any]) -> None:
    """The notebook runs in `output`'s folder, and is saved there even if a cell fails."""
    papermill.execute_notebook(
        source.absolute(),
        output.absolute(),
        parameters,
        kernel_name="python3",
        language="python",
        cwd=output.absolute().parent,
        progress_bar=False,
        request_save_on_cell_execute=False,
        kernel_manager_class=_ThisPython,
    )
    # A widget is dead without its kernel, and JupyterLab would show an error in its place.
    notebook = json.loads(output.read_text(encoding="utf-8"))
    notebook["metadata"].pop("widgets", None)
    for cell in notebook["cells"]:
        for shown in cell.get("outputs", []):
            shown.get("data", {}).pop("application/vnd.jupyter.widget-view+json", None)
    output.write_text(json.dumps(notebook, indent=1, ensure_ascii=False) + "\n", encoding="utf-8")
