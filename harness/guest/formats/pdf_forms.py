"""What was filled in on a PDF's page: its form's values, and text that was typed over it."""

import contextlib
import ctypes
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

from pypdfium2 import raw

from harness.guest.formats.markup import HIDDEN, MIN_HEIGHT, WHITE, is_faint, marked, unmarked

MAX_LABEL_GAP = 24  # Points between a field and a label above it.
MAX_BOX_WIDTH = 30
_UNSHOWN = raw.FPDF_ANNOT_FLAG_HIDDEN | raw.FPDF_ANNOT_FLAG_NOVIEW
_BOXES = (raw.FPDF_FORMFIELD_CHECKBOX, raw.FPDF_FORMFIELD_RADIOBUTTON)
_CHOICES = (raw.FPDF_FORMFIELD_COMBOBOX, raw.FPDF_FORMFIELD_LISTBOX)


@dataclass
class Placed:
    """A field's value or a word of the page, and where it is drawn."""

    text: str
    left: float
    bottom: float
    right: float
    top: float

    def is_level_with(self, other: "Placed") -> bool:
        return self.bottom <= (other.bottom + other.top) / 2 <= self.top


@contextlib.contextmanager
def environment(document: Any) -> Iterator[Any]:
    """pypdfium2's own would also draw the fields, whose paint would then hide the page's words."""
    settings = raw.FPDF_FORMFILLINFO(version=2)
    form = raw.FPDFDOC_InitFormFillEnvironment(document, settings)
    try:
        yield form
    finally:
        raw.FPDFDOC_ExitFormFillEnvironment(form)


def insert_values(form: Any, page: Any, found: Any, whole: str, letters: list[str]) -> None:
    """Put each value among `letters`, beside its label. `whole` has one character for each."""
    raw.FORM_OnAfterLoadPage(page, form)  # This finds the fields that the form's own list lacks.
    values = sorted(_values(form, page), key=lambda value: (-round(value.top / 4), value.left))
    raw.FORM_OnBeforeClosePage(page, form)
    if not values:
        return
    words = {}
    for word in re.finditer(r"\S+", whole):
        ends = (found.get_charbox(at, loose=True) for at in (word.start(), word.end() - 1))
        lefts, bottoms, rights, tops = zip(*ends, strict=True)
        words[word.span()] = Placed(word[0], min(lefts), min(bottoms), max(rights), max(tops))
    for value in values:
        line = [span for span, word in words.items() if value.is_level_with(word)]
        before = [span for span in line if words[span].left < value.left]
        reach = value.top - value.bottom + MAX_LABEL_GAP
        above = [span for span, word in words.items() if 0 < word.bottom - value.bottom < reach]
        if before:
            _, end = max(before, key=lambda span: (words[span].right, span))
            letters[end - 1] += " " + value.text
        elif line and value.right - value.left < MAX_BOX_WIDTH:  # A box to tick, before its label.
            start, _ = min(line, key=lambda span: words[span].left)
            letters[start] = f"{value.text} {letters[start]}"
        elif above:
            letters[_end_of_label(value, above, words) - 1] += " " + value.text
        else:
            letters.append("\n" + value.text)


def _end_of_label(
    value: Placed, above: list[tuple[int, int]], words: dict[tuple[int, int], Placed]
) -> int:
    """The end of the nearest words that stand over a field."""
    over = [s for s in above if words[s].left < value.right and words[s].right > value.left]
    nearest = words[min(over or above, key=lambda span: words[span].bottom)]
    return max(end for start, end in over or above if nearest.is_level_with(words[start, end]))


def _values(form: Any, page: Any) -> Iterator[Placed]:
    x0, y0, x1, y1 = page.get_bbox()
    for index in range(raw.FPDFPage_GetAnnotCount(page)):
        field, box = raw.FPDFPage_GetAnnot(page, index), raw.FS_RECTF()
        if text := " ".join(unmarked(_value(form, field)).split()):
            raw.FPDFAnnot_GetRect(field, box)
            (left, right), (bottom, top) = (
                sorted((box.left, box.right)),
                sorted((box.bottom, box.top)),
            )
            width, height = min(right, x1) - max(left, x0), min(top, y1) - max(bottom, y0)
            if min(width, height) < MIN_HEIGHT or _is_unseen(form, field):
                text = marked(text, HIDDEN)
            yield Placed(text, left, bottom, right, top)
        raw.FPDFPage_CloseAnnot(field)


def _is_unseen(form: Any, field: Any) -> bool:
    """Whether it is switched off, or its letters are tiny or white. A size of 0 fits the field."""
    size, colour = ctypes.c_float(), [ctypes.c_uint() for _ in range(3)]
    raw.FPDFAnnot_GetFontSize(form, field, size)
    raw.FPDFAnnot_GetFontColor(form, field, *colour)
    return (
        bool(raw.FPDFAnnot_GetFlags(field) & _UNSHOWN)
        or 0 < size.value < MIN_HEIGHT
        or is_faint(bytes(part.value & 255 for part in colour).hex(), WHITE)
    )


def _value(form: Any, field: Any) -> str:
    if raw.FPDFAnnot_GetSubtype(field) == raw.FPDF_ANNOT_FREETEXT:
        return _text(raw.FPDFAnnot_GetStringValue, field, b"Contents")
    kind = raw.FPDFAnnot_GetFormFieldType(form, field)
    if kind in _BOXES:
        state = _text(raw.FPDFAnnot_GetStringValue, field, b"AS")  # Which picture it shows.
        state = state or _text(raw.FPDFAnnot_GetFormFieldValue, form, field)
        return "[ ]" if state in ("", "Off") else "[x]"
    if kind in _CHOICES:
        options = range(raw.FPDFAnnot_GetOptionCount(form, field))
        chosen = [n for n in options if raw.FPDFAnnot_IsOptionSelected(form, field, n)]
        if chosen:
            return ", ".join(_text(raw.FPDFAnnot_GetOptionLabel, form, field, n) for n in chosen)
    elif kind != raw.FPDF_FORMFIELD_TEXTFIELD or (
        raw.FPDFAnnot_GetFormFieldFlags(form, field) & raw.FPDF_FORMFLAG_TEXT_PASSWORD
    ):
        return ""
    return _text(raw.FPDFAnnot_GetFormFieldValue, form, field)


def _text(function: Callable[..., int], *arguments: object) -> str:
    """PDFium gives a text's size when it is asked with no buffer."""
    buffer = ctypes.create_string_buffer(size := function(*arguments, None, 0))
    function(*arguments, ctypes.cast(buffer, ctypes.POINTER(raw.FPDF_WCHAR)), size)
    return buffer.raw.decode("utf-16-le", "replace").rstrip("\0")
