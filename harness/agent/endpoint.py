"""An OpenAI-compatible endpoint: what it takes, and a sentence for each way that it fails."""

import asyncio
import json
import os
import re
import secrets
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, cast

from harness.agent import fitting
from harness.agent.messages import (
    REASONING_FIELDS,
    Message,
    ToolCall,
    ToolDefinition,
    is_screenshot,
)
from harness.agent.stand_in import StandIn
from harness.errors import ConfigError, require_number
from harness.outbound import fits_in_header, mask, proxy_for
from harness.policy.urls import UrlError, parse_url
from harness.tunnel.frames import Json

DEFAULT_MODEL = "gpt-6-luna"
MAX_PARALLEL_CALLS = 16
_NO_KEY = "none"  # The client insists on a key, even for an endpoint that needs none.
_REMEDIES = {
    401: "The endpoint refused the key. Check OPENAI_API_KEY.",
    403: "The key may not use this model. Check its permissions.",
    404: "The endpoint has no such model. Check OPENAI_MODEL and OPENAI_BASE_URL.",
    429: "The endpoint's rate limit or quota is used up. Wait, or check the account's billing.",
}
_CONTEXT_FULL = re.compile(  # Endpoints share no error code for this.
    r"(?i)context[ _](length|window|size|limit)|(prompt|input) is too long|too many (input )?tokens"
    r"|maximum (prompt length|number of tokens)|token limit|reduce the length|too many images"
    r"|no user query found"  # Ollama has dropped the question, and the chat template misses it.
)
_TOO_LARGE = re.compile(r"(?i)request too large")  # A 429 for more than a whole minute's tokens.
_NO_PICTURES = re.compile(r"(?i)image|\bvision|multi-?modal|content\W* must be a string")
_WITHOUT_PICTURES = "This model takes no pictures, so it went on without the screenshot."
_CUT = (
    "The conversation was too long for the model's context, and its server dropped the start. The "
    "question is at the end, but the answer may miss what came before it. Give the model a "
    "larger context: in Ollama, set OLLAMA_CONTEXT_LENGTH."
)


class ModelError(Exception):
    """No answer came from the model. The message is for the user."""


class ContextFull(ModelError):
    """A shorter conversation may succeed."""


class _Refused(Exception):
    def __init__(self, status: int, text: str) -> None:
        self.status, self.text = status, text


