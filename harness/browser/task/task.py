"""`Task`: driving one page through several calls, on the same sandbox and gateway as `Browser`.

This file is a task's life. Its tools are in actions.py.
"""

import asyncio
import contextlib
import math
import time
from pathlib import Path
from typing import Any, Self

from harness import loop
from harness.browser.browser import Browser
from harness.browser.failures import field, refusal
from harness.browser.logins import Logins
from harness.browser.read.page import MAX_ANSWER, masked
from harness.browser.task.actions import MAX_WAIT_SECONDS, TOOLS, Actions
from harness.browser.task.container import HeldContainer
from harness.browser.task.events import News
from harness.browser.task.page import Acting
from harness.browser.task.screenshots import Screenshots
from harness.browser.task.takeover import Screen
from harness.browser.task.uploads import Uploads
from harness.browser.tool_schema import Tool
from harness.browser.visit import listener
from harness.config import FilePath
from harness.errors import ConfigError, Refusal, require_number
from harness.tunnel.frames import Json, ProtocolError

_FATAL = ("protocol_error", "browser_crashed", "out_of_memory", "sandbox_lost")
_CUT_OFF = (
    "Since the last call the page reached a limit on connections or data and was cut off, so it "
    "may be out of date; browser_open loads it afresh."
)


class Task(Actions):
    """A container is claimed at the first call. Each tool returns a dict, as `browse_page` does."""

    def __init__(
        self,
        browser: Browser,
        *,
        logins: Logins | None = None,
        screenshots: FilePath = "screenshots",
        idle_seconds: float = 300,
        total_seconds: float = 1800,
        results: str = "full",
        uploads: FilePath | None = None,
    ) -> None:
        """With `results="changes"`, an action that stays on the page returns what changed.

        `uploads` is the folder whose files `browser_upload` may send.
        """
        if results not in ("full", "changes"):
            raise ConfigError(f'results must be "full" or "changes", not {results!r:.40}.')
        self.uploads = None if uploads is None else Uploads(uploads)
        require_number("idle_seconds", idle_seconds, 1, 86_400, whole=False)
        require_number("total_seconds", total_seconds, 1, 86_400, whole=False)
        self.browser, self._timing = browser, browser.timing
        self.logins, self._visit = logins or Logins(), browser.new_visit(strict=True)
        self._mask = self._visit.mask
        self._shots = Screenshots(Path(screenshots).absolute())
        self._deadlines, self._begun, self._closed = (idle_seconds, total_seconds), 0, False
        self._acting = Acting(self._ask, self._visit, self._timing, changes=results == "changes")
        self._cut_off = False
        self._held: HeldContainer | None = None
        self.screen = Screen(self._ask, self._on_input, self._visit.record)

    async def acall(self, tool: str, /, **arguments: Any) -> Json:
        """The async form of each tool, by its name."""
        if tool not in TOOLS:
            raise ConfigError(f"There is no tool {tool!r:.60}. Use {', '.join(TOOLS)}.")
        return await loop.arun(self._call(TOOLS[tool], arguments))

    def enroll(self, name: str, origin: str) -> None:
        """For the operator, never the model: store this task's signed-in state for `origin`."""
        if self._live() is None:
            raise ConfigError("No page is open. Open the site and sign in first.")
        if (old := self.logins.load(name)) and (old.password or old.header):
            raise ConfigError(f"The login {name} holds a password or a header. Use another name.")
        state = field(loop.run(self._ask("state")), "state", dict)
        self.logins.save(name, origin, state=state)

    @property
    def controlled(self) -> bool:
        """Whether a person has the browser, so that calls wait."""
        return not self.screen.agents.is_set()

    def take_control(self) -> None:
        loop.run(self.screen.give_control(person=True))

    def hand_back(self) -> None:
        loop.run(self.screen.give_control(person=False))

    def close(self) -> None:
        loop.run(self._close())

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def _live(self) -> HeldContainer | None:
        return self._held if self._held and self._held.live else None

    def _touch(self) -> None:
        if self._held:
            self._held.used = math.inf if self.controlled else time.monotonic()

    def _on_input(self) -> None:
        self._acting.kept.clear()
        self._touch()

    async def _close(self) -> None:
        self._acting.kept.clear()
        self._closed = True
        self.screen.agents.set()
        if self._held:
            await self._held.close()

    async def _ask(self, op: str, **arguments: object) -> Json:
        """What comes back has had the passwords taken out, before anything else is done to it."""
        if (held := self._live()) is None:
            raise refusal("task_ended")
        answer = await held.link.tunnel.call(op, arguments, MAX_ANSWER)
        kept = {key: answer.pop(key) for key in ("image", "state") if key in answer}
        return masked(answer, self._mask) | kept

    async def _call(self, tool: Tool, arguments: Json) -> Json:
        """Each call has the limits to itself, and so has each pause between two calls."""
        visit, record = self._visit, self._visit.record
        async with self.screen.turn:
            await self.screen.agents.wait()
            self._cut_off |= record.exhausted or record.crowded
            record.renew_limits()
            visit.listener = listener.get() or visit.listener  # It hears the pause after, too.
            self._acting.news = news = News(uploads=self.uploads is not None)
            try:
                result = visit.conclude(await self._attempt(tool, tool.check(arguments)))
            except Refusal as refused:
                result = visit.conclude(refused)
                if self._held and refused.code in _FATAL:
                    await self._held.close()
            finally:
                self._touch()
                record.clear()
            if "error" not in result:
                if self._cut_off and tool.name != "browser_open":
                    result["incomplete"] = f"{result.get('incomplete', '')} {_CUT_OFF}".strip()
                self._cut_off = False
            told = {} if result.get("code") in ("audit_failed", "protocol_error") else news.told
            return dict(self._mask(result | told))

    async def _attempt(self, tool: Tool, arguments: Json) -> Json:
        if self._visit.record.unlogged:  # In the pause. Refused now, before anything is done.
            raise refusal("audit_failed")
        if "url" in arguments:
            arguments["url"] = self._visit.check_url(arguments["url"])
        held = self._live() or await self._begin(tool)
        held.used = math.inf
        seconds = self._timing["timeout"] + MAX_WAIT_SECONDS * (tool.name == "browser_wait")
        async with self._visit.watching(held.link, seconds):
            return await self._carry_out(tool, arguments)

    async def _begin(self, tool: Tool) -> HeldContainer:
        if self._closed:
            raise refusal("closed")
        if tool.name != "browser_open":
            raise refusal("task_ended" if self._held else "no_page")
        self._held = HeldContainer(self.browser.containers, self._visit, *self._deadlines)
        await self._held.started()
        if self._begun:  # So that no ref from an earlier browser means anything in this one.
            with contextlib.suppress(OSError, ProtocolError):
                await asyncio.wait_for(self._ask("number_from", first=self._begun * 10_000), 10)
        self._begun += 1
        return self._held
