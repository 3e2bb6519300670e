"""What every reader of a file shares: its result, its limits, and the marks in its text."""

import html
import re
from dataclasses import dataclass, field

MAX_TEXT = 2_000_000
MIN_CONTRAST = 18  # Of 255, as for a page of HTML.
MIN_HEIGHT = 2.5  # Points.
WHITE = "FFFFFF"

# Pairs of noncharacters stand around a stretch of text, until it can be written as HTML.
HIDDEN, RAISED, LOWERED, STRUCK = "\ufdd0\ufdd1", "\ufdd2\ufdd3", "\ufdd4\ufdd5", "\ufdd6\ufdd7"
# The page's reader drops and counts what is transparent, or keeps it, as on any page.
UNSEEN = 'style="opacity:0"'
_TAGS = str.maketrans(
    dict(
        zip(
            HIDDEN + RAISED + LOWERED + STRUCK,
            (f"<span {UNSEEN}>", "</span>", "<sup>", "</sup>", "<sub>", "</sub>", "<s>", "</s>"),
            strict=True,
        )
    )
)


class Unreadable(Exception):
    """`failure` is an answer for the host, which has the words for it."""

    def __init__(self, name: str, **details: str) -> None:
        self.failure = {"failure": name, **details}


@dataclass
class Page:
    html: str
    notes: list[str] = field(default_factory=list)  # What was not read, by the host's names.


def page(body: str, title: str = "", notes: set[str] | None = None) -> Page:
    whole = f"<!doctype html><title>{html.escape(title)}</title><main>{body}</main>"
    return Page(whole, sorted(notes or ()))


def unmarked(text: str) -> str:
    """A file's own text passes through this, so that it cannot end one of our marks."""
    return re.sub("[\ufdd0-\ufdef]", "\ufffd", text)


def marked(text: str, pair: str) -> str:
    return pair[0] + text + pair[1] if text.strip() else text


def as_html(text: str) -> str:
    return html.escape(text).translate(_TAGS)


def link(url: str, content: str) -> str:
    """`content` is HTML. A link to a script or to the author's own disk is left out."""
    if not re.match(r"(?i)https?://|mailto:|tel:|[^:\\]*$", url):
        return content
    return f'<a href="{html.escape(url)}">{content}</a>'


def is_faint(ink: str | None, paper: str | None) -> bool:
    """Each is RRGGBB. A colour that is not known may be any, so the text counts as seen."""
    if not (ink and paper and re.fullmatch("[0-9A-Fa-f]{12}", ink + paper)):
        return False
    channels = zip(bytes.fromhex(ink), bytes.fromhex(paper), strict=True)
    return all(abs(one - other) < MIN_CONTRAST for one, other in channels)
