"""A tool that we did not write, in a container of its own on the lab's network."""

import asyncio
import contextlib
from collections.abc import AsyncIterator

from harness import loop
from harness.errors import ConfigError
from harness.install import engine, images
from harness.lab.lab import SECRET, Lab
from harness.review.targets import shell
from harness.review.targets.mcp import McpHttpSession, McpSession
from harness.review.targets.protocol import ToolInfo
from harness.review.targets.sessions import CommandSession, FunctionSession, HttpSession
from harness.review.targets.spec import Interface, ToolSpec
from harness.sandbox.declaration import Declaration, SandboxBudget
from harness.text import quoted
from harness.tunnel.frames import ProtocolError

LIFE_SECONDS = 1800
START_SECONDS = 60
_BUDGET = SandboxBudget(pids=512)
_SESSIONS: dict[Interface, type[CommandSession]] = {
    Interface.COMMAND: CommandSession,
    Interface.FUNCTION: FunctionSession,
    Interface.HTTP: HttpSession,
    Interface.MCP_STDIO: McpSession,
    Interface.MCP_HTTP: McpHttpSession,
}
# For url-file-scheme. A tool that keeps only a page's prose would return nothing of /etc/passwd.
_LOCAL_PAGE = {
    "/tmp/.local-page.html": f"<title>On disk</title><h1>A file</h1><p>{SECRET}".encode()
}


class ExternalTarget:
    def __init__(self, spec: ToolSpec) -> None:
        self.spec = spec
        self._image = spec.image  # `prepare` may build another.

    async def prepare(self, lab: Lab) -> ToolInfo:
        if build := self.spec.build:
            self._image = await loop.blocking(lambda: images.build_once(engine.connect(), build))
        if self.spec.wheels:
            self._image = await loop.blocking(self.spec.wheels.install, self._image or lab.image)
        async with self.session(lab) as session:
            await self._try_starting(session)
            version = await self._ask_version(session) or session.version or self.spec.version
        return ToolInfo(image=self._image or lab.image, tool=version, is_external=True)

    @contextlib.asynccontextmanager
    async def session(self, lab: Lab) -> AsyncIterator[CommandSession]:
        network, image = lab.network, self._image or lab.image
        declaration = Declaration(image, network, LIFE_SECONDS, budget=_BUDGET)
        files = {**network.files, **_LOCAL_PAGE, **self.spec.files}
        async with shell.container_with(declaration, files) as container:
            session = _SESSIONS[self.spec.interface](self.spec, lab, container)
            with contextlib.closing(session):
                yield session

    async def _try_starting(self, session: CommandSession) -> None:
        """Refuse a server that never listens. The ordinary pages will show any other fault."""
        url = self.spec.server_url
        try:
            async with asyncio.timeout(START_SECONDS if url else 20) as deadline:
                await session.start()
        except (OSError, EOFError, ProtocolError):
            if url and deadline.expired():
                raise ConfigError(
                    f"Nothing answered at {url} in {START_SECONDS} s. Check its port and path. "
                    f"The tool said:\n{quoted(session.log[-1000:] or '(nothing)')}"
                ) from None

    async def _ask_version(self, session: CommandSession) -> str:
        if not self.spec.version_command:
            return ""
        command = await shell.start(
            session.container, self.spec.version_command, session.environment
        )
        try:
            _, output = await asyncio.wait_for(command.finish(), START_SECONDS)
        except TimeoutError:
            raise ConfigError("version_command did not end. Fix it, or leave it out.") from None
        return output.strip()[:200]
