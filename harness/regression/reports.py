"""The outcomes as text, and as JUnit XML. What a notebook printed or raised stays text."""

from collections.abc import Sequence
from xml.etree.ElementTree import Element, SubElement, tostring

from harness.regression.outcome import Outcome
from harness.text import printable, quoted, shorten

JUNIT_ROOT = b'<testsuites name="harness test">'
_MAX_ERROR, _MAX_DETAIL = 500, 6000


def one_line(text: str) -> str:
    return shorten(printable(text).replace("\n", "\\n"), _MAX_ERROR)


def outcome_text(outcome: Outcome) -> str:
    name, failure = one_line(outcome.name), outcome.failure
    if failure:
        lines = [_failed_line(outcome), quoted(_ends(failure.detail))]
    else:
        counts = {
            "run": outcome.cells_run,
            "skipped": outcome.cells_skipped,
            "compared": outcome.cells_compared,
        }
        done = ", ".join(f"{count} {what}" for what, count in counts.items() if count)
        lines = [f"passed  {name} (cells: {done or 'none to run'}; {outcome.seconds:.0f} s)"]
    for number, exercise in enumerate(outcome.exercises, 1):
        lines += [f"  Exercise {number}, cell {exercise.cell}: {exercise.grade}"]
        lines += [quoted(_ends(exercise.said))]
    return "\n".join(filter(None, lines))


def summary_text(outcomes: Sequence[Outcome], graded: bool) -> str:
    failed = [outcome for outcome in outcomes if outcome.failure]
    lines = [_failed_line(outcome) for outcome in failed]
    lines.append(f"Notebooks: {len(outcomes) - len(failed)} passed, {len(failed)} failed")
    if graded:
        chapters = [outcome for outcome in outcomes if outcome.exercises]
        for chapter in chapters:
            score = f"{chapter.exercises_passed} of {len(chapter.exercises)}"
            lines.append(f"{score:>7} {one_line(chapter.name)}")
        passed = sum(chapter.exercises_passed for chapter in chapters)
        total = sum(len(chapter.exercises) for chapter in chapters)
        none = "No cell has the tag `exercise`, so there is nothing to grade."
        lines.append(f"Exercises: {passed} of {total} passed" if total else none)
    return "\n".join(lines)


def junit_xml(outcomes: Sequence[Outcome]) -> str:
    """A test for each notebook, and one for each graded exercise."""
    root = Element("testsuites", name="harness test")
    suite = SubElement(root, "testsuite", name="notebooks", errors="0", skipped="0")
    for outcome in outcomes:
        name = one_line(outcome.name)
        case = SubElement(suite, "testcase", classname="notebooks", name=name)
        case.set("time", f"{outcome.seconds:.2f}")
        if failure := outcome.failure:
            element = SubElement(case, "failure", message=one_line(str(failure)))
            element.text = printable(f"{one_line(str(failure))}\n{_ends(failure.detail)}")
        for number, exercise in enumerate(outcome.exercises, 1):
            case = SubElement(suite, "testcase", classname=name, name=f"exercise {number}")
            if exercise.grade != "passed":
                element = SubElement(case, "failure", message=exercise.grade)
                element.text = printable(_ends(exercise.said))
    suite.set("tests", str(len(suite)))
    suite.set("failures", str(len(suite.findall("*/failure"))))
    return tostring(root, encoding="unicode", xml_declaration=True)


def _failed_line(outcome: Outcome) -> str:
    return f"FAILED  {one_line(outcome.name)}: {one_line(str(outcome.failure))}"


def _ends(text: str) -> str:
    """A long traceback has the cell at its start, and the error at its end."""
    half = _MAX_DETAIL // 2
    return text if len(text) <= _MAX_DETAIL else f"{text[:half]}\n…\n{text[-half:]}"
