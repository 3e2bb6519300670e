"""Checking a reader's answer."""

from collections.abc import Callable, Iterable
from typing import Any

from harness.text import printable, shorten


class Mark(int):
    """True or false for `assert`. A notebook shows nothing for it: `check` has already spoken."""

    def _ipython_display_(self) -> None:
        pass


def check(answer: Callable[[Any], Any], cases: Iterable[tuple[Any, Any, str]]) -> Mark:
    """Each case is (what to give `answer`, what it should return, a hint if it does not)."""
    count = 0
    for count, (given, wanted, hint) in enumerate(cases, 1):
        try:
            got = answer(given)
            if got == wanted:
                continue
            problem = f"got {shorten(repr(got), 200)}"
        except Exception as error:
            problem = f"got {type(error).__name__}: {shorten(str(error), 200)}"
        shown = getattr(given, "__name__", None) or shorten(repr(given), 120)
        print(printable(f"Not yet. Case {count}, {shown}: wanted {wanted!r}, {problem}."))
        print(f"Hint: {hint}")
        return Mark(False)
    print(f"Correct: {count} of {count} cases." if count else "There are no cases to check.")
    return Mark(count > 0)
