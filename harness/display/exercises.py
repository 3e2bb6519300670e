"""Checking a reader's answer.

Invariants:
- "Correct" is said only by a checker that ran to its end.
- A hint follows what was seen: the reader's own error, or what a witness received.
- A fault of the lab's or the engine's is raised as itself, and never blamed on the answer.
"""

import functools
import inspect
import re
import secrets
import traceback
from collections.abc import Callable, Iterable
from typing import Any, ParamSpec

from harness.errors import SandboxError
from harness.text import printable, shorten

P = ParamSpec("P")
Case = tuple[Any, Any, str]  # What an answer is given, what it should return, and a hint.
_marks: list[tuple[bool, str]] = []


class Mark(int):
    """True or false for `assert`. A notebook shows nothing for it, as the checker has printed."""

    def _ipython_display_(self) -> None:
        pass


class NotYet(Exception):
    """The answer is wrong. `seen` says what it did, and `hint` what to try."""

    def __init__(self, seen: str, hint: str = "") -> None:
        super().__init__(f"Not yet. {seen}" + (f"\nHint: {hint}" if hint else ""))


def checker(judge: Callable[P, str]) -> Callable[P, Mark]:
    """`judge` raises NotYet, or returns a sentence that says what it found to be true."""

    @functools.wraps(judge)
    def run(*arguments: P.args, **named: P.kwargs) -> Mark:
        try:
            message, passed = f"Correct: {judge(*arguments, **named)}", True
        except NotYet as problem:
            message, passed = str(problem), False
        print(printable(message))
        _marks.append((passed, message))
        return Mark(passed)

    return run


def take_marks() -> list[tuple[bool, str]]:
    """What each checker has found and said since this was last called, for `harness test`."""
    taken, _marks[:] = _marks[:], []
    return taken


def random_digits() -> str:
    """Eight digits that no answer can have known."""
    return str(10**7 + secrets.randbelow(9 * 10**7))


def brief(value: object) -> str:
    """A function, class or module by its name, and anything else as a short `repr`."""
    if inspect.isroutine(value) or inspect.isclass(value) or inspect.ismodule(value):
        return value.__name__
    if inspect.iscoroutine(value) or inspect.isgenerator(value):
        return value.__name__
    return shorten(re.sub(r" at 0x[0-9a-f]+>", ">", repr(value)), 200)  # An address varies.


def describe_error(error: Exception) -> str:
    """An error, with the last line of the reader's code that it passed through."""
    if isinstance(error, SandboxError):
        raise error
    lines = [
        traceback.FrameSummary(frame.f_code.co_filename, number, "").line
        for frame, number in traceback.walk_tb(error.__traceback__)
        if frame.f_globals.get("__name__") == "__main__"
    ]
    where = f"\n    at: {lines[-1]}" if lines and lines[-1] else ""
    return f"{type(error).__name__}: {shorten(str(error), 300)}{where}"


def attempt(answer: Callable[..., Any], *arguments: Any) -> Any:
    """Call the reader's code. If it raises, that is the hint."""
    try:
        return answer(*arguments)
    except Exception as error:
        given = ", ".join(map(brief, arguments))
        raise NotYet(f"Given {given}, your answer raised {describe_error(error)}") from None


def expect_case(answer: Callable[[Any], Any], case: Case) -> None:
    """Where a bool is wanted, any true or false value will do."""
    given, wanted, hint = case
    try:
        got = answer(given)
    except NotYet:
        raise
    except Exception as error:
        seen = f"Given {brief(given)}: wanted {brief(wanted)}, but your answer raised"
        # These come from a typing mistake, for which the case's hint would mislead.
        is_typo = isinstance(error, NameError | AttributeError | TypeError)
        raise NotYet(f"{seen} {describe_error(error)}", "" if is_typo else hint) from None
    if inspect.iscoroutine(got):
        got.close()
        raise NotYet("Your answer is an `async def`.", "A plain `def` is wanted here.")
    if (bool(got) if isinstance(wanted, bool) else got) != wanted:
        if got is None and isinstance(wanted, bool):
            hint += " (None counts as False. It comes from a failed match, or a missing `return`.)"
        elif got is None:
            hint = f"Is a `return` missing? {hint}"
        raise NotYet(f"Given {brief(given)}: wanted {brief(wanted)}, got {brief(got)}.", hint)


@checker
def check(answer: Callable[[Any], Any], cases: Iterable[Case]) -> str:
    """Check an exercise of your own against a list of cases, and stop at the first wrong one."""
    cases = list(cases)
    if not cases:
        raise NotYet("There are no cases to check.")
    for case in cases:
        expect_case(answer, case)
    return f"{len(cases)} of {len(cases)} cases."
