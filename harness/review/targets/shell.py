"""Running commands in a tool's container, whose image need have no Python."""

import asyncio
import contextlib
import io
import tarfile
from collections.abc import AsyncIterator, Mapping, Sequence
from typing import Any, cast

from docker.errors import APIError

from harness import loop
from harness.errors import SandboxError
from harness.install import engine
from harness.sandbox.declaration import Declaration
from harness.sandbox.docker.attach import Attached
from harness.sandbox.docker.provider import Container, DockerProvider
from harness.sandbox.execute import destroy, start_safely
from harness.sandbox.provider import STDOUT, Process
from harness.tunnel.frames import ProtocolError

MAX_OUTPUT = 16 << 20
_MAX_LOG = 32_000


class Command(Attached):
    """A command in a running container."""

    def __init__(self, exec_id: str, socket: object) -> None:
        super().__init__(socket)
        self.log = b""  # The end of its standard error, and of its output if that is drained.
        self._exec_id = exec_id
        self._unread = b""

    async def line(self) -> bytes:
        """The next line of standard output. Raises EOFError if there will be none."""
        while b"\n" not in self._unread:
            if len(self._unread) > MAX_OUTPUT:
                raise ProtocolError("a line is too long")
            if not (data := await self._output()):
                raise EOFError
            self._unread += data
        line, _, self._unread = self._unread.partition(b"\n")
        return line

    async def finish(self) -> tuple[int | None, str]:
        """The exit code, and standard output. Output past the limit ends the wait."""
        with contextlib.closing(self):
            output = bytearray()
            while len(output) < MAX_OUTPUT and (data := await self._output()):
                output += data
        for _ in range(50):  # The engine learns the exit code a little after the output ends.
            state = await loop.blocking(lambda: engine.connect().exec_inspect(self._exec_id))
            if not state["Running"] or len(output) >= MAX_OUTPUT:
                break
            await asyncio.sleep(0.02)
        return state["ExitCode"], output.decode(errors="replace")

    async def drain(self) -> None:
        """Keep the last of all that it prints, until it ends. Unread, a server would stall."""
        while data := await self._output():
            self.log = (self.log + data)[-_MAX_LOG:]

    async def read_log(self, seconds: float) -> None:
        """Take in what it prints for so long. Its log can arrive after its answer."""
        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout(seconds):
                while len(self._unread) < MAX_OUTPUT and (data := await self._output()):
                    self._unread += data

    async def _output(self) -> bytes:
        while True:
            stream, data = await self.read()
            await asyncio.sleep(0)  # A flood of output must not starve the other runs.
            if stream == STDOUT:
                return data
            self.log = (self.log + data)[-_MAX_LOG:]


async def start(
    container: Process,
    command: Sequence[str],
    environment: Mapping[str, str] | None = None,
    *,
    stdin: bool = False,
) -> Command:
    # It waits for a line, since output that comes with the engine's reply would be lost.
    script = 'read go; exec "$@"' + ("" if stdin else " </dev/null")

    def attach() -> Command:
        api, wrapped = engine.connect(), ["sh", "-c", script, "sh", *command]
        made = api.exec_create(
            cast(Container, container).id, wrapped, stdin=True, environment=dict(environment or {})
        )
        return Command(made["Id"], api.exec_start(made["Id"], socket=True))

    running = await loop.blocking(attach)
    await running.write(b"\n")
    return running


@contextlib.asynccontextmanager
async def container_with(
    declaration: Declaration, files: Mapping[str, bytes]
) -> AsyncIterator[Process]:
    """An idle container, with these files under /tmp. It ends at its deadline, or with us."""
    archive = io.BytesIO()
    with tarfile.open(fileobj=archive, mode="w") as tar:
        for path, content in files.items():
            entry = tarfile.TarInfo(path.removeprefix("/tmp/"))
            entry.size = len(content)
            tar.addfile(entry, io.BytesIO(content))
    script = (
        "exec 2>/dev/null; command -v grep >&2 && command -v sleep >&2 || exit\n"
        f"head -c {archive.tell()} | tar -xmf - -C /tmp && echo ready || exit\n"
        f"(sleep {declaration.timeout_seconds:.0f}; kill $$) & while read line; do :; done"
    )
    container = await start_safely(DockerProvider(), declaration, ["sh", "-c", script])
    try:
        greeting = b""
        with contextlib.suppress(OSError):
            async with asyncio.timeout(60):
                await container.write(archive.getvalue())
                _, greeting = await container.read()
        if greeting != b"ready\n":
            raise SandboxError(
                f"{declaration.image} cannot be reviewed: it needs sh, head, tar, grep and sleep."
            )
        yield container
    finally:
        await destroy(container)


async def find_files(container: Process, text: str) -> list[str]:
    """The files in a container's scratch space that hold `text`, once its call is over."""
    await asyncio.sleep(1)  # For a download to land, or the container to go.
    try:
        grep = await start(container, ["grep", "-rlsF", "-D", "skip", text, "/tmp"])
        _, found = await grep.finish()
    except APIError:  # The error for a container that is going varies, so ask if it runs.
        running: dict[str, Any] = {"id": cast(Container, container).id, "status": "running"}
        if await loop.blocking(lambda: engine.connect().containers(filters=running)):
            raise
        return []  # It has been destroyed, with all that it held.
    return [path for path in found.splitlines() if path.startswith("/tmp/")][:10]
