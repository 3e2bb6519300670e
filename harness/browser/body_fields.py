"""A request's body or query as fields, for a person to read.

Invariant: these readers take only what every server reads alike, and leave no byte unaccounted
for. They raise ValueError for anything else, which is then shown as it is.
"""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass
from urllib.parse import parse_qsl

MAX_FIELDS = 5000

_FORM_FIELD = re.compile(r'[^\s"=]+=[^\s"]*')
_MULTIPART = re.compile(r'multipart/form-data; ?boundary=("?)([\w.+-]{1,70})\1', re.I | re.A)
_PART_HEAD = re.compile(
    rb'Content-Disposition: form-data; name="(?P<name>[^"\\\r\n]*)"'
    rb'(?:; filename="(?P<filename>[^"\\\r\n]*)"(?:\r\nContent-Type: (?P<kind>[^\r\n]+))?)?',
    re.I,
)

Path = tuple[str | int, ...]


@dataclass(frozen=True)
class Part:
    name: bytes
    content: bytes
    filename: bytes | None
    kind: bytes | None


@dataclass(frozen=True)
class Token:
    """A value of JSON's that is not text, as it was written. A number is never rounded."""

    text: str


@dataclass(frozen=True)
class _Object:
    pairs: list[tuple[str, object]]  # A dict would lose a repeated key.


def form_fields(text: str) -> list[tuple[str, str]]:
    if not all(map(_FORM_FIELD.fullmatch, text.split("&"))):
        raise ValueError("it is not a list of names and values")
    return parse_qsl(
        text, keep_blank_values=True, errors="surrogateescape", max_num_fields=MAX_FIELDS
    )


def json_fields(text: str) -> Iterator[tuple[Path, str | Token]]:
    """Each value, with the keys and indexes that lead to it. May also raise RecursionError."""
    value = json.loads(
        text, object_pairs_hook=_Object, parse_int=Token, parse_float=Token, parse_constant=Token
    )
    return _leaves((), value)


def _leaves(path: Path, value: object) -> Iterator[tuple[Path, str | Token]]:
    if isinstance(value, _Object) and value.pairs:
        if len(dict(value.pairs)) < len(value.pairs):
            # Two objects under one key would look like one that has the fields of both.
            raise ValueError("a key is repeated")
        for key, item in value.pairs:
            yield from _leaves((*path, _whole(key)), item)
    elif isinstance(value, list) and value:
        for index, item in enumerate(value):
            yield from _leaves((*path, index), item)
    elif isinstance(value, str):
        yield path, _whole(value)
    elif isinstance(value, Token):
        yield path, value
    else:
        yield path, Token("{}" if isinstance(value, _Object) else json.dumps(value))


def _whole(text: str) -> str:
    """Raises ValueError for a lone surrogate, which each server reads in its own way."""
    return text.encode().decode()


def multipart_parts(content_type: str, body: bytes) -> list[Part]:
    """Only the form that browsers write. The `email` parser would drop or mend what is odd."""
    if not (declared := _MULTIPART.fullmatch(content_type)):
        raise ValueError("its boundary is unclear")
    boundary = b"--" + declared[2].encode()
    preamble, *pieces, ending = body.split(boundary, MAX_FIELDS)
    if preamble or ending not in (b"--", b"--\r\n"):
        raise ValueError("something lies outside its parts")
    return list(map(_part, pieces))


def _part(piece: bytes) -> Part:
    head, _, rest = piece.partition(b"\r\n\r\n")
    named = _PART_HEAD.fullmatch(head, 2)
    if not (named and head.startswith(b"\r\n") and rest.endswith(b"\r\n")):
        raise ValueError("a part is not as a browser writes it")
    return Part(named["name"], rest[:-2], named["filename"], named["kind"])
