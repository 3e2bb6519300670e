"""An Excel workbook, sheet by sheet, with each value as it is shown.

openpyxl parses it, and numfmt, run by the Node that comes with Playwright, applies its formats.
"""

import datetime
import functools
import importlib.resources
import io
import json
import os
import subprocess
import warnings
import zipfile
from dataclasses import dataclass
from typing import Any

import openpyxl
from openpyxl.cell.read_only import ReadOnlyCell
from openpyxl.packaging.relationship import get_dependents, get_rels_path
from openpyxl.styles.colors import COLOR_INDEX
from openpyxl.utils.cell import range_boundaries
from openpyxl.utils.datetime import MAC_EPOCH, to_excel
from openpyxl.worksheet._read_only import ReadOnlyWorksheet
from openpyxl.worksheet._reader import FORMULA_TAG, VALUE_TAG, WorkSheetParser

from harness.guest.formats.markup import (
    MAX_TEXT,
    MIN_HEIGHT,
    STRUCK,
    UNSEEN,
    WHITE,
    Page,
    as_html,
    is_faint,
    link,
    marked,
    page,
    unmarked,
)

MAX_TABLE_CELLS = 20_000  # A browser is slow to lay out more, so the rest come as lines of text.
# The built-in formats that openpyxl lacks or has wrong. Those of dates differ with the viewer's
# country, so they are given in the one order that cannot be misread.
_BUILT_IN = dict.fromkeys([14, *range(27, 32), 36, *range(50, 59)], "yyyy-mm-dd") | {
    22: "yyyy-mm-dd h:mm",
    **dict.fromkeys(range(32, 36), "h:mm:ss"),
    44: '_("$"* #,##0.00_);_("$"* \\(#,##0.00\\);_("$"* "-"??_);_(@_)',
}


@dataclass(frozen=True)
class Style:
    format: str
    is_tiny: bool
    is_faint: bool
    is_struck: bool


@dataclass(slots=True)
class Cell:
    value: Any
    style: Style
    text: str
    url: str = ""


@dataclass
class Sheet:
    name: str
    rows: dict[int, dict[int, Cell]]  # Those cells that hold something, by row and column.
    hidden: list[list[Cell]]
    is_shown: bool


class _Parser(WorkSheetParser):  # type: ignore[misc]
    """openpyxl's public reader either holds a whole sheet, or does not say what is hidden."""

    has_uncomputed = False

    def parse_cell(self, element: Any) -> Any:
        cell = super().parse_cell(element)
        formula = element.find(FORMULA_TAG)
        is_empty_text = element.get("t") == "str" and element.find(VALUE_TAG) is not None
        if cell["value"] is None and formula is not None and not is_empty_text:
            cell["value"], self.has_uncomputed = "=" + (formula.text or "?"), True
        return cell


def open_book(data: bytes) -> Any:
    """None for a workbook that openpyxl does not take, such as a binary or a strict one."""
    warnings.simplefilter("ignore")
    # It would parse the whole of a sheet that does not state its size, which we do not need.
    ReadOnlyWorksheet._get_size = lambda sheet: None
    try:
        book = openpyxl.load_workbook(io.BytesIO(data), read_only=True, keep_links=False)
    except (OSError, KeyError, TypeError, ValueError, IndexError):
        return None
    return book if book.worksheets else None


def read(book: Any, package: zipfile.ZipFile) -> Page:
    reader = _Reader(package)
    # Hidden sheets come last, so that they cannot use up the limit.
    ordered = sorted(book.worksheets, key=lambda sheet: sheet.sheet_state != "visible")
    sheets = [reader.sheet(sheet) for sheet in ordered]
    _apply_formats(sheets, book.epoch == MAC_EPOCH)
    writer = _Writer()
    body = "".join(map(writer.sheet, sheets))
    return page(body, book.properties.title or "", reader.notes | writer.notes)


class _Reader:
    def __init__(self, package: zipfile.ZipFile) -> None:
        self._package, self._size = package, 0
        self.notes = set[str]()

    def sheet(self, source: Any) -> Sheet:
        parser = _Parser(source._get_source(), source._shared_strings, data_only=True)
        style = functools.cache(functools.partial(_style, source))
        rows, is_cut = dict[int, dict[int, Cell]](), False
        for number, found in parser.parse():
            if is_cut := self._size > MAX_TEXT:
                self.notes.add("file_cut")
                break
            for one in (one for one in found if one["value"] not in (None, "")):
                cell = _cell(one["value"], style(one["style_id"] or 0), source.parent.epoch)
                rows.setdefault(number, {})[one["column"]] = cell
                self._size += len(cell.text) + 1
        self._add_links(source, parser, rows)
        # A table's style or a rule may paint a cell, and those come at the sheet's end.
        has_plain_cells = not (is_cut or parser.tables or parser.formatting)
        hidden = _take_hidden(rows, parser, has_plain_cells)
        _repeat_merged(rows, parser)
        if parser.has_uncomputed and source.sheet_state == "visible":
            self.notes.add("uncomputed")
        return Sheet(source.title, rows, hidden, source.sheet_state == "visible")

    def _add_links(self, source: Any, parser: Any, rows: dict[int, dict[int, Cell]]) -> None:
        path = get_rels_path(source._worksheet_path)
        if path not in self._package.namelist():
            return
        urls = {relation.Id: relation.Target for relation in get_dependents(self._package, path)}
        for found in parser.hyperlinks.hyperlink:
            column, row, _, _ = range_boundaries(found.ref)
            if found.id in urls and (cell := rows.get(row, {}).get(column)):
                cell.url = urls[found.id] + (f"#{found.location}" if found.location else "")


