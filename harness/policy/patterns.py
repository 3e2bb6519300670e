"""Matching a path or a query against a request rule: narrowly to permit, and widely to forbid.

Invariant: nothing is tried twice, so a match takes time in step with the text.
"""

import re
import unicodedata
from collections.abc import Iterator
from urllib.parse import unquote, unquote_plus

from harness.policy import paths

PLACEHOLDER = re.compile(r"\{(?:number|id|name)\}")
# Fields by which a site with one address for everything is told what to do.
ACTION_FIELDS = {"action", "cmd", "command", "do", "fn", "intent", "method", "op", "operationname"}
ACTION_WORDS = set(
    "add admin api archive close comment comments create delete drop edit get issue issues list "  # noqa: SIM905
    "login logout move new open preview publish purge remove rename reply reset save search send "
    "set settings submit update upload user users".split()
)
_PIECES = re.compile(rf"{PLACEHOLDER.pattern}|\*\*+|\*|(?:(?!{PLACEHOLDER.pattern})[^*])+")
_RUNS = {
    "{number}": re.compile("[0-9]{1,40}"),
    "{id}": re.compile("[A-Za-z0-9_-]{4,200}"),
}
# Escaping one of these would change what a URL means, so the two spellings stay apart.
_IN_A_PATH, _IN_A_QUERY = "/;", "&=;+"
_ESCAPE_OR_MARK = re.compile("%[0-9A-Fa-f]{2}|[^A-Za-z0-9]")
# In a decoded segment: what some server takes for a separator, an end or a further escape.
_UNCLEAR = re.compile(r"[/\\;?#\x00-\x1f\x7f]|%[0-9a-f]{2}|%u|\A[.\s]+\Z", re.I)


def fits(pattern: str, text: str) -> bool:
    """`*` is any run of characters."""
    first, *rest = pattern.split("*")
    if not rest or not text.startswith(first):
        return text == pattern
    at = len(first)
    for piece in rest[:-1]:
        if (at := text.find(piece, at)) < 0:
            return False
        at += len(piece)
    return text[at:].endswith(rest[-1])


def path_matches(pattern: str, path: str) -> bool:
    """`*` stays within a segment, unless it ends the pattern."""
    return _matches(pattern + "*" if pattern.endswith("*") else pattern, path, _IN_A_PATH, "/")


def query_matches(pattern: str, query: str) -> bool:
    """`*` stays within a parameter, unless it is the whole pattern."""
    return pattern == "*" or _matches(pattern, query, _IN_A_QUERY, "&;")


def path_may_match(pattern: str, path: str) -> bool:
    """Whether any server could take the path for one that the pattern names."""
    if (readings := paths.readings(path)) is None:
        return True
    wanted = _loosely(pattern).rstrip("/")
    texts = {_loosely(reading, is_pattern=False).rstrip("/") for reading in [*readings, path]}
    texts |= {re.sub(r"(\.(php|aspx?|jsp|cgi))/.*", r"\1", text) for text in texts}  # Path info.
    texts |= {re.sub(r"(?<=[^/])\.\w+\Z", "", text) for text in texts}  # Rails's formats.
    return any(fits(wanted, text) or fits(wanted, text + "/") for text in texts)


def query_may_match(pattern: str, query: str) -> bool:
    """Whether the query has each of the pattern's parameters, in any order and among others."""

    def decoded(text: str) -> str:
        return unicodedata.normalize("NFC", unquote_plus(unquote_plus(text)).casefold())

    whole, pattern = decoded(query), PLACEHOLDER.sub("*", pattern)
    given = [part.strip() for part in [*re.split("[&;]", whole), *map(decoded, query.split("&"))]]
    given += [reading for part in given for reading in _as_php_reads(part)]
    given += [part.partition("=")[0] for part in given]
    wanted = [decoded(part).strip() for part in pattern.split("&") if part]
    return fits(decoded(pattern), whole) or all(
        any(fits(part, one) for one in given) for part in wanted
    )


def unclear_segments(path: str) -> list[str]:
    """Those that servers read in more than one way."""
    if not path.startswith("/") or "//" in path:
        return [path]
    return [segment for segment in path.split("/") if not _is_clear(segment)]


