"""Running one notebook, from its first cell to its last or to the first that fails."""

import ast
import asyncio
import copy
import re
import time
from collections.abc import Callable
from pathlib import Path

import nbformat
from nbclient.exceptions import CellTimeoutError, DeadKernelError
from nbformat import NotebookNode

from harness.regression.comparing import Comparison, options
from harness.regression.kernel import Client, fresh_kernel
from harness.regression.outcome import Exercise, Failure, Outcome
from harness.tunnel.frames import Json

Progress = Callable[[int, int], None]  # Is given the cell that is starting, and how many there are.

_COLOURS = re.compile(r"\x1b\[[0-9;]*m")
_TAKE_MARKS = "__import__('importlib').import_module('harness.display.exercises').take_marks()"


def run_notebook(
    name: str, path: Path, *, compare: bool, graded: bool, seconds: int, progress: Progress
) -> Outcome:
    try:
        saved = _read(path)
    except ValueError as error:
        return Outcome(name, failure=Failure(str(error)))
    comparison = Comparison(path.parent) if compare else None
    executed = copy.deepcopy(saved)
    outcome = Outcome(name, executed)
    for number, cell in _code_cells(executed):
        cell.outputs, cell.execution_count = [], None
        if graded and "exercise" in cell.metadata.get("tags", []):
            outcome.exercises.append(Exercise(number))

    async def run() -> Failure | None:
        async with fresh_kernel(executed, path.parent, seconds) as client:
            return await _run_cells(client, outcome, progress)

    started = time.monotonic()
    outcome.failure = asyncio.run(run())
    outcome.seconds = time.monotonic() - started
    if comparison and not outcome.failure:
        outcome.failure = _compare(comparison, saved, executed, outcome)
    return outcome


def _read(path: Path) -> NotebookNode:
    """Raises ValueError. Like JupyterLab, it forgives keys that the format does not have."""
    try:
        notebook: NotebookNode = nbformat.convert(nbformat.reader.reads(path.read_bytes()), 4)
        language = notebook.metadata.get("kernelspec", {}).get("language", "python").lower()
        if odd := {cell.cell_type for cell in notebook.cells} - {"code", "markdown", "raw"}:
            raise TypeError(f"a cell has the type {odd.pop()!r}")
        for _, cell in _code_cells(notebook):
            options(cell)
            cell.setdefault("outputs", [])
    except OSError as error:
        raise ValueError(f"It cannot be read: {error.strerror}.") from None
    except Exception as error:  # What nbformat raises depends on where the damage is.
        cause = f"{type(error).__name__}: {error.__cause__ or error}"
        raise ValueError(
            f"It is not a notebook ({cause:.200}). Look for the marks of a merge conflict, or "
            "save it again from JupyterLab."
        ) from None
    if not language.startswith("python"):
        raise ValueError(f"It is written in {language}, and only Python can be run.")
    return notebook


def _code_cells(notebook: NotebookNode) -> list[tuple[int, NotebookNode]]:
    return [(n, cell) for n, cell in enumerate(notebook.cells, 1) if cell.cell_type == "code"]


async def _run_cells(client: Client, outcome: Outcome, progress: Progress) -> Failure | None:
    exercises = {exercise.cell: exercise for exercise in outcome.exercises}
    for number, cell in _code_cells(client.nb):
        if options(cell)["skip"]:
            outcome.cells_skipped += 1
            continue
        progress(number, len(client.nb.cells))
        outcome.cells_run += 1
        try:
            if number in exercises:
                await _grade(client, exercises[number])
            elif (error := await client.run(number)) and not options(cell).get("check_exception"):
                traceback = _COLOURS.sub("", "\n".join(error.get("traceback", [])))
                return Failure(_describe(error), traceback or cell.source, number)
        except CellTimeoutError:
            problem = f"It was still running after {client.timeout} s. --timeout gives it longer."
            return Failure(problem, cell.source, number)
        except DeadKernelError:
            if (task := asyncio.current_task()) and task.cancelling():  # Ctrl+C looks the same.
                raise asyncio.CancelledError from None
            return Failure("The kernel died.", cell.source, number)
    return None


def _describe(error: Json) -> str:
    text = f"{error.get('ename', 'Aborted')}: {error.get('evalue', '')}".removesuffix(": ")
    return " ".join(_COLOURS.sub("", text).split())


async def _grade(client: Client, exercise: Exercise) -> None:
    """Only a checker that runs in this cell counts. An error in it stops no other exercise."""
    exercise.grade = "not yet"
    await client.evaluate(_TAKE_MARKS)
    error = await client.run(exercise.cell)
    marks = ast.literal_eval(await client.evaluate(_TAKE_MARKS) or "[]")  # Any cell can print.
    if error:
        exercise.said = _describe(error)
    elif not marks:
        exercise.said = "The cell calls no checker."
    elif all(passed for passed, _ in marks):
        exercise.grade = "passed"
    else:
        exercise.said = next(message for passed, message in marks if not passed)


def _compare(
    comparison: Comparison, saved: NotebookNode, executed: NotebookNode, outcome: Outcome
) -> Failure | None:
    """After the last cell, since a cell can update what an earlier one shows."""
    cells = [(n, cell) for n, cell in _code_cells(saved) if not options(cell)["skip"]]
    # As in nbval, a cell that had never been run has nothing to compare.
    cells = [(n, cell) for n, cell in cells if cell.get("execution_count") or cell.outputs]
    if outcome.cells_run and not cells:
        return Failure("It has no saved outputs to compare. Run it in JupyterLab, and save it.")
    for number, cell in cells:
        if options(cell).get("check", True):
            outcome.cells_compared += 1
            if difference := comparison.difference(cell, executed.cells[number - 1]):
                error = "Its output differs from the saved one."
                return Failure(error, f"{cell.source}\n\n{difference}", number)
    return None
