"""A model's answer as HTML. A page can dictate it, so nothing in it loads or leads away."""

import html
import re

import mistune
from mistune.util import unescape

from harness.text import printable

# A longer answer is shown as plain text, since a page could dictate one that is slow to parse.
MAX_RENDERED = 20_000


class _LinklessRenderer(mistune.HTMLRenderer):
    def text(self, text: str) -> str:
        return html.escape(unescape(text))

    def link(self, text: str, url: str, title: str | None = None) -> str:
        address = f"<code>{html.escape(url)}</code>"
        return address if text == html.escape(url) else f"{text} ({address})"

    def image(self, text: str, url: str, title: str | None = None) -> str:
        return f"[picture not loaded: {self.link(text, url)}]"


def render(text: str) -> str:
    parse = mistune.create_markdown(
        hard_wrap=True, renderer=_LinklessRenderer(escape=True), plugins=["table", "strikethrough"]
    )
    try:
        if len(text) <= MAX_RENDERED:
            markup = printable(str(parse(text)))
            # Jupyter's own style puts a cell's text on the right.
            markup = re.sub("<(t[dh])>", r'<\1 style="text-align:left">', markup)
            return markup.replace("<table>", '<table style="margin-left:0">')
    except RecursionError:
        pass
    return f'<p style="white-space:pre-wrap">{html.escape(printable(text))}</p>'
