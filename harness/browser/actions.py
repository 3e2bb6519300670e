"""The interactive tools, each declared once, and what of the container's answer is believed.

To add one, declare it here and write its `do_` method in harness/guest/task/driver.py.
"""

import abc
import functools
import inspect
import logging
import re
from collections.abc import Awaitable, Callable
from typing import Annotated, Any, Concatenate, ParamSpec

from harness import loop
from harness.browser import results
from harness.browser.kept import KeptPages
from harness.browser.logins import Logins
from harness.browser.page import Page, Window
from harness.browser.results import field, refusal
from harness.browser.screenshots import FORMATS, Screenshots
from harness.browser.tools import About, Find, Format, Links, Main, MaxChars, Offset, Tool, Url
from harness.browser.visit import Visit
from harness.errors import ConfigError, Refusal
from harness.policy.masking import Mask
from harness.policy.pages import MAX_FINAL_URL
from harness.policy.urls import MAX_URL_LENGTH, parse_url
from harness.text import shorten, well_formed
from harness.tunnel.frames import Json, ProtocolError

P = ParamSpec("P")
Declared = Callable[Concatenate[Any, P], Awaitable[Json | None]]

TREE_CHARS = 8000
MAX_TABS = 8
TOOLS: dict[str, Tool] = {}
_TREE = Window(max_chars=TREE_CHARS)
Ref = Annotated[str, About("An element's ref from the latest snapshot, such as 1e5.", longest=200)]


def tool(
    *, read_only: bool = False
) -> Callable[[Declared[P]], Callable[Concatenate[Any, P], Json]]:
    """Declare a tool, and make its sync method. One with no body is left to the container."""

    def declare(function: Declared[P]) -> Callable[Concatenate[Any, P], Json]:
        TOOLS[function.__name__] = Tool.of(function, "task", read_only=read_only)
        signature = inspect.signature(function)

        @functools.wraps(function)
        def method(self: "Actions", /, *listed: P.args, **named: P.kwargs) -> Json:
            _, *given = signature.bind(self, *listed, **named).arguments.items()
            return loop.run(self.acall(function.__name__, **dict(given)))

        vars(method)["__signature__"] = signature.replace(return_annotation=Json)
        return method

    return declare


