"""The narrowest rule that permits a request, and the same request made with other values.

What names an action stays. Numbers, random ids, secrets and typed text become placeholders.
"""

import re
import unicodedata
from urllib.parse import unquote, unquote_plus

from harness.policy.masking import Mask
from harness.policy.patterns import ACTION_WORDS, looks_random
from harness.policy.urls import DEFAULT_PORTS

MAX_TYPED = 1000
MAX_SEGMENTS = 10_000
# A parameter of one of these names holds content, a secret or a way back, and never an action.
_FREE_PARAMETER = re.compile(
    r"(?i)(\A|[_.-])(q|query|search|term|title|name|text|message|body|comment|content|note|slug"
    r"|user|email|password|secret|key|code|state|sig|signature|t|ts|time|timestamp|v"
    r"|value|draft|auth|pwd|pass|passwd|[a-z]+key)\Z|token|nonce|[cx]srf|session"
)
_NAMES_AN_ACTION = re.compile(r"(?i)(\A|[_.-])(action|method|cmd|command|op|operation)[_.-]")
_NAMES_A_RECORD = re.compile(r"(\A|[_.-])(id|ID)\Z|[a-z]Id\Z")
_WAY_BACK = re.compile(
    r"(?i)(next|redirect|return|continue|came_?from|referr?er|back)([_-]\w+|to|ur[li]|path)?(=|\Z)"
)
_NUMBERED = re.compile(r"[A-Za-z]+[_-][0-9]{1,6}|[0-9]{1,40}(\.[A-Za-z]+)?")  # PROJ-12, 7.json
_SMALL_WORDS = {"a", "an", "and", "the", "of", "to", "in", "on", "for"}


def authority(host: str, port: int) -> str:
    return host if port in DEFAULT_PORTS.values() else f"{host}:{port}"


class Generaliser:
    def __init__(self, mask: Mask) -> None:
        self._mask = mask
        self._typed: dict[str, None] = {}  # Each as its words, with a space on both sides.
        self._unfinished = ""  # What a person is still typing, in that same form.
        self._sites_own = set(ACTION_WORDS)  # And what was in use before any such was typed.

    def note_typed(self, text: str, is_finished: bool = True) -> None:
        phrase = f" {' '.join(words)} " if (words := _words(text)) else ""
        self._unfinished = "" if is_finished else phrase
        if phrase and is_finished:
            self._typed[phrase] = None
            if len(self._typed) > MAX_TYPED:
                del self._typed[next(iter(self._typed))]

    def note_target(self, target: str) -> None:
        for part in re.split("[/?&=]", target):
            if len(self._sites_own) < MAX_SEGMENTS and not self.is_private(part):
                self._sites_own.add(part)

    def is_private(self, text: str) -> bool:
        """Whether it holds a secret, or was made from what was typed."""
        if self._mask.spans(text):
            return True
        if text in self._sites_own or not (words := _words(unquote_plus(text))):
            return False
        phrase = f" {' '.join(words)} "
        return any(
            (typed in phrase and typed.strip() not in ACTION_WORDS)
            or typed.replace(" ", "") == "".join(words)
            or _is_slug_of(words, typed)
            for typed in filter(None, [*self._typed, self._unfinished])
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
            # In add-label, only the label can have been typed.
            action = re.match(r"([a-z]+)[-_](?=[^\W_]+\Z)", segment)
            is_kept = action and action[1] in ACTION_WORDS and not self._starts_typed(action[1])
            return f"{action[0]}{{name}}" if action and is_kept else "{name}"
        if _NUMBERED.fullmatch(segment):
            return re.sub("[0-9]+", "{number}", segment)
        if re.fullmatch(r"[0-9]+-[a-z-]{5,}", segment):  # A record's number, and its title.
            return "{number}-{name}"
        if "%" in segment:  # Escapes look random, and are not.
            pieces = re.split(r"[^\w-]", unquote(segment), flags=re.A)
            return "{name}" if any(map(looks_random, pieces)) else _literally(segment)
        pieces = re.split(r"([^\w-])", segment)
        return "".join(map(_piece, pieces))

    def _starts_typed(self, word: str) -> bool:
        return any(typed.startswith(f" {word} ") for typed in [*self._typed, self._unfinished])

    def _parameter(self, text: str) -> str:
        name, equals, value = text.partition("=")
        if self.is_private(name) or looks_random(name):
            return "{name}" if not equals else "{name}=*"
        if not equals:
            return self._segment(name)
        return f"{_literally(name)}={self._value(name, value)}"

    def _value(self, name: str, value: str) -> str:
        # A route may be given as a parameter, as in ?r=post/create, and in Drupal's ?q=node/add.
        parts = re.split("(?i)(/|%2f)", value)
        is_route = name == "q" and len(parts) > 1 and not self.is_private(value)
        is_free = _FREE_PARAMETER.search(name) and not (is_route or _NAMES_AN_ACTION.search(name))
        if is_free or _WAY_BACK.match(name) or _is_base64(unquote(value)):
            return "*"
        parts[::2] = map(self._segment, parts[::2])
        pattern = "".join(parts)
        is_a_word = len(parts) == 1 and value and "{" not in pattern
        return "{name}" if is_a_word and _NAMES_A_RECORD.search(name) else pattern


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
    joined, large = " ".join(words), [word for word in typed.split() if word not in _SMALL_WORDS]
    has_most = len(words) > 2 and sum(f" {word} " in typed for word in words) >= len(words) - 1
    is_cut = typed.startswith(f" {joined}" if len(joined) > 15 else f" {joined} ")
    return has_most or words == large or (is_cut and len(words) > 1)


def _is_base64(text: str) -> bool:
    has_marks = re.fullmatch(r"(?=.*[A-Z])(?=.*[+/=])[A-Za-z0-9+/]{16,}=*", text)
    return bool(has_marks) and looks_random(re.sub("[+/=]", "", text))


def _words(text: str) -> list[str]:
    plain = unicodedata.normalize("NFKD", re.sub("['\u2019]", "", text).casefold())
    plain = "".join(c for c in plain if not unicodedata.combining(c))
    return re.findall(r"[^\W_]+", re.sub(r"(?<=[aou])e(?=\w\w)", "", plain))  # ü is also ue.
