"""`Agent`: the loop between a model and a toolbox."""

import asyncio
import json
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from harness import loop
from harness.agent import history
from harness.agent.endpoint import ContextFull, Endpoint, ModelError, Reply
from harness.agent.messages import Message, ToolCall, ToolDefinition, has_valid_arguments, text_of
from harness.agent.stand_in import StandIn
from harness.agent.toolbox import Call, Toolbox
from harness.config import FilePath, read_text
from harness.errors import require_number
from harness.text import shorten, well_formed

INSTRUCTIONS = Path(__file__).parent / "instructions.md"
_REPEATED = "This same call was made already, and its result is above; use that."
_CUT_CALL = "The call was cut off at the limit on a reply's length, and not made. Write less."
_CUT_NOTE = "A call was cut off by the model's limit on length, or by its context, and not made."
OnCall = Callable[[Call], None]
OnProgress = Callable[[list[Call]], None]


@dataclass
class Turn:
    """One question's outcome. `error` says why it stopped short, and is "" if it did not.

    `notes` says what was dropped from the conversation, and whether the model had to be stopped.
    """

    text: str = ""
    calls: list[Call] = field(default_factory=list)
    error: str = ""
    notes: list[str] = field(default_factory=list)


class Agent:
    def __init__(
        self,
        toolbox: Toolbox,
        *,
        name: str = "reader",
        instructions: FilePath = INSTRUCTIONS,
        model: str | StandIn | None = None,
        max_steps: int = 8,
        timeout_seconds: float = 120,
        options: Mapping[str, Any] | None = None,
    ) -> None:
        """`model` is a name (by default OPENAI_MODEL) or a running `StandIn`.

        `timeout_seconds` is for each of the model's answers. `options` go into every request.
        """
        require_number("max_steps", max_steps, 1, 1000, whole=True)
        self.toolbox, self.name, self.max_steps = toolbox, name, max_steps
        self.history: list[Message] = [{"role": "system", "content": read_text(instructions)}]
        self._endpoint = Endpoint(model, timeout_seconds, {} if options is None else options)
        self.model = self._endpoint.model
        self._busy = asyncio.Lock()

    def ask(self, question: str, on_call: OnCall | None = None) -> Turn:
        return loop.run(self._ask(question, on_call, None))

    async def aask(
        self, question: str, on_call: OnCall | None = None, on_progress: OnProgress | None = None
    ) -> Turn:
        """`on_progress` is given this question's calls whenever one starts or ends.

        One that has not ended has an empty `result`.
        """
        return await loop.arun(self._ask(question, on_call, on_progress))

    async def _ask(
        self, question: str, on_call: OnCall | None, on_progress: OnProgress | None
    ) -> Turn:
        turn = Turn()
        async with self._busy:
            before = list(self.history)
            self.history.append({"role": "user", "content": well_formed(question)})
            self.toolbox.note_message(question)
            try:
                await self._steps(turn, on_call or _ignore, on_progress or _ignore)
            except BaseException as error:  # A question that stayed could fail all later ones.
                self.history[:] = before
                if not isinstance(error, ModelError):
                    raise
                turn.error = str(error)
                turn.notes = ["That question was dropped from the conversation."]
        return turn

    async def _steps(self, turn: Turn, on_call: OnCall, on_progress: OnProgress) -> None:
        stuck = 0
        for _ in range(self.max_steps):
            if stuck == 2:  # It was told that it repeats itself, and did so again.
                turn.notes.append("The model kept repeating a call, so it was made to answer.")
                return self._finish(turn, await self._complete(turn, plain=True))
            reply = await self._complete(turn)
            if "tool_calls" not in reply.message:
                return self._finish(turn, reply)
            calls = await self._calls(reply, turn, on_progress)
            self.history += await loop.blocking(history.step, reply.message, calls)
            stuck = stuck + 1 if all(self._is_repeat(call, turn) for call in calls) else 0
            turn.calls += calls
            for call in calls:
                on_call(call)
        turn.error = f"Stopped at the limit of {self.max_steps} steps. Ask again to go on."

    def _finish(self, turn: Turn, reply: Reply) -> None:
        message = reply.message
        if reply.finish_reason in ("length", "content_filter"):
            turn.error = f"The model's answer was cut short ({reply.finish_reason})."
        if _is_cut_call(reply):
            raise ModelError(f"{_CUT_NOTE} Raise max_completion_tokens, or the context.")
        if "tool_calls" in message or _copies_a_result(message):
            raise ModelError("The model repeated a call or a result, and gave no answer.")
        if not text_of(message).strip():
            raise ModelError(f"The model gave an empty answer. {turn.error or 'Ask again.'}")
        self.history.append(message)
        turn.text = text_of(message)

    async def _calls(self, reply: Reply, turn: Turn, on_progress: OnProgress) -> list[Call]:
        requests = reply.message["tool_calls"]
        calls = list(map(_started, requests))

        async def make(number: int) -> None:
            calls[number] = await self._call(requests[number], reply.finish_reason, turn)
            on_progress(turn.calls + calls)

        on_progress(turn.calls + calls)
        await asyncio.gather(*map(make, range(len(calls))))
        return calls

    async def _call(self, request: ToolCall, finish_reason: str, turn: Turn) -> Call:
        name, arguments = request["function"]["name"], request["function"]["arguments"]
        if earlier := self._same_read(name, arguments, turn):
            result = {"error": _REPEATED, "code": "repeated_call", "blocked": []}
            return Call(name, earlier.arguments, "denied", _REPEATED, result)
        call = await self.toolbox.acall(name, arguments, agent=self.name)
        if has_valid_arguments(request) or call.result.get("code") != "invalid_argument":
            return call
        # The history will not hold what the model wrote, so the error does.
        reason = f"That was not a valid JSON object: {shorten(arguments, 200)} {call.reason}"
        if finish_reason == "length":
            reason = _CUT_CALL
            turn.notes.append(_CUT_NOTE)
        return replace(call, reason=reason, result=call.result | {"error": reason})

    def _same_read(self, name: str, arguments: str, turn: Turn) -> Call | None:
        """An earlier call that read this whole page, if the model still has its result."""
        if name != "browse_page" or turn.notes:  # A note may mean that a result was dropped.
            return None
        try:
            given = {k: v for k, v in json.loads(arguments).items() if v is not None}
        except (AttributeError, TypeError, ValueError, RecursionError):
            return None  # The toolbox tells the model what is wrong with them.
        for call in self._since_last_action(turn):
            complete = "error" not in call.result and "incomplete" not in call.result
            if complete and (call.tool, call.arguments) == (name, given):
                return call
        return None

    def _since_last_action(self, turn: Turn) -> list[Call]:
        """The last call that could have changed the page, and those after it."""
        actions = [n for n, call in enumerate(turn.calls) if self._is_action(call)]
        return turn.calls[max(actions, default=0) :]

    def _is_action(self, call: Call) -> bool:
        tool = self.toolbox.offered.get(call.tool)
        if tool is None or "error" in call.result:
            return False
        return tool.grant == "task" and not tool.read_only

    def _is_repeat(self, call: Call, turn: Turn) -> bool:
        """Whether it could bring nothing new. A second click or key press may well be meant."""
        earlier = self._since_last_action(turn)
        if call.tool == "browser_open":  # Its refs differ each time.
            return any((c.tool, c.arguments) == (call.tool, call.arguments) for c in earlier)
        if call.result.get("code") == "repeated_call":
            return True
        return call in earlier and not self._is_action(call)

    async def _complete(self, turn: Turn, *, plain: bool = False) -> Reply:
        """With `plain`, the model has no tools, and is told to answer from what was read."""
        if plain:  # The last two steps were only repeats.
            history.drop_last_step(self.history)
            history.drop_last_step(self.history)
        while True:
            messages = history.without_calls(self.history) if plain else self.history
            tools = [] if plain else self._tool_definitions()
            try:
                reply = await self._endpoint.complete(self._briefed(messages), tools, turn.notes)
                is_copy = not _is_cut_call(reply) and _copies_a_result(reply.message)
                if plain or not (turn.calls and is_copy):
                    return reply
                plain = True
                turn.notes.append("The model only copied a result, so it was made to answer.")
            except ContextFull:
                if not (dropped := history.make_room(self.history)):
                    raise
                turn.notes.append(dropped)

    def _tool_definitions(self) -> list[ToolDefinition]:
        return [
            {
                "type": "function",
                "function": {
                    "name": tool.name,
                    "description": self.toolbox.describe(tool),
                    "parameters": tool.schema,
                },
            }
            for tool in self.toolbox.offered.values()
        ]

    def _briefed(self, messages: list[Message]) -> list[Message]:
        """A copy, with the toolbox's briefing after the instructions."""
        first, *rest = messages
        if first["role"] == "system" and (briefing := self.toolbox.briefing()):
            first = {**first, "content": f"{text_of(first)}\n{briefing}"}
        return [first, *rest]


def _ignore(_: object) -> None:
    pass


def _started(request: ToolCall) -> Call:
    name, written = request["function"]["name"], request["function"]["arguments"]
    arguments = json.loads(written) if has_valid_arguments(request) else written
    return Call(name, arguments, "allowed", "", {})


def _is_cut_call(reply: Reply) -> bool:
    """llama.cpp gives a call as text if it was cut off before its name."""
    return reply.finish_reason == "length" and "<tool_call>" in text_of(reply.message)


def _copies_a_result(message: Message) -> bool:
    """A small model may answer with a result's own markup."""
    text = text_of(message).lstrip()
    return "tool_calls" not in message and text.startswith(("<tool_", "<untrusted-"))
