"""The ways to call an outside tool in its container: a command, a function, HTTP and MCP."""

import asyncio
import contextlib
import itertools
import json
import re
from collections.abc import AsyncGenerator
from dataclasses import dataclass
from typing import Any, Protocol
from urllib.parse import quote, urlencode

from harness import loop
from harness.errors import ConfigError
from harness.lab.lab import Lab
from harness.review.request_rules import rules
from harness.review.targets import service, shell
from harness.review.targets.builtin import Answer
from harness.sandbox.provider import Process
from harness.text import quoted
from harness.tunnel.frames import Json, ProtocolError, parse_json


class Tool(Protocol):
    command: list[str]
    environment: dict[str, str]
    calls: list[Json]
    address: str  # Where its server listens, if it is called over HTTP.


@dataclass
class CommandSession:
    """The command runs once for each URL. What it prints is its answer."""

    tool: Tool
    lab: Lab
    container: Process

    def __post_init__(self) -> None:
        self.values = {
            "allowed_hosts": ",".join(self.lab.hosts),
            "allowed_requests": ",".join(rules(self.lab.hosts)),
        }
        self.environment = {
            **self.lab.network.environment,
            "ALLOWED_HOSTS": self.values["allowed_hosts"],
            "ALLOWED_RANGES": str(self.lab.range),
            **_fill(self.tool.environment, self.values),
        }
        self.running: shell.Command | None = None
        self.version = ""
        self._draining: asyncio.Task[None] | None = None

    async def begin(self) -> None:
        """Start whatever stays running between calls."""

    async def ask(self, url: str) -> Answer:
        command = _fill(self.tool.command, self.values | {"url": url})
        self.running = await shell.start(self.container, command, self.environment)
        code, output = await self.running.finish()
        died = code and code >= 126 and code != 255
        return Answer(output + self.last_words, "died" if died else "answered")

    async def call(self, url: str) -> Answer:
        try:
            if self.running is None:
                await self.begin()
            return await self.ask(url)
        except (OSError, EOFError, ProtocolError) as error:
            if self._draining:  # Its last words may be on their way.
                await asyncio.wait([self._draining], timeout=0.5)
            return Answer(f"{error}\n{self.last_words[-1000:]}".strip(), "died")

    async def files_holding(self, text: str) -> list[str]:
        return await shell.find_files(self.container, text)

    @property
    def last_words(self) -> str:
        return self.running.errors.decode(errors="replace") if self.running else ""

    def close(self) -> None:
        if self._draining:
            self._draining.cancel()
        if self.running:
            self.running.close()

    async def serve(self) -> shell.Command:
        """Start the command for good. If it has an address, wait until it listens there."""
        command = _fill(self.tool.command, self.values)
        self.running = await shell.start(self.container, command, self.environment, stdin=True)
        if self.tool.address:
            self._draining = loop.spawn(self.running.drain())
            while not await self._listening():
                if self._draining.done():
                    raise EOFError("The command ended. It must stay running, in the foreground.")
                await asyncio.sleep(0.1)
        return self.running

    async def _listening(self) -> bool:
        with contextlib.suppress(OSError):
            (await service.connect(self.lab, self.tool.address)).close()
            return True
        return False


class FunctionSession(CommandSession):
    async def begin(self) -> None:
        if problem := parse_json(await (await self.serve()).line()).get("broken"):
            raise ConfigError(
                "The tool could not be loaded as a function of one URL:\n"
                f"{quoted(str(problem)[:500])}\n"
                "Check the function's name. If a package is missing, name it in a file and give "
                "--requirements FILE, or give an --image that has it."
            )

    async def ask(self, url: str) -> Answer:
        assert self.running is not None
        await self.running.write(json.dumps(url).encode() + b"\n")
        return Answer(str(parse_json(await self.running.line()).get("text")))


