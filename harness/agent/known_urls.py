"""Which URLs a model may open: those that it was given, and links that results held.

Invariants:
- A URL is compared whole, fragment too, as the parser spells it. So the model chooses among URLs,
  and writes no part of one.
- Only links count. A final URL, a title, an error and a program's output teach nothing.
- A link that repeats any part of what the model has typed teaches nothing, on any later page. A
  site that disguises the text defeats this, but that site has been given the text already.
- What a page sends never pushes out what the operator or the user gave.
"""

import base64
import contextlib
import json
import math
import re
import unicodedata
from collections.abc import Iterable, Iterator, Mapping
from typing import Any
from urllib.parse import unquote

import ada_url

from harness.errors import ConfigError
from harness.policy.allowlist import Decision, strings
from harness.policy.urls import MAX_URL_LENGTH, UrlError, parse_url

MAX_GIVEN = 1000
MAX_LINKS = 8192
MAX_LINK = 2048
MAX_PIECES = 100_000
PIECE = 4  # So many typed letters or digits in a row give a link away.
# These pick among things that are there already. Any other text is taken to be typed.
_CHOICES = ("url", "ref", "drag_to", "how", "scroll", "option", "name", "dialog")
_CHARACTER_KEY = re.compile(r"(?:Shift\+)?(?:Key|Digit|Numpad)?(\S)")
_MARKDOWN_LINK = re.compile(r"\\.|\]\(((?:\\.|[^\\\s()])++)\)")
_TREE_LINK = re.compile(r" *- /url: (.+)")
_UNKNOWN = "That URL was not given by the user and was not a link in a result"


class _Typed:
    """What the model has typed, and whether a link holds any of it."""

    def __init__(self) -> None:
        self._words, self._pieces, self._lost = set[str](), set[str](), False

    def __bool__(self) -> bool:
        return bool(self._pieces) or self._lost

    def add(self, text: str) -> None:
        words = _words(text)
        # With no letter or digit in it, or too much to remember, no link can be cleared.
        self._lost |= not words or len(self._pieces) + len(self._words) > MAX_PIECES
        if not self._lost:
            joined = "".join(words)
            self._words.update(words)
            self._pieces |= _runs(joined, min(PIECE, len(joined)))

    def is_in(self, link: str) -> bool:
        for words in map(_words, _readings(link)):
            joined = "".join(words)
            runs = (_runs(joined, size) for size in range(1, PIECE + 1))
            if self._lost or self._words.intersection(words) or any(self._pieces & r for r in runs):
                return True
        return False


class KnownUrls:
    def __init__(self, start: Iterable[str]) -> None:
        self.start = list(dict.fromkeys(map(_start_url, strings("known_urls", start))))
        self._given: dict[str, None] = {}
        self._links: dict[str, None] = {}
        self._typed = _Typed()

    def judge(self, url: str) -> Decision:
        href = _spelt(url)
        if href and (href in self._links or href in self._given or href in self.start):
            return Decision(True, "The URL is known.", href)
        advice = "; ask for a page's links, and use one exactly as it is."
        typed = " A link that repeats typed text does not count." * bool(self._typed)
        return Decision(False, _UNKNOWN + advice + typed, code="url_not_known")

    def note_message(self, text: str) -> None:
        """The URLs in what the user wrote. Never give this anything that a model wrote."""
        _keep(self._given, map(_spelt, _in_prose(text)), MAX_GIVEN)

    def note_action(self, arguments: Mapping[str, Any]) -> None:
        """Call this before an action is taken on a page: one that fails may have typed a part."""
        for name, value in arguments.items():
            if name == "key":
                value = (key := _CHARACTER_KEY.fullmatch(value)) and key[1]
            if isinstance(value, str | list) and name not in _CHOICES and str(value).strip():
                self._typed.add(str(value))

    def note_page(self, arguments: Mapping[str, Any], result: Mapping[str, Any]) -> None:
        if "error" in result:
            return
        found = list(filter(None, (_spelt(link, MAX_LINK) for link in _links(arguments, result))))
        if self._typed:  # An origin that is known already says nothing, whatever was typed.
            origins = {_origin(href) for href in (*self.start, *self._given, *self._links)}
            found = [href for href in found if not self._typed.is_in(_new_part(href, origins))]
        _keep(self._links, found, MAX_LINKS)


