"""Taking known secrets out of what goes back to a model, or to a browser.

A secret is looked for in the text, and in what the text decodes to. This catches one that a site
repeats by accident. A site that has been given the secret can always disguise it.
"""

import contextlib
import itertools
import re
import unicodedata
import weakref
from collections.abc import Iterable, Iterator
from typing import Any, TypeVar, cast
from urllib.parse import unquote

import ada_url

from harness.policy.decoding import FromBase64, Rewritten, Span, unescaped

T = TypeVar("T")

MASK = "[password]"
MIN_SECRET = 8  # A shorter one, masked wherever it occurs, could be guessed from the gaps.
MIN_PIECE = 6  # Decoding, or a URL's punctuation, may leave only this much of a secret.
MAX_RENEWED = 16
MAX_LAYERS = 4  # Of escapes inside escapes.
# A label may hold punctuation, but only a dot after it shows that this is not the sentence's.
_PUNYCODE = re.compile(
    r"xn--(?:(?:(?!xn--)[^\s./\\?#@:<>]){1,255}(?=\.)|[\w-]{1,255})", re.I | re.A
)
_DROPPED_FROM_HOSTS = re.compile(
    "[\t\n\r\xad\u034f\u180b-\u180f\u200b-\u200d\u2060-\u2064\ufe00-\ufe0f\ufeff]"
)
# A form sends a space as a plus and reads a plus as a space. YAML and CSV double a quote.
_LOOSE = {" ": r"[\s+]{1,64}", "+": "[+ ]", "'": "'{1,2}", '"': '"{1,2}'}


class Mask:
    """Secrets are added on the event loop, and may be looked for on any thread."""

    def __init__(self, secrets: Iterable[str] = ()) -> None:
        self.secrets: frozenset[str] = frozenset()
        self._patterns: frozenset[re.Pattern[str]] = frozenset()
        self._in_hosts: frozenset[re.Pattern[str]] = frozenset()
        self._renewed: dict[str, list[re.Pattern[str]]] = {}
        self._sharers = weakref.WeakSet["Mask"]()
        for secret in secrets:
            self.add(secret)

    def __bool__(self) -> bool:
        return bool(self.secrets)

    def add(self, secret: str) -> None:
        if secret in self.secrets:
            return
        self._patterns |= set(map(_pattern, _forms(secret)))
        if not secret.isascii():
            # A URL's punctuation ends a host, which then holds only a piece of the secret.
            mapped = _as_in_a_host(secret)
            pieces = [part for part in re.split(r"[/\\?#@:]", mapped) if len(part) >= MIN_PIECE]
            self._in_hosts |= set(map(_pattern, [mapped, *pieces]))
        self.secrets |= {secret}
        for other in self._sharers:
            other.add(secret)

    def add_renewed(self, secret: str) -> None:
        """For a session that its site renews, perhaps in each answer. Only the latest are kept."""
        if secret not in self._renewed and secret not in self.secrets:
            latest = list(self._renewed.items())[1 - MAX_RENEWED :]
            self._renewed = dict([*latest, (secret, list(map(_pattern, _forms(secret))))])
            for other in self._sharers:
                other.add_renewed(secret)

    def share_with(self, other: "Mask") -> None:
        """Give `other` every secret that this mask has, or is given later."""
        self._sharers.add(other)
        for secret in self.secrets:
            other.add(secret)

    def spans(self, text: str) -> list[Span]:
        """The start and end of each stretch that MASK replaces: in order, and none overlapping."""
        if not self or len(text) < MIN_PIECE:
            return []
        merged: list[Span] = []
        for start, end in sorted({*self._find(text, MAX_LAYERS), *self._in_punycode(text)}):
            if merged and start < merged[-1][1]:
                merged[-1] = merged[-1][0], max(end, merged[-1][1])
            else:
                merged.append((start, end))
        return merged

    def __call__(self, value: T) -> T:
        """The value with every text in it masked, through any lists and dicts."""
        masked: Any = value
        if isinstance(value, dict):
            masked = {key: self(item) for key, item in value.items()}
        elif isinstance(value, list):
            masked = list(map(self, value))
        elif isinstance(value, str):
            masked = replace_spans(value, self.spans(value))
        return cast(T, masked)

    def _find(self, text: str, layers: int, *, in_base64: bool = False) -> Iterator[Span]:
        folded = _folded(text)
        for pattern in itertools.chain(self._patterns, *self._renewed.values()):
            yield from (match.span() for match in pattern.finditer(folded))
        if layers and (inner := unescaped(text)).text != text:
            for span in self._find(inner.text, layers - 1, in_base64=in_base64):
                yield inner.source_span(*span)
        elif not in_base64:
            for decoded in FromBase64.each_way(text):
                for span in self._find(decoded.text, 2, in_base64=True):
                    yield decoded.source_span(*span)

    def _in_punycode(self, text: str) -> Iterator[Span]:
        """Punycode depends on the whole label, so labels are decoded, searched and masked whole."""
        if not self._in_hosts:
            return
        decoded = Rewritten(text, _PUNYCODE, _from_punycode)
        folded = _folded(decoded.text)
        for pattern in self._in_hosts:
            for match in pattern.finditer(folded):
                start, end = decoded.source_span(*match.span())
                if _folded(text[start:end]) != match[0]:  # It lies in a label, at least in part.
                    yield start, end


def replace_spans(text: str, spans: list[Span]) -> str:
    edges = [0, *(edge for span in spans for edge in span), len(text)]
    return MASK.join(text[a:b] for a, b in zip(edges[::2], edges[1::2], strict=True))


def _forms(secret: str) -> set[str]:
    """What the secret becomes when a text that holds it is decoded."""
    forms = {secret, secret.upper(), secret.lower(), unicodedata.normalize("NFD", secret)}
    for form in list(forms):
        for charset in ("utf-8", "cp1252"):  # Bytes are decoded one by one.
            with contextlib.suppress(UnicodeError):
                forms.add(form.encode(charset).decode("latin-1"))
        with contextlib.suppress(UnicodeError):  # On a page that names the wrong charset.
            forms.add(form.encode().decode("cp1252"))
    decoded = forms | {_as_in_a_host(secret)}
    for _ in range(MAX_LAYERS):  # A secret may itself hold what looks like an escape.
        decoded |= {unescaped(form).text for form in decoded}
    return {secret} | {form for form in decoded if len(form.strip()) >= MIN_PIECE}


def _folded(text: str) -> str:
    """In lower case, and of the same length."""
    return text.replace("\u0130", "i").lower().replace("\u03c2", "\u03c3")


def _pattern(secret: str) -> re.Pattern[str]:
    letters = " ".join(_folded(secret).split()) or secret
    return re.compile("".join(_LOOSE.get(letter) or re.escape(letter) for letter in letters))


def _from_punycode(label: str) -> str:
    return _as_in_a_host(ada_url.idna_to_unicode(unquote(label).lower().encode("ascii", "replace")))


def _as_in_a_host(text: str) -> str:
    """Erases each difference that IDNA does, and a few more."""
    plain = unicodedata.normalize("NFKC", _DROPPED_FROM_HOSTS.sub("", text)).casefold()
    return unicodedata.normalize("NFKC", plain).replace("\u3002", ".")