def _cell(value: Any, style: Style, epoch: datetime.datetime) -> Cell:
    if isinstance(value, datetime.date | datetime.time | datetime.timedelta):
        value = to_excel(value, epoch)
    return Cell(value, style, str(value).upper() if isinstance(value, bool) else str(value))


def _style(sheet: Any, number: int) -> Style:
    cell = ReadOnlyCell(sheet, 1, 1, None, style_id=number)
    pattern = getattr(cell.fill, "patternType", "gradient")
    paper = _colour(cell.fill.fgColor) if pattern == "solid" else None if pattern else WHITE
    return Style(
        format=_BUILT_IN.get(cell.style_array.numFmtId) or cell.number_format,
        is_tiny=(cell.font.sz or 11) < MIN_HEIGHT,
        is_faint=is_faint(_colour(cell.font.color), paper),
        is_struck=bool(cell.font.strike),
    )


def _colour(colour: Any) -> str | None:
    if colour is None or colour.tint:
        return None
    if colour.type == "theme":
        return {0: WHITE, 1: "000000"}.get(colour.theme)
    if colour.type == "indexed":
        return str(COLOR_INDEX[colour.indexed][2:]) if colour.indexed < 64 else None
    return str(colour.rgb[-6:]) if colour.type == "rgb" else None


def _take_hidden(rows: dict[int, dict[int, Cell]], parser: Any, is_plain: bool) -> list[list[Cell]]:
    """Remove the cells that no person sees, and return them by row."""

    def is_closed(line: dict[str, str], size: str) -> bool:
        return line.get("hidden") in ("1", "true") or float(line.get(size, 1)) == 0

    columns = set[int]()
    for line in parser.column_dimensions.values():
        if is_closed(line, "width"):
            columns.update(range(int(line["min"]), min(int(line["max"]), 16_384) + 1))
    hidden = []
    for number, row in list(rows.items()):
        is_row_closed = is_closed(parser.row_dimensions.get(str(number), {}), "ht")
        unseen = [
            column
            for column, cell in row.items()
            if is_row_closed
            or column in columns
            or cell.style.is_tiny
            or (cell.style.is_faint and is_plain)
            or not cell.style.format.strip(";")
        ]
        if unseen:
            hidden.append([row.pop(column) for column in unseen])
        if not row:
            del rows[number]
    return hidden


def _repeat_merged(rows: dict[int, dict[int, Cell]], parser: Any) -> None:
    """A merged cell stands in each row and column that it covers, unless it is a title."""
    columns = {column for row in rows.values() for column in row}
    for merged in parser.merged_cells.mergeCell if parser.merged_cells else []:
        left, top, right, bottom = merged.bounds
        if cell := rows.get(top, {}).get(left):
            covered = columns.intersection(range(left, right + 1))
            for row in filter(None, map(rows.get, range(top, bottom + 1))):
                if row.keys() - covered:
                    row.update(dict.fromkeys(covered, cell))


def _apply_formats(sheets: list[Sheet], from_1904: bool) -> None:
    every = [c for sheet in sheets for row in sheet.rows.values() for c in row.values()]
    every += [cell for sheet in sheets for row in sheet.hidden for cell in row]
    # A long whole number is an id, which Excel would round to fit. `;;;` shows nothing.
    cells = [
        cell
        for cell in every
        if (isinstance(cell.value, float) or cell.style.format.lower() not in ("general", "@"))
        and cell.style.format.strip(";")
    ]
    if not cells:
        return
    node = importlib.resources.files("playwright") / "driver" / "node"
    script = os.path.join(os.path.dirname(__file__), "number_formats.js")
    pairs = [(cell.style.format, cell.value) for cell in cells]
    asked = json.dumps({"pairs": pairs, "from1904": from_1904}).encode()
    texts = json.loads(subprocess.check_output([str(node), script], input=asked))
    for cell, text in zip(cells, texts, strict=True):
        cell.text = text


class _Writer:
    def __init__(self) -> None:
        self._cells = 0
        self.notes = set[str]()

    def sheet(self, sheet: Sheet) -> str:
        columns = sorted({column for row in sheet.rows.values() for column in row})
        lines = []
        for _, row in sorted(sheet.rows.items()):
            if self._cells > MAX_TEXT:  # Few values, far apart, make many empty cells.
                self.notes.add("file_cut")
                break
            self._cells += len(columns)
            lines.append([_html(row[column]) if column in row else "" for column in columns])
        if self._cells <= MAX_TABLE_CELLS:
            rows = ("<tr><td>" + "<td>".join(line) for line in lines)
            grid = f"<table border>{''.join(rows)}</table>"
        else:
            grid = f"<pre>{_tabbed(lines)}</pre>"
        hidden = _tabbed([list(map(_html, row)) for row in sheet.hidden])
        heading = f"<h2>[Sheet: {as_html(unmarked(sheet.name))}]</h2>"
        whole = f"{heading}{grid}<pre {UNSEEN}>{hidden}</pre>"
        return whole if sheet.is_shown else f"<div {UNSEEN}>{whole}</div>"


def _tabbed(lines: list[list[str]]) -> str:
    return "\n" + "\n".join("\t".join(line).rstrip("\t") for line in lines)


def _html(cell: Cell) -> str:
    text = " ".join(unmarked(cell.text).split())
    text = as_html(marked(text, STRUCK) if cell.style.is_struck else text)
    return link(cell.url, text) if cell.url else text
