"""What the tools return. A result is a plain dict, and these types name its keys.

Test `"error" in result` first: that tells a failure from the rest, to a type checker too.
"""

from pathlib import Path
from typing import Literal, NotRequired, Required, TypedDict, final

TextFormat = Literal["text", "markdown"]
HiddenText = Literal["drop", "keep"]
ImageFormat = Literal["png", "jpeg", "webp"]
DialogAnswer = Literal["accept", "dismiss"]
Verdict = Literal["allowed", "denied", "would deny"]


class Blocked(TypedDict):
    """A connection that was refused or, with `method` and `path`, a request."""

    host: str
    port: int
    method: NotRequired[str]
    path: NotRequired[str]
    reason: str


class Sent(TypedDict):
    """A write that left. Its status is None if no answer had come when the call ended."""

    method: str
    url: str
    status: int | None


class PageLink(TypedDict):
    url: str
    text: str


class Heading(TypedDict):
    level: int
    text: str
    offset: int


class Match(TypedDict):
    offset: int


class Dialog(TypedDict):
    type: str
    message: str
    answer: DialogAnswer


class Tab(TypedDict):
    tab: int
    url: str
    current: bool
    opening: NotRequired[bool]


class Download(TypedDict):
    name: str
    bytes: int


class NotSet(TypedDict):
    ref: str
    reason: str


class Cover(TypedDict):
    role: str
    text: str
    ref: NotRequired[str]


class ConsoleMessage(TypedDict):
    type: str
    text: str
    url: NotRequired[str]


class _Result(TypedDict, total=False):
    blocked: Required[list[Blocked]]
    sent: list[Sent]
    notices: list[str]
    # Only a task has these.
    dialogs: list[Dialog]
    downloads: list[Download]
    not_set: list[NotSet]


@final
class Failure(_Result):
    error: str
    code: str
    covered_by: NotRequired[Cover]


class _Success(_Result, total=False):
    incomplete: str


class _Page(_Success, total=False):
    url: Required[str]
    status: Required[int]
    title: Required[str]
    truncated: Required[bool]
    next_offset: int
    total_chars: int
    hidden_chars: int
    matches: list[Match]
    total_matches: int
    cut: list[str]
    cached: bool
    age_seconds: int
    # Only a task has these.
    tabs: list[Tab]
    stopped: str


@final
class PageResult(_Page, total=False):
    """From `browse_page` and `browser_read`."""

    text: Required[str]
    offset: int
    main: bool
    outline: list[Heading]
    links: list[PageLink]


@final
class ActionResult(_Page):
    """The page's accessibility tree, after an action or from `browser_snapshot`."""

    snapshot: str
    changes: NotRequired[bool]


@final
class Screenshot(_Success):
    url: str
    file: Path
    width: int
    height: int
    bytes: int
    # The screenshot service also tells of the page that it opened.
    status: NotRequired[int]
    title: NotRequired[str]


@final
class ConsoleResult(_Success):
    messages: list[ConsoleMessage]


Success = PageResult | ActionResult | Screenshot | ConsoleResult
Result = Success | Failure


class AuditEvent(TypedDict, total=False):
    """A line of the audit log, less its version and time. `by` says which keys it has."""

    by: Required[Literal["gateway", "policy", "toolbox"]]
    # A decision, of the gateway's or about a call.
    code: str
    reason: str
    # The gateway's.
    host: str
    port: int
    method: str
    rule: str | None
    # About a call.
    agent: str
    tool: str
    verdict: Verdict
    # A toolbox was made.
    mode: str
    offered: list[str]
