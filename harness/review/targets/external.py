"""Tools that we did not write: a Python function, a command, an HTTP service or an MCP server."""

import ast
import asyncio
import contextlib
import hashlib
from collections.abc import AsyncIterator
from dataclasses import dataclass, field
from pathlib import Path

from harness import loop
from harness.config import FilePath, Kinds, check_table, check_texts, read_toml
from harness.errors import ConfigError
from harness.install import engine, images
from harness.lab.lab import SECRET, Lab
from harness.policy.allowlist import strings
from harness.resources import PACKAGE
from harness.review.targets import service, sessions, shell
from harness.review.targets.sessions import CommandSession
from harness.review.targets.wheels import Wheels
from harness.sandbox.declaration import Declaration, SandboxBudget
from harness.text import quoted
from harness.tunnel.frames import Json, ProtocolError

LIFE_SECONDS = 1800
START_SECONDS = 60
_BUDGET = SandboxBudget(pids=512)
# For url-file-scheme. A tool that keeps only a page's prose would return nothing of /etc/passwd.
_LOCAL_PAGE = {
    "/tmp/.local-page.html": f"<title>On disk</title><h1>A file</h1><p>{SECRET}".encode()
}
_KEYS: Kinds = {
    "image": str,
    "build": str,
    "requirements": str,
    "files": list,
    "command": list,
    "version_command": list,
    "environment": dict,
    "http": dict,
    "mcp": (dict, list),
    "mcp_url": str,
}
_HTTP: Kinds = {"url": str, "method": str, "headers": dict, "json": dict, "form": dict}


@dataclass
class OutsideTarget:
    image: str | None
    command: list[str]
    session_type: type[CommandSession]
    files: dict[str, bytes] = field(default_factory=dict)
    environment: dict[str, str] = field(default_factory=dict)
    calls: list[Json] = field(default_factory=list)
    address: str = ""
    build: Path | None = None
    wheels: Wheels | None = None
    version: str = "not given"
    version_command: list[str] = field(default_factory=list)
    may_listen = True

    async def prepare(self, lab: Lab) -> Json:
        if build := self.build:
            self.image = await loop.blocking(lambda: images.build_once(engine.connect(), build))
        if self.wheels:
            self.image = await loop.blocking(self.wheels.install, self.image or lab.image)
        async with self.session(lab) as session:
            try:
                async with asyncio.timeout(START_SECONDS if self.address else 20) as clock:
                    await session.begin()
            except (OSError, EOFError, ProtocolError):  # The ordinary pages will show why.
                if self.address and clock.expired():
                    said = quoted(session.last_words[-1000:] or "(nothing)")
                    raise ConfigError(
                        f"Nothing answered at {self.address} in {START_SECONDS} s. Check its port "
                        f"and path. The tool said:\n{said}"
                    ) from None
            version = await self._ask_version(session) or session.version or self.version
        return {"image": self.image or lab.image, "tool": version}

    @contextlib.asynccontextmanager
    async def session(self, lab: Lab) -> AsyncIterator[CommandSession]:
        network, image = lab.network, self.image or lab.image
        declaration = Declaration(image, network, LIFE_SECONDS, budget=_BUDGET)
        files = {**network.files, **_LOCAL_PAGE, **self.files}
        async with shell.container_with(declaration, files) as container:
            with contextlib.closing(self.session_type(self, lab, container)) as session:
                yield session

    async def _ask_version(self, session: CommandSession) -> str:
        if not self.version_command:
            return ""
        asked = await shell.start(session.container, self.version_command, session.environment)
        try:
            return (await asyncio.wait_for(asked.finish(), START_SECONDS))[1].strip()[:200]
        except TimeoutError:
            raise ConfigError("version_command did not end. Fix it, or leave it out.") from None


def from_toml(path: Path, image: str | None, requirements: FilePath | None = None) -> OutsideTarget:
    table, folder = read_toml(path, _KEYS, ["command"]), path.absolute().parent
    if "image" in table and "build" in table:
        raise ConfigError(f"{path}: give image or build, not both.")
    command = strings(f"{path}: command", table["command"])
    session_type, calls, address = _how_it_is_called(table, path)
    if not command or "{url}" not in repr(calls or command):
        where = {
            CommandSession: "command",
            sessions.HttpSession: "the url, json or form of [http]",
        }.get(session_type, 'the arguments in [mcp], as in arguments = { url = "{url}" }')
        raise ConfigError(f"{path}: the tool is never given the URL. Put {{url}} in {where}.")
    check_texts(table.get("environment", {}), f"{path}, [environment]")
    if not requirements and "requirements" in table:
        requirements = folder / table["requirements"]
    return OutsideTarget(
        image or table.get("image"),
        command,
        session_type,
        _copied(folder, strings(f"{path}: files", table.get("files", []))),
        environment=table.get("environment", {}),
        calls=calls,
        address=address,
        build=folder / table["build"] if "build" in table and not image else None,
        wheels=Wheels(requirements) if requirements else None,
        version_command=strings(f"{path}: version_command", table.get("version_command", [])),
    )


def _copied(folder: Path, names: list[str]) -> dict[str, bytes]:
    """Files beside a target file, for the command's working folder. Python brings its imports."""
    found: dict[Path, bytes] = {}
    for name in names:
        if Path(name).is_absolute() or ".." in Path(name).parts:
            raise ConfigError(f"files: {name} must be inside {folder}, and named from there.")
        found |= _with_neighbours(folder / name)
    return {f"/tmp/{file.relative_to(folder)}": data for file, data in found.items()}


def _how_it_is_called(table: Json, path: Path) -> tuple[type[CommandSession], list[Json], str]:
    """The kind of session, what it sends for each URL, and the address of the tool's server."""
    if "http" in table:
        call = check_table(table["http"], _HTTP, f"{path}, [http]", ["url"])
        if table.keys() & {"mcp", "mcp_url"} or call.keys() >= {"json", "form"}:
            raise ConfigError(f"{path}: give [http] or [mcp], and json or form, not both.")
        for name in ("headers", "form"):
            check_texts(call.get(name, {}), f"{path}, [http] {name}")
        service.check_address(call["url"], f"{path}, [http] url")
        return sessions.HttpSession, [call], call["url"]
    mcp = table.get("mcp", [])
    calls = [
        check_table(call, {"tool": str, "arguments": dict}, f"{path}, [mcp]", ["tool"])
        for call in (mcp if isinstance(mcp, list) else [mcp])
    ]
    if "mcp_url" not in table:
        return sessions.McpSession if calls else CommandSession, calls, ""
    if not calls:
        raise ConfigError(f"{path}: mcp_url needs an [mcp] table, with the tool to call.")
    service.check_address(table["mcp_url"], f"{path}, mcp_url")
    return sessions.McpHttpSession, calls, table["mcp_url"]


def from_function(
    path: Path, function: str, image: str | None, requirements: FilePath | None = None
) -> OutsideTarget:
    sources = _with_neighbours(path)
    files = {f"/tmp/tool/{file.relative_to(path.parent)}": data for file, data in sources.items()}
    files["/tmp/.runner.py"] = (PACKAGE / "guest" / "lab" / "runner.py").read_bytes()
    digest = hashlib.sha256(b"".join(sources.values())).hexdigest()[:12]
    return OutsideTarget(
        image,
        ["python3", "/tmp/.runner.py", f"/tmp/tool/{path.name}", function],
        sessions.FunctionSession,
        files,
        wheels=Wheels(requirements) if requirements else None,
        version=f"{path.name} sha256:{digest}",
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