def looks_random(text: str) -> bool:
    """Whether it is unlike any name that a programmer would give to an action."""
    if _is_words(text):
        return False
    words = re.findall("[A-Z]?[a-z]+|[A-Z]+|[0-9]+", text)
    if re.search("[0-9]", text):
        is_mixed = text not in (text.lower(), text.upper()) and len(words) > 3
        return len(text) >= 6 and (is_mixed or len(re.findall("[0-9]", text)) > 1)
    has_no_vowels = re.search("(?i)[b-df-hj-np-tv-xz]{6}", text)
    return len(text) >= 8 and bool(has_no_vowels or len("".join(words)) < 2.5 * len(words))


def _is_words(text: str) -> bool:
    """Such as `searchstring`, `purgeV2` or `s3-upload-v2`."""
    lead = re.fullmatch("([A-Za-z][a-z]+)[A-Za-z]*[0-9]?", text)
    if lead and any(
        lead[1].lower().startswith(word) if len(word) > 3 else lead[1] == word
        for word in ACTION_WORDS
    ):
        return True
    parts = re.split("[-_]", text)
    return (
        len(parts) > 1
        and all(re.fullmatch("[A-Za-z][a-z]*[0-9]?|[0-9]", part) for part in parts)
        and any(re.fullmatch("(?=.*[g-z])(?=.*[aeiou])[a-z]{3,}", part) for part in parts)
    )


def _as_php_reads(parameter: str) -> list[str]:
    """A dot in a name is an underscore. `do[save]` is a `do`, and may stand for `do=save`."""
    name, _, value = parameter.partition("=")
    name, _, key = re.sub("[. ]", "_", name).partition("[")
    return [f"{name}={value}", f"{name}={key.partition(']')[0] or value}"]


def _matches(pattern: str, text: str, reserved: str, separators: str) -> bool:
    text, reached = _canonical(text, reserved), {0}
    for piece in _PIECES.findall(pattern):
        if piece.startswith("**"):
            reached = set(range(min(reached), len(text) + 1))
        elif piece in ("*", "{name}"):
            reached = _within_a_part(text, reached, separators, at_least=len(piece) > 1)
        elif piece in _RUNS:
            reached = set(_ends_of_runs(text, reached, piece))
        else:
            literal = _canonical(piece, reserved)
            reached = {at + len(literal) for at in reached if text.startswith(literal, at)}
        if not reached:
            return False
    return len(text) in reached


def _within_a_part(text: str, starts: set[int], separators: str, *, at_least: bool) -> set[int]:
    """Each place that can be reached without passing a separator. `at_least`: by one step."""
    ends: set[int] = set()
    for at in sorted(starts):
        while at < len(text) and text[at] not in separators and at + 1 not in ends:
            ends.add(at := at + 1)
    return ends if at_least else ends | starts


def _ends_of_runs(text: str, starts: set[int], placeholder: str) -> Iterator[int]:
    for run in filter(None, (_RUNS[placeholder].match(text, at) for at in starts)):
        if (re.search("[0-9]", run[0]) and not _is_words(run[0])) or looks_random(run[0]):
            yield run.end()


def _canonical(text: str, reserved: str) -> str:
    """One spelling for punctuation and for what is not ASCII, whether or not it came escaped.

    An escaped letter or digit stays so. No browser writes one, and each would carry a bit out.
    """

    def spell(found: re.Match[str]) -> str:
        is_escape = len(found[0]) == 3
        mark = chr(int(found[0][1:], 16)) if is_escape else found[0]
        if mark in "-._~" or (mark in reserved and not is_escape):
            return mark
        if mark == " " and "+" in reserved:
            return "+"
        return found[0].upper() if is_escape else "".join(f"%{b:02X}" for b in mark.encode())

    return _ESCAPE_OR_MARK.sub(spell, text)


def _loosely(path: str, *, is_pattern: bool = True) -> str:
    return paths.folded(unquote(PLACEHOLDER.sub("*", path) if is_pattern else path))


def _is_clear(segment: str) -> bool:
    try:
        decoded = unquote(segment, errors="strict")
    except UnicodeError:  # An overlong dot or slash is not UTF-8.
        return False
    is_malformed = re.search("%(?![0-9a-fA-F]{2})", segment)
    return not (is_malformed or _UNCLEAR.search(unicodedata.normalize("NFKC", decoded)))
