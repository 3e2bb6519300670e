"""`harness test`."""

import argparse
import sys
from pathlib import Path

from harness.cli import exit_status
from harness.errors import require_number
from harness.install.system import say
from harness.regression import folders, reports
from harness.regression.running import run_notebook


def run(arguments: argparse.Namespace) -> int:
    require_number("--timeout", arguments.timeout, 1, 86_400, whole=True)
    notebooks = folders.find_notebooks(Path(arguments.folder).expanduser())
    out = None if arguments.out is None else Path(arguments.out).expanduser()
    if out:
        folders.make_room(out, list(notebooks))
    outcomes = []
    for number, (name, path) in enumerate(notebooks.items(), 1):
        say(f"[{number}/{len(notebooks)}] {reports.one_line(name)}")
        try:
            outcome = run_notebook(
                name,
                path,
                compare=arguments.compare,
                graded=arguments.graded,
                seconds=arguments.timeout,
                progress=lambda cell, cells: _show_for_now(f"cell {cell} of {cells}"),
            )
        finally:
            _show_for_now("")
        print(reports.outcome_text(outcome), flush=True)
        if out and outcome.executed:
            folders.save_copy(out, name, outcome.executed)
        outcome.executed = None  # Or a long run would hold every picture of every notebook.
        outcomes.append(outcome)
    if out:
        folders.save_junit(out, outcomes)
    print(f"\n{reports.summary_text(outcomes, arguments.graded)}")
    if arguments.graded and not any(outcome.exercises for outcome in outcomes):
        return exit_status.FAILED
    return exit_status.OK if all(outcome.passed for outcome in outcomes) else exit_status.FAILED


def _show_for_now(text: str) -> None:
    """On a terminal, in place of the last such text. A log would only fill up with them."""
    if sys.stderr.isatty():
        print(f"\r\x1b[K{text}", end="", file=sys.stderr, flush=True)
