"""A PDF on standard input becomes a page of HTML, a heading for each of its pages.

It is a program of its own, so that a file which crashes or hangs the parser ends nothing else.
"""

import ctypes
import html
import json
import re
import sys
from typing import Any

MAX_TEXT = 2_000_000
_LINE_END_HYPHEN = re.compile("[\x02\ufffe]")


def page_text(page: Any, raw: Any) -> str:
    """Raised and lowered digits are marked, or a footnote or a power would change a number."""
    found = page.get_textpage()
    codes = (raw.FPDFText_GetUnicode(found.raw, at) for at in range(found.count_chars()))
    letters = [chr(code) if 0 < code < 0x110000 else "\ufffd" for code in codes]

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
    text = "".join(letters).encode("utf-16", "surrogatepass").decode("utf-16", "replace")
    return _LINE_END_HYPHEN.sub("-\n", text).replace("\r\n", "\n").strip()


def pictured(page: Any, raw: Any) -> float:
    """The share of the page that its pictures cover."""
    boxes = (picture.get_bounds() for picture in page.get_objects([raw.FPDF_PAGEOBJ_IMAGE]))
    area = sum((right - left) * (top - bottom) for left, bottom, right, top in boxes)
    return float(area / max(page.get_width() * page.get_height(), 1))


def convert(data: bytes) -> dict[str, Any]:
    try:
        import pypdfium2
    except ImportError:
        return {"problem": "image_outdated"}
    raw, parts, size, notes = pypdfium2.raw, [], 0, set()
    try:
        document = pypdfium2.PdfDocument(data)
        for number, page in enumerate(document, 1):
            if size > MAX_TEXT:
                notes.add("file_cut")
                break
            size += len(text := page_text(page, raw))
            # A scanned page may carry a stamp or a page number as text.
            if len(text) < 20 and pictured(page, raw) > 0.25:
                notes.add("scanned")
            parts.append(
                f'<h2 id="page={number}">[Page {number}]</h2><pre>{html.escape(text)}</pre>'
            )
            page.close()
        title = html.escape(document.get_metadata_value("Title"))
    except pypdfium2.PdfiumError as error:
        locked = error.err_code in (raw.FPDF_ERR_PASSWORD, raw.FPDF_ERR_SECURITY)
        return {"problem": "pdf_locked" if locked else "pdf_broken"}
    if not size:
        return {"problem": "pdf_no_text"}
    return {
        "html": f"<!doctype html><title>{title}</title><main>{''.join(parts)}</main>",
        "notes": sorted(notes),
    }


if __name__ == "__main__":
    json.dump(convert(sys.stdin.buffer.read()), sys.stdout)
