"""One request to an OpenAI-compatible endpoint, and a sentence for each way that it fails."""

import asyncio
import json
import os
import re
import secrets
from collections.abc import Mapping
from typing import Any, cast

from harness.agent.messages import Message, ToolCall, ToolDefinition
from harness.agent.stand_in import StandIn
from harness.errors import ConfigError, require_number
from harness.outbound import fits_in_header, is_loopback, mask
from harness.policy.urls import UrlError, parse_url
from harness.tunnel.frames import Json

DEFAULT_MODEL = "gpt-6-luna"
# On this API, that model takes tools only with its reasoning off.
_DEFAULT_OPTIONS = {"reasoning_effort": "none"}
MAX_PARALLEL_CALLS = 16
_NO_KEY = "none"  # The client insists on a key, even for an endpoint that needs none.
# Some endpoints refuse a history in which their own reasoning is missing.
_REASONING_FIELDS = ("reasoning_content", "reasoning", "reasoning_details", "extra_content")
_REMEDIES = {
    401: "The endpoint refused the key. Check OPENAI_API_KEY.",
    403: "The key may not use this model. Check its permissions.",
    404: "The endpoint has no such model. Check OPENAI_MODEL and OPENAI_BASE_URL.",
    429: "The endpoint's rate limit or quota is used up. Wait, or check the account's billing.",
}
_CONTEXT_FULL = re.compile(  # Endpoints share no error code for this.
    r"(?i)context[ _](length|window|size|limit)|(prompt|input) is too long|too many (input )?tokens"
    r"|maximum (prompt length|number of tokens)|token limit|reduce the length|too many images"
)


class ModelError(Exception):
    """No answer came from the model. The message is for the user."""


class ContextFull(ModelError):
    """A shorter conversation may succeed."""


def has_model() -> bool:
    """Whether a model is set up. A local endpoint may have a URL and no key."""
    return bool(_setting("OPENAI_API_KEY") or _setting("OPENAI_BASE_URL"))


