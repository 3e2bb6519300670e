"""`harness lab`."""

import argparse
import contextlib
import importlib.metadata
import os
import sys
from pathlib import Path

from harness.errors import ConfigError
from harness.files import write_whole
from harness.install.system import say
from harness.resources import MANUAL, NOTEBOOKS, PACKAGE


def copy_course(folder: Path) -> None:
    """Add what is missing. A file that is already there is the reader's, and is left alone."""
    differing = []
    try:
        for source in sorted(NOTEBOOKS.rglob("*")):
            relative = source.relative_to(NOTEBOOKS)
            if not source.is_file() or any(part.startswith(".") for part in relative.parts):
                continue
            target = folder / relative
            if not os.path.lexists(target):
                write_whole(target, source.read_bytes(), new=True, parents=True)
            elif not target.is_file() or target.read_bytes() != source.read_bytes():
                differing.append(target.name)
    except OSError as error:
        raise ConfigError(f"Cannot copy the course to {folder}: {error.strerror}.") from None
    if differing:
        say(f"Kept your {', '.join(differing)}. Move a file away to get the original back.")


def link_manual(folder: Path) -> None:
    """JupyterLab never leaves its folder, so it takes a chapter's ../docs to mean docs."""
    link = folder / "docs"
    with contextlib.suppress(OSError):  # The reader has a docs, or the disk takes no links.
        if link.is_symlink() and link.readlink().match("harness/data/docs"):
            link.unlink()  # It is ours, and the package may have moved.
        link.symlink_to(os.path.relpath(MANUAL.resolve(), folder.resolve()))


def has_screen() -> bool:
    return sys.platform == "darwin" or any(map(os.environ.get, ("DISPLAY", "WAYLAND_DISPLAY")))


def run(arguments: argparse.Namespace) -> int:
    installed = NOTEBOOKS.is_relative_to(PACKAGE)
    folder = Path(arguments.folder or ("browser-sandbox-course" if installed else NOTEBOOKS))
    copy_course(folder)
    if arguments.copy_only:
        return 0
    importlib.metadata.version("jupyterlab")  # Raises if the course extra is missing.
    import zmq

    link_manual(folder)
    command = [sys.executable, "-P", "-m", "jupyterlab", "--ip=127.0.0.1", "--allow-root"]
    command += [f"--port={arguments.port}", f"--ServerApp.root_dir={folder.absolute()}"]
    command += ["--LabApp.default_url=/lab/tree/00_start_here.ipynb", "--log-level=WARN"]
    if zmq.has("curve"):  # Or any user of the machine could listen to a kernel.
        command.append("--MappingKernelManager.transport_encryption=auto")
    if arguments.no_browser or not has_screen():
        command.append("--no-browser")
    # The shim, for settings of the classic Notebook, prints a warning about ServerApp.token.
    for extension in "harness.cli.jupyter.one_time_link=True", "notebook_shim=False":
        command.append(f"--ServerApp.jpserver_extensions={extension}")
    # The kernel must be this environment's, whichever `python3` the user has registered.
    environment = os.environ | {"JUPYTER_PREFER_ENV_PATH": "1"}
    # Our settings turn off JupyterLab's news and update checks, and the question about them.
    config_folders = [
        os.environ.get("JUPYTER_CONFIG_PATH"),
        str(Path(__file__).with_name("jupyter")),
    ]
    environment["JUPYTER_CONFIG_PATH"] = os.pathsep.join(filter(None, config_folders))
    os.execve(sys.executable, command, environment)
