"""A header that the gateway adds after the container, and which parts of it are secret."""

import base64
import contextlib
import re
from dataclasses import dataclass, field
from urllib.parse import unquote

from harness.policy.masking import MIN_SECRET

_PARAMETER = re.compile(r'([^\s=;,"]+)="?([^\s";]+?)(?=[\s";]|,\s*[\w-]+=|,\s|$)')
_SECRET_NAME = re.compile(r"(?i)(sess(ion)?([_-]?id)?|sid|token|auth|key|secret|pass(word)?|jwt)$")
# A word or a few in camelCase, perhaps numbered; a number as long as a timestamp; a screen's size.
_WORD = re.compile(
    r"([A-Za-z][a-z]{0,14}([A-Z][a-z]{2,14}){0,2}|[A-Z]{1,12})[0-9]{0,4}"
    r"|[0-9]{1,13}|[0-9]{1,4}x[0-9]{1,4}"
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
        found = [self.value, token, token.rstrip("="), *self.secret_parameters.values()]
        if self.value.lower().startswith("basic "):
            with contextlib.suppress(ValueError):
                pair = base64.b64decode(token).decode()
                user, _, password = pair.partition(":")
                found += [pair, password]
                # Some services take a key as the user's name, with a filler for a password.
                is_filler = len(password) < MIN_SECRET or password == "x-oauth-basic"
                if is_filler or not is_ordinary(user):
                    found.append(user)
        return [text for text in dict.fromkeys(found) if len(text) >= MIN_SECRET]

    @property
    def secret_parameters(self) -> dict[str, str]:
        """By name. A header that was pasted from a browser also holds settings, such as a zone."""
        parameters = _PARAMETER.findall(self.value)
        return {
            name: value
            for name, value in parameters
            if len(value) >= MIN_SECRET
            and (len(parameters) == 1 or _SECRET_NAME.search(name) or not is_ordinary(value))
        }


def is_ordinary(value: str) -> bool:
    """Whether it reads as words and numbers that a page may well hold, and not as a key."""
    text = unquote(value)
    parts = re.findall("[A-Za-z0-9]+", re.sub(r"(?<=[0-9])T(?=[0-9])|(?<=[0-9])Z$", " ", text))
    return (
        len(text) <= MAX_ORDINARY
        and not _UNPRONOUNCEABLE.search(text)
        and all(map(_WORD.fullmatch, parts))
    )
