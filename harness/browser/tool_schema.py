"""How a tool is declared: as a function, whose signature and first paragraph say it all.

The schema that a model is shown and the check of a call both follow from that.
"""

import contextlib
import inspect
import json
import re
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, Self, Union, get_args, get_origin, is_typeddict

from harness.errors import Refusal
from harness.results import TextFormat
from harness.tunnel.frames import Json

MAX_CHARS = 100_000
MAX_OFFSET = 2_000_000
MAX_TREE = 6_000_000  # A row of a table, with its refs, is several times its text.
_KINDS = {
    str: ("string", "text"),
    int: ("integer", "a whole number"),
    float: ("number", "a number"),
    bool: ("boolean", "true or false"),
}
MAX_SEVERAL = 100

Grant = Literal["browser", "python", "task"]


@dataclass(frozen=True)
class About:
    """`longest` holds a model's text to a length. The operator's own program is not held to it.

    `one_of` is filled in from a `Literal` type. `spelling` gives the one form of a text that
    can be written in several ways.
    """

    description: str = ""
    longest: int | None = None
    between: tuple[int, int] | None = None
    one_of: tuple[str, ...] = ()
    spelling: Callable[[str], str] | None = None


Url = Annotated[str, About("An http or https URL on an approved host.")]
Offset = Annotated[
    int | None,
    About(
        "Where to start: a next_offset, or an offset from outline or matches.",
        between=(0, MAX_OFFSET),
    ),
]
MaxChars = Annotated[int, About(between=(1, MAX_CHARS))]
Links = Annotated[bool, About("Also list the page's links.")]
Main = Annotated[
    bool, About("The article or main content alone, without menus. Use it to read a page through.")
]
Find = Annotated[
    str | None,
    About(
        "Give only the passages that hold these words. Use it for one fact in a long page.",
        between=(0, 200),
    ),
]
Format = Annotated[
    TextFormat, About("markdown keeps headings, tables, code and link addresses, and is longer.")
]


@dataclass(frozen=True)
class Argument:
    kind: type
    about: About
    default: Any
    several: bool = False  # A list of such values will do too.
    optional: bool = False  # So will None.
    or_flag: bool = False  # So will true or false, which `Entries` turns into text.

    @classmethod
    def of(cls, hint: Any, default: Any = inspect.Parameter.empty) -> "Argument":
        about = About()
        if get_origin(hint) is Annotated:
            hint, about = get_args(hint)
        if get_origin(hint) is list and is_typeddict(entry := get_args(hint)[0]):
            members = {name: cls.of(member) for name, member in entry.__annotations__.items()}
            return Entries(list, about, default, members=members)
        kinds = set(get_args(hint)) if get_origin(hint) in (Union, UnionType) else {hint}
        or_flag = {str, bool} <= kinds
        (kind,) = {str} if or_flag else kinds - {NoneType, list[str]}
        if get_origin(kind) is Literal:
            kind, about = str, replace(about, one_of=get_args(kind))
        return cls(kind, about, default, list[str] in kinds, NoneType in kinds, or_flag)

    @property
    def schema(self) -> Json:
        about = self.about
        stated = {"maxLength": about.longest, "enum": list(about.one_of)}
        names = ("minLength", "maxLength") if self.kind is str else ("minimum", "maximum")
        bounds = dict(zip(names, about.between or (), strict=False))
        one = {"type": _KINDS[self.kind][0], **{k: v for k, v in stated.items() if v}, **bounds}
        others: list[Json] = [{"type": "array", "items": one}] if self.several else []
        if self.or_flag:
            others.append({"type": "boolean"})
        shape = {"anyOf": [one, *others]} if others else one
        return shape | ({"description": about.description} if about.description else {})

    def as_meant(self, value: Any) -> Any:
        """The value in this argument's own type, if it plainly stands for one. Else as it is."""
        if isinstance(value, str):
            word = value.strip().lower()
            if self.kind is bool:
                return {"true": True, "false": False}.get(word, value)
            if self.kind in (int, float) and re.fullmatch(r"-?\d{1,15}(\.\d+)?", word, re.A):
                return self.as_meant(float(word))
            if self.several and word.startswith('["'):
                return from_json(value)
            if self.about.spelling:
                return self.about.spelling(value)
        if self.kind in (int, float) and isinstance(value, float) and value.is_integer():
            return int(value)
        return value

    def unmet(self, value: Any, from_model: bool) -> str:
        """What the value would have to be, or "" if it is that."""
        if value is None and self.optional:
            return ""
        if not self.several:
            return self._unmet(value, from_model)
        values = value if isinstance(value, list) else [value]
        if len(values) > MAX_SEVERAL:
            return f"a list of at most {MAX_SEVERAL}"
        wanted = next(filter(None, (self._unmet(one, from_model) for one in values)), "")
        return wanted and f"{wanted}, or a list of such"

    def _unmet(self, value: Any, from_model: bool) -> str:
        about, kinds = self.about, (int, float) if self.kind is float else self.kind
        if not isinstance(value, kinds) or isinstance(value, bool) != (self.kind is bool):
            return _KINDS[self.kind][1]
        given: Any = value
        size = len(given) if self.kind is str else given
        if about.between and not about.between[0] <= size <= about.between[1]:
            form = (
                "{:,} to {:,} characters"
                if self.kind is str
                else _KINDS[self.kind][1] + " from {:,} to {:,}"
            )
            return form.format(*about.between)
        if about.one_of and given not in about.one_of:
            return " or ".join(about.one_of)
        if from_model and about.longest and len(given) > about.longest:
            return f"at most {about.longest:,} characters"
        return ""


