"""Finding the notebooks to test, and saving their executed copies.

Invariants:
- A copy holds the path that it was saved at. While it lies there, it is no test, and the next run
  may replace it. Moved anywhere else, it is an ordinary notebook.
- No other notebook is ever written to.
"""

import json
import os
from pathlib import Path

import nbformat
from nbformat import NotebookNode

from harness.errors import ConfigError
from harness.files import write_whole
from harness.review.formats.notebook import drop_widgets

_SAVED_AT = "harness_test_copy"


def find_notebooks(given: Path) -> dict[str, Path]:
    """Each notebook in a folder and below it, by its path from there. Or just the one given."""
    if given.is_file():
        return {given.name: given}

    def unreadable(error: OSError) -> None:
        raise ConfigError(
            f"Cannot read {error.filename}: {error.strerror}. Give a folder of notebooks."
        )

    found = []
    for parent, folders, files in os.walk(given, onerror=unreadable):
        folders[:] = [name for name in folders if _is_own_work(Path(parent, name))]
        found += [Path(parent, name) for name in files if name.lower().endswith(".ipynb")]
    found = [path for path in found if not (path.name.startswith(".") or _is_copy(path))]
    if not found:
        raise ConfigError(
            f"There is no notebook to test in {given.absolute()}. Give a folder that has some. "
            "`harness lab --copy-only DIR` copies the course into one."
        )
    return {path.relative_to(given).as_posix(): path for path in sorted(found)}


def remove_copy(path: Path) -> None:
    """Make room for a new copy, so that an old one cannot pass for this run's."""
    if _is_copy(path):
        path.unlink()
    elif os.path.lexists(path):
        raise in_the_way(path)


def in_the_way(path: Path) -> ConfigError:
    return ConfigError(
        f"{path} is not from `harness test`, and would be overwritten. Give --out a new folder."
    )


def save_copy(notebook: NotebookNode, path: Path) -> None:
    drop_widgets(notebook)
    notebook.metadata[_SAVED_AT] = os.path.realpath(path)
    write_whole(path, nbformat.v4.writes(notebook) + "\n", new=True, parents=True)


def _is_copy(path: Path) -> bool:
    try:
        return bool(json.loads(path.read_bytes())["metadata"][_SAVED_AT] == os.path.realpath(path))
    except (OSError, ValueError, KeyError, TypeError):
        return False


def _is_own_work(folder: Path) -> bool:
    """Not Jupyter's checkpoints, nor installed packages, which often carry notebooks."""
    is_environment = any(os.path.exists(folder / sign) for sign in ("pyvenv.cfg", "conda-meta"))
    is_hidden = folder.name.startswith(".")
    return not (is_hidden or is_environment or folder.name in ("node_modules", "site-packages"))
