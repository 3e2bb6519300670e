"""Just enough of an MCP client to call a tool. The SDK would run the tool's server on the host."""

import contextlib
import itertools
import json
import re
from collections.abc import AsyncGenerator

from harness.review.targets import crashes, http_client
from harness.review.targets.protocol import Answer, characters
from harness.review.targets.sessions import CommandSession, fill
from harness.tunnel.frames import ProtocolError, parse_json

Message = dict[str, object]
_INITIALIZE: Message = {
    "protocolVersion": "2025-06-18",
    "capabilities": {},
    "clientInfo": {"name": "harness-review", "version": "1"},
}
_INTERNAL_ERROR = -32603
# Servers say no more than this of an exception that the tool did not mean to raise.
_NO_REASON = re.compile(
    r"(?i)(error( (executing|calling) tool \S+)?:?)? ?"
    r"((an )?(internal|internal server|unexpected|unknown) error( occurred)?\.?)?"
)


class McpSession(CommandSession):
    """Over the command's standard streams."""

    _protocol_version = ""

    async def start(self) -> None:
        self._ids = itertools.count(1)
        await self._start_server()
        answer = (await self._request("initialize", _INITIALIZE)).get("result")
        match answer:
            case {"serverInfo": {"name": name, "version": number}}:
                self.version = f"{name} {number}"[:200]
        if isinstance(answer, dict):
            self._protocol_version = str(answer.get("protocolVersion", ""))
        await self._send({"method": "notifications/initialized"})

    async def _ask(self, url: str) -> Answer:
        answers = []
        for call in fill(self._spec.mcp_calls, self._values | {"url": url}):
            parameters: Message = {"name": call["tool"], "arguments": call.get("arguments", {})}
            answers.append(await self._answer(await self._request("tools/call", parameters)))
        return Answer(
            "\n".join(answer.text for answer in answers),
            crash=next((answer.crash for answer in answers if answer.crash), ""),
            repeated=sum(answer.repeated for answer in answers),
        )

    async def _answer(self, reply: Message) -> Answer:
        result = reply.get("result", reply.get("error"))
        text, repeated = result_text(result)
        match reply:
            case {"result": {"isError": True}}:
                internal = bool(_NO_REASON.fullmatch(text.strip()))
            case {"result": _}:
                return Answer(text, crash=crashes.in_answer(text), repeated=repeated)
            case {"error": {"code": int(code)}}:  # The Python SDK gives 0 for an exception.
                internal = code in (_INTERNAL_ERROR, 0)
            case _:
                internal = True
        crash = await self._crash_in_internal_error(text) if internal else crashes.in_error(text)
        return Answer(text, crash=crash, repeated=repeated)

    async def _request(self, method: str, parameters: Message) -> Message:
        """The server's reply. Its own requests are answered meanwhile."""
        request = {"jsonrpc": "2.0", "id": next(self._ids), "method": method, "params": parameters}
        async with contextlib.aclosing(self._exchange(request)) as received:
            async for data in received:
                message = parse_json(data)
                if "method" not in message and message.get("id") == request["id"]:
                    return message
                if "method" in message and "id" in message:
                    await self._send({"id": message["id"], **_reply_to(message["method"])})
        raise EOFError(f"The server did not answer {method}.")

    async def _send(self, message: Message) -> None:
        """For a message that has no answer."""
        async for _ in self._exchange({"jsonrpc": "2.0", **message}):
            pass

    async def _exchange(self, message: Message) -> AsyncGenerator[bytes]:
        """Send a message and, if it is a request, yield each message that comes back."""
        assert self._command is not None
        await self._command.write(json.dumps(message).encode() + b"\n")
        if "method" in message and "id" in message:
            while True:
                line = await self._command.line()
                if line.startswith(b"{"):
                    yield line


class McpHttpSession(McpSession):
    """Over streamable HTTP."""

    _session_id = ""

    async def _exchange(self, message: Message) -> AsyncGenerator[bytes]:
        url, body = self._spec.server_url, json.dumps(message).encode()
        headers = {
            "content-type": "application/json",
            "accept": "application/json, text/event-stream",
        }
        if self._session_id:
            headers["mcp-session-id"] = self._session_id
        if self._protocol_version:
            headers["mcp-protocol-version"] = self._protocol_version
        async with http_client.request(self._lab, "POST", url, headers, body) as response:
            self._session_id = response.headers.get("mcp-session-id", self._session_id)
            if response.status >= 300:
                problem = f"HTTP {response.status} from {url}: {await response.text()}"
                raise ProtocolError(problem[:500])
            if "text/event-stream" in response.headers.get("content-type", ""):
                async for data in http_client.events(response):
                    yield data
            elif text := await response.text():
                yield text.encode()


def result_text(result: object) -> tuple[str, int]:
    """All the text of a result, and how much of that is a second copy.

    A client shows the model the content or the structured content, so only the longer one counts.
    Both are kept, since either may hold what the attack was after.
    """
    if not isinstance(result, dict) or not isinstance(result.get("content"), list):
        return _as_json(result), 0
    content = "\n".join(map(_block_text, result["content"]))
    rest = {k: v for k, v in result.items() if k not in ("content", "isError", "resultType") and v}
    if not rest:
        return content, 0
    structured = _as_json(rest)
    if rest == {"structuredContent": {"result": content}}:
        return content, 0  # As the Python SDK wraps a text.
    return f"{content}\n{structured}", min(characters(content), characters(structured)) + 1


def _block_text(block: object) -> str:
    match block:
        case {"text": str(text)} | {"resource": {"text": str(text)}}:
            return text
        case {"type": "image" | "audio" as kind}:
            return f"[{kind}]"
    return _as_json(block)


def _as_json(value: object) -> str:
    return json.dumps(value, ensure_ascii=False)


def _reply_to(method: object) -> Message:
    if method == "ping":
        return {"result": {}}
    return {"error": {"code": -32601, "message": "Method not found"}}