@dataclass(frozen=True)
class Entries(Argument):
    """A list of objects, each with the same members. Those are texts."""

    members: dict[str, Argument] = field(default_factory=dict)

    @property
    def schema(self) -> Json:
        entry = _object_schema(self.members, list(self.members))
        return {"type": "array", "items": entry, "minItems": 1, "maxItems": MAX_SEVERAL}

    def as_meant(self, value: Any) -> Any:
        value = from_json(value) if isinstance(value, str) else value
        if not self._has_shape(value):
            return value
        return [{name: _as_text(member) for name, member in entry.items()} for entry in value]

    def unmet(self, value: Any, from_model: bool) -> str:
        if not self._has_shape(value):
            names = ", ".join(self.members)
            return f"a list of 1 to {MAX_SEVERAL} objects, each with only {{{names}}}"
        for entry in value:
            for name, member in self.members.items():
                if wanted := member.unmet(entry[name], from_model):
                    return f"such that each {name} is {wanted}"
        return ""

    def _has_shape(self, value: Any) -> bool:
        return (
            isinstance(value, list)
            and 1 <= len(value) <= MAX_SEVERAL
            and all(isinstance(one, dict) and one.keys() == self.members.keys() for one in value)
        )


@dataclass(frozen=True)
class Tool:
    """`grant` names what it runs in. The operator supplies that; no argument can."""

    name: str
    grant: Grant
    description: str
    arguments: dict[str, Argument]
    function: Callable[..., Any]
    read_only: bool = False

    @classmethod
    def of(cls, function: Callable[..., Any], grant: Grant, *, read_only: bool = False) -> Self:
        _, *parameters = inspect.signature(function).parameters.values()  # The first is the grant.
        description = " ".join(str(function.__doc__).split("\n\n")[0].split())
        arguments = {one.name: Argument.of(one.annotation, one.default) for one in parameters}
        return cls(function.__name__, grant, description, arguments, function, read_only)

    @property
    def required(self) -> list[str]:
        return [
            name for name, one in self.arguments.items() if one.default is inspect.Parameter.empty
        ]

    @property
    def schema(self) -> Json:
        return _object_schema(self.arguments, self.required)

    def as_meant(self, given: Any) -> Any:
        """The arguments as they will be used. Rules must judge these, and not what was sent.

        Clients send null or "" for an option that they do not use, and numbers as text.
        """
        if not isinstance(given, dict) or not given.keys() <= self.arguments.keys():
            return given
        return {
            name: self.arguments[name].as_meant(value)
            for name, value in given.items()
            if name in self.required or value not in (None, "")
        }

    def check(self, given: object, *, from_model: bool = False) -> Json:
        """Every argument, with the defaults. The refusal repeats nothing that was given."""
        if (
            not isinstance(given, dict)
            or not set(self.required) <= given.keys() <= self.arguments.keys()
        ):
            names = ", ".join(n if n in self.required else f"{n}?" for n in self.arguments)
            reason = f"The arguments do not fit; send a JSON object with only {{{names}}}."
            raise Refusal("invalid_argument", reason)
        for name, value in given.items():
            if wanted := self.arguments[name].unmet(value, from_model):
                raise Refusal("invalid_argument", f"{name} must be {wanted}.")
        return {name: argument.default for name, argument in self.arguments.items()} | given


def from_json(text: str) -> Any:
    """What the text spells as JSON, or else the text."""
    with contextlib.suppress(ValueError, RecursionError):
        return json.loads(text)
    return text


def _as_text(value: Any) -> Any:
    """true, 2 and 2.0 as "true", "2" and "2". Anything else stays as it is."""
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    return json.dumps(value) if isinstance(value, int | float) else value


def _object_schema(members: dict[str, Argument], required: list[str]) -> Json:
    return {
        "type": "object",
        "properties": {name: member.schema for name, member in members.items()},
        "required": required,
        "additionalProperties": False,
    }
