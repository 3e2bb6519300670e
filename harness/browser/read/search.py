"""The passages of a text that hold some words.

The text is simplified once, and then searched for plain strings. So no page and no choice of words
takes more time or memory than the page's size accounts for.
"""

import itertools
import re
import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass

from harness.policy.decoding import Rewritten, Span
from harness.text import cut

MAX_MATCHES = 50
NEAR = 300  # Words that are not side by side are one passage if they lie within this of the first.
BETWEEN = "\n…\n"
# What the reader or Markdown adds inside a word, and what a person cannot see there.
_UNSEEN = "\\^_\xad\u200b"
# Arabic and Hebrew vowels, and the stroke that stretches a word. Writers may leave them all out.
_VOWEL = re.compile("[\u064b-\u0652\u0670\u0640\u0591-\u05bd\u05bf\u05c1\u05c2\u05c4\u05c5\u05c7]")
# Thai, Lao, Khmer, Burmese, Chinese and Japanese put no space between words. One in the text
# stands for a line break in the page's source.
_UNSPACED = "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3001-\u30ff\u3400-\u9fff\uff01-\uff9f"
_NEEDLESS_SPACE = f"[{_UNSPACED}] +(?=[{_UNSPACED}])"


@dataclass(frozen=True)
class Found:
    text: str
    offsets: list[int]
    total: int
    next_offset: int | None


def find(text: str, words: str, start: int, max_chars: int) -> Found:
    """The matches from `start` on that fit in `max_chars`, with as much around each as fits."""
    total, later, matches = 0, 0, []
    for match in places(text, words):
        total += 1
        if match[0] >= start:
            later += 1
            if later <= MAX_MATCHES + 1:
                matches.append(match)
    # What is said of a word mostly follows it.
    room = min(max(max_chars // max(later, 1), 300), 1500, max_chars) - len(BETWEEN)
    passages: list[Span] = []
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
    return Found(shown, offsets, total, rest[0][0] if rest else None)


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
    while far != near and text[far - 1].isdigit() and (text[far].isdigit() or text[far] in ".,"):
        far += 1 if far < near else -1
    return far


def places(text: str, words: str, *, barrier: str = "") -> Iterator[Span]:
    """The words as a phrase. If that is nowhere, the places where all of them are near.

    No match reaches across the character `barrier`.
    """
    words = unicodedata.normalize("NFC", words)
    simple, phrase = _simplified(text, words), _simplified(words, words).text.strip()
    if not phrase:
        return
    if phrase in simple.text:
        spans = _occurrences(simple.text, phrase)
    else:
        wanted = {_simplified(word, words).text for word in words.split()} - {""}
        spans = _near_each_other(simple.text, wanted, barrier)
    yield from itertools.starmap(simple.source_span, spans)


def has_phrase(text: str, words: str) -> bool:
    """Whether the text has these words in a row. "Saved" is not in "Unsaved", nor "7" in "73"."""
    words = unicodedata.normalize("NFC", words)
    phrase = _simplified(words, words).text.strip()
    before = r"(?<!\w)" if re.match(rf"(?![{_UNSPACED}])\w", phrase) else ""
    after = r"(?![.,]?\d)" if phrase[-1:].isdigit() else ""
    return bool(re.search(before + re.escape(phrase) + after, _simplified(text, words).text))


def _simplified(text: str, words: str) -> Rewritten:
    """With no letter case, single spaces, and none of the unseen marks that the words lack."""
    letters = set(text)
    folded = {c: c.casefold() for c in letters} | {c: " " for c in letters if c.isspace()}
    same_length = {ord(c): to for c, to in folded.items() if len(to) == 1} | {0x2019: "'"}
    # These change the length. An accent may be written apart, and Markdown doubles a backslash.
    changes = {c: to for c, to in folded.items() if len(to) > 1}
    changes |= {c: "" for c in _UNSEEN if c not in words}
    changes |= {c: "" for c in letters if _VOWEL.match(c)}
    changes |= {unicodedata.normalize("NFD", c): c for c in words.casefold() if _is_composed(c)}
    pieces = [re.escape(old) for old, new in changes.items() if old != new]
    runs = [" {2,}", r"\\{2,}"] if "\\" in words else [" {2,}"]
    runs += [] if words.isascii() else [_NEEDLESS_SPACE]
    pattern = re.compile("|".join(runs + sorted(pieces, key=len, reverse=True)))
    return Rewritten(text.translate(same_length), pattern, lambda old: changes.get(old, old[0]))


def _is_composed(letter: str) -> bool:
    return not unicodedata.is_normalized("NFD", letter)


def _occurrences(text: str, phrase: str) -> Iterator[Span]:
    end = 0
    while (start := text.find(phrase, end)) >= 0:
        yield start, (end := start + len(phrase))


def _near_each_other(text: str, words: set[str], barrier: str) -> Iterator[Span]:
    """Each shortest stretch that holds all the words, if it is short enough."""
    at = 0
    while True:
        last = 0
        for word in words:
            if (start := text.find(word, at)) < 0:
                return
            last = max(last, start + len(word))
        first = min([text.rfind(word, at, last) for word in words])
        if last - first <= NEAR and not (barrier and barrier in text[first:last]):
            yield first, last
            at = last
        else:
            at = max(first + 1, last - NEAR)
