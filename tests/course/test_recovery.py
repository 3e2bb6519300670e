"""A reader who interrupts a cell and runs others again, in the wrong order."""

import nbformat
import pytest
from helpers import ALL_CHAPTERS, CHAPTERS, containers, eventually
from jupyter_client.manager import start_new_kernel

# One chapter keeps the default run short. ALL_CHAPTERS=1 puts every one through it.
CHOSEN = [path for path in CHAPTERS if ALL_CHAPTERS or path.name[:2] == "00"]


@pytest.mark.parametrize("path", CHOSEN, ids=lambda path: path.stem)
def test_a_chapter_recovers_and_leaves_nothing_running(api, path, request, monkeypatch):
    monkeypatch.setenv("JUPYTER_PREFER_ENV_PATH", "1")
    manager, kernel = start_new_kernel(cwd=path.parent)
    request.addfinalizer(lambda: (kernel.stop_channels(), manager.shutdown_kernel(now=True)))
    cells = [cell.source for cell in nbformat.read(path, 4).cells if cell.cell_type == "code"]
    closing = [cells.pop()] if "clean_up(" in cells[-1] else []

    def run(cell, impatient=False):
        kernel.execute(cell, stop_on_error=False, allow_stdin=False)
        if impatient and not kernel.shell_channel.socket.poll(300):
            manager.interrupt_kernel()
        reply = kernel.get_shell_msg(timeout=600)["content"]
        return f"{reply['ename']}: {reply['evalue']}\n{cell}" if "ename" in reply else ""

    # Python cannot undo half an import.
    run("import docker, harness.display, harness.lab, harness.agent")
    errors, interrupted = [], 0
    for cell in cells:
        interrupted += run(cell, impatient=True).startswith("KeyboardInterrupt")
        errors.append(run(cell))
    errors += map(run, [*reversed(cells), *closing])
    assert interrupted and not any(errors), "\n\n".join(filter(None, errors))
    eventually(lambda: not containers(api, manager.provisioner.pid))
