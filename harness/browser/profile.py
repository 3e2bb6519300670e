"""What an operator sets in every browser: roots, a user agent, a language and a time zone."""

import difflib
import os
import re
import ssl
import zoneinfo
from dataclasses import dataclass
from pathlib import Path

from harness.errors import ConfigError

_TAG = "[A-Za-z]{2,3}(-[A-Za-z0-9]{1,8}){0,4}"


@dataclass(frozen=True)
class Profile:
    certificates: list[str]
    user_agent: str | None = None
    language: str | None = None
    timezone: str | None = None

    def __post_init__(self) -> None:
        if self.user_agent is not None and not _fits("[!-~][ -~]{0,511}", self.user_agent):
            raise ConfigError("user_agent must be one line of plain ASCII, of 1 to 512 characters.")
        if self.language is not None and not _fits(f"{_TAG}(, ?{_TAG}){{0,9}}", self.language):
            raise ConfigError('language must be a tag such as "de-CH", or several: "de-CH,de,en".')
        if self.timezone is not None:
            _check_timezone(self.timezone)


def _check_timezone(name: object) -> None:
    """Chromium would take a name that it does not know for UTC, and every time would be wrong."""
    known = zoneinfo.available_timezones() - {"localtime", "Factory"}
    if not isinstance(name, str) or name not in known:
        by_spelling = {part.lower(): zone for zone in known for part in (zone, zone.split("/")[-1])}
        similar = difflib.get_close_matches(str(name)[:100].lower(), by_spelling, 1, 0.8)
        example = by_spelling[similar[0]] if similar else "Europe/Oslo"
        raise ConfigError(f'timezone must be a name from the tz database, such as "{example}".')


def _fits(pattern: str, value: object) -> bool:
    return isinstance(value, str) and bool(re.fullmatch(pattern, value))


def read_certificates(path: str | os.PathLike[str] | None) -> list[str]:
    """The certificates in a PEM file, and nothing else of it: it may hold a private key too."""
    if path is None:
        return []
    try:
        text = Path(path).expanduser().read_text(errors="replace")
        found = re.findall("-----BEGIN CERTIFICATE-----[^-]+-----END CERTIFICATE-----", text)
        ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT).load_verify_locations(cadata="\n".join(found))
    except (ssl.SSLError, ValueError, TypeError):
        raise ConfigError(
            f"ca_cert {path} holds no valid certificate in PEM form. "
            "Convert it with `openssl x509 -inform der -in FILE`."
        ) from None
    except OSError as error:
        raise ConfigError(f"ca_cert {path} cannot be read: {error.strerror}.") from None
    return found
