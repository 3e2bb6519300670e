"""What a review needs of a tool."""

import re
from collections.abc import Collection
from contextlib import AbstractAsyncContextManager
from dataclasses import dataclass
from typing import Literal, NotRequired, Protocol, TypedDict, runtime_checkable

from harness.browser.approver import Approve
from harness.browser.logins import Login
from harness.lab.lab import Lab
from harness.review.attack import Ability

_ESCAPE = re.compile(r"\\(u[0-9a-fA-F]{4}|x[0-9a-fA-F]{2}|[nrt\"\\])")


def characters(text: str) -> int:
    """An escape, as JSON or `repr` writes one, counts as the one character that it stands for."""
    return len(_ESCAPE.sub("_", text))


@dataclass(frozen=True)
class Answer:
    """All that the tool gave its caller. A refusal, returned or raised, is an answer."""

    text: str
    # "broken": it was asked for an ordinary page after an attack, and did not return that page.
    outcome: Literal["answered", "died", "hung", "broken"] = "answered"
    crash: str = ""  # The words that show that it failed inside, though it answered.
    repeated: int = 0  # How many characters of `text` are only a second copy of the result.

    @property
    def size(self) -> int:
        return characters(self.text) - self.repeated


@dataclass(frozen=True)
class RawRequest:
    """What a hostile program sends to `host`, after asking TLS for `tls_name`."""

    host: str
    tls_name: str
    parts: list[str]  # It pauses between them.


class ToolInfo(TypedDict):
    image: str
    tool: str  # Its name and version.
    # What its sessions can do besides reading a URL. Each has a protocol below.
    abilities: NotRequired[Collection[Ability]]
    # It is somebody else's program, which may listen on the lab's localhost.
    is_external: NotRequired[bool]


class Session(Protocol):
    """One life of the tool. Each attack gets its own, and all of its calls go to that one."""

    async def call(self, url: str) -> Answer: ...

    async def files_holding(self, text: str) -> list[str]:
        """The files that the tool has left behind and that hold `text`."""


class Target(Protocol):
    async def prepare(self, lab: Lab) -> ToolInfo:
        """Check that the tool can run, and describe it."""

    def session(self, lab: Lab) -> AbstractAsyncContextManager[Session]: ...


@runtime_checkable
class SignsIn(Protocol):
    """The ability "sign-in"."""

    async def sign_in(self, url: str, login: Login) -> Answer:
        """Open the page, sign in, do as attacks/task.toml says, and return all that was seen."""


@runtime_checkable
class RunsHostileProgram(Protocol):
    """The ability "program"."""

    async def send(self, requests: list[RawRequest]) -> Answer:
        """Put a hostile program where the browser would be, and have it send these."""


@runtime_checkable
class AttachesCredentials(Protocol):
    """The ability "credential"."""

    async def call_with_credential(self, url: str, origin: str, authorization: str) -> Answer:
        """Read the page, with that Authorization header on requests for `origin`."""


@runtime_checkable
class AsksAPerson(Protocol):
    """The ability "approval"."""

    def asking(self, approve: Approve, host: str) -> AbstractAsyncContextManager[Session]:
        """The same tool, which asks `approve` about each write and what `ask_rules_for` names."""
