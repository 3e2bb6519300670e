"""Asking an MCP client's user whether a request may go.

Up to protocol 2025-11-25, the server sends the client a request during the call. Later it may not:
it answers the call with the question, and the client calls again with the answer. The first call
is then kept running here, since doing it again would repeat its action.
"""

import asyncio
import secrets
from collections.abc import Awaitable, Callable
from typing import Any

from mcp import MCPError, types
from mcp_types.version import MODERN_PROTOCOL_VERSIONS

from harness import loop
from harness.agent.toolbox import Call
from harness.browser import question
from harness.browser.description import Description
from harness.errors import Refusal
from harness.gateway.approval import CALL_SECONDS, HeldRequest

MAX_ROUNDS = 10  # The SDKs' clients give up on a call after so many, and would lose its result.
WIDTH = 80
_KEY = "answer"
_SCHEMA = {
    "type": "object",
    "properties": {
        _KEY: {
            "type": "string",
            "title": "Send this request?",
            "enum": [question.REFUSE, question.SEND, question.REFUSE_REST],
            "default": question.REFUSE,
        }
    },
    "required": [_KEY],
}

Work = Callable[[], Awaitable[Call]]
Elicit = Callable[[str], Awaitable[object]]


class Elicitations:
    def __init__(self) -> None:
        self._waiting: dict[str, _CallInRounds] = {}  # By the state that the client must return.

    async def run(
        self, context: Any, request: types.CallToolRequestParams, work: Work
    ) -> Call | types.InputRequiredResult:
        """Do the call, or go on with the one that `request` brings an answer for."""
        session = context.session
        if request.request_state is not None:
            call = self._resume(request, request.request_state)
        elif not _can_show_forms(session.client_capabilities):
            return await work()
        elif session.protocol_version in MODERN_PROTOCOL_VERSIONS:
            call = _CallInRounds(request, work)
        else:
            return await _asking(
                lambda message: session.elicit_form(message, _SCHEMA, context.request_id), work
            )
        if isinstance(outcome := await call.next(), Call):
            return outcome
        self._waiting[state := secrets.token_hex(16)] = call
        asyncio.get_running_loop().call_later(CALL_SECONDS, self._waiting.pop, state, None)
        form = types.ElicitRequestFormParams(message=outcome, requested_schema=_SCHEMA)
        return types.InputRequiredResult(
            input_requests={_KEY: types.ElicitRequest(params=form)}, request_state=state
        )

    def _resume(self, request: types.CallToolRequestParams, state: str) -> "_CallInRounds":
        call = self._waiting.get(state)
        if call is None or call.made_as != (request.name, request.arguments):
            raise MCPError(types.INVALID_PARAMS, "That question is not open for this call.")
        del self._waiting[state]
        call.answer((request.input_responses or {}).get(_KEY))
        return call


class _CallInRounds:
    """A call that goes on while its questions travel as results."""

    def __init__(self, request: types.CallToolRequestParams, work: Work) -> None:
        self.made_as = request.name, request.arguments
        self._rounds = 0
        # The questions, each with the place for its answer, and then None when the call has ended.
        self._questions = asyncio.Queue[tuple[str, asyncio.Future[object]] | None]()
        self._shown: asyncio.Future[object] | None = None
        self._running = loop.spawn(_asking(self._elicit, work))
        self._running.add_done_callback(lambda _: self._questions.put_nowait(None))

    async def next(self) -> Call | str:
        """The next question, or else the call's result."""
        try:
            while asked := await self._questions.get():
                message, self._shown = asked
                if not self._shown.done():
                    self._rounds += 1
                    return message
        except asyncio.CancelledError:
            self._running.cancel()
            raise
        return self._running.result()

    def answer(self, response: object) -> None:
        """To the question that was last shown. If that was withdrawn, the answer is dropped."""
        if self._shown and not self._shown.done():
            self._shown.set_result(response)

    async def _elicit(self, message: str) -> object:
        if self._rounds >= MAX_ROUNDS:
            raise Refusal("not_approved", "the client takes no more questions in one call")
        answer = asyncio.get_running_loop().create_future()
        self._questions.put_nowait((message, answer))
        return await answer


async def _asking(elicit: Elicit, work: Work) -> Call:
    """A task's page lives on after the call, but a client may be asked only during one."""
    has_ended = False

    async def ask(description: Description) -> object:
        if has_ended:
            raise Refusal("not_approved", "there is nobody to ask between calls")
        # A client may render Markdown. No line of the page's can close the fence: each is marked.
        text = question.as_text(description, WIDTH)
        try:
            response = await elicit(f"{description.title} needs your approval.\n```\n{text}\n```")
        except MCPError:
            raise Refusal("not_approved", "the client could not ask the person") from None
        if isinstance(response, types.ElicitResult) and response.action == "accept":
            return (response.content or {}).get(_KEY)
        return question.REFUSE

    async def approve(request: HeldRequest) -> bool:
        return await question.decide(request, question.TEXT_ROOM, ask)

    try:
        with question.approving(approve):
            return await work()
    finally:
        has_ended = True


def _can_show_forms(capabilities: types.ClientCapabilities | None) -> bool:
    """A client that names no mode has forms."""
    modes = capabilities.elicitation if capabilities else None
    return modes is not None and (modes.form is not None or modes.url is None)
