"""Marks in a PowerPoint file's XML for what no person sees, and for where each slide starts."""

import posixpath
import re
from typing import Any

from lxml import etree

from harness.guest.formats.markup import (
    HIDDEN,
    LOWERED,
    MIN_HEIGHT,
    RAISED,
    UNSEEN,
    WHITE,
    is_faint,
    marked,
)

_SHOWN_SLIDE, _HIDDEN_SLIDE = "\ufde0", "\ufde1"
_SHAPES = ("{*}sp", "{*}grpSp", "{*}graphicFrame", "{*}pic", "{*}cxnSp")
_FILLS = ("solidFill", "gradFill", "blipFill", "pattFill")


def mark(parts: dict[str, Any]) -> None:
    sizes = (root.find("{*}sldSz") for root in parts.values())
    size: Any = next((size for size in sizes if size is not None), {})
    for name, root in parts.items():
        kind = etree.QName(root).localname
        if kind == "sld":
            _mark_text(root, _Paints(parts, name), size)
            _mark_start(root)
        elif kind == "notes":
            _mark_text(root, None, {})


def divided(body: str) -> str:
    """The HTML of the marked file, with a heading for each slide and for its speaker's notes."""
    _, *pieces = re.split(f"<p>(?:<\\w+>)*([{_SHOWN_SLIDE}{_HIDDEN_SLIDE}]).*?</p>", body)
    sections = []
    for number, (sign, slide) in enumerate(zip(pieces[::2], pieces[1::2], strict=True), 1):
        slide = slide.replace("<blockquote>", "<p>[Notes]</p><blockquote>")
        heading = f'<h1 id="slide-{number}">[Slide {number}]</h1>'
        sections.append(f"<div {UNSEEN if sign == _HIDDEN_SLIDE else ''}>{heading}{slide}</div>")
    return "".join(sections)


def _mark_start(slide: Any) -> None:
    """anydoc runs the slides together, so each is given a first paragraph of our own."""
    sign = _HIDDEN_SLIDE if slide.get("show") in ("0", "false") else _SHOWN_SLIDE
    shape = (
        f'<sp xmlns="{etree.QName(slide).namespace}"><txBody>'
        '<p xmlns="http://schemas.openxmlformats.org/drawingml/2006/main">'
        f"<pPr><buNone/></pPr><r><t>{sign}</t></r></p></txBody></sp>"
    )
    slide.find("{*}cSld/{*}spTree").insert(0, etree.fromstring(shape))


def _mark_text(root: Any, paints: "_Paints | None", size: Any) -> None:
    for text in root.iter("{*}t"):
        run, shapes = text.getparent(), list(text.iterancestors(*_SHAPES))
        formats = next(run.iterfind("{*}rPr"), run)
        if shift := _number(formats, "baseline", 0):
            text.text = marked(text.text, RAISED if shift > 0 else LOWERED)
        if shapes and (
            _number(formats, "sz", 1000) < 100 * MIN_HEIGHT
            or any(map(_is_switched_off, shapes))
            or _is_outside(shapes[-1], size)
            or (paints and is_faint(paints.fill(formats), paints.behind(shapes[0])))
        ):
            text.text = marked(text.text, HIDDEN)
    for shape in filter(_is_switched_off, root.iter("{*}pic")):
        shape.find("*/{*}cNvPr").attrib.clear()  # Its description.


def _is_switched_off(shape: Any) -> bool:
    return any(about.get("hidden") in ("1", "true") for about in shape.iterfind("*/{*}cNvPr"))


def _is_outside(shape: Any, size: Any) -> bool:
    """Whether it lies wholly beside the slide."""
    places = shape.findall("*/{*}xfrm") or shape.findall("{*}xfrm")
    if not places or len(places[0]) < 2 or _number(places[0], "rot", 0):
        return False
    corner, extent = places[0][:2]
    return any(
        _number(corner, start, 0) >= _number(size, length, 1e18)
        or _number(corner, start, 0) + _number(extent, length, 1e18) < 0
        for start, length in (("x", "cx"), ("y", "cy"))
    )


def _number(element: Any, name: str, otherwise: float) -> float:
    found = re.match(r"-?\d+", element.get(name, ""))
    return int(found[0]) if found else otherwise


class _Paints:
    """A slide's colours as RRGGBB, or None where only drawing it would tell."""

    def __init__(self, parts: dict[str, Any], name: str) -> None:
        layers = [parts[name]]
        for kind in ("slideLayout", "slideMaster", "theme"):
            folder, file = posixpath.split(name)
            relations = parts.get(f"{folder}/_rels/{file}.rels", [])
            targets = [r.get("Target") for r in relations if r.get("Type").endswith("/" + kind)]
            name = posixpath.normpath(posixpath.join("/", folder, *targets[:1])).lstrip("/")
            layers += [parts[name]] if name in parts else []
        self._scheme: dict[str, str] = {
            etree.QName(entry).localname: entry[0].get("lastClr") or entry[0].get("val")
            for entry in layers[-1].iterfind("{*}themeElements/{*}clrScheme/*")
            if len(entry)
        }
        maps = (m for layer in layers for m in layer.iter("{*}overrideClrMapping", "{*}clrMap"))
        self._names: Any = next(maps, {})
        self._background = self._plain_background(layers[:3])

    def fill(self, formats: Any) -> str | None:
        return self._colour(formats.find("{*}solidFill/*"))

    def behind(self, shape: Any) -> str | None:
        formats = next(shape.iterfind("{*}spPr"), shape)
        return self.fill(formats) or self._background

    def _colour(self, colour: Any) -> str | None:
        if colour is None or len(colour):  # Its children make it lighter, darker or clear.
            return None
        value: str = colour.get("val")
        return self._scheme.get(self._names.get(value, value), value)

    def _plain_background(self, layers: list[Any]) -> str | None:
        painted = ["{*}pic", "{*}tbl", "{*}style", *(f"{{*}}spPr/{{*}}{fill}" for fill in _FILLS)]
        if any(layer.find(".//" + path) is not None for layer in layers for path in painted):
            return None
        for layer in layers:
            for background in layer.iterfind("{*}cSld/{*}bg/*"):
                if background.get("idx") == "1001":  # The theme's first fill, which is plain.
                    return self._colour(background.find("*"))
                return self.fill(background)
        return WHITE