class Endpoint:
    def __init__(
        self, model: str | StandIn | None, seconds: float, options: Mapping[str, Any]
    ) -> None:
        require_number("timeout_seconds", seconds, 0.1, 86_400, whole=False)
        if isinstance(model, StandIn):
            self.model, self._url, self._key = model.name, model.url, _NO_KEY
        elif has_model():
            self.model = model or _setting("OPENAI_MODEL") or DEFAULT_MODEL
            self._url = _setting("OPENAI_BASE_URL") or "https://api.openai.com/v1"
            self._key = _setting("OPENAI_API_KEY") or _NO_KEY
        else:
            raise ConfigError("Set OPENAI_API_KEY, or give model=StandIn() for a scripted model.")
        if not fits_in_header(self._key):
            raise ConfigError(
                "OPENAI_API_KEY holds a line break or a character that is not plain ASCII. "
                "Copy the key again."
            )
        try:
            self._origin = parse_url(self._url if "://" in self._url else "").origin
        except UrlError:
            raise ConfigError(
                "OPENAI_BASE_URL is not a URL. Write it like http://127.0.0.1:8081/v1."
            ) from None
        defaults = _DEFAULT_OPTIONS if self.model == DEFAULT_MODEL else {}
        self._seconds, self._options = seconds, defaults | _checked_options(options)

    async def complete(
        self, messages: list[Message], tools: list[ToolDefinition]
    ) -> tuple[Message, str]:
        """The assistant's message, and why it ended. Raises ModelError."""
        import httpx2  # `harness mcp` needs no client, and should not wait for one to import.
        import openai

        statuses: list[int] = []

        async def note_status(response: httpx2.Response) -> None:
            statuses.append(response.status_code)

        # Given a transport, the client takes no proxy from the environment.
        direct = httpx2.AsyncHTTPTransport() if is_loopback(self._url) else None
        http = openai.DefaultAsyncHttpxClient(
            transport=direct, event_hooks={"response": [note_status]}
        )
        # The client retries a rate limit or a server error. The time limit covers all its tries.
        client = openai.AsyncOpenAI(
            api_key=self._key, base_url=self._url, max_retries=3, timeout=None, http_client=http
        )
        body = self._options | {"tools": tools}
        if not tools:  # Options about tools are refused without them.
            body = {name: value for name, value in body.items() if "tool" not in name}
        try:
            async with client, asyncio.timeout(self._seconds):
                reply = await client.chat.completions.create(
                    model=self.model, messages=cast(Any, messages), extra_body=body
                )
            choice = reply.choices[0]
            return _message(choice.message.to_dict(warnings=False)), choice.finish_reason
        except TimeoutError:
            if statuses and statuses[-1] >= 400:
                raise self._refusal(statuses[-1], f"status {statuses[-1]}") from None
            raise ModelError(
                f"The model did not answer within {self._seconds:g} seconds. Ask again, or allow "
                "it longer with --timeout (timeout_seconds)."
            ) from None
        except openai.APIStatusError as error:
            raise self._refusal(error.status_code, f"{error.message} {error.code or ''}") from None
        except openai.APIConnectionError as error:
            cause = self._quote(str(error.__cause__ or error))
            raise ModelError(
                f"The connection to {self._origin} failed ({cause}). "
                "Check that it is running, and OPENAI_BASE_URL."
            ) from None
        except (openai.APIError, AttributeError, LookupError, TypeError, ValueError):
            raise ModelError(
                "The endpoint gave no answer that could be used. Check OPENAI_BASE_URL."
            ) from None

    def _refusal(self, status: int, text: str) -> ModelError:
        if status == 413 or (status not in _REMEDIES and _CONTEXT_FULL.search(text)):
            return ContextFull(
                "The question does not fit in the model's context, even alone. Shorten it, or "
                f"give the model a larger context. The endpoint said: {self._quote(text)}"
            )
        return ModelError(_REMEDIES.get(status, f"The endpoint failed: {self._quote(text)}"))

    def _quote(self, text: str) -> str:
        if self._key != _NO_KEY:
            text = mask(text, self._key, "[key]")
        return text[:300].strip()


def _setting(name: str) -> str:
    return os.environ.get(name, "").strip()


def _checked_options(options: Mapping[str, Any]) -> Json:
    try:
        copy: Json = json.loads(json.dumps({**options}, allow_nan=False))
    except (TypeError, ValueError):
        raise ConfigError(
            'options must be a table of JSON values, such as {"max_completion_tokens": 500}.'
        ) from None
    if reserved := sorted(copy.keys() & {"model", "messages", "tools", "stream"}):
        raise ConfigError(f"options cannot hold {reserved[0]}, which the agent sets. Remove it.")
    return copy


def _message(reply: Json) -> Message:
    """The model's message, in the one form that every endpoint accepts back."""
    content = reply.get("content") or reply.get("refusal") or ""
    if isinstance(content, list):
        content = "".join(part.get("text", "") for part in content)
    reasoning = {name: reply[name] for name in _REASONING_FIELDS if reply.get(name) is not None}
    message = cast(Message, {"role": "assistant", "content": str(content), **reasoning})
    if calls := reply.get("tool_calls"):
        message["tool_calls"] = [_tool_call(call) for call in calls[:MAX_PARALLEL_CALLS]]
    return message


def _tool_call(call: Json) -> ToolCall:
    """Fill in what is missing. The endpoint's own fields stay, since it may want them back."""
    function = call.get("function") or {}
    required: ToolCall = {
        "id": call.get("id") or f"call_{secrets.token_hex(6)}",
        "type": "function",
        "function": {
            "name": str(function.get("name")),
            "arguments": function.get("arguments") or "{}",
        },
    }
    return cast(ToolCall, {**call, **required})
