"""A fresh kernel for one notebook. When it ends, so does every program that it started."""

import contextlib
import os
import secrets
import subprocess
import tempfile
from collections.abc import AsyncIterator
from pathlib import Path

import psutil
from nbclient import NotebookClient
from nbformat import NotebookNode

from harness.install.private_engine import PrivateEngine
from harness.review.formats.notebook import ThisPythonsKernel

# A program may leave its parent's process group, but it keeps the environment that it was given.
_STARTED_BY = "HARNESS_TEST_KERNEL"


@contextlib.asynccontextmanager
async def fresh_kernel(
    notebook: NotebookNode, folder: Path, seconds: int
) -> AsyncIterator[NotebookClient]:
    """It works in `folder`, and a cell may take `seconds`."""
    variable = f"{_STARTED_BY}_{secrets.token_hex(8)}"
    with tempfile.TemporaryDirectory() as private:  # Sockets in here are no other user's to open.
        manager = ThisPythonsKernel(transport="ipc", connection_file=f"{private}/kernel.json")
        manager.ip = f"{private}/kernel"
        client = NotebookClient(
            notebook, manager, timeout=seconds, allow_errors=True, record_timing=False
        )
        client.reset_execution_trackers()
        try:
            await client.async_start_new_kernel(
                cwd=folder,
                env=os.environ | {variable: "1"},
                stdout=subprocess.DEVNULL,  # It repeats there what a cell's programs print.
                stderr=subprocess.DEVNULL,
            )
            await client.async_start_new_kernel_client()
            yield client
        finally:
            try:
                if client.kc:
                    client.kc.stop_channels()
                if manager.has_kernel:
                    await manager.shutdown_kernel()
            finally:
                _end_programs(variable)


def _end_programs(variable: str) -> None:
    engine = str(PrivateEngine.default().folder)  # A cell may have started it, but it is shared.
    left = [
        process
        for process in psutil.process_iter(["environ", "cmdline"])
        if variable in (process.info["environ"] or {})
        and engine not in " ".join(process.info["cmdline"] or [])
    ]
    for process in left:
        with contextlib.suppress(psutil.Error):
            process.kill()
    psutil.wait_procs(left, timeout=5)
