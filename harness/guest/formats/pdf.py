"""A PDF as a page of HTML, with a heading for each of its pages."""

import ctypes
import re
from typing import Any

import pypdfium2
from pypdfium2 import raw

from harness.guest.formats import markup, pdf_forms, pdf_order
from harness.guest.formats.markup import (
    HIDDEN,
    MAX_TEXT,
    MIN_CONTRAST,
    MIN_HEIGHT,
    Page,
    Unreadable,
    as_html,
    unmarked,
)

MAX_PIXELS = 1000  # Along the longer side of a page.
_LINE_END_HYPHEN = re.compile("[\x02\ufffe]")
_HIDE, _SHOW = HIDDEN[0], HIDDEN[1]


def may_hide_text(page: Any) -> bool:
    """Drawing a page is slow, and one of plain dark text and thin lines does not need it."""
    edges = left, bottom, right, top = [ctypes.c_float() for _ in range(4)]
    colour = red, green, blue, alpha = [ctypes.c_uint() for _ in range(4)]
    x0, y0, x1, y1 = page.get_bbox()
    for index in range(raw.FPDFPage_CountObjects(page.raw)):
        part = raw.FPDFPage_GetObject(page.raw, index)
        raw.FPDFPageObj_GetBounds(part, *edges)
        width, height = right.value - left.value, top.value - bottom.value
        if raw.FPDFPageObj_GetType(part) != raw.FPDF_PAGEOBJ_TEXT:
            if min(width, height) > 2 * MIN_HEIGHT:
                return True
            continue
        raw.FPDFPageObj_GetFillColor(part, *colour)
        pale = min(red.value, green.value, blue.value) > 200 or alpha.value < 50
        filled = raw.FPDFTextObj_GetTextRenderMode(part) == raw.FPDF_TEXTRENDERMODE_FILL
        inside = x0 <= left.value and right.value <= x1 and y0 <= bottom.value and top.value <= y1
        if pale or not filled or not inside or height < MIN_HEIGHT < width / 4:
            return True
    return False


