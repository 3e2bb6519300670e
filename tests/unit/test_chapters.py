"""The shape of a chapter, and what its checkers and widgets are built on."""

import ast
import re

import nbformat
import pytest
from course.trials import answers, exercises
from helpers import CHAPTERS, ROOT

from harness import SandboxError
from harness.display import check, explore, folded

BOOK = {path.name: nbformat.read(path, 4) for path in CHAPTERS}
WITH_CHECKERS = [name for name, notebook in BOOK.items() if list(exercises(notebook))]


@pytest.mark.parametrize("name", WITH_CHECKERS)
def test_each_exercise_starts_unsolved_and_is_tried_with_other_answers(name):
    found = list(exercises(BOOK[name]))
    assert list(answers(name)) == [str(n + 1) for n in range(len(found))]
    for (cell, solution), others in zip(found, answers(name).values(), strict=True):
        assert solution and "Not yet" in str(cell.outputs)
        right = sum(other["says"] == "Correct" for other in others)
        assert right >= 1 and len(others) - right >= 3


@pytest.mark.parametrize("name", WITH_CHECKERS)
def test_a_chapter_says_what_it_assumes_and_folds_each_prediction(name):
    cells = BOOK[name].cells
    assert "**Assumes:**" in cells[0].source and "**Takes:**" in cells[0].source
    for number, cell in enumerate(cells):
        if "**Predict.**" in cell.source:
            shown = cells[number + 1].outputs
            assert shown and all("<details>" in str(output.get("data")) for output in shown)
        if cell.source.startswith("# The answer, asserted."):
            assert cell.metadata.jupyter.source_hidden


@pytest.mark.parametrize("name", WITH_CHECKERS)
def test_no_cell_hides_its_lesson_in_an_assert(name):
    for cell in BOOK[name].cells:
        if cell.cell_type == "code" and not cell.metadata.get("jupyter", {}).get("source_hidden"):
            asserts = any(isinstance(node, ast.Assert) for node in ast.parse(cell.source).body)
            assert cell.outputs or not asserts, cell.source


@pytest.mark.parametrize("name", [n for n in BOOK if "\\ntask = Task(" in str(BOOK[n].cells)])
def test_a_chapters_task_outlasts_a_slow_reader(name):
    minutes = int(re.search(r"Takes:\*\* about (\d+)", BOOK[name].cells[0].source)[1])
    (source,) = [cell.source for cell in BOOK[name].cells if "\ntask = Task(" in cell.source]
    deadlines = eval(re.search(r"patience = (.*)", source)[1])
    assert min(deadlines["idle_seconds"], deadlines["total_seconds"]) > 3 * 60 * minutes
    assert "**patience)" in source


def test_the_glossary_is_in_order_and_has_no_term_twice():
    terms = re.findall(r"(?m)^\| \*\*(.+?)\*\*", (ROOT / "notebooks/glossary.md").read_text())
    keys = [re.sub("[^a-z0-9 ]", "", term.lower()) for term in terms]
    assert "witness" in keys and keys == sorted(set(keys))


def test_a_fault_of_the_engine_is_not_blamed_on_the_answer():
    def answer(given):
        raise SandboxError("The engine has stopped.")

    with pytest.raises(SandboxError):
        check(answer, [(1, 1, "")])


def test_an_async_answer_is_not_taken_for_true(capsys):
    async def answer(given):
        return False

    assert not check(answer, [(1, True, "")]) and "async def" in capsys.readouterr().out


@pytest.mark.parametrize(
    ("error", "said"), [(KeyboardInterrupt, "Interrupted."), (ValueError("<b>"), "&lt;b&gt;")]
)
def test_a_widget_says_how_its_call_ended_and_can_be_pressed_again(error, said):
    def function():
        raise error

    button, output = explore(function, button="Go").children
    button.click()
    assert said in output.value and not button.disabled


def test_what_is_folded_stays_text():
    assert "<script>" not in folded("</details><script>")._repr_html_()
