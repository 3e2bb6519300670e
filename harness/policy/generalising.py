"""The narrowest rule that permits a request, and the same request made with other values.

What names an action stays. Numbers, random ids, secrets and typed text become placeholders.
"""

import re
import unicodedata
from urllib.parse import unquote, unquote_plus

from harness.policy.masking import Mask
from harness.policy.patterns import looks_random
from harness.policy.urls import DEFAULT_PORTS

MAX_TYPED = 1000
MAX_SEGMENTS = 10_000
# A parameter of one of these names holds content, a secret or a way back, and never an action.
_FREE_PARAMETER = re.compile(
    r"(?i)(\A|[_.-])(q|query|search|term|title|name|text|message|body|comment|content|note|slug"
    r"|user|email|password|secret|key|code|state|sig|signature|t|ts|time|timestamp|v)\Z"
    r"|token|nonce|[cx]srf|session"
)
_WAY_BACK = re.compile(r"(?i)\A(next|redirect|return|continue|came_?from|referr?er|back)")
_NUMBERED = re.compile(r"[A-Za-z]+[_-][0-9]{1,6}|[0-9]{1,6}(\.[A-Za-z]+)?")  # PROJ-12, 7.json


def authority(host: str, port: int) -> str:
    return host if port in DEFAULT_PORTS.values() else f"{host}:{port}"


class Generaliser:
    def __init__(self, mask: Mask) -> None:
        self._mask = mask
        self._typed: dict[str, None] = {}  # Each as its words, with a space on both sides.
        self._sites_own: set[str] = set()  # Segments that were in use before any such was typed.

    def note_typed(self, text: str) -> None:
        if words := _words(text):
            self._typed[f" {' '.join(words)} "] = None
            if len(self._typed) > MAX_TYPED:
                del self._typed[next(iter(self._typed))]

    def note_path(self, path: str) -> None:
        for segment in path.split("/"):
            if len(self._sites_own) < MAX_SEGMENTS and not self.is_private(segment):
                self._sites_own.add(segment)

    def is_private(self, text: str) -> bool:
        """Whether it holds a secret, or was made from what was typed."""
        if self._mask.spans(text):
            return True
        if text in self._sites_own or not (words := _words(unquote_plus(text))):
            return False
        phrase = f" {' '.join(words)} "
        return any(
            typed in phrase
            or typed.replace(" ", "") == "".join(words)
            or (len(words) > 1 and _is_slug_of(words, typed))
            for typed in self._typed
        )

    def targets(self, target: str) -> list[str]:
        """The pattern of a path and query. If it has a way back, also the pattern without that."""
        path, mark, query = target.partition("?")
        path = self.path(path)
        if not mark:
            return [path]
        parameters = [self._parameter(text) for text in query.split("&")]
        needed = [text for text in parameters if not _WAY_BACK.match(text)]
        without = f"{path}?{'&'.join(needed)}" if needed else path
        return list(dict.fromkeys([f"{path}?{'&'.join(parameters)}", without]))

    def path(self, path: str) -> str:
        return "/".join(map(self._segment, path.split("/")))

    def _segment(self, segment: str) -> str:
        if self.is_private(segment) and not segment.isdigit():
            return "{name}"
        if _NUMBERED.fullmatch(segment):
            return re.sub("[0-9]+", "{number}", segment)
        if re.fullmatch(r"[0-9]+-[a-z-]{5,}", segment):  # A record's number, and its title.
            return "{number}-{name}"
        if "%" in segment:  # Escapes look random, and are not.
            pieces = re.split(r"[^\w-]", unquote(segment), flags=re.A)
            return "{name}" if any(map(looks_random, pieces)) else _literally(segment)
        pieces = re.split(r"([^\w-])", segment)
        return "".join(map(_piece, pieces))

    def _parameter(self, text: str) -> str:
        name, equals, value = text.partition("=")
        if self.is_private(name) or looks_random(name):
            return "{name}" if not equals else "{name}=*"
        if not equals:
            return self._segment(name)
        if _FREE_PARAMETER.search(name) or _WAY_BACK.match(name):
            return f"{_literally(name)}=*"
        # A route may be given as a parameter, as in ?r=post/create.
        parts = re.split("(?i)(/|%2f)", value)
        parts[::2] = map(self._segment, parts[::2])
        return f"{_literally(name)}={''.join(parts)}"


def _piece(text: str) -> str:
    if text.isdigit() and 1 < len(text) <= 6:
        return "{number}"
    if looks_random(text):
        return "{id}" if len(text) <= 200 else "{name}"
    return _literally(text)


def _literally(text: str) -> str:
    """With what a rule would take for a wildcard, or for its own end, escaped."""
    return re.sub(r"[*{}\s\"\\]", lambda mark: f"%{ord(mark[0]):02X}", text)


def _is_slug_of(words: list[str], typed: str) -> bool:
    """A site may shorten a title, and leave out its small words."""
    joined = " ".join(words)
    has_most = len(words) > 2 and sum(f" {word} " in typed for word in words) >= len(words) - 1
    return has_most or typed.startswith(f" {joined}")


def _words(text: str) -> list[str]:
    plain = unicodedata.normalize("NFKD", re.sub("['\u2019]", "", text).casefold())
    return re.findall(r"[^\W_]+", "".join(c for c in plain if not unicodedata.combining(c)))
