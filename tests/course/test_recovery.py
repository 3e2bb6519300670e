"""A reader who interrupts a cell and runs others again, in the wrong order."""

import os
import time

import nbformat
import pytest
from helpers import CHAPTERS, containers, eventually
from jupyter_client.manager import start_new_kernel

# One chapter keeps the default run short. ALL_CHAPTERS=1 puts every one through it.
CHOSEN = [path for path in CHAPTERS if os.environ.get("ALL_CHAPTERS") or path.name[:2] == "03"]


@pytest.mark.parametrize("path", CHOSEN, ids=lambda path: path.stem)
def test_a_chapter_recovers_and_leaves_nothing_running(api, path, request, monkeypatch):
    monkeypatch.setenv("JUPYTER_PREFER_ENV_PATH", "1")
    manager, kernel = start_new_kernel(cwd=path.parent)
    request.addfinalizer(lambda: (kernel.stop_channels(), manager.shutdown_kernel(now=True)))
    cells = [cell.source for cell in nbformat.read(path, 4).cells if cell.cell_type == "code"]
    closing = [cells.pop()] if ".close()" in cells[-1] else []
    starting = []

    def running():
        return containers(api, manager.provisioner.pid)

    def run(cell, interrupt=False):
        before, started = running(), False
        kernel.execute(cell)
        while not kernel.shell_channel.msg_ready():
            if not started and (started := bool(running() - before)) and interrupt:
                manager.interrupt_kernel()
            time.sleep(0.05)
        reply = kernel.get_shell_msg()["content"]
        return started, f"{reply['ename']}: {reply['evalue']}\n{cell}" if "ename" in reply else ""

    for cell in cells:
        started, error = run(cell)
        assert not error
        if started and "assert" in cell:
            starting.append(cell)
    interrupted = [run(cell, interrupt=True)[1] for cell in starting[-3:]]
    assert any(error.startswith("KeyboardInterrupt") for error in interrupted)
    errors = [run(cell)[1] for cell in [*reversed(cells), *closing]]
    assert not any(errors), "\n\n".join(filter(None, errors))
    eventually(lambda: not running())
