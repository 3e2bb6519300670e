"""Tools that we did not write: a Python function, a command, or an MCP server."""

import ast
import asyncio
import contextlib
import hashlib
import itertools
import json
import re
from collections.abc import AsyncIterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from harness import loop
from harness.config import Kinds, check_table, check_texts, read_toml
from harness.errors import ConfigError, SandboxError
from harness.install import engine, images
from harness.lab.lab import Lab
from harness.lab.review import shell
from harness.lab.review.targets import Answer, Session
from harness.policy.allowlist import strings
from harness.resources import PACKAGE
from harness.sandbox.declaration import Declaration, SandboxBudget
from harness.sandbox.docker.provider import DockerProvider
from harness.sandbox.execute import destroy, start_safely
from harness.sandbox.provider import Process
from harness.tunnel.frames import Json, ProtocolError, parse_json

LIFE_SECONDS = 1800
_BUDGET = SandboxBudget(pids=512)
_KEEPER = ["sh", "-c", f"(sleep {LIFE_SECONDS}; kill $$) & while read line; do :; done"]
_KEYS: Kinds = {
    "image": str,
    "build": str,
    "command": list,
    "version_command": list,
    "environment": dict,
    "mcp": (dict, list),
}


@dataclass
class OutsideTarget:
    image: str | None
    command: list[str]
    session_type: type["_CommandSession"]
    files: dict[str, bytes] = field(default_factory=dict)
    environment: dict[str, str] = field(default_factory=dict)
    calls: list[Json] = field(default_factory=list)
    build: Path | None = None
    version: str = "not given"
    version_command: list[str] = field(default_factory=list)
    may_listen = True

    async def prepare(self, lab: Lab) -> Json:
        if build := self.build:
            self.image = await loop.blocking(lambda: images.build_once(engine.connect(), build))
        async with self._open(lab) as session:
            if self.version_command:
                asked = await shell.start(
                    session.container, self.version_command, session.environment
                )
                self.version = (await asyncio.wait_for(asked.finish(), 60))[1].strip()[:200]
            with contextlib.suppress(OSError, EOFError, ProtocolError):  # The review will say so.
                await asyncio.wait_for(session.begin(), 20)
        return {"image": self.image or lab.image, "tool": session.version or self.version}

    def session(self, lab: Lab) -> contextlib.AbstractAsyncContextManager[Session]:
        return self._open(lab)

    @contextlib.asynccontextmanager
    async def _open(self, lab: Lab) -> AsyncIterator["_CommandSession"]:
        network, image = lab.network, self.image or lab.image
        declaration = Declaration(image, network, LIFE_SECONDS, budget=_BUDGET)
        environment = {"ALLOWED_HOSTS": ",".join(lab.hosts), "ALLOWED_RANGES": str(lab.range)}
        container = await start_safely(DockerProvider(), declaration, _KEEPER)
        session = self.session_type(self, container, {**network.environment, **environment})
        try:
            unpacked = False
            with contextlib.suppress(OSError):
                unpacked = await shell.put_files(container, {**network.files, **self.files})
            if not unpacked:
                raise SandboxError(f"{image} cannot be reviewed: it needs sh, head, tar and grep.")
            yield session
        finally:
            if session.running:
                session.running.close()
            await destroy(container)


class _CommandSession:
    """The command runs once for each URL. What it prints is its answer."""

    def __init__(self, target: OutsideTarget, container: Process, environment: Json) -> None:
        self.target, self.container = target, container
        self.values = {"allowed_hosts": environment["ALLOWED_HOSTS"]}
        self.environment = environment | _fill(target.environment, self.values)
        self.running: shell.Command | None = None
        self.version = ""

    async def begin(self) -> None:
        """Start whatever stays running between calls."""

    async def ask(self, url: str) -> Answer:
        command = _fill(self.target.command, self.values | {"url": url})
        self.running = await shell.start(self.container, command, self.environment)
        code, output = await self.running.finish()
        text = output + self.running.errors.decode(errors="replace")
        return Answer(text, "died" if code and code >= 126 and code != 255 else "answered")

    async def call(self, url: str) -> Answer:
        try:
            if self.running is None:
                await self.begin()
            return await self.ask(url)
        except (OSError, EOFError, ProtocolError):
            last_words = self.running.errors.decode(errors="replace") if self.running else ""
            return Answer(last_words, "died")

    async def files_holding(self, text: str) -> list[str]:
        return await shell.find_files(self.container, text)

    async def _serve(self) -> shell.Command:
        command = _fill(self.target.command, self.values)
        self.running = await shell.start(self.container, command, self.environment, stdin=True)
        return self.running


class _FunctionSession(_CommandSession):
    async def begin(self) -> None:
        if problem := parse_json(await (await self._serve()).line()).get("broken"):
            raise ConfigError(
                f"The tool could not be loaded as a function of one URL: {problem:.500}\n"
                "Check the function's name. If a package is missing, give an --image that has it."
            )

    async def ask(self, url: str) -> Answer:
        assert self.running is not None
        await self.running.write(json.dumps(url).encode() + b"\n")
        return Answer(str(parse_json(await self.running.line()).get("text")))


