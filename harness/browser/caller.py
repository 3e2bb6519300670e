"""Functions that a caller, such as a toolbox, sets around a call to follow it and check it."""

from collections.abc import Callable
from contextvars import ContextVar
from dataclasses import dataclass

from harness.browser.approver import Approve
from harness.results import AuditEvent
from harness.tunnel.frames import Json

CheckOptions = Callable[[list[str]], None]


@dataclass(frozen=True)
class Caller:
    # Is given each of the gateway's decisions.
    audit: Callable[[AuditEvent], None] | None = None
    # Is given the URLs of the links that the result shows.
    note_links: Callable[[list[str]], None] | None = None
    # Is given the labels and values of the options that are about to be chosen. Raises Refusal.
    check_options: CheckOptions | None = None
    # Is given the tool and the arguments of each single call that `browser_fill` stands for.
    # Raises Refusal, or returns the `check_options` for that call.
    check_step: Callable[[str, Json], CheckOptions | None] | None = None
    # Asks a person about a request, if the browser has no `approve` of its own.
    approve: Approve | None = None


NOBODY = Caller()
current_caller = ContextVar("current_caller", default=NOBODY)  # Set around a call.
