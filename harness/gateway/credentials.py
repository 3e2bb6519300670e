"""A header that the gateway adds after the container, and which parts of it are secret."""

import base64
import contextlib
import re
from dataclasses import dataclass, field
from urllib.parse import unquote

from harness.policy.masking import MIN_SECRET

_PARAMETER = re.compile(r'([^\s=;,"]+)="?([^\s";,]+)')
_SECRET_NAME = re.compile(
    r"(?i)sess(ion)?|auth|key|.*sess(ion)?[_-]?id|(.*[_.-])?(sid|token|secret|password|jwt|apikey)"
)
# What stands for the password where a service takes a key as the user's name.
_FILLER = re.compile(r"(?i).?|x-oauth-basic|api[_-]?(token|key)|password|unused|anything")
# A word or a few in camelCase, perhaps numbered; a number as long as a timestamp; a screen's size.
_WORD = re.compile(
    r"([A-Za-z][a-z]{0,14}([A-Z][a-z]{2,14}){0,2}|[A-Za-z][a-z]{3,14}[A-Z]{1,4}|[A-Z]{1,15})"
    r"[0-9]{0,4}|[0-9]{1,13}|[0-9]{1,4}x[0-9]{1,4}"
)
_UNPRONOUNCEABLE = re.compile("(?i)[b-df-hj-np-tv-xz]{6}")
MAX_ORDINARY = 40


@dataclass(frozen=True)
class Credential:
    origin: str
    header: str
    value: str = field(repr=False)

    @property
    def secrets(self) -> list[str]:
        """The value, and each part of it that would do on its own."""
        token = re.sub(r"^[A-Za-z][\w-]* +", "", self.value)  # Less its scheme.
        found = [self.value, token, token.rstrip("=")]
        for value in self.secret_parameters.values():
            # It may be JSON or a query, of which a page shows only the token.
            runs = re.findall(r"[\w+/.-]{12,}", unquote(value), re.A)
            found += [value, value.strip('"'), *(run for run in runs if not is_ordinary(run))]
        if self.value.lower().startswith("basic "):
            with contextlib.suppress(ValueError):
                found += _in_basic(base64.b64decode(token).decode())
        return [text for text in dict.fromkeys(found) if len(text) >= MIN_SECRET]

    @property
    def parameters(self) -> dict[str, str]:
        """The cookies in it, or its other parts of the form NAME=VALUE."""
        if self.header.lower() != "cookie":
            return dict(_PARAMETER.findall(self.value))
        pairs = (pair.partition("=") for pair in self.value.split(";") if pair.strip())
        return {name.strip(): value.strip() for name, _, value in pairs}

    @property
    def secret_parameters(self) -> dict[str, str]:
        """A header that was pasted from a browser also holds settings, such as a time zone."""
        parameters = self.parameters
        return {
            name: value
            for name, value in parameters.items()
            if len(parameters) == 1 or _SECRET_NAME.fullmatch(name) or not is_ordinary(value)
        }


def _in_basic(pair: str) -> list[str]:
    user, _, password = pair.partition(":")
    if _FILLER.fullmatch(password) and (len(password) < 2 or not is_ordinary(user)):
        return [pair, user]
    has_key = password == "x-oauth-basic" or not is_ordinary(user)
    return [pair, password, user] if has_key else [pair, password]


def is_ordinary(value: str) -> bool:
    """Whether it reads as words and numbers that a page may well hold, and not as a key."""
    text = unquote(value)
    parts = re.findall("[A-Za-z0-9]+", re.sub(r"(?<=[0-9])T(?=[0-9])|(?<=[0-9])Z$", " ", text))
    return (
        (len(text) <= MAX_ORDINARY or text.startswith(("/", "http")))
        and not any(_UNPRONOUNCEABLE.search(part) for part in parts if part.islower())
        and all(map(_WORD.fullmatch, parts))
    )
