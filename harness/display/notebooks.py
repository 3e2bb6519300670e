"""Running a notebook with papermill in this Python, whatever kernel name it was saved with."""

import json
import sys
import tempfile
from pathlib import Path
from typing import Any

import papermill
from jupyter_client.kernelspec import KernelSpec
from jupyter_client.manager import AsyncKernelManager
from jupyter_core.utils import run_sync


class _ThisPython(AsyncKernelManager):
    @property
    def kernel_spec(self) -> KernelSpec:
        launch = [sys.executable, "-m", "ipykernel_launcher", "-f", "{connection_file}"]
        return KernelSpec(argv=launch, language="python")


def execute(source: Path, output: Path, parameters: dict[str, Any]) -> None:
    """The notebook runs in `output`'s folder, and is saved there even if a cell fails."""
    with tempfile.TemporaryDirectory() as sockets:
        kernel = _ThisPython(transport="ipc", ip=f"{sockets}/kernel")
        try:
            papermill.execute_notebook(
                source.absolute(),
                output.absolute(),
                parameters,
                kernel_name="python3",
                language="python",
                cwd=output.absolute().parent,
                progress_bar=False,
                request_save_on_cell_execute=False,
                km=kernel,
            )
        finally:
            if kernel.has_kernel:
                run_sync(kernel.shutdown_kernel)()
    # A widget is dead without its kernel, and JupyterLab would show an error in its place.
    notebook = json.loads(output.read_text(encoding="utf-8"))
    notebook["metadata"].pop("widgets", None)
    for cell in notebook["cells"]:
        for shown in cell.get("outputs", []):
            shown.get("data", {}).pop("application/vnd.jupyter.widget-view+json", None)
    output.write_text(json.dumps(notebook, indent=1, ensure_ascii=False) + "\n", encoding="utf-8")
