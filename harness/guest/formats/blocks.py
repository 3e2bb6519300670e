"""anydoc's model of a document, written as HTML."""

import html
from typing import Any

from harness.guest.formats.markup import as_html, link

_LIST_TYPES = {"lower_alpha": "a", "upper_alpha": "A", "lower_roman": "i", "upper_roman": "I"}
_STYLES = {"code": "code", "strike": "s", "italic": "i", "bold": "b"}


def document(parsed: Any) -> str:
    writer = _Writer({note.id: number for number, note in enumerate(parsed.notes, 1)})
    notes = (writer.blocks(note.blocks, f"[^{writer.numbers[note.id]}] ") for note in parsed.notes)
    return writer.blocks(parsed.blocks) + "".join(notes)


class _Writer:
    def __init__(self, numbers: dict[str, int]) -> None:
        self.numbers = numbers  # Of the footnotes and endnotes, by their ids.

    def blocks(self, blocks: list[Any], label: str = "") -> str:
        """`label` starts the first line."""
        whole = "".join(map(self._block, blocks))
        if whole.startswith("<p>"):
            return "<p>" + html.escape(label) + whole.removeprefix("<p>")
        return html.escape(label) + whole

    def _block(self, block: Any) -> str:
        match block.kind:
            case "heading":
                place = f' id="{html.escape(block.anchor)}"' if block.anchor else ""
                return f"<h{block.level}{place}>{self._inlines(block.content)}</h{block.level}>"
            case "paragraph":
                return f"<p>{self._inlines(block.content)}</p>"
            case "list":
                return self._list(block.list)
            case "table":
                return self._table(block.table)
            case "block_quote":
                return f"<blockquote>{self.blocks(block.blocks)}</blockquote>"
            case "code_block":
                return f"<pre>{as_html(block.text)}</pre>"
            case "math":
                return f"<p>${as_html(block.text)}$</p>"
        return "<hr>"

    def _list(self, found: Any) -> str:
        items = found.items
        if any(item.marker_label for item in items):  # Such as 2.1, which HTML cannot count.
            return "".join(self.blocks(i.blocks, f"{i.marker_label or ''} ") for i in items)
        content = "".join(f"<li>{self.blocks(item.blocks)}</li>" for item in items)
        if found.marker == "bullet":
            return f"<ul>{content}</ul>"
        return f"<ol type={_LIST_TYPES.get(found.marker, 1)} start={found.start}>{content}</ol>"

    def _table(self, table: Any) -> str:
        rows = []
        for number, slots in enumerate(table.grid):
            tag = "th" if number < table.header_rows else "td"
            cells = (slot.cell for slot in slots if slot.kind == "origin")
            rows.append(
                "".join(
                    f"<{tag} colspan={cell.col_span} rowspan={cell.row_span}>"
                    f"{self.blocks(cell.blocks)}</{tag}>"
                    for cell in cells
                )
            )
        return f"<table><tr>{'<tr>'.join(rows)}</table>"

    def _inlines(self, inlines: list[Any]) -> str:
        return "".join(map(self._inline, inlines))

    def _inline(self, inline: Any) -> str:
        match inline.kind:
            case "text":
                text, style = as_html(inline.text), inline.style
                for name, tag in _STYLES.items():
                    text = f"<{tag}>{text}</{tag}>" if getattr(style, name) else text
                return text
            case "link":
                url = ("#" if inline.target.kind == "anchor" else "") + inline.target.value
                return link(url, self._inlines(inline.content))
            case "image":
                return f'<img width=99 height=99 alt="{html.escape(inline.alt or "")}">'
            case "anchor":
                return f'<span id="{html.escape(inline.anchor)}"></span>'
            case "note_ref":
                return f"[^{self.numbers.get(inline.note_id, '')}]"
            case "math":
                return f"${as_html(inline.text)}$"
            case "checkbox":
                return "[x]" if inline.checked else "[ ]"
        return "<br>"
