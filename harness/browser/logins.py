"""Saved logins: a file for each, outside any project, that only its owner can read."""

import base64
import json
import logging
import re
from dataclasses import asdict, dataclass, field
from pathlib import Path

from harness.config import FilePath
from harness.errors import ConfigError
from harness.files import write_whole
from harness.install.system import state_folder
from harness.policy.masking import MIN_SECRET
from harness.policy.urls import Url, UrlError, parse_url
from harness.tunnel.frames import Json

VERSION = 3
# These say where a request goes and where it ends, or how its answer is packed.
_RESERVED = re.compile(
    "host|connection|upgrade|expect|te|trailer|range|proxy-.*|content-length|.*-encoding", re.I
)
_NAME = re.compile("[a-z0-9][a-z0-9_-]{0,63}")
log = logging.getLogger("harness")


@dataclass(frozen=True)
class Login:
    """A password, a signed-in state, a header, or none: a site whose state is yet to be stored.

    A header is for the gateway alone. Basic credentials are kept as one, and never as `password`,
    which a browser may be given.
    """

    origin: str
    username: str = ""
    password: str = field(default="", repr=False)
    state: Json | None = field(default=None, repr=False)
    header: str = ""
    value: str = field(default="", repr=False)

    def state_to_restore(self) -> Json | None:
        """What a browser may be given. A stored file may hold cookies for a whole domain."""
        return None if self.state is None else _only(self.state, parse_url(self.origin))


class Logins:
    def __init__(self, folder: FilePath | None = None) -> None:
        self.folder = Path(folder) if folder else state_folder() / "logins"

    def save(
        self,
        name: str,
        origin: str,
        *,
        username: str = "",
        password: str = "",
        state: Json | None = None,
        refuse_empty: bool = False,
        header: str = "",
        value: str = "",
        basic: bool = False,
    ) -> None:
        """`state` is Playwright's storage state. Only what belongs to `origin` is kept of it.

        `header` with its `value`, or `basic` with a user name and a password, is for `attach`.
        """
        if not _NAME.fullmatch(name):
            raise ConfigError("A login's name is lower-case letters, digits, - and _.")
        url = whole_origin(origin)
        if password and len(password) < MIN_SECRET:
            raise ConfigError(
                f"Use a password of {MIN_SECRET} characters or more, or it cannot be masked."
            )
        if basic:
            if header or not username or ":" in username or not password:
                raise ConfigError(
                    "Basic credentials are a user name with no colon, and a password."
                )
            pair = base64.b64encode(f"{username}:{password}".encode()).decode()
            header, value, password = "Authorization", f"Basic {pair}", ""
        if header or value:
            if password or state is not None:
                raise ConfigError("A login holds a header, a password or a state; give just one.")
            _check_header(header, value := value.strip())
        kept = None if state is None else _only(state, url)
        if kept and not (kept["cookies"] or any(map(_has_storage, kept["origins"]))):
            problem = (
                f"That state has no cookie or local storage for {url.origin}. "
                "Sign in there first, or give the origin on which you did."
            )
            if refuse_empty:
                raise ConfigError(problem)
            log.warning("%s", problem)
        login = {
            "version": VERSION,
            **asdict(Login(url.origin, username, password, kept, header, value)),
        }
        path = self.folder / f"{name}.json"
        write_whole(path, json.dumps(login, indent=1), private=True, parents=True)

    def names(self) -> list[str]:
        return sorted(path.stem for path in self.folder.glob("*.json"))

    def remove(self, name: str) -> None:
        if name not in self.names():
            raise ConfigError(f"There is no login {name!r:.70}. See `harness login list`.")
        (self.folder / f"{name}.json").unlink()

    def load(self, name: str) -> Login | None:
        if name not in self.names():
            return None
        path = self.folder / f"{name}.json"
        try:
            if path.stat().st_mode & 0o077:
                raise ConfigError(f"Other users can open {path}. Run chmod 600 on it.")
            data = json.loads(path.read_text())
            # Version 1 has no header or value, and their defaults are all that it needs.
            # Version 3 adds session storage and IndexedDB to a state.
            if data.pop("version") not in (1, 2, VERSION):
                raise ConfigError(f"{path} was saved by a later harness. Upgrade this one.")
            if (login := Login(**data)).header:
                _check_header(login.header, login.value)
                if parse_url(login.origin).origin != login.origin:
                    raise ValueError
            return login
        except ConfigError:
            raise
        except (OSError, ValueError, TypeError, KeyError, AttributeError):
            raise ConfigError(f"{path} cannot be read as a login. Save it again.") from None


def whole_origin(origin: str) -> Url:
    try:
        url = parse_url(origin)
    except UrlError as error:
        raise ConfigError(f"The login's origin cannot be used: {error}") from None
    if url.had_credentials or url.href != url.origin + "/":
        raise ConfigError(f"A login is bound to a whole origin; use {url.origin}.")
    return url


def _check_header(name: str, value: str) -> None:
    """No message repeats either: a whole header line may have been given as the name."""
    if not re.fullmatch("[A-Za-z0-9_-]{1,64}", name) or _RESERVED.fullmatch(name):
        raise ConfigError(
            "That header cannot be attached. Give a name alone, such as Authorization or X-Api-Key."
        )
    if not re.fullmatch("[!-~]([ -~]{0,8190}[!-~])?", value):
        raise ConfigError("A header's value is one line of plain ASCII, of up to 8,192 characters.")
    if value.lower().startswith(name.lower() + ":"):
        raise ConfigError("Give the header's value alone, without its name and the colon.")
    if len(re.sub(r"^[A-Za-z][\w-]* +", "", value)) < MIN_SECRET:
        raise ConfigError(
            f"Use a secret of {MIN_SECRET} characters or more, or it cannot be masked."
        )


def _has_storage(saved: Json) -> bool:
    return any(saved.get(kind) for kind in ("localStorage", "sessionStorage", "indexedDB"))


def _only(state: Json, url: Url) -> Json:
    """The cookies that the host would be sent, each narrowed so that no other host is."""

    def is_sent(domain: str) -> bool:
        return domain == url.host or (domain.startswith(".") and f".{url.host}".endswith(domain))

    try:
        cookies = [cookie for cookie in state["cookies"] if is_sent(cookie["domain"].lower())]
        # Of two that now share a name and a path, the browser keeps the last: the host's own.
        cookies.sort(key=lambda c: (len(c["domain"].lstrip(".")), c["domain"][0] != "."))
        return {
            "cookies": [cookie | {"domain": url.host} for cookie in cookies],
            "origins": [o for o in state["origins"] if o["origin"] == url.origin],
        }
    except (KeyError, TypeError, AttributeError):
        raise ConfigError("That is not a storage state: it needs cookies and origins.") from None
