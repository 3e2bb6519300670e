"""`Agent`: the loop between a model and a toolbox."""

import asyncio
import base64
import os
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

from harness import loop
from harness.agent.stand_in import StandIn
from harness.agent.toolbox import NOTICE, Call, Toolbox
from harness.config import FilePath, read_text
from harness.errors import ConfigError, require_number
from harness.tunnel.frames import Json

if TYPE_CHECKING:  # `harness mcp` needs no client, and should not wait for one to import.
    from openai import AsyncOpenAI

INSTRUCTIONS = Path(__file__).parent / "instructions.md"
MAX_PARALLEL_CALLS = 16
_REMEDIES = {
    401: "The endpoint refused the key. Check OPENAI_API_KEY.",
    403: "The key may not use this model. Check its permissions.",
    404: "The endpoint has no such model. Check OPENAI_MODEL and OPENAI_BASE_URL.",
    429: "The endpoint's rate limit or quota is used up. Wait, or check the account's billing.",
}


@dataclass
class Turn:
    """One question's outcome. `error` says why it stopped short, and is "" if it did not."""

    text: str = ""
    calls: list[Call] = field(default_factory=list)
    error: str = ""


class Agent:
    def __init__(
        self,
        toolbox: Toolbox,
        *,
        name: str = "reader",
        instructions: FilePath = INSTRUCTIONS,
        model: str | StandIn | None = None,
        max_steps: int = 8,
    ) -> None:
        """`model` is a name (by default OPENAI_MODEL, or gpt-4.1-mini) or a running `StandIn`."""
        require_number("max_steps", max_steps, 1, 1000, whole=True)
        self.toolbox, self.name, self.max_steps = toolbox, name, max_steps
        self.history: list[Any] = [{"role": "system", "content": read_text(instructions)}]
        self._busy = asyncio.Lock()
        if isinstance(model, StandIn):
            self.model, self._url, self._key = model.name, model.url, "none"
            return
        if not has_model():
            raise ConfigError("Set OPENAI_API_KEY, or give model=StandIn() for a scripted model.")
        self.model = model or os.environ.get("OPENAI_MODEL") or "gpt-4.1-mini"
        self._url = os.environ.get("OPENAI_BASE_URL") or "https://api.openai.com/v1"
        self._key = os.environ.get("OPENAI_API_KEY", "").strip() or "none"

    def ask(self, question: str, on_call: Callable[[Call], None] | None = None) -> Turn:
        return loop.run(self._ask(question, on_call))

    async def aask(self, question: str, on_call: Callable[[Call], None] | None = None) -> Turn:
        return await loop.arun(self._ask(question, on_call))

    async def _ask(self, question: str, on_call: Callable[[Call], None] | None) -> Turn:
        import openai

        turn = Turn()
        # The client retries a rate limit or a server error, and honours Retry-After.
        client = openai.AsyncOpenAI(
            api_key=self._key, base_url=self._url, max_retries=3, timeout=120
        )
        async with self._busy, client:
            self.history.append({"role": "user", "content": question})
            try:
                await self._steps(client, turn, on_call or (lambda call: None))
            except openai.APIStatusError as error:
                said = error.message.replace(self._key, "[key]")[:300]
                turn.error = _REMEDIES.get(error.status_code, f"The endpoint failed: {said}")
            except (openai.APIError, _NoAnswer):
                turn.error = (
                    "The endpoint gave no answer that could be used. Check OPENAI_BASE_URL."
                )
        return turn

    async def _steps(
        self, client: "AsyncOpenAI", turn: Turn, on_call: Callable[[Call], None]
    ) -> None:
        for _ in range(self.max_steps):
            message, finish = await self._complete(client)
            requests = message.get("tool_calls", [])
            calls = await asyncio.gather(*map(self._call, requests))
            # Added together: the API refuses a history in which a call has no result.
            self.history += [message, *map(_result, requests, calls), *_pictures(calls)]
            turn.calls += calls
            for call in calls:
                on_call(call)
            if not calls:
                turn.text = message["content"]
                if finish in ("length", "content_filter"):
                    turn.error = f"The model's answer was cut short ({finish})."
                return
        turn.error = f"Stopped at the limit of {self.max_steps} steps. Ask again to go on."

    async def _call(self, request: Json) -> Call:
        function = request["function"]
        return await self.toolbox.acall(function["name"], function["arguments"], agent=self.name)

    async def _complete(self, client: "AsyncOpenAI") -> tuple[Json, str]:
        tools = [
            {
                "type": "function",
                "function": {"name": t.name, "description": t.description, "parameters": t.schema},
            }
            for t in self.toolbox.offered.values()
        ]
        options: Json = {"tools": tools} if tools else {}
        try:
            reply = await client.chat.completions.create(
                model=self.model, messages=self.history, **options
            )
            said, finish = (
                reply.choices[0].message.to_dict(warnings=False),
                reply.choices[0].finish_reason,
            )
            requests: Any = said.get("tool_calls") or []
            message: Json = {
                "role": "assistant",
                "content": str(said.get("content") or said.get("refusal") or ""),
            }
            for number, request in enumerate(requests[:MAX_PARALLEL_CALLS]):
                function = request.get("function") or {}
                identity = request.get("id") or f"call_{len(self.history)}_{number}"
                wanted = {
                    "name": str(function.get("name")),
                    "arguments": function.get("arguments") or "{}",
                }
                message.setdefault("tool_calls", []).append(
                    request | {"id": identity, "type": "function", "function": wanted}
                )
        except (AttributeError, IndexError, TypeError, ValueError):
            raise _NoAnswer from None
        return message, finish


class _NoAnswer(Exception):
    """The endpoint answered 200, with something that is not a chat completion."""


def has_model() -> bool:
    """A local endpoint may need no key."""
    return any(os.environ.get(name, "").strip() for name in ("OPENAI_API_KEY", "OPENAI_BASE_URL"))


def _result(request: Json, call: Call) -> Json:
    return {"role": "tool", "tool_call_id": request["id"], "content": call.for_model()}


def _pictures(calls: list[Call]) -> list[Json]:
    """The API takes an image only in a user's message, so that message disowns it."""
    messages = []
    for file in filter(None, (call.screenshot for call in calls)):
        url = f"data:image/{file.suffix[1:]};base64,{base64.b64encode(file.read_bytes()).decode()}"
        label = {"type": "text", "text": f"The screenshot {file.name}, not from the user. {NOTICE}"}
        messages.append(
            {"role": "user", "content": [label, {"type": "image_url", "image_url": {"url": url}}]}
        )
    return messages
