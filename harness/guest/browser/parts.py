"""From the reader's parts to one text, with the places of its links, headings and fragment."""

from harness.guest.browser.frames import MAX_TEXT
from harness.tunnel.frames import Json

MAX_LINKS = 20_000
MAX_LINK_CHARS = 2_000_000
MAX_HEADINGS = 10_000


def assemble(seen: Json, with_links: bool) -> Json:
    """Places count code points, as Python does. JavaScript would count an emoji as two."""
    pieces: list[str] = []
    links: list[tuple[int, str, str]] = []
    headings: list[tuple[int, int, str]] = []
    size, spent, anchor = 0, 0, None
    for part in seen["parts"]:
        if isinstance(part, str) or "line" in part:
            piece = part if isinstance(part, str) else "\n"
            pieces.append(piece if size or len(seen["parts"]) == 1 else piece.lstrip("\n"))
            size += len(pieces[-1])
        elif size > MAX_TEXT:
            break
        elif "anchor" in part:
            anchor = size
        elif "level" in part:
            headings.append((size, part["level"], part["text"][:400]))
        elif with_links and len(links) <= MAX_LINKS and spent < MAX_LINK_CHARS:
            links.append((size, part["url"], part["text"][:400]))
            spent += len(links[-1][1]) + len(links[-1][2])
    return {
        "text": "".join(pieces)[:MAX_TEXT],
        "links": links[:MAX_LINKS],
        "more_links": len(links) > MAX_LINKS or spent >= MAX_LINK_CHARS,
        "headings": sorted(sorted(headings, key=lambda heading: heading[1])[:MAX_HEADINGS]),
        "anchor": anchor,
        "hidden": seen.get("hidden", 0),
        "overflow": seen.get("overflow", False) or size > MAX_TEXT,
    }
