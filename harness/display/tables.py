"""Tables and source listings."""

import html
import inspect
import pprint
import textwrap
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

from pygments import highlight
from pygments.formatters import HtmlFormatter
from pygments.lexers import get_lexer_by_name

from harness.text import printable

CELL = "text-align:left;vertical-align:top;overflow-wrap:break-word;white-space:pre-wrap"
_LANGUAGES = {"Dockerfile": "docker", "toml": "toml", "py": "python"}


@dataclass(frozen=True, repr=False)
class Shown:
    """Something to look at, in a notebook or a terminal."""

    markup: str
    plain: str

    def _repr_html_(self) -> str:
        # Without these classes, JupyterLab would typeset whatever lies between two dollar signs.
        return f'<div class="tex2jax_ignore mathjax_ignore">{self.markup}</div>'

    def __repr__(self) -> str:
        return self.plain


def text(value: object) -> str:
    if isinstance(value, list):
        return "\n".join(map(text, value)) or "nothing"
    return printable(str(value))


def escape(value: object) -> str:
    return html.escape(text(value))


def _style(value: object) -> str:
    """A list of addresses has no spaces to wrap at, and would push other columns out of sight."""
    has_addresses = isinstance(value, list) and "/" in text(value)
    return f"{CELL};overflow-wrap:anywhere;min-width:12em" if has_addresses else CELL


def table(rows: Iterable[Mapping[str, Any]]) -> Shown:
    """One row for each dict. A list is shown an item a line."""
    found = list(rows)
    columns = list(dict.fromkeys(name for row in found for name in row))
    cells = [[row.get(name, "") for name in columns] for row in found]

    def html_row(tag: Literal["th", "td"], values: list[Any]) -> str:
        inside = "".join(f'<{tag} style="{_style(v)}">{escape(v)}</{tag}>' for v in values)
        return f"<tr>{inside}</tr>"

    def plain_row(values: list[Any]) -> str:
        return " | ".join(text(value).replace("\n", "; ") for value in values)

    head = f"<thead>{html_row('th', columns)}</thead>"
    body = "\n".join(html_row("td", row) for row in cells)
    markup = f'<table style="table-layout:auto;margin-left:0">{head}\n<tbody>{body}</tbody></table>'
    return Shown(markup, "\n".join(map(plain_row, [columns, *cells])))


def shown(value: object) -> Shown:
    """A table as it is, text as it would print, and anything else as Python writes it."""
    if isinstance(value, Shown):
        return value
    plain = printable(value if isinstance(value, str) else pprint.pformat(value, sort_dicts=False))
    return Shown(f'<pre style="white-space:pre-wrap">{html.escape(plain)}</pre>', plain)


def folded(value: object) -> Shown:
    """The answer to a question, kept out of sight until the reader has made a prediction."""
    inside = shown(value)
    return Shown(
        f"<details><summary>What happened</summary>{inside.markup}</details>", inside.plain
    )


def source(*things: Any) -> Shown:
    """The real source of functions or classes, of a file given as a `Path`, or Python as text."""
    if isinstance(things[0], str):
        code, language = things[0], "python"
    elif isinstance(things[0], Path):
        code = things[0].read_text()
        language = _LANGUAGES.get(things[0].name.split(".")[-1], "text")
    else:
        code, language = "\n".join(textwrap.dedent(inspect.getsource(t)) for t in things), "python"
    # These are the classes that JupyterLab's themes colour, light and dark.
    formatter = HtmlFormatter(prestyles="font-size:0.9em;white-space:pre;overflow-x:auto")
    return Shown(highlight(code, get_lexer_by_name(language), formatter), code)