@dataclass
class Reply:
    message: Message
    finish_reason: str
    prompt_tokens: int  # 0 if the endpoint does not say.
    from_ollama: bool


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
        self._seconds, self._options = seconds, _checked_options(options)
        self._takes_pictures, self._may_cut = True, False  # Until it shows otherwise.
        self._counts = fitting.TokenCounts()

    async def complete(
        self, messages: list[Message], tools: list[ToolDefinition], notes: list[str]
    ) -> Reply:
        """Adds to `notes` what the model did not get to see. Raises ModelError."""
        may_lose_picture = self._takes_pictures or is_screenshot(messages[-1])
        while True:
            shown = messages if self._takes_pictures else fitting.without_pictures(messages)
            sent = fitting.with_question_last(shown) if self._may_cut else shown
            try:
                reply = await self._request(fitting.in_turns(sent), tools)
            except _Refused as refused:
                self._give_way(refused, any(map(is_screenshot, shown)))
                continue
            if may_lose_picture and not self._takes_pictures:
                _add_once(notes, _WITHOUT_PICTURES)
            was_cut = self._counts.is_short(shown, tools, reply.prompt_tokens) or _is_full(reply)
            if was_cut:
                _add_once(notes, _CUT)
            self._may_cut |= was_cut or reply.from_ollama
            if not was_cut or sent == fitting.with_question_last(shown):
                return reply

    def _give_way(self, refused: _Refused, had_pictures: bool) -> None:
        """Change what the endpoint refused, from now on, or raise ModelError."""
        status, text = refused.status, refused.text
        if _is_too_long(status, text):
            raise ContextFull(
                "The question is more than the model takes at once, even alone. Shorten it, or "
                f"give the model a larger context. The endpoint said: {self._quote(text)}"
            ) from None
        if status == 400 and "reasoning_effort" in text and "reasoning_effort" not in self._options:
            self._options["reasoning_effort"] = "none"  # Some models take tools only so.
        elif had_pictures and _is_about_pictures(status, text):
            self._takes_pictures = False
        else:
            failed = f"The endpoint failed: {self._quote(text)}"
            raise ModelError(_REMEDIES.get(status, failed)) from None

    async def _request(self, messages: list[Message], tools: list[ToolDefinition]) -> Reply:
        import httpx2  # `harness mcp` needs no client, and should not wait for one to import.
        import openai

        statuses: list[int] = []

        async def on_response(response: httpx2.Response) -> None:
            statuses.append(status := response.status_code)
            if status >= 400:
                text = (await response.aread()).decode(errors="replace")
                if _is_too_long(status, text) or _is_about_pictures(status, text):
                    response.headers["x-should-retry"] = "false"  # Waiting would not cure it.

        try:  # Given a transport, the client does not look at the environment's other proxies.
            transport = httpx2.AsyncHTTPTransport(proxy=proxy_for(self._url))
        except (ImportError, ValueError, httpx2.InvalidURL):
            raise ModelError(
                f"The environment's proxy for {self._origin} cannot be used. Set HTTPS_PROXY (or "
                "HTTP_PROXY) to an http:// proxy, or name the host in NO_PROXY. For a socks5:// "
                "proxy, as in ALL_PROXY, run: pip install socksio"
            ) from None
        http = openai.DefaultAsyncHttpxClient(
            transport=transport, event_hooks={"response": [on_response]}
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
            return _reply(reply.to_dict(warnings=False))
        except TimeoutError:
            if statuses and statuses[-1] >= 400:
                raise _Refused(statuses[-1], f"status {statuses[-1]}") from None
            raise ModelError(
                f"The model did not answer within {self._seconds:g} seconds. Ask again, or allow "
                "it longer with --timeout (timeout_seconds)."
            ) from None
        except openai.APIStatusError as error:
            raise _Refused(error.status_code, f"{error.message} {error.code or ''}") from None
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

    def _quote(self, text: str) -> str:
        if self._key != _NO_KEY:
            text = mask(text, self._key, "[key]")
        return text[:300].strip()


def _is_too_long(status: int, text: str) -> bool:
    if status == 429:
        return bool(_TOO_LARGE.search(text))
    return status == 413 or (status not in _REMEDIES and bool(_CONTEXT_FULL.search(text)))


def _is_about_pictures(status: int, text: str) -> bool:
    """Not with any status: a rate limit's words may name a model that has "vision" in its name."""
    return status in (400, 404, 415, 422, 500) and bool(_NO_PICTURES.search(text))


def _is_full(reply: Reply) -> bool:
    """Ollama cuts one long message to its context, a power of two, or to just over half."""
    sizes = (1 << power for power in range(10, 19))
    return reply.from_ollama and any(-1 <= reply.prompt_tokens - size <= 3 for size in sizes)


def _add_once(notes: list[str], note: str) -> None:
    if note not in notes:
        notes.append(note)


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


def _reply(body: Json) -> Reply:
    choice, tokens = body["choices"][0], (body.get("usage") or {}).get("prompt_tokens")
    finish_reason = choice.get("finish_reason") or ""
    return Reply(
        _message(choice["message"], finish_reason == "length"),
        finish_reason,
        tokens if isinstance(tokens, int) else 0,
        body.get("system_fingerprint") == "fp_ollama",
    )


def _message(reply: Json, was_cut: bool) -> Message:
    """The model's message, in the one form that every endpoint accepts back."""
    content = reply.get("content") or reply.get("refusal") or ""
    if isinstance(content, list):
        content = "".join(part.get("text", "") for part in content)
    reasoning = {name: reply[name] for name in REASONING_FIELDS if reply.get(name) is not None}
    message = cast(Message, {"role": "assistant", "content": str(content), **reasoning})
    if calls := reply.get("tool_calls"):
        message["tool_calls"] = [_tool_call(call, was_cut) for call in calls[:MAX_PARALLEL_CALLS]]
    return message


def _tool_call(call: Json, was_cut: bool) -> ToolCall:
    """Fill in what is missing. The endpoint's own fields stay, since it may want them back."""
    function = call.get("function") or {}
    # A call that was cut off before its arguments must not run as one that has none.
    arguments = function.get("arguments") or ("{" if was_cut else "{}")
    required: ToolCall = {
        "id": call.get("id") or f"call_{secrets.token_hex(6)}",
        "type": "function",
        "function": {
            "name": str(function.get("name")),
            "arguments": arguments if isinstance(arguments, str) else json.dumps(arguments),
        },
    }
    return cast(ToolCall, {**call, **required})
