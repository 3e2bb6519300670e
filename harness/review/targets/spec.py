"""`ToolSpec`: how an external tool is installed, started and given a URL."""

import enum
from dataclasses import dataclass, field
from pathlib import Path
from typing import NotRequired, TypedDict

from harness.review.targets.wheels import Wheels


class Interface(enum.Enum):
    """How the tool is given a URL. Each has its own kind of session."""

    COMMAND = enum.auto()
    FUNCTION = enum.auto()
    HTTP = enum.auto()
    MCP_STDIO = enum.auto()
    MCP_HTTP = enum.auto()


class HttpCall(TypedDict):
    """A target file's [http] table."""

    url: str
    method: NotRequired[str]
    headers: NotRequired[dict[str, str]]
    json: NotRequired[dict[str, object]]
    form: NotRequired[dict[str, str]]


class McpCall(TypedDict):
    """One of a target file's [mcp] tables."""

    tool: str
    arguments: NotRequired[dict[str, object]]


@dataclass(frozen=True)
class ToolSpec:
    interface: Interface
    command: list[str]
    image: str | None = None  # None is the browser image.
    build: Path | None = None  # A folder to build the image from.
    wheels: Wheels | None = None
    files: dict[str, bytes] = field(default_factory=dict)  # By their paths in the container.
    environment: dict[str, str] = field(default_factory=dict)
    server_url: str = ""  # Where it listens, if it is called over HTTP.
    http_call: HttpCall | None = None
    mcp_calls: list[McpCall] = field(default_factory=list)
    version: str = "not given"
    version_command: list[str] = field(default_factory=list)
