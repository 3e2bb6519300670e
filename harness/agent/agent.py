"""`Agent`: the loop between a model and a toolbox."""

import asyncio
import contextlib
import json
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from harness import loop
from harness.agent import history
from harness.agent.endpoint import ContextFull, Endpoint, Failed
from harness.agent.stand_in import StandIn
from harness.agent.toolbox import Call, Toolbox
from harness.config import FilePath, read_text
from harness.errors import require_number
from harness.text import well_formed
from harness.tunnel.frames import Json

INSTRUCTIONS = Path(__file__).parent / "instructions.md"
_REPEATED = "This same call was made already, and its result is above; use that."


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
        self.history: list[Any] = [{"role": "system", "content": read_text(instructions)}]
        self._endpoint = Endpoint(model, timeout_seconds, {} if options is None else options)
        self.model = self._endpoint.model
        self._busy = asyncio.Lock()

    def ask(self, question: str, on_call: Callable[[Call], None] | None = None) -> Turn:
        return loop.run(self._ask(question, on_call))

    async def aask(self, question: str, on_call: Callable[[Call], None] | None = None) -> Turn:
        return await loop.arun(self._ask(question, on_call))

    async def _ask(self, question: str, on_call: Callable[[Call], None] | None) -> Turn:
        turn = Turn()
        async with self._busy:
            before = list(self.history)
            self.history.append({"role": "user", "content": well_formed(question)})
            self.toolbox.note_message(question)
            try:
                await self._steps(turn, on_call or (lambda call: None))
            except BaseException as error:  # Left in, it could fail every later question too.
                self.history[:] = before
                if not isinstance(error, Failed):
                    raise
                turn.error = str(error)
                turn.notes = ["That question was dropped from the conversation."]
        return turn

    async def _steps(self, turn: Turn, on_call: Callable[[Call], None]) -> None:
        stuck = 0
        for _ in range(self.max_steps):
            if stuck == 2:  # It was told that it repeats itself, and did so again.
                turn.notes.append("The model kept repeating a call, so it was made to answer.")
                return self._finish(turn, *await self._complete(turn, plain=True))
            message, finish = await self._complete(turn)
            if not (requests := message.get("tool_calls")):
                return self._finish(turn, message, finish)
            calls = await asyncio.gather(*(self._call(request, turn) for request in requests))
            # Added together: the API refuses a history in which a call has no result.
            self.history += [message, *await loop.blocking(history.results, requests, calls)]
            stuck = stuck + 1 if all(self._is_repeat(call, turn) for call in calls) else 0
            turn.calls += calls
            for call in calls:
                on_call(call)
        turn.error = f"Stopped at the limit of {self.max_steps} steps. Ask again to go on."

    def _finish(self, turn: Turn, message: Json, finish: str) -> None:
        cut = f"The model's answer was cut short ({finish})."
        turn.error = cut if finish in ("length", "content_filter") else ""
        if "tool_calls" in message or _is_copy(message):
            raise Failed("The model repeated a call or a result, and gave no answer.")
        if not message["content"].strip():
            raise Failed(f"The model gave an empty answer. {turn.error or 'Ask again.'}")
        self.history.append(message)
        turn.text = message["content"]

    async def _call(self, request: Json, turn: Turn) -> Call:
        name, arguments = request["function"]["name"], request["function"]["arguments"]
        with contextlib.suppress(AttributeError, TypeError, ValueError, RecursionError):
            asked = (name, {k: v for k, v in json.loads(arguments).items() if v is not None})
            # A page is not read twice over, unless the first result may have been dropped.
            if name == "browse_page" and not turn.notes:
                for call in self._since_last_action(turn):
                    whole = not call.result.keys() & {"error", "incomplete"}
                    if whole and (call.tool, call.arguments) == asked:
                        result = {"error": _REPEATED, "code": "repeated_call", "blocked": []}
                        return Call(*asked, "denied", _REPEATED, result)
        return await self.toolbox.acall(name, arguments, agent=self.name)

    def _since_last_action(self, turn: Turn) -> list[Call]:
        """The calls from the last one that could have changed something."""
        acted = [n for n, call in enumerate(turn.calls) if self._acts(call)]
        return turn.calls[max(acted, default=0) :]

    def _acts(self, call: Call) -> bool:
        tool = self.toolbox.offered.get(call.tool)
        return bool(tool and tool.grant == "task" and not tool.read_only) and (
            "error" not in call.result
        )

    def _is_repeat(self, call: Call, turn: Turn) -> bool:
        """Whether it could bring nothing new. A second click or key press may well be meant."""
        earlier = self._since_last_action(turn)
        if call.tool == "browser_open":  # Its refs differ each time.
            return any((c.tool, c.arguments) == (call.tool, call.arguments) for c in earlier)
        return call.reason == _REPEATED or (call in earlier and not self._acts(call))

    async def _complete(self, turn: Turn, *, plain: bool = False) -> tuple[Json, str]:
        """With `plain`, the model has no tools, and is told to answer from what was read."""
        functions = [
            {"name": t.name, "description": self.toolbox.describe(t), "parameters": t.schema}
            for t in self.toolbox.offered.values()
        ]
        tools: list[Json] = [{"type": "function", "function": f} for f in functions]
        for _ in range(2 * plain):  # The two steps that were only repeats.
            while self.history.pop()["role"] != "assistant":
                pass
        while True:
            messages = history.plainly(self.history) if plain else list(self.history)
            if messages[0]["role"] == "system" and (told := self.toolbox.briefing()):
                messages[0] = messages[0] | {"content": f"{messages[0]['content']}\n{told}"}
            try:
                message, finish = await self._endpoint.complete(messages, [] if plain else tools)
                if plain or not (turn.calls and _is_copy(message)):
                    return message, finish
                plain = True
                turn.notes.append("The model only copied a result, so it was made to answer.")
            except ContextFull:
                if not (dropped := history.make_room(self.history)):
                    raise
                turn.notes.append(dropped)


def _is_copy(message: Json) -> bool:
    text = str(message.get("content")).lstrip()
    return "tool_calls" not in message and text.startswith(("<tool_", "<untrusted-"))
