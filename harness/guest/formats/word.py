"""Marks in a Word file's XML for what anydoc would get wrong, and the parts that it would skip."""

import copy
from collections.abc import Iterator
from typing import Any

from lxml import etree

from harness.guest.formats.markup import (
    HIDDEN,
    LOWERED,
    MIN_HEIGHT,
    RAISED,
    STRUCK,
    WHITE,
    is_faint,
    marked,
)

_SCRIPTS = {"superscript": RAISED, "subscript": LOWERED}
_MARGINS = {"hdr": "[Header]", "ftr": "[Footer]", "comments": "[Comments]"}
_OFF = ("0", "false", "off")


def mark(parts: dict[str, Any]) -> None:
    roots: dict[str, list[Any]] = {}
    for name in sorted(parts, key=lambda name: "glossary" in name):  # Those are only templates.
        roots.setdefault(etree.QName(parts[name]).localname, []).append(parts[name])
    document = roots["document"][0]
    look = _Look(roots)
    for name in ("document", "footnotes", "endnotes", *_MARGINS):
        for root in roots.get(name, []):
            for run in list(root.iter(look.w + "r")):
                _mark_run(run, look)
            for deleted in list(root.iter(look.w + "del", look.w + "moveFrom")):
                deleted.tag = look.w + "ins"  # Its text is marked, and can now be carried through.
    for name, label in _MARGINS.items():
        _append(document.find(look.w + "body"), label, roots.get(name, []), look.w)


def _mark_run(run: Any, look: "_Look") -> None:
    w, formats = look.w, look.formats(run)
    is_deleted = next(run.iterancestors(w + "del", w + "moveFrom"), None) is not None
    is_hidden = is_deleted or look.hides(run, formats)
    pairs = [_level(run, formats), STRUCK if is_deleted else None]
    for part in run:
        if part.tag == w + "noBreakHyphen":
            part.tag, part.text = w + "t", "-"
        if part.tag in (w + "t", w + "delText"):
            part.tag = w + "t"
            for pair in filter(None, pairs):
                part.text = marked(part.text, pair)
        elif part.tag == w + "fldChar" and (box := part.find(f"*/{w}checkBox")) is not None:
            state = next(iter(box.findall(w + "checked") or box.findall(w + "default")), None)
            is_ticked = state is not None and state.get(w + "val") not in _OFF
            part.addprevious(part.makeelement(w + "t"))
            part.getprevious().text = "[x]" if is_ticked else "[ ]"
    if is_hidden:
        for text in run.iter(w + "t", w + "delText"):  # Those of a text box inside it, too.
            text.text = marked(text.text, HIDDEN)
        for picture in run.iter("{*}docPr"):
            picture.attrib.clear()


def _level(run: Any, formats: dict[str, str]) -> str | None:
    """The mark for a raised or a lowered run. LibreOffice moves one, and gives it its own size."""
    position = formats.get("position", "0")
    if position != "0" and run.find("*/{*}sz") is not None and len("".join(run.itertext())) < 10:
        return LOWERED if position.startswith("-") else RAISED
    return _SCRIPTS.get(formats.get("vertAlign", ""))


def _append(body: Any, label: str, roots: list[Any], w: str) -> None:
    """Headers, footers and comments follow the body. Each is given once."""
    different = {"".join(t.text for t in root.iter(w + "t")).strip(): root for root in roots}
    wanted = [root for text, root in different.items() if text and not text.isdigit()]
    if wanted:
        run = etree.SubElement(etree.SubElement(body, w + "p"), w + "r")
        etree.SubElement(run, w + "t").text = label
    for root in wanted:
        for block in map(copy.deepcopy, root.findall(w + "comment/*") or root):
            for element in block.iter():  # In the body, their ids would name other links.
                for name in [name for name in element.attrib if "/relationships}" in name]:
                    del element.attrib[name]
            body.append(block)


class _Look:
    """How a run is drawn, as far as that decides whether it is seen."""

    def __init__(self, roots: dict[str, list[Any]]) -> None:
        document = roots["document"][0]
        self.w = w = f"{{{etree.QName(document).namespace}}}"
        styles = roots.get("styles", [document])[0]
        self._styles = {style.get(w + "styleId"): style for style in styles.iter(w + "style")}
        self._defaults = styles.findall(f"{w}docDefaults/{w}rPrDefault")
        self._usual = styles.findall(f"{w}style[@{w}type='paragraph'][@{w}default='1']")
        # A floating shape or a page colour may be behind any text, and only layout would tell.
        pages = [document, *roots.get("hdr", [])]
        floats = any(True for root in pages for _ in root.iter("{*}anchor", "{*}pict"))
        background = document.find(w + "background")
        colour = WHITE if background is None else background.get(w + "color")
        self._page = None if floats else colour

    def formats(self, run: Any) -> dict[str, str]:
        """The value of each of a run's properties, with its styles applied."""
        w, found = self.w, dict[str, str]()
        paragraph = next(run.iterancestors(w + "p"), run)
        holders = [run, *self._chain(run, "rPr/{*}rStyle")]
        holders += [*(self._chain(paragraph, "pPr/{*}pStyle") or self._usual), *self._defaults]
        for holder in holders:
            for one in holder.iterfind(f"{w}rPr/*"):
                found.setdefault(one.tag.removeprefix(w), one.get(w + "val", "1"))
        return found

    def hides(self, run: Any, formats: dict[str, str]) -> bool:
        half_points = formats.get("sz", "")
        return (
            formats.get("vanish", "0") not in _OFF
            or (half_points.isdecimal() and int(half_points) < 2 * MIN_HEIGHT)
            or (
                "color" in formats
                and formats.get("highlight", "none") == "none"
                and is_faint(formats["color"], next(self._fills(run), self._page))
            )
        )

    def _fills(self, run: Any) -> Iterator[str | None]:
        """The colours behind a run, nearest first. None is one that is not known."""
        w = self.w
        for holder in (run, *run.iterancestors(w + "p", w + "tc", w + "tbl")):
            kind = holder.tag.removeprefix(w)
            styles = self._chain(holder, f"{kind}Pr/{w}{kind}Style")
            shadings = holder.findall(f"{w}{kind}Pr/{w}shd")
            shadings += [shading for style in styles for shading in style.iter(w + "shd")]
            for shading in shadings:
                is_plain = shading.get(w + "val") in ("clear", "nil", None)
                if not is_plain or shading.get(w + "fill", "auto") != "auto":
                    # A table's style shades only some of its cells.
                    yield shading.get(w + "fill") if is_plain and kind != "tbl" else None

    def _chain(self, element: Any, path: str) -> list[Any]:
        """The style that an element names, and those on which it is based."""
        chain, named = list[Any](), element.find("{*}" + path)
        while named is not None and len(chain) < 20:
            if (style := self._styles.get(named.get(self.w + "val"))) is None:
                break
            chain.append(style)
            named = style.find(self.w + "basedOn")
        return chain
