"""Which URLs a model may open: those that it was given, and links that results held.

Invariants:
- A URL is compared whole, fragment too, as the parser spells it. So the model chooses among URLs,
  and writes no part of one.
- Only links count. A final URL, a title, an error and a program's output teach nothing.
- A link that repeats any part of what the model has typed teaches nothing, on any later page. A
  site that disguises the text defeats this, but that site has been given the text already.
- A word that a known URL of the same origin holds is not counted: that origin has it already.
- What a page sends never pushes out what the operator or the user gave.
"""

import base64
import contextlib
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
MIN_KNOWN_WORD = 3  # Shorter ones are in most URLs, and could spell anything.
# These pick among things that are there already. Any other text is taken to be typed.
_CHOICES = ("url", "ref", "drag_to", "how", "scroll", "option", "name", "dialog")
_CHARACTER_KEY = re.compile(r"(?:Key|Digit|Numpad)?(\S)")
# Such as Control+a, which types nothing.
_SHORTCUT = re.compile(r"(Shift\+)?((Control|Meta|Alt)\w*\+)+(Shift\+)?(.|\w+)")
_UNKNOWN = "That URL was not given by the user and was not a link in a result"


class _Typed:
    """What the model has typed, and whether a link holds any of it."""

    def __init__(self) -> None:
        self._words, self._pieces, self._unsearchable = set[str](), set[str](), False

    def __bool__(self) -> bool:
        return bool(self._pieces) or self._unsearchable

    def add(self, text: str) -> None:
        words = _words(text)
        # With no letter or digit in it, or too much to remember, no link can be cleared.
        self._unsearchable |= not words or len(self._pieces) + len(self._words) > MAX_PIECES
        if not self._unsearchable:
            joined = "".join(words)
            self._words.update(words)
            self._pieces |= _runs(joined, min(PIECE, len(joined)))

    def is_in(self, link: str, known_words: set[str]) -> bool:
        for reading in map(_words, _readings(link)):
            words = [word for word in reading if word not in known_words]
            joined = "".join(words)
            runs = (_runs(joined, size) for size in range(1, PIECE + 1))
            if (
                self._unsearchable
                or self._words.intersection(words)
                or any(self._pieces & r for r in runs)
            ):
                return True
        return False


class KnownUrls:
    def __init__(self, start: Iterable[str]) -> None:
        self.start = list(dict.fromkeys(map(_start_url, strings("known_urls", start))))
        self._given: dict[str, set[str]] = {}  # Each URL, with the words that it holds.
        self._links: dict[str, set[str]] = {}
        self._typed = _Typed()

    def judge(self, url: str) -> Decision:
        href = _canonical(url)
        if href and (href in self._links or href in self._given or href in self.start):
            return Decision(True, "The URL is known.", href)
        advice = "; ask for a page's links, and use one exactly as it is."
        typed = " A link that repeats typed text does not count." if self._typed else ""
        return Decision(False, _UNKNOWN + advice + typed, code="url_not_known")

    def note_message(self, text: str) -> None:
        """The URLs in what the user wrote. Never give this anything that a model wrote."""
        _remember(self._given, map(_canonical, _in_prose(text)), MAX_GIVEN)

    def note_action(self, arguments: Mapping[str, Any]) -> None:
        """Call this before an action is taken on a page: one that fails may have typed a part."""
        for name, value in arguments.items():
            if name == "key":
                for character in _typed_by(value):
                    self._typed.add(character)
            elif isinstance(value, str | list) and name not in _CHOICES and str(value).strip():
                self._typed.add(str(value))

    def note_links(self, links: Iterable[str]) -> None:
        """Links that a result showed, taken from the page's structure."""
        found = list(filter(None, (_canonical(link, MAX_LINK) for link in links)))
        if self._typed and found:
            known: dict[str, set[str]] = {}
            start = {href: _words_held(href) for href in self.start}
            for href, words in (start | self._given | self._links).items():
                known.setdefault(_origin(href), set()).update(words)
            found = [href for href in found if not self._repeats_typed_text(href, known)]
        _remember(self._links, found, MAX_LINKS)

    def _repeats_typed_text(self, href: str, known: dict[str, set[str]]) -> bool:
        """An origin that is known already says nothing, whatever was typed."""
        origin = _origin(href)
        host = "" if origin in known else ada_url.idna_to_unicode(origin.partition("//")[2])
        return self._typed.is_in(host + href.removeprefix(origin), known.get(origin, set()))


def _origin(href: str) -> str:
    return href[: href.index("/", len("https://"))]  # The parser has spelt it.


def _words_held(href: str) -> set[str]:
    """A fragment is left out, since the site was never sent it."""
    words = _words(unquote(href.removeprefix(_origin(href)).partition("#")[0]))
    return {word for word in words if len(word) >= MIN_KNOWN_WORD}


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
    if href := _canonical(text):
        return href
    raise ConfigError(
        "A start URL cannot be used. Give each as https://host/path, with no user name or password."
    )


def _canonical(text: str, longest: int = MAX_URL_LENGTH) -> str:
    try:
        url = parse_url(text, longest)
    except UrlError:
        return ""
    return "" if url.had_credentials else url.href


def _remember(kept: dict[str, set[str]], urls: Iterable[str], most: int) -> None:
    for url in filter(None, urls):
        kept.pop(url, None)
        kept[url] = _words_held(url)
        if len(kept) > most:
            del kept[next(iter(kept))]


def _typed_by(chord: str) -> list[str]:
    """A chord presses each of its keys in turn, so "p+i+n" types a word."""
    if _SHORTCUT.fullmatch(chord):
        return []
    keys = map(_CHARACTER_KEY.fullmatch, re.findall(r"(?s)(.[^+]*)\+?", chord))
    return [key[1] for key in keys if key]


def _in_prose(text: str) -> Iterator[str]:
    """Punctuation at the end may be the URL's or the sentence's, so both readings count."""
    for word in re.split(r'\]\(|[\s<>"`\u2018-\u201f\u3001\u3002\uff08\uff09\uff0c]', text):
        begins = re.search(r"(?i)https?://", word)
        word = word[begins.start() :] if begins else word.lstrip("([*_'")
        if begins or re.match(r"[\w-]++(\.\w|:\d)", word):
            bare = word.rstrip(".,;:!?)]*_'")
            yield from (word[:end] for end in range(len(bare), len(word) + 1)[:4])
