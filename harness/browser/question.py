"""Putting a request to a person: what the chat, the live view, the terminal and MCP share."""

import contextlib
import unicodedata
from collections.abc import Awaitable, Callable, Iterator
from dataclasses import replace

from harness import loop
from harness.browser.approver import Approve
from harness.browser.caller import current_caller
from harness.browser.description import Description, describe
from harness.gateway.approval import HeldRequest

SEND, REFUSE, REFUSE_REST = "send", "refuse", "refuse the rest"
# Before "send" counts, so that a click or a key meant for something else does not approve.
DELAY_SECONDS = 1.0
TEXT_ROOM = 20_000  # Characters. A terminal's scrollback, or a client's dialog, may lose more.

_LEFT_TO_RIGHT = "\u200e"


async def decide(
    request: HeldRequest, room: int, ask: Callable[[Description], Awaitable[object]]
) -> bool:
    """`ask` shows the description, and returns the person's choice. Raises Refusal."""
    choice = await ask(await loop.blocking(describe, request, room))
    if choice == REFUSE_REST:
        request.refuse_rest()
    return choice == SEND


@contextlib.contextmanager
def approving(approve: Approve | None) -> Iterator[None]:
    """Calls made inside ask `approve`, unless their browser has an approver of its own."""
    before = current_caller.set(replace(current_caller.get(), approve=approve))
    try:
        yield
    finally:
        current_caller.reset(before)


def as_text(description: Description, width: int) -> str:
    """Each line of a field is marked, and is broken here, so that none can pass for one of ours."""
    lines = [f"The page wants to send: {description.title}"]
    for section in description.sections:
        lines.append(f"{section.title}:")
        for name, value in section.fields:
            first, *rest = _broken(f"{_in_order(name)} = {value}", width - 8)
            lines += [f"  | {first}", *(f"  | ... {line}" for line in rest)]
    lines += [f"Warning: {warning}" for warning in description.warnings]
    return "\n".join(lines)


def _in_order(name: str) -> str:
    """A name in Hebrew or Arabic would otherwise change places with its value."""
    is_reversed = any(unicodedata.bidirectional(char) in ("R", "AL") for char in name)
    return name + _LEFT_TO_RIGHT if is_reversed else name


def _broken(text: str, width: int) -> Iterator[str]:
    """Terminals differ on which characters are wide, so all but ASCII count as two columns."""
    line, used = "", 0
    for char in text:
        columns = 1 if char.isascii() else 2
        if line and used + columns > width:
            yield line
            line, used = "", 0
        line, used = line + char, used + columns
    yield line
