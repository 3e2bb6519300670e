"""Arabic and Hebrew in reading order. PDFium reverses some words, so their places decide."""

import itertools
import re
from typing import Any

from pypdfium2 import raw

# The letters of those scripts and their neighbours. Their digits run from left to right.
_WORD = "[\u0590-\u065f\u066e-\u06ef\u06fa-\u08ff\ufb1d-\ufdcf\ufdf0-\ufdff\ufe70-\ufefc]+"
_PHRASE = re.compile(f"{_WORD}( {_WORD})*")
_ALEF_LAM = re.compile("[\u0622\u0623\u0625\u0627]\u0644")


def reorder(found: Any, letters: list[str]) -> None:
    whole = "".join(letters)
    for phrase in _PHRASE.finditer(whole):
        if abs(raw.FPDFText_GetCharAngle(found.raw, phrase.start())) > 0.1:
            continue
        spans = (word.span() for word in re.compile(_WORD).finditer(whole, *phrase.span()))
        words = sorted((_word(found, whole, *span) for span in spans), key=lambda word: word[0])
        letters[phrase.start() : phrase.end()] = " ".join(text for _, text in words)


def _word(found: Any, whole: str, start: int, end: int) -> tuple[float, str]:
    """A key that sorts it from right to left, and its letters in that order."""
    boxes = {at: found.get_charbox(at) for at in range(start, end)}
    places = {at: -(left + right) for at, (left, _, right, _) in boxes.items()}
    text = ""
    for _, glyph in itertools.groupby(sorted(places, key=places.__getitem__), boxes.get):
        joined = "".join(whole[at] for at in glyph)
        # Lam and then alef are drawn as one. In the other order, they never are.
        text += joined[::-1] if _ALEF_LAM.fullmatch(joined) else joined
    return min(places.values()), text
