"""`harness test`."""

import argparse
import sys
from pathlib import Path

from harness.cli import exit_status
from harness.errors import require_number
from harness.files import cannot_write, write_whole
from harness.install.system import say
from harness.regression import folders, reports
from harness.regression.running import run_notebook


def run(arguments: argparse.Namespace) -> int:
    require_number("--timeout", arguments.timeout, 1, 86_400, whole=True)
    notebooks = folders.find_notebooks(Path(arguments.folder).expanduser())
    out = None if arguments.out is None else Path(arguments.out).expanduser()
    if out:
        _make_room(out, list(notebooks))
    outcomes = []
    for number, (name, path) in enumerate(notebooks.items(), 1):
        say(f"[{number}/{len(notebooks)}] {reports.one_line(name)}")
        outcome = run_notebook(
            name,
            path,
            compare=arguments.compare,
            graded=arguments.graded,
            seconds=arguments.timeout,
            progress=lambda cell, cells: _show_for_now(f"cell {cell} of {cells}"),
        )
        _show_for_now("")
        print(reports.outcome_text(outcome), flush=True)
        if out and outcome.executed:
            folders.save_copy(outcome.executed, out / name)
        outcome.executed = None  # Or a long run would hold every picture of every notebook.
        outcomes.append(outcome)
    if out:
        write_whole(out / "junit.xml", reports.junit_xml(outcomes))
    print(f"\n{reports.summary_text(outcomes, arguments.graded)}")
    if arguments.graded and not any(outcome.exercises for outcome in outcomes):
        return exit_status.FAILED
    return exit_status.OK if all(outcome.passed for outcome in outcomes) else exit_status.FAILED


def _make_room(out: Path, names: list[str]) -> None:
    try:
        out.mkdir(parents=True, exist_ok=True)
        reports.remove_junit(out / "junit.xml")
        for name in names:
            folders.remove_copy(out / name)
    except OSError as error:
        raise cannot_write(out, error) from None


def _show_for_now(text: str) -> None:
    """On a terminal, in place of the last such text. A log would only fill up with them."""
    if sys.stderr.isatty():
        print(f"\x1b[K{text}\r", end="", file=sys.stderr, flush=True)
