"""A fresh kernel for one notebook. When it ends, so does every program that it started."""

import contextlib
import logging
import os
import secrets
import subprocess
import sys
import tempfile
from collections.abc import AsyncIterator
from pathlib import Path
from typing import Any, cast

import psutil
from nbclient import NotebookClient
from nbformat import NotebookNode

from harness.install.private_engine import PrivateEngine
from harness.review.formats.notebook import ThisPythonsKernel
from harness.tunnel.frames import Json

# A program may leave its parent's process group, but it keeps the environment that it was given.
_STARTED_BY = "HARNESS_TEST_KERNEL"


class Client(NotebookClient):
    """A cell's outputs do not show every error: a widget swallows some, and a magic prints some."""

    async def run(self, number: int) -> Json | None:
        """Run the cell with this number, counted from 1, and return its first error."""
        self._errors: list[Json] = []
        self.on_cell_executed = self._note_reply
        cell, count = self.nb.cells[number - 1], self.code_cells_executed + 1
        await self.async_execute_cell(cell, number - 1, count)
        return self._errors[0] if self._errors else None

    async def evaluate(self, expression: str) -> str | None:
        """Its value as the kernel would show it, with no trace in the notebook."""
        assert self.kc
        request = self.kc.execute("", silent=True, user_expressions={"it": expression})
        reply = await self.async_wait_for_reply(request)
        value = reply["content"].get("user_expressions", {}).get("it", {}) if reply else {}
        return cast(str | None, value.get("data", {}).get("text/plain"))

    def process_message(self, msg: Json, cell: NotebookNode, cell_index: int) -> Any:
        if msg["msg_type"] == "error":
            self._errors.append(msg["content"])
        return super().process_message(msg, cell, cell_index)

    def _note_reply(self, execute_reply: Json, **_: object) -> None:
        reply = execute_reply["content"]
        if reply["status"] != "ok":
            self._errors.append(reply)
        # In a kernel, `exit(1)` raises nothing. It only asks the front end to close.
        if any(payload["source"] == "ask_exit" for payload in reply.get("payload", [])):
            self._errors.append({"ename": "SystemExit", "evalue": "The cell called exit or quit."})


@contextlib.asynccontextmanager
async def fresh_kernel(notebook: NotebookNode, folder: Path, seconds: int) -> AsyncIterator[Client]:
    """It works in `folder`, and a cell may take `seconds`."""
    variable = f"{_STARTED_BY}_{secrets.token_hex(8)}"
    # So that `!pip` and `!harness` are this Python's, even if its environment is not activated.
    path = os.pathsep.join([os.path.dirname(sys.executable), *os.get_exec_path()])
    with tempfile.TemporaryDirectory() as private:  # Sockets in here are no other user's to open.
        manager = ThisPythonsKernel(transport="ipc", connection_file=f"{private}/kernel.json")
        manager.ip = f"{private}/kernel"
        client = Client(notebook, manager, timeout=seconds, allow_errors=True, record_timing=False)
        client.log = logging.Logger("nbclient", logging.CRITICAL)  # We report what it would log.
        client.reset_execution_trackers()
        try:
            await client.async_start_new_kernel(
                cwd=folder,
                env=os.environ | {variable: "1", "PATH": path},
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