def hidden_words(page: Any, found: Any, whole: str) -> list[tuple[int, int]]:
    """The start and end of each word that leaves no mark when the page is drawn."""
    drawing = page.render(scale=min(1, MAX_PIXELS / max(page.get_size())), grayscale=True)
    pixels, columns, rows = bytes(drawing.buffer), drawing.width, drawing.height

    def pixel(x: float, y: float) -> tuple[int, int]:
        across, down = ctypes.c_int(), ctypes.c_int()
        raw.FPDF_PageToDevice(page.raw, 0, 0, columns, rows, 0, x, y, across, down)
        return min(max(across.value, 0), columns), min(max(down.value, 0), rows)

    def is_hidden(word: re.Match[str]) -> bool:
        ends = (found.get_charbox(at, loose=True) for at in (word.start(), word.end() - 1))
        lefts, bottoms, rights, tops = zip(*ends, strict=True)
        if max(tops) - min(bottoms) < MIN_HEIGHT:
            return True
        (x0, y0), (x1, y1) = pixel(min(lefts), min(bottoms)), pixel(max(rights), max(tops))
        shades = set[int]()
        for row in range(min(y0, y1), max(y0, y1), abs(y1 - y0) // 16 + 1):
            start = row * drawing.stride
            shades.update(pixels[start + min(x0, x1) : start + max(x0, x1)])
            if shades and max(shades) - min(shades) >= MIN_CONTRAST:
                return False
        if word[0].isascii() or not shades:
            return True
        # Another script may be blank here only for want of a font, so its colour must tell.
        colour = [ctypes.c_uint() for _ in range(4)]
        raw.FPDFText_GetFillColor(found.raw, word.start(), *colour)
        return abs(sum(part.value for part in colour[:3]) / 3 - max(shades)) < MIN_CONTRAST

    return [word.span() for word in re.finditer(r"\S+", whole) if is_hidden(word)]


def page_text(page: Any, form: Any) -> str:
    """Raised and lowered digits are marked, or a footnote or a power would change a number."""
    found = page.get_textpage()
    codes = (raw.FPDFText_GetUnicode(found.raw, at) for at in range(found.count_chars()))
    letters = list(unmarked("".join(chr(c) if 0 < c < 0x110000 else "\ufffd" for c in codes)))
    pdf_order.reorder(found, letters)

    def place(at: int) -> tuple[float, float, float]:
        x, y, box = ctypes.c_double(), ctypes.c_double(), found.get_charbox(at, loose=True)
        raw.FPDFText_GetCharOrigin(found.raw, at, x, y)
        return x.value, y.value, box[3] - box[1]

    # PDFium takes a change of level for a new line, on the way there and on the way back.
    whole = "".join(letters)
    for run in re.finditer(r"(?<=[\w)])(?=(\r\n| |)([-+\u2212]?\d+)(\r\n|))", whole):
        before, at, end, after = run.start() - 1, run.start(2), run.end(2), run.end(3)
        (left, base, height), (x, y, size) = place(before), place(at)
        near = 0 < x - left < 1.2 * height and 0.08 * height < abs(y - base) < 0.7 * height
        if not (near and size < 0.92 * height):
            continue
        letters[before + 1 : at] = [""] * (at - before - 1)
        letters[at] = ("^" if y > base else "_") + letters[at]
        # Only as many digits as stay at that level belong to it.
        rest = next((n for n in range(at, end) if abs(place(n)[1] - y) > 0.05 * height), None)
        if rest:
            letters[rest] = " " + letters[rest]
        elif end < after < len(whole) and abs(place(after)[1] - base) < 0.05 * height:
            apart = place(after)[0] - found.get_charbox(end - 1, loose=True)[2] > 0.15 * height
            letters[end:after] = [" " if apart or whole[after].isdigit() else "", ""]
    if whole.strip() and may_hide_text(page):
        for start, end in hidden_words(page, found, whole):
            letters[start] = _HIDE + letters[start]
            letters[end - 1] += _SHOW
    pdf_forms.insert_values(form, page, found, whole, letters)
    text = "".join(letters).replace(f"{_SHOW} {_HIDE}", " ")
    text = text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
    return _LINE_END_HYPHEN.sub("-\n", text).replace("\r\n", "\n").strip()


def pictured(page: Any) -> float:
    """The share of the page that its pictures cover."""
    boxes = (picture.get_bounds() for picture in page.get_objects([raw.FPDF_PAGEOBJ_IMAGE]))
    area = sum((right - left) * (top - bottom) for left, bottom, right, top in boxes)
    return float(area / max(page.get_width() * page.get_height(), 1))


def read(data: bytes) -> Page:
    parts, size, notes = [], 0, set()
    try:
        document = pypdfium2.PdfDocument(data)
        if document.get_formtype() == raw.FORMTYPE_XFA_FULL:
            notes.add("xfa")
        with pdf_forms.environment(document) as form:
            for number, page in enumerate(document, 1):
                if size > MAX_TEXT:
                    notes.add("file_cut")
                    break
                size += len(text := page_text(page, form))
                # A scanned page may carry a stamp or a page number as text.
                if len(text) < 20 and pictured(page) > 0.25:
                    notes.add("scanned")
                heading = f'<h2 id="page={number}">[Page {number}]</h2>'
                parts.append(f"{heading}<pre>{as_html(text)}</pre>")
                page.close()
        title = document.get_metadata_value("Title")
    except pypdfium2.PdfiumError as error:
        locked = error.err_code in (raw.FPDF_ERR_PASSWORD, raw.FPDF_ERR_SECURITY)
        raise Unreadable("pdf_locked" if locked else "pdf_broken") from None
    if not size:
        raise Unreadable("pdf_no_text")
    return markup.page("".join(parts), title, notes)
