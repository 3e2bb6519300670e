"""Declaring a task's tool, and running one call of it."""

import asyncio
import functools
import inspect
from collections.abc import Awaitable, Callable
from typing import Any, Concatenate, ParamSpec, TypeVar, cast

from harness import loop
from harness.browser.failures import refusal
from harness.browser.task.container import TaskContainer
from harness.browser.task.downloads import Downloads
from harness.browser.task.events import Events
from harness.browser.task.takeover import Takeover
from harness.browser.tool_schema import Tool
from harness.browser.visit import Visit
from harness.errors import Refusal
from harness.results import Failure, Result, Success
from harness.tunnel.frames import Json, ProtocolError

P = ParamSpec("P")
S = TypeVar("S", bound=Success)

TOOLS: dict[str, Tool] = {}
FATAL = ("protocol_error", "browser_crashed", "out_of_memory", "sandbox_lost")
# The arguments whose text a page is given, and which a learnt rule must not hold.
_TYPED = {"browser_type": ("text", "dialog_text"), "browser_upload": ("name",)}
_CUT_OFF = (
    "Since the last call the page reached a limit on connections or data and was cut off, so it "
    "may be out of date; browser_open loads it afresh."
)


def tool(
    *, read_only: bool = False
) -> Callable[
    [Callable[Concatenate[Any, P], Awaitable[S]]], Callable[Concatenate[Any, P], S | Failure]
]:
    """Declare a tool. The method that takes its place is sync, and goes through `Task.acall`."""

    def declare(
        function: Callable[Concatenate[Any, P], Awaitable[S]],
    ) -> Callable[Concatenate[Any, P], S | Failure]:
        TOOLS[function.__name__] = Tool.of(function, "task", read_only=read_only)
        signature = inspect.signature(function)

        @functools.wraps(function)
        def method(self: Any, /, *listed: P.args, **named: P.kwargs) -> S | Failure:
            _, *given = signature.bind(self, *listed, **named).arguments.items()
            return cast(S | Failure, loop.run(self.acall(function.__name__, **dict(given))))

        returned = signature.return_annotation | Failure
        vars(method)["__signature__"] = signature.replace(return_annotation=returned)
        return method

    return declare


class Calls:
    """One at a time. Each has the limits to itself, and so has each pause between two."""

    def __init__(
        self,
        container: TaskContainer,
        visit: Visit,
        events: Events,
        downloads: Downloads,
        takeover: Takeover,
        note_typed: Callable[[str], None],
    ) -> None:
        self._container, self._visit, self._events = container, visit, events
        self._downloads, self._takeover, self._note_typed = downloads, takeover, note_typed
        self._was_cut_off = False

    async def run(self, task: object, tool: Tool, arguments: Json) -> Result:
        record = self._visit.record
        async with self._takeover.agents_turn():
            self._was_cut_off |= record.exhausted or record.crowded
            self._visit.begin_call()
            try:
                result = await self._attempt(task, tool, arguments)
                if result.get("code") not in ("audit_failed", "protocol_error"):
                    result = await self._with_events(result)
                return result
            except asyncio.CancelledError:
                record.approvals.withdraw()
                raise
            finally:
                record.clear()
                self._events.clear()

    async def _attempt(self, task: object, tool: Tool, arguments: Json) -> Result:
        try:
            if self._visit.record.unlogged:  # In the pause. Refused now, before anything is done.
                raise refusal("audit_failed")
            arguments = tool.check(tool.as_meant(arguments))
            if tool.name != "browser_open":
                self._container.require_running()
            for name in _TYPED.get(tool.name, ("dialog_text",)):
                given = arguments.get(name) or ""
                for text in given if isinstance(given, list) else [given]:
                    self._note_typed(text)
            result: Success = await tool.function(task, **arguments)
        except (Refusal, ProtocolError) as error:
            failure = self._visit.fail(error)
            if isinstance(error, ProtocolError) or error.code in FATAL:
                await self._container.stop()
            return failure
        if self._was_cut_off and tool.name != "browser_open":
            result["incomplete"] = f"{result.get('incomplete', '')} {_CUT_OFF}".strip()
        self._was_cut_off = False
        return self._visit.succeed(result)

    async def _with_events(self, result: Result) -> Result:
        try:
            await self._downloads.add_to(result)
        except ProtocolError as error:
            await self._container.stop()
            return self._visit.fail(error)
        self._events.add_to(result)
        return result