class _McpSession(_CommandSession):
    """Just enough of MCP to call a tool: the SDK would run its server on the host."""

    async def begin(self) -> None:
        self._ids = itertools.count(1)
        await self._serve()
        client = {"name": "harness-review", "version": "1"}
        hello = {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": client}
        match await self._request("initialize", hello):
            case {"serverInfo": {"name": name, "version": number}} if (
                not self.target.version_command
            ):
                self.version = f"{name} {number}"[:200]
        await self._send({"method": "notifications/initialized"})

    async def ask(self, url: str) -> Answer:
        said = []
        for call in _fill(self.target.calls, self.values | {"url": url}):
            arguments = {"name": call["tool"], "arguments": call.get("arguments", {})}
            said.append(json.dumps(await self._request("tools/call", arguments)))
        return Answer("\n".join(said))

    async def _send(self, message: Json) -> None:
        assert self.running is not None
        await self.running.write(json.dumps({"jsonrpc": "2.0"} | message).encode() + b"\n")

    async def _request(self, method: str, parameters: Json) -> Any:
        assert self.running is not None
        await self._send(
            {"id": (number := next(self._ids)), "method": method, "params": parameters}
        )
        while True:
            if not (line := await self.running.line()).startswith(b"{"):
                continue
            message = parse_json(line)
            if "method" not in message and message.get("id") == number:
                return message.get("result", message.get("error"))
            if "method" in message and "id" in message:
                unknown = {"error": {"code": -32601, "message": "Method not found"}}
                reply: Json = {"result": {}} if message["method"] == "ping" else unknown
                await self._send({"id": message["id"], **reply})


def _fill(value: Any, values: dict[str, str]) -> Any:
    """Put {url} and {allowed_hosts} in, in one pass, wherever there is text."""
    if isinstance(value, dict):
        return {key: _fill(item, values) for key, item in value.items()}
    if isinstance(value, list):
        return [_fill(item, values) for item in value]
    if isinstance(value, str):
        return re.sub(r"\{(\w+)\}", lambda found: values.get(found[1], found[0]), value)
    return value


def from_toml(path: Path, image: str | None, requirements: Any = None) -> OutsideTarget:
    table = read_toml(path, _KEYS, ["command"])
    if "image" in table and "build" in table:
        raise ConfigError(f"{path}: give image or build, not both.")
    mcp = table.get("mcp", [])
    calls = [
        check_table(call, {"tool": str, "arguments": dict}, f"{path}, [mcp]", ["tool"])
        for call in (mcp if isinstance(mcp, list) else [mcp])
    ]
    command = strings(f"{path}: command", table["command"])
    if not command or "{url}" not in repr(calls or command):
        where = (
            'the arguments in [mcp], as in arguments = { url = "{url}" }' if calls else "command"
        )
        raise ConfigError(f"{path}: the tool is never given the URL. Put {{url}} in {where}.")
    check_texts(table.get("environment", {}), f"{path}, [environment]")
    return OutsideTarget(
        image or table.get("image"),
        command,
        _McpSession if calls else _CommandSession,
        environment=table.get("environment", {}),
        calls=calls,
        build=path.absolute().parent / table["build"] if "build" in table and not image else None,
        version_command=strings(f"{path}: version_command", table.get("version_command", [])),
    )


def from_function(
    path: Path, function: str, image: str | None, requirements: Any = None
) -> OutsideTarget:
    sources = _with_neighbours(path)
    files = {f"/tmp/tool/{file.relative_to(path.parent)}": data for file, data in sources.items()}
    files["/tmp/.runner.py"] = (PACKAGE / "guest" / "lab" / "runner.py").read_bytes()
    command = ["python3", "/tmp/.runner.py", f"/tmp/tool/{path.name}", function]
    digest = hashlib.sha256(b"".join(sources.values())).hexdigest()[:12]
    return OutsideTarget(
        image, command, _FunctionSession, files, version=f"{path.name} sha256:{digest}"
    )


def _with_neighbours(path: Path) -> dict[Path, bytes]:
    """The file, and the modules beside it that it imports. Nothing is run to find them."""
    sources: dict[Path, bytes] = {}
    waiting = [path]
    while waiting:
        if (file := waiting.pop()) in sources:
            continue
        try:
            sources[file] = file.read_bytes()
            tree = ast.parse(sources[file], file.name)
        except OSError as error:
            raise ConfigError(f"{file} cannot be read: {error.strerror}. Check the path.") from None
        except (SyntaxError, ValueError):
            continue  # The image's Python may be newer than ours, and will say if it is not.
        for node in ast.walk(tree):
            names = [alias.name for alias in node.names] if isinstance(node, ast.Import) else []
            names += [node.module] if isinstance(node, ast.ImportFrom) and node.module else []
            for top in (name.split(".")[0] for name in names):
                waiting += sorted(
                    [*path.parent.glob(f"{top}.py"), *path.parent.glob(f"{top}/**/*.py")]
                )
    return sources
