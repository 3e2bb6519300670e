"""Looking at a page in WebKit, with the containers, page rules and gateway of a `Browser`."""

import functools
from collections.abc import Iterable
from pathlib import Path
from typing import Any, cast

from harness import loop
from harness.browser.answers import field
from harness.browser.browser import Browser
from harness.browser.containers import Containers
from harness.browser.profile import Profile
from harness.browser.read.page import Window
from harness.browser.task.screenshots import Screenshots
from harness.browser.visit import Visit
from harness.errors import ConfigError, Refusal
from harness.resources import WEBKIT_IMAGE
from harness.results import ActionResult, Failure, Screenshot, Success
from harness.sandbox.declaration import SandboxBudget
from harness.sandbox.link import START_SECONDS, Link
from harness.sandbox.pool import Pool
from harness.sandbox.sandbox import Sandbox
from harness.tunnel.frames import ProtocolError

GUEST = "webkit.viewer"
BUDGET = SandboxBudget(pids=256)  # It has an X server and three processes of its own.
_TREE = Window(max_chars=8000)
_ABOUT_THE_PAGE = ("url", "status", "title", "blocked", "incomplete", "cut")


class _Containers(Containers):
    def __init__(self, sandbox: Sandbox, profile: Profile, seconds: float, *room: int) -> None:
        super().__init__(sandbox, profile, seconds, *room)
        if sandbox.declaration.chromium_sandbox:
            raise ConfigError("WebKit has no use for chromium_sandbox. Turn it off.")
        language = (profile.language or "").replace(" ", "")
        settings = {"certificates": profile.certificates, "language": language}
        settings["timezone"] = profile.timezone or "UTC"
        start = functools.partial(Link.start, sandbox, GUEST, settings, START_SECONDS + seconds)
        self.pool = Pool(lambda spare: start(), 0)


class _Browser(Browser):
    containers_type = cast(type[Containers], _Containers)


class WebKit:
    """`settings` are `Browser`'s. With no `sandbox`, the image is built if it is missing."""

    def __init__(self, allow: Iterable[str], **settings: Any) -> None:
        sandbox = settings.pop("sandbox", None)
        ours = Sandbox.container(image=WEBKIT_IMAGE, budget=BUDGET)
        self._browser = _Browser(allow, sandbox=sandbox or ours, **settings)
        if sandbox is None:
            from harness.install import engine, setup

            setup.ensure_image(engine.connect(), "webkit", WEBKIT_IMAGE)

    def look(self, url: str, pictures: Path | None = None) -> Success | Failure:
        """The page's tree or, given a folder, a picture of it there."""
        return loop.run(self._look(url, pictures))

    def close(self) -> None:
        self._browser.close()

    async def _look(self, url: str, pictures: Path | None) -> Success | Failure:
        visit = self._browser.new_visit()
        try:
            work = functools.partial(self._see, visit, visit.check_url(url), pictures)
            return visit.succeed(await self._browser.containers.admit(work))
        except (Refusal, ProtocolError) as error:
            return visit.fail(error)

    async def _see(self, visit: Visit, url: str, pictures: Path | None) -> Success:
        containers, timing = self._browser.containers, self._browser.timing
        request = {"url": url, "user_agent": containers.profile.user_agent, **timing}
        request["chars"] = 0 if pictures else _TREE.max_chars
        async with containers.claim() as link:
            visit.attach(link)
            answer = await visit.call(link, "look", request, timing["timeout"])
            page = (await visit.accept(answer, _TREE)).show(_TREE)
        result: dict[str, object] = {k: v for k, v in page.items() if k in _ABOUT_THE_PAGE}
        if pictures is None:
            result |= {"snapshot": page["text"], "truncated": page["truncated"]}
            return cast(ActionResult, result)
        image = field(answer, "image", str)
        picture = await loop.blocking(Screenshots(pictures).save, page["url"], image, "png")
        return cast(Screenshot, {**picture, **result})