class Actions(abc.ABC):
    _visit: Visit
    _mask: Mask
    logins: Logins
    _shots: Screenshots
    _timing: Json
    _kept: KeptPages

    @tool()
    async def browser_open(self, url: Url) -> None:
        """Open a URL to work on. Returns its accessibility tree."""

    @tool(read_only=True)
    async def browser_snapshot(
        self, *, offset: Offset = 0, max_chars: MaxChars = TREE_CHARS
    ) -> Json:
        """The open page's accessibility tree, with refs to act on."""
        return await self._act("look", {}, Window(offset, max_chars))

    @tool(read_only=True)
    async def browser_read(
        self,
        *,
        offset: Offset = None,
        max_chars: MaxChars = 4000,
        links: Links = False,
        main: Main = False,
        find: Find = None,
        format: Format = "text",
    ) -> Json:
        """The open page's text. Use `find` for one fact and `main` for an article. ^ and _ mark
        raised and lowered text, ~~ struck text, and [ ] a picture.
        """
        return await self._act(
            "look", {}, Window(offset, max_chars, links, main, find, format), view="text"
        )

    @tool()
    async def browser_click(self, ref: Ref) -> None:
        """Click an element."""

    @tool()
    async def browser_type(
        self,
        ref: Ref,
        text: Annotated[str, About("The new text.", longest=10_000)],
        *,
        submit: Annotated[bool, About("Press Enter afterwards.")] = False,
    ) -> None:
        """Replace the text in a field."""

    @tool()
    async def browser_select(
        self, ref: Ref, option: Annotated[str, About("Its label.", longest=200)]
    ) -> None:
        """Choose from a menu."""

    @tool()
    async def browser_press(
        self, key: Annotated[str, About("Such as Enter, Tab, Escape or ArrowDown.", longest=40)]
    ) -> None:
        """Press a key."""

    @tool()
    async def browser_back(self) -> None:
        """Go back one page."""

    @tool()
    async def browser_tabs(self, *, select: int | None = None, close: int | None = None) -> None:
        """List the tabs, or switch to one or close one by its number."""

    @tool(read_only=True)
    async def browser_screenshot(
        self,
        *,
        format: Annotated[str, About(one_of=FORMATS)] = "png",
        full_page: Annotated[bool, About("Beyond the viewport too.")] = False,
    ) -> Json:
        """A picture of the open page, for what the tree cannot show."""
        self._shots.check_room()
        answer = await self._ask("screenshot", full_page=full_page)
        url = self._visit.check_answer(answer)[:MAX_URL_LENGTH]
        kept = await loop.blocking(self._shots.keep, field(answer, "image", str), format)
        return {"url": url, **kept, "blocked": results.blocked(self._visit.record)}

    @tool()
    async def browser_sign_in(
        self, name: Annotated[str, About("The login's name.", longest=64)]
    ) -> Json:
        """Sign in on the open page with a saved login. You never see the password."""
        try:
            login = self.logins.load(name)
            state = login.state_to_restore() if login and login.state else None
        except ConfigError as error:
            logging.getLogger("harness").error("%s", error)
            login = None
        if login is None or not (login.password or login.state):
            raise refusal("not_enrolled")
        here = self._visit.check_answer(await self._ask("where"))
        if parse_url(here, MAX_FINAL_URL).origin != login.origin:
            raise Refusal("wrong_origin", f"That login is for {login.origin} alone; open it first.")
        if state:
            self._visit.vouch_for(state)
            return await self._act("restore", {"origin": login.origin, "state": state})
        self._mask.add(login.password)
        secret = {"username": login.username, "password": login.password}
        return await self._act("sign_in", {"origin": login.origin, **secret})

    @abc.abstractmethod
    async def acall(self, tool: str, /, **arguments: Any) -> Json: ...

    @abc.abstractmethod
    async def _ask(self, op: str, **arguments: object) -> Json: ...

    async def _carry_out(self, called: Tool, arguments: Json) -> Json:
        if not called.read_only:
            self._kept.clear()
        result: Json | None = await called.function(self, **arguments)
        return result or await self._act(called.name.removeprefix("browser_"), arguments)

    async def _act(
        self, action: str, given: Json, window: Window = _TREE, view: str = "tree"
    ) -> Json:
        """The whole text comes to the host, and is cut only once it is masked.

        Cut first, a password could be read a few letters at a time.
        """
        record, request = self._visit.record, {"action": action, "view": view, "given": given}
        if page := self._kept.recall(window.key(view), window):
            page["blocked"] = results.blocked(record)
        else:
            self._kept.forget(window.key(view))
            answer = await self._ask("act", **request, options=window.options, **self._timing)
            whole = Page(answer, self._visit.check_answer(answer), record, window)
            self._kept.keep(window.key(view), whole)
            page, tabs = whole.show(window), field(answer, "tabs", list)[:MAX_TABS]
            if action == "tabs" or len(tabs) > 1:
                page["tabs"] = [_tab(number, tab) for number, tab in enumerate(tabs)]
        if view == "tree":
            page.pop("outline", None)
            page = {"snapshot" if key == "text" else key: value for key, value in page.items()}
        if record.stopped:
            page["stopped"] = f"A page or frame from {record.stopped} was stopped; see blocked."
        return page


def _tab(number: int, tab: object) -> Json:
    match tab:
        case [str(url), bool(current)]:
            url = shorten(well_formed(re.sub("//[^/]*@", "//", url, count=1)), 200)
            return {"tab": number, "url": url, "current": current}
    raise ProtocolError("a tab is not a URL and a flag")