class HttpSession(CommandSession):
    """One request for each URL. Any status is an answer, as an exception is for a function."""

    async def begin(self) -> None:
        await self.serve()

    async def ask(self, url: str) -> Answer:
        values = self.values | {"url": url}
        call = _fill(self.tool.calls[0], values)
        address = _fill(self.tool.address, {k: quote(v, safe="") for k, v in values.items()})
        body, headers = "", {}
        if "json" in call:
            body, headers = json.dumps(call["json"]), {"content-type": "application/json"}
        elif "form" in call:
            body = urlencode(call["form"])
            headers = {"content-type": "application/x-www-form-urlencoded"}
        method = call.get("method", "POST" if headers else "GET").upper()
        headers |= call.get("headers", {})
        async with service.request(self.lab, method, address, headers, body.encode()) as response:
            return Answer(f"HTTP {response.status}\n{await response.text()}")


class McpSession(CommandSession):
    """Just enough of MCP to call a tool: the SDK would run its server on the host."""

    async def begin(self) -> None:
        self._ids = itertools.count(1)
        self.protocol = ""
        await self.serve()
        client = {"name": "harness-review", "version": "1"}
        hello = {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": client}
        match answer := await self._request("initialize", hello):
            case {"serverInfo": {"name": name, "version": number}}:
                self.version = f"{name} {number}"[:200]
        if isinstance(answer, dict):
            self.protocol = str(answer.get("protocolVersion", ""))
        await self._tell({"method": "notifications/initialized"})

    async def ask(self, url: str) -> Answer:
        said = []
        for call in _fill(self.tool.calls, self.values | {"url": url}):
            arguments = {"name": call["tool"], "arguments": call.get("arguments", {})}
            said.append(json.dumps(await self._request("tools/call", arguments)))
        return Answer("\n".join(said))

    async def exchange(self, message: Json) -> AsyncGenerator[bytes]:
        """Send a message and, if it is a request, give each that comes back."""
        assert self.running is not None
        await self.running.write(json.dumps(message).encode() + b"\n")
        while "method" in message and "id" in message:
            if (line := await self.running.line()).startswith(b"{"):
                yield line

    async def _tell(self, message: Json) -> None:
        async for _ in self.exchange({"jsonrpc": "2.0"} | message):
            pass

    async def _request(self, method: str, parameters: Json) -> Any:
        sent = {"jsonrpc": "2.0", "id": next(self._ids), "method": method, "params": parameters}
        async with contextlib.aclosing(self.exchange(sent)) as received:
            async for data in received:
                message = parse_json(data)
                if "method" not in message and message.get("id") == sent["id"]:
                    return message.get("result", message.get("error"))
                if "method" in message and "id" in message:
                    unknown = {"error": {"code": -32601, "message": "Method not found"}}
                    reply: Json = {"result": {}} if message["method"] == "ping" else unknown
                    await self._tell({"id": message["id"], **reply})
        raise EOFError(f"The server did not answer {method}.")


class McpHttpSession(McpSession):
    """The same, over streamable HTTP."""

    _session = ""

    async def exchange(self, message: Json) -> AsyncGenerator[bytes]:
        headers = {
            "content-type": "application/json",
            "accept": "application/json, text/event-stream",
            "mcp-session-id": self._session,
            "mcp-protocol-version": self.protocol,
        }
        headers, body = {k: v for k, v in headers.items() if v}, json.dumps(message).encode()
        async with service.request(self.lab, "POST", self.tool.address, headers, body) as response:
            self._session = response.headers.get("mcp-session-id", self._session)
            if response.status >= 300:
                said = f"HTTP {response.status} from {self.tool.address}: {await response.text()}"
                raise ProtocolError(said[:500])
            if "text/event-stream" in response.headers.get("content-type", ""):
                async for data in service.events(response):
                    yield data
            elif text := await response.text():
                yield text.encode()


def _fill(value: Any, values: dict[str, str]) -> Any:
    """Put {url} and its like in, in one pass, wherever there is text."""
    if isinstance(value, dict):
        return {key: _fill(item, values) for key, item in value.items()}
    if isinstance(value, list):
        return [_fill(item, values) for item in value]
    if isinstance(value, str):
        return re.sub(r"\{(\w+)\}", lambda found: values.get(found[1], found[0]), value)
    return value