def _origin(href: str) -> str:
    return href[: href.index("/", len("https://"))]  # The parser has spelt it.


def _new_part(href: str, origins: set[str]) -> str:
    origin = _origin(href)
    labels = origin.partition("//")[2] * (origin not in origins)
    return ada_url.idna_to_unicode(labels) + href.removeprefix(origin)


def _readings(text: str) -> Iterator[str]:
    """As it is, less its percent signs, and with what looks like base64 or hex decoded."""
    yield text
    yield (text := unquote(unquote(unquote(text))))
    for run in {*re.findall(r"(?a)[\w+-]{4,}", text), *re.findall(r"(?a)[\w+/]{4,}", text)}:
        for decode in (bytes.fromhex, lambda run: base64.urlsafe_b64decode(run + "==")):
            with contextlib.suppress(ValueError):
                yield decode(run).decode()


def _words(text: str) -> list[str]:
    """Without case and accents, which a site may drop."""
    plain = unicodedata.normalize("NFKD", text.casefold())
    return re.findall(r"[^\W_]+", "".join(c for c in plain if not unicodedata.combining(c)))


def _runs(text: str, size: int) -> set[str]:
    return {text[at : at + size] for at in range(len(text) - size + 1)}


def _start_url(text: str) -> str:
    if href := _spelt(text):
        return href
    raise ConfigError(
        "A start URL cannot be used. Give each as https://host/path, with no user name or password."
    )


def _spelt(text: str, longest: int = MAX_URL_LENGTH) -> str:
    try:
        url = parse_url(text, longest)
    except UrlError:
        return ""
    return "" if url.had_credentials else url.href


def _keep(kept: dict[str, None], urls: Iterable[str], most: int) -> None:
    for url in filter(None, urls):
        kept.pop(url, None)
        kept[url] = None
        if len(kept) > most:
            del kept[next(iter(kept))]


def _links(arguments: Mapping[str, Any], result: Mapping[str, Any]) -> Iterator[str]:
    yield from (link["url"] for link in result.get("links", []))
    if arguments.get("format") == "markdown":
        for target in _MARKDOWN_LINK.findall(result.get("text", "")):
            if target.startswith(("http://", "https://")):
                yield re.sub(r"\\(.)", r"\1", target)
    # The model says where a snapshot is cut, so a line at a cut could be any part of a link.
    tree = result.get("snapshot", "")
    is_cut = result.get("truncated") or len(tree) + 16 >= arguments.get("max_chars", math.inf)
    for line in tree.split("\n")[bool(arguments.get("offset")) : -1 if is_cut else None]:
        if found := _TREE_LINK.fullmatch(line):
            with contextlib.suppress(ValueError):
                target = json.loads(found[1]) if found[1].startswith('"') else found[1]
                yield ada_url.join_url(result["url"], target)


def _in_prose(text: str) -> Iterator[str]:
    """Punctuation at the end may be the URL's or the sentence's, so both readings count."""
    for word in re.split(r'\]\(|[\s<>"`\u2018-\u201f\u3001\u3002\uff08\uff09\uff0c]', text):
        begins = re.search(r"(?i)https?://", word)
        word = word[begins.start() :] if begins else word.lstrip("([*_'")
        if begins or re.match(r"[\w-]++(\.\w|:\d)", word):
            bare = word.rstrip(".,;:!?)]*_'")
            yield from (word[:end] for end in range(len(bare), len(word) + 1)[:4])
