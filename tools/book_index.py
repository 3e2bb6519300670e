"""The text that the book's search looks through: each section, as passages that can be linked to.

Sphinx's own index knows only which pages hold a word. It fetches a page to quote from it, which a
browser refuses for a file, and it would quote a folded solution.
"""

import json
from pathlib import Path
from typing import Any

from bs4 import BeautifulSoup, Tag

HEADINGS = ["h1", "h2", "h3", "h4", "h5", "h6"]
PASSAGES = [*HEADINGS, "p", "pre", "tr", "details"]


class Index:
    def __init__(self) -> None:
        self._sections: list[dict[str, Any]] = []

    def add_page(
        self, app: object, name: str, template: str, context: dict[str, Any], tree: object
    ) -> None:
        """Sphinx calls this before it writes a page. Each passage gets an id in the page."""
        if "body" not in context:
            return
        body, title, passages = BeautifulSoup(context["body"], "html.parser"), "", []
        for tag in body.select("td, th, summary"):
            tag.insert_after(" ")  # Or its last word would run into the next.
        outermost = [tag for tag in body.find_all(PASSAGES) if not tag.find_parent(PASSAGES)]
        for number, tag in enumerate(outermost):
            tag.attrs.setdefault("id", f"passage-{number}")
            passage = {"id": tag["id"], "tag": tag.name, "text": _text(tag)}
            if tag.name == "details":
                passage["fold"] = _text(tag.select_one("summary > p") or tag.summary)
            if tag.name in HEADINGS:
                title, passages = title or passage["text"], []
                self._sections.append(
                    {
                        "page": f"{name}.html",
                        "title": title,
                        "heading": passage["text"],
                        "passages": passages,
                    }
                )
            passages.append(passage)
        context["body"] = str(body)

    def write(self, path: Path) -> None:
        """As a script, which a page may load even from a file."""
        path.write_text(f"Search.setIndex({json.dumps(self._sections)})", encoding="utf-8")


def _text(tag: Tag) -> str:
    """Without the mark that Sphinx puts after a heading."""
    return " ".join(tag.get_text().removesuffix("¶").split())
