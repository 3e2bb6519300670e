"""Calling an external tool in its container: as a command, as a function, or over HTTP."""

import asyncio
import contextlib
import json
import re
from typing import TypeVar, cast
from urllib.parse import quote, urlencode

from harness import loop
from harness.errors import ConfigError
from harness.lab.lab import Lab
from harness.review.request_rules import rules_for
from harness.review.targets import crashes, http_client, shell
from harness.review.targets.protocol import Answer
from harness.review.targets.spec import ToolSpec
from harness.sandbox.provider import Process
from harness.text import quoted
from harness.tunnel.frames import ProtocolError, parse_json

T = TypeVar("T")
_WAIT_FOR_LOG = 0.5


class CommandSession:
    """The command runs once for each URL. What it prints is its answer.

    The other kinds of session replace `start` and `_ask`.
    """

    def __init__(self, spec: ToolSpec, lab: Lab, container: Process) -> None:
        self.container = container
        self.version = ""  # What the tool says of itself when it starts, if anything.
        self._spec, self._lab = spec, lab
        self._values = {
            "allowed_hosts": ",".join(lab.hosts),
            "allowed_requests": ",".join(rules_for(lab.hosts)),
        }
        self.environment = {
            **lab.network.environment,
            "ALLOWED_HOSTS": self._values["allowed_hosts"],
            "ALLOWED_RANGES": str(lab.range),
            **fill(spec.environment, self._values),
        }
        self._command: shell.Command | None = None
        self._draining: asyncio.Task[None] | None = None

    @property
    def log(self) -> str:
        """The end of what the tool has printed, other than its answers."""
        return self._command.log.decode(errors="replace") if self._command else ""

    async def start(self) -> None:
        """Start whatever stays running between calls."""

    async def call(self, url: str) -> Answer:
        try:
            if self._command is None:
                await self.start()
            if self._command:
                self._command.log = b""  # So that it is this call's.
            return await self._ask(url)
        except (OSError, EOFError, ProtocolError) as error:
            if self._draining:  # The end of its log may still be on its way.
                await asyncio.wait([self._draining], timeout=_WAIT_FOR_LOG)
            return Answer(f"{error}\n{self.log[-1000:]}".strip(), "died")

    async def files_holding(self, text: str) -> list[str]:
        return await shell.find_files(self.container, text)

    def close(self) -> None:
        if self._draining:
            self._draining.cancel()
        if self._command:
            self._command.close()

    async def _ask(self, url: str) -> Answer:
        words = fill(self._spec.command, self._values | {"url": url})
        self._command = await shell.start(self.container, words, self.environment)
        code, output = await self._command.finish()
        # A shell gives these for a command that could not be run, or that a signal ended.
        text = output + self.log[-8000:]
        if code is not None and 126 <= code < 255:
            return Answer(text, "died")
        return _answer(text, is_error=bool(code))

    async def _crash_in_internal_error(self, text: str) -> str:
        """A server may keep the exception from its client, and only log it."""
        assert self._command is not None
        if self._draining:
            await asyncio.sleep(_WAIT_FOR_LOG)
        else:
            await self._command.read_log(_WAIT_FOR_LOG)
        return crashes.in_internal_error(text, self.log)

    async def _start_server(self) -> shell.Command:
        """Start the command for good. If it has an address, wait until it listens there."""
        words = fill(self._spec.command, self._values)
        self._command = await shell.start(self.container, words, self.environment, stdin=True)
        if self._spec.server_url:
            self._draining = loop.spawn(self._command.drain())
            while not await self._is_listening():
                if self._draining.done():
                    raise EOFError("The command ended. It must stay running, in the foreground.")
                await asyncio.sleep(0.1)
        return self._command

    async def _is_listening(self) -> bool:
        with contextlib.suppress(OSError):
            (await http_client.connect(self._lab, self._spec.server_url)).close()
            return True
        return False


class FunctionSession(CommandSession):
    """The command is guest/lab/function_runner.py, which answers each line with a line."""

    async def start(self) -> None:
        runner = await self._start_server()
        if problem := parse_json(await runner.line()).get("broken"):
            raise ConfigError(
                "The tool could not be loaded as a function of one URL:\n"
                f"{quoted(str(problem)[:500])}\n"
                "Check the function's name. If a package is missing, name it in a file and give "
                "--requirements FILE, or give an --image that has it."
            )

    async def _ask(self, url: str) -> Answer:
        assert self._command is not None
        await self._command.write(json.dumps(url).encode() + b"\n")
        reply = parse_json(await self._command.line())
        return _answer(str(reply.get("text")), is_error=bool(reply.get("raised")))


class HttpSession(CommandSession):
    """One request for each URL. Any status is an answer, as an exception is for a function."""

    async def start(self) -> None:
        await self._start_server()

    async def _ask(self, url: str) -> Answer:
        assert self._spec.http_call is not None
        values = self._values | {"url": url}
        call = fill(self._spec.http_call, values)
        encoded = {name: quote(value, safe="") for name, value in values.items()}
        address = fill(self._spec.server_url, encoded)
        method, body, headers = "GET", "", {}
        if "json" in call:
            method, body = "POST", json.dumps(call["json"])
            headers["content-type"] = "application/json"
        elif "form" in call:
            method, body = "POST", urlencode(call["form"])
            headers["content-type"] = "application/x-www-form-urlencoded"
        method = call.get("method", method).upper()
        headers |= call.get("headers", {})
        async with http_client.request(self._lab, method, address, headers, body.encode()) as reply:
            text = f"HTTP {reply.status}\n{await reply.text()}"
        if reply.status in (500, 503):  # The server's own fault. 502 and 504 are the site's.
            return Answer(text, crash=await self._crash_in_internal_error(text))
        return _answer(text, is_error=reply.status >= 400)


def _answer(text: str, *, is_error: bool) -> Answer:
    return Answer(text, crash=crashes.in_error(text) if is_error else crashes.in_answer(text))


def fill(template: T, values: dict[str, str]) -> T:
    """Replace {url} and its like wherever there is text, in one pass: a URL may hold braces."""
    filled: object = template
    if isinstance(template, dict):
        filled = {key: fill(item, values) for key, item in template.items()}
    elif isinstance(template, list):
        filled = [fill(item, values) for item in template]
    elif isinstance(template, str):
        filled = re.sub(r"\{(\w+)\}", lambda found: values.get(found[1], found[0]), template)
    return cast(T, filled)
