"""Finding the notebooks to test, and saving their executed copies.

Invariants:
- A copy is marked with its place: its folder's name, and its path in there. While it lies there,
  under our junit.xml, it is no test, and the next run may replace it. Moved anywhere else, it is an
  ordinary notebook.
- No other notebook, and no other program's junit.xml, is ever written to.
"""

import json
import os
from pathlib import Path

import nbformat
from nbformat import NotebookNode

from harness.errors import ConfigError
from harness.files import cannot_write, write_whole
from harness.regression.outcome import Failure, Outcome
from harness.regression.reports import JUNIT_ROOT, junit_xml
from harness.review.formats.notebook import drop_widgets

_PLACE = "harness_test_copy"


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


def make_room(out: Path, names: list[str]) -> None:
    """Remove an earlier run's results, so that they cannot pass for this one's."""
    paths = [out / name for name in names if os.path.lexists(out / name)]
    others = [path for path in paths if not _is_copy(path)]
    if os.path.lexists(out / "junit.xml") and not _has_our_junit(out):
        others.append(out / "junit.xml")
    if others:
        raise ConfigError(
            f"{others[0]} would be overwritten, and may be your own. Give --out a new folder."
        )
    unfinished = Failure("The run was stopped before its end.")
    save_junit(out, [Outcome(name, failure=unfinished) for name in names])
    try:
        for path in paths:
            path.unlink()
    except OSError as error:
        raise cannot_write(out, error) from None


def save_junit(out: Path, outcomes: list[Outcome]) -> None:
    write_whole(out / "junit.xml", junit_xml(outcomes), parents=True)


def save_copy(out: Path, name: str, notebook: NotebookNode) -> None:
    drop_widgets(notebook)
    notebook.metadata[_PLACE] = f"{out.resolve().name}/{name}"
    write_whole(out / name, nbformat.v4.writes(notebook) + "\n", new=True, parents=True)


def _is_copy(path: Path) -> bool:
    try:
        place = Path(json.loads(path.read_bytes())["metadata"][_PLACE]).parts
    except (OSError, ValueError, KeyError, TypeError):
        return False
    path = path.resolve()
    return path.parts[-len(place) :] == place and _has_our_junit(path.parents[len(place) - 2])


def _has_our_junit(folder: Path) -> bool:
    try:
        with (folder / "junit.xml").open("rb") as file:
            return JUNIT_ROOT in file.read(200)
    except OSError:
        return False


def _is_own_work(folder: Path) -> bool:
    """Not Jupyter's checkpoints, nor installed packages, which often carry notebooks."""
    is_environment = any(os.path.exists(folder / sign) for sign in ("pyvenv.cfg", "conda-meta"))
    is_hidden = folder.name.startswith(".")
    return not (is_hidden or is_environment or folder.name in ("node_modules", "site-packages"))
