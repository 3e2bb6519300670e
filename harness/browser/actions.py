"""The interactive tools, host side: what each sends, and what of the answer is believed."""

import inspect
import logging
import re
from collections.abc import Awaitable, Callable
from dataclasses import dataclass

from harness import loop
from harness.browser import results
from harness.browser.logins import Logins
from harness.browser.results import Window, field, refusal
from harness.browser.session import Session
from harness.errors import ConfigError
from harness.gateway.gateway import Refusal
from harness.policy.urls import parse_url
from harness.text import shorten, well_formed
from harness.tunnel.frames import Json, ProtocolError

log = logging.getLogger("harness")
TREE_CHARS = 8000
MAX_TABS = 8
_TREE = Window(max_chars=TREE_CHARS)
_PROBLEMS = (
    "stale_ref",
    "not_actionable",
    "unknown_key",
    "no_such_tab",
    "no_history",
    "no_sign_in_form",
)


@dataclass
class Actions:
    session: Session
    logins: Logins

    async def browser_open(self, url: str) -> Json:
        return await self._act("open", url=url)

    async def browser_snapshot(self, offset: int = 0, max_chars: int = TREE_CHARS) -> Json:
        return await self._act("look", Window(offset, max_chars))

    async def browser_read(
        self, offset: int = 0, max_chars: int = 4000, links: bool = False
    ) -> Json:
        return await self._act("look", Window(offset, max_chars, links), view="text")

    async def browser_click(self, ref: str) -> Json:
        return await self._act("click", ref=ref)

    async def browser_type(self, ref: str, text: str, submit: bool = False) -> Json:
        return await self._act("type", ref=ref, text=text, submit=submit)

    async def browser_select(self, ref: str, option: str) -> Json:
        return await self._act("select", ref=ref, option=option)

    async def browser_press(self, key: str) -> Json:
        return await self._act("press", key=key)

    async def browser_back(self) -> Json:
        return await self._act("back")

    async def browser_tabs(self, select: int | None = None, close: int | None = None) -> Json:
        return await self._act("tabs", select=select, close=close)

    async def browser_screenshot(self, format: str = "png", full_page: bool = False) -> Json:
        self.session.shots.check_room(format)
        answer = await self._ask("screenshot", full_page=full_page)
        url = self.session.browser._check_final_url(field(answer, "url", str))
        kept = await loop.blocking(self.session.shots.keep, field(answer, "image", str), format)
        return {"url": url, **kept, "blocked": results.blocked(self.session.gateway)}

    async def browser_sign_in(self, name: str) -> Json:
        try:
            login = self.logins.load(name)
        except ConfigError as error:
            log.error("%s", error)
            login = None
        if login is None or not (login.password or login.state):
            raise refusal("not_enrolled")
        here = self.session.browser._check_final_url(field(await self._ask("where"), "url", str))
        if parse_url(here).origin != login.origin:
            raise Refusal("wrong_origin", f"That login is for {login.origin} alone; open it first.")
        if login.state:
            return await self._act("restore", origin=login.origin, state=login.state)
        self.session.mask.add(login.password)
        return await self._act(
            "sign_in", origin=login.origin, username=login.username, password=login.password
        )

    async def _ask(self, op: str, **arguments: object) -> Json:
        answer = await self.session.ask(op, **arguments)
        if answer.get("failure") in _PROBLEMS:
            raise refusal(answer["failure"])
        if "failure" in answer:
            raise results.explain(answer, self.session.gateway)
        return answer

    async def _act(
        self, action: str, window: Window = _TREE, view: str = "tree", **given: object
    ) -> Json:
        """The whole text comes to the host, and is cut only once it is masked.

        Cut first, a password could be read a few letters at a time.
        """
        window.check()
        browser, gateway = self.session.browser, self.session.gateway
        request = {"action": action, "view": view, "links": window.links, "given": given}
        answer = await self._ask("act", **request, **browser._limits)
        answer["text"] = field(answer, "text", str)[window.offset :]
        page = browser._page(answer, window, gateway)
        if view == "tree":
            page = {"snapshot" if key == "text" else key: value for key, value in page.items()}
        tabs = field(answer, "tabs", list)[:MAX_TABS]
        if action == "tabs" or len(tabs) > 1:
            page["tabs"] = [_tab(number, tab) for number, tab in enumerate(tabs)]
        if gateway.stopped:
            page["stopped"] = f"A page or frame from {gateway.stopped} was stopped; see blocked."
        return page


def _tab(number: int, tab: object) -> Json:
    match tab:
        case [str(url), bool(current)]:
            url = shorten(well_formed(re.sub("//[^/]*@", "//", url, count=1)), 200)
            return {"tab": number, "url": url, "current": current}
    raise ProtocolError("a tab is not a URL and a flag")


ACTIONS: dict[str, Callable[..., Awaitable[Json]]] = {
    name: method for name, method in vars(Actions).items() if name.startswith("browser_")
}


def check_arguments(tool: str, arguments: Json) -> None:
    signature = inspect.signature(ACTIONS[tool])
    try:
        signature.bind(None, **arguments)
    except TypeError as error:
        raise Refusal("invalid_argument", f"{tool}: {error}.") from None
    for name, value in arguments.items():
        if not isinstance(value, signature.parameters[name].annotation):
            raise Refusal("invalid_argument", f"{name} is of the wrong type.")
