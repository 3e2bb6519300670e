"""The passages of a text that hold some words."""

import bisect
import itertools
import re
import unicodedata
from dataclasses import dataclass

from harness.text import cut

MAX_MATCHES = 50
NEAR = 300  # Words that are not side by side are one passage if they lie within this of the first.
BETWEEN = "\n…\n"
# What the reader or Markdown adds inside a word, and what a person cannot see there.
_UNSEEN = "\\^_\xad\u200b"


@dataclass(frozen=True)
class Found:
    text: str
    offsets: list[int]
    total: int
    next_offset: int | None


def find(text: str, words: str, start: int, max_chars: int) -> Found:
    """The matches from `start` on that fit in `max_chars`, with as much around each as fits."""
    every = places(text, words)
    matches = every[bisect.bisect_left(every, (start, 0)) :]
    # What is said of a word mostly follows it.
    room = min(max(max_chars // max(len(matches), 1), 300), 1500, max_chars) - len(BETWEEN)
    passages: list[tuple[int, int]] = []
    offsets: list[int] = []
    for first, last in matches[:MAX_MATCHES]:
        around = max(room - (last - first), 0)
        begin = _edge(text, max(first - around // 3, 0), first)
        end = _edge(text, min(last + around - (first - begin), len(text)), last)
        joined = passages and begin <= passages[-1][1] + len(BETWEEN)
        more = (
            [*passages[:-1], (passages[-1][0], max(end, passages[-1][1]))]
            if joined
            else [*passages, (begin, end)]
        )
        if offsets and sum(b - a + len(BETWEEN) for a, b in more) - len(BETWEEN) > max_chars:
            break
        passages = more
        offsets.append(first)
    shown = cut(BETWEEN.join(text[a:b].strip("\n") for a, b in passages), max_chars)
    rest = matches[len(offsets) :]
    return Found(shown, offsets, len(every), rest[0][0] if rest else None)


def _edge(text: str, far: int, near: int) -> int:
    """Where a passage may stop, from `far` towards the match: at a line's end, or else a word's.

    Half of a number would be another number.
    """
    if far in (0, len(text)):
        return far
    half = (far + near) // 2
    for gap, limit in (("\n", half), (" ", near), ("\t", near), ("\n", near)):
        at = text.find(gap, far - 1, limit) if far < near else text.rfind(gap, limit, far + 1)
        if at >= 0:
            return at + 1 if far < near else at
    while far != near and text[far - 1].isdigit() + text[far].isdigit() + (text[far] in ".,") > 1:
        far += 1 if far < near else -1
    return far


def places(text: str, words: str) -> list[tuple[int, int]]:
    """The words as a phrase. If that is nowhere, the places where all of them are near."""
    folded, patterns = text.casefold(), list(map(_pattern, words.casefold().split()))
    spans = [found.span() for found in re.finditer(r"\s+".join(patterns), folded)]
    if not spans and len(patterns) > 1:
        each = [[m.span() for m in re.finditer(pattern, folded)] for pattern in set(patterns)]
        for rare in min(each, key=len):
            near = [_nearest(some, rare[0]) for some in each]
            first, last = min(near)[0], max(end for _, end in near)
            if last - first <= NEAR and not (spans and first < spans[-1][1]):
                spans.append((first, last))
    if len(folded) == len(text):
        return spans
    # Folding made two letters of some, as "ss" of "ß".
    ends = list(itertools.accumulate(map(len, map(str.casefold, text))))
    return [(bisect.bisect_right(ends, a), bisect.bisect_left(ends, b) + 1) for a, b in spans]


def _nearest(spans: list[tuple[int, int]], at: int) -> tuple[int, int]:
    after = bisect.bisect_left(spans, (at, 0))
    return min(spans[max(after - 1, 0) : after + 1], key=lambda span: abs(span[0] - at))


def _pattern(word: str) -> str:
    forms = {unicodedata.normalize(form, word) for form in ("NFC", "NFD")}
    return "(?:" + "|".join("".join(map(_letter, form, [*form[1:], ""])) for form in forms) + ")"


def _letter(letter: str, following: str) -> str:
    """Nothing optional comes before a letter that it could match, so a search never backtracks."""
    spelt = "['\u2019]" if letter in "'\u2019" else re.escape(letter)
    skipped = _UNSEEN.replace(following, "")
    return f"{spelt}[{re.escape(skipped)}]{{0,2}}+" if following else spelt
