"""Inputs made from the grammar of a problem, and an answer compared with a reference on them.

Invariants:
- The inputs are the same in every run, so an answer always gets the same verdict and message.
- The smallest come first. The first input on which an answer fails therefore has little in it
  but the cause, and the hint can be chosen from that input.
- There are too many to learn by heart, since a run shows only one.
"""

import contextlib
import copy
import io
import itertools
import random
import re
import string
from collections.abc import Callable, Iterable, Sequence
from types import CodeType, FunctionType
from typing import Any, TypeVar

from harness.display.exercises import NotYet, expect_case

T = TypeVar("T")
# What an answer should return, and the hint if it does not. None where the exercise is silent.
Wanted = tuple[Any, str] | None

LETTERS_AND_DIGITS = string.ascii_lowercase + string.digits
VISIBLE = string.ascii_letters + string.digits + string.punctuation
PAIRED = 12  # How many of a part's first choices are tried with each of another part's.


def seeded() -> random.Random:
    return random.Random(4417)


def words(count: int, alphabet: str = LETTERS_AND_DIGITS, longest: int = 12) -> list[str]:
    rng = seeded()
    return ["".join(rng.choices(alphabet, k=rng.randint(1, longest))) for _ in range(count)]


def near_misses(text: str, alphabet: str = VISIBLE) -> list[str]:
    """The text cut short, said twice, or with one character added, dropped, moved or replaced."""
    found = [text * 2, text.swapcase()]
    for at in range(len(text) + 1):
        before, after = text[:at], text[at:]
        found += [before, after, before + after[1:], before + after[1::-1] + after[2:]]
        found += [before + letter + rest for letter in alphabet for rest in (after, after[1:])]
    return [other for other in dict.fromkeys(found) if other != text]


def named_in(answer: object, form: str) -> list[str]:
    """Whatever matches the pattern `form` in the constants of the answer and of its helpers.

    No grammar would guess a further host or port that one answer lets through.
    """
    found: set[str] = set()
    pending, seen = [answer], set()
    names = getattr(answer, "__globals__", {})
    while pending:
        item = pending.pop()
        if id(item) in seen:
            continue
        seen.add(id(item))
        if isinstance(item, str | int):
            found.update(re.findall(form, str(item).replace("\\", ""), re.ASCII))
        elif isinstance(item, re.Pattern):
            pending.append(item.pattern)
        elif isinstance(item, tuple | list | set | frozenset | dict):
            pending += item
        elif isinstance(item, FunctionType) and item.__globals__ is names:
            pending.append(item.__code__)
        elif isinstance(item, CodeType):
            pending += [*item.co_consts, *map(names.get, item.co_names)]
    return sorted(found)[:200]


def variations(build: Callable[..., T], *parts: Sequence[Any], mixed: int = 2000) -> list[T]:
    """Inputs built from one choice for each part. A part's first choice is its ordinary one.

    They are every choice alone, the early choices in pairs, and `mixed` drawn at random. The
    smallest is that with the fewest unusual parts, and among those the shortest.
    """
    rng, sizes = seeded(), [len(part) for part in parts]
    changes = [{at: n} for at, size in enumerate(sizes) for n in range(size)]
    for one, other in itertools.combinations(range(len(parts)), 2):
        pairs = itertools.product(range(sizes[one])[:PAIRED], range(sizes[other])[:PAIRED])
        changes += [{one: m, other: n} for m, n in pairs]
    picks = [tuple(change.get(at, 0) for at in range(len(parts))) for change in changes]
    for _ in range(mixed):  # A part is often left ordinary, or few inputs would be near a good one.
        picks.append(tuple(rng.randrange(min(n, rng.choice((1, 1, 4, n)))) for n in sizes))
    built = {
        pick: build(*(part[n] for part, n in zip(parts, pick, strict=True)))
        for pick in dict.fromkeys(picks)
    }
    order = sorted(built, key=lambda pick: (len(pick) - pick.count(0), len(str(built[pick]))))
    return [built[pick] for pick in order]


def try_each(judge: Callable[[T], object], inputs: Iterable[T]) -> None:
    """`judge` raises NotYet. What the answer prints is shown only for the input that it fails."""
    for given in inputs:
        try:
            with contextlib.redirect_stdout(io.StringIO()) as printed:
                judge(given)
        except NotYet:
            print(printed.getvalue(), end="")
            raise


def compare(
    answer: Callable[..., Any], reference: Callable[..., Wanted], inputs: Iterable[Any]
) -> str:
    """An input is one argument, or a tuple of them. The answer gets a copy that it may change."""
    judged = set()

    def judge(given: Any) -> None:
        arguments = given if isinstance(given, tuple) else (given,)
        if wanted := reference(*arguments):
            expect_case(lambda _: answer(*copy.deepcopy(arguments)), (given, *wanted))
            judged.add(repr(given))

    try_each(judge, inputs)
    return f"it agrees with the reference on {len(judged):,} inputs."
