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


class Command(Attached):
    """A command in a running container."""

    identity: str
    errors = b""
    _unread = b""

    async def line(self) -> bytes:
        """The next line of standard output. Raises EOFError if there will be none."""
        while b"\n" not in self._unread:
            if len(self._unread) > MAX_OUTPUT:
                raise ProtocolError("a line is too long")
            self._unread += await self._output() or _raise(EOFError())
        line, _, self._unread = self._unread.partition(b"\n")
        return line

    async def finish(self) -> tuple[int | None, str]:
        """The exit code, and standard output. Output past the limit ends the wait."""
        with contextlib.closing(self):
            output = bytearray()
            while len(output) < MAX_OUTPUT and (data := await self._output()):
                output += data
        for _ in range(50):
            state = await loop.blocking(lambda: engine.connect().exec_inspect(self.identity))
            if not state["Running"] or len(output) >= MAX_OUTPUT:
                break
            await asyncio.sleep(0.02)
        return state["ExitCode"], output.decode(errors="replace")

    async def drain(self) -> None:
        """Keep the last of all that it prints, until it ends. Unread, a server would stall."""
        while data := await self._output():
            self.errors = (self.errors + data)[-8000:]

    async def _output(self) -> bytes:
        while True:
            stream, data = await self.read()
            await asyncio.sleep(0)
            if stream == STDOUT:
                return data
            self.errors = (self.errors + data)[-8000:]


def _raise(error: Exception) -> bytes:
    raise error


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
        running = Command(api.exec_start(made["Id"], socket=True))
        running.identity = made["Id"]
        return running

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
        said = b""
        with contextlib.suppress(OSError):
            async with asyncio.timeout(60):
                await container.write(archive.getvalue())
                _, said = await container.read()
        if said != b"ready\n":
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
        _, found = await (
            await start(container, ["grep", "-rlsF", "-D", "skip", text, "/tmp"])
        ).finish()
    except APIError:  # The engine's word for a container that is going depends on the moment.
        running: dict[str, Any] = {"id": cast(Container, container).id, "status": "running"}
        if await loop.blocking(lambda: engine.connect().containers(filters=running)):
            raise
        return []  # It has been destroyed, with all that it held.
    return [path for path in found.splitlines() if path.startswith("/tmp/")][:10]
