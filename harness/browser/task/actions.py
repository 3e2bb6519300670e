"""The interactive tools, each declared once.

To add one, declare it here and write its `do_` method in harness/guest/task/driver.py.
"""

import abc
import functools
import inspect
import logging
from collections.abc import Awaitable, Callable
from typing import Annotated, Any, Concatenate, ParamSpec

from harness import loop
from harness.browser import failures as results
from harness.browser.failures import field, refusal
from harness.browser.logins import Logins
from harness.browser.read.page import Window
from harness.browser.task import events as news
from harness.browser.task.page import TREE_CHARS, Acting
from harness.browser.task.screenshots import FORMATS, Screenshots
from harness.browser.task.uploads import Uploads
from harness.browser.tool_schema import (
    MAX_TREE,
    About,
    Find,
    Format,
    Links,
    Main,
    MaxChars,
    Offset,
    Tool,
    Url,
)
from harness.errors import ConfigError, Refusal
from harness.policy.pages import MAX_FINAL_URL
from harness.policy.urls import MAX_URL_LENGTH, parse_url
from harness.tunnel.frames import Json

P = ParamSpec("P")
Declared = Callable[Concatenate[Any, P], Awaitable[Json | None]]

WAIT_SECONDS, MAX_WAIT_SECONDS = 10, 60
TOOLS: dict[str, Tool] = {}
Ref = Annotated[str, About("An element's ref from the latest snapshot, such as 1e5.", longest=200)]
Dialog = Annotated[
    str, About("How to answer a confirm or prompt that this opens.", one_of=("accept", "dismiss"))
]
DialogText = Annotated[str | None, About("What to answer an accepted prompt.", longest=1000)]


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
    logins: Logins
    uploads: Uploads | None
    _acting: Acting
    _shots: Screenshots

    @tool()
    async def browser_open(self, url: Url) -> None:
        """Open a URL to work on. Returns its accessibility tree."""

    @tool(read_only=True)
    async def browser_snapshot(
        self,
        *,
        offset: Annotated[int | None, About("A next_offset.", between=(0, MAX_TREE))] = 0,
        max_chars: MaxChars = TREE_CHARS,
        find: Annotated[
            str | None, About("Give only the nodes that hold these words.", between=(0, 200))
        ] = None,
    ) -> Json:
        """The open page's accessibility tree, with refs to act on. Use `find` on a long page."""
        return await self._acting.look(Window(offset, max_chars, find=find, format="tree"))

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
        return await self._acting.look(Window(offset, max_chars, links, main, find, format))

    @tool()
    async def browser_click(
        self,
        ref: Ref,
        *,
        how: Annotated[str, About(one_of=("single", "double", "right"))] = "single",
        drag_to: Annotated[
            str | None, About("Drag it onto the element with this ref instead.", longest=200)
        ] = None,
        dialog: Dialog = "dismiss",
        dialog_text: DialogText = None,
    ) -> None:
        """Click, double-click or right-click an element, or drag it onto another."""

    @tool()
    async def browser_hover(
        self,
        ref: Ref,
        *,
        scroll: Annotated[
            str | None,
            About("Then scroll the list or page there.", one_of=("up", "down", "left", "right")),
        ] = None,
    ) -> None:
        """Move the mouse over an element, to open its menu or tip, or to scroll it."""

    @tool()
    async def browser_type(
        self,
        ref: Ref,
        text: Annotated[str, About("The new text.", longest=10_000)],
        *,
        submit: Annotated[bool, About("Press Enter afterwards.")] = False,
        dialog: Dialog = "dismiss",
        dialog_text: DialogText = None,
    ) -> None:
        """Replace the text in a field, key by key."""

    @tool()
    async def browser_select(
        self,
        ref: Ref,
        option: Annotated[
            str | list[str], About("Its label, or a list of all that are wanted.", longest=200)
        ],
        *,
        dialog: Dialog = "dismiss",
        dialog_text: DialogText = None,
    ) -> None:
        """Choose from a menu."""

    @tool()
    async def browser_press(
        self,
        key: Annotated[str, About("Such as Enter, Tab, Escape or Control+a.", longest=40)],
        *,
        ref: Annotated[str | None, About("Focus this element first.", longest=200)] = None,
        dialog: Dialog = "dismiss",
        dialog_text: DialogText = None,
    ) -> None:
        """Press a key."""

    @tool()
    async def browser_upload(
        self, ref: Ref, name: Annotated[str, About("The file's name, with no path.", longest=255)]
    ) -> Json:
        """Give a file from the operator's folder to a file field, or a button that wants one."""
        if self.uploads is None:
            raise Refusal(
                "upload_refused", "Uploads are not possible: the operator gave no folder."
            )
        file = await loop.blocking(self.uploads.read, name)
        return await self._acting.act("upload", {"ref": ref, **file})

    @tool(read_only=True)
    async def browser_wait(
        self,
        *,
        text: Annotated[str | None, About("Words that must appear.", between=(1, 200))] = None,
        gone: Annotated[str | None, About("Words that must go.", between=(1, 200))] = None,
        seconds: Annotated[
            float | None,
            About(f"At most; {WAIT_SECONDS} if not given.", between=(0, MAX_WAIT_SECONDS)),
        ] = None,
    ) -> Json:
        """Wait until words appear or go. With `seconds` alone, just wait."""
        if (
            (text, gone, seconds) == (None, None, None)
            or f"{text}".isspace()
            or f"{gone}".isspace()
        ):
            raise Refusal("invalid_argument", "Give words in text or gone, or else seconds.")
        return await self._acting.wait(text, gone, WAIT_SECONDS if seconds is None else seconds)

    @tool(read_only=True)
    async def browser_console(self) -> Json:
        """Console messages, page errors and failed requests since the last call of this tool."""
        listed = news.console(await self._acting.ask("console"))
        return listed | {"blocked": results.blocked(self._acting.visit.record)}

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
        answer = await self._acting.ask("screenshot", full_page=full_page)
        url = self._acting.judge(answer)[:MAX_URL_LENGTH]
        kept = await loop.blocking(self._shots.keep, field(answer, "image", str), format)
        return {"url": url, **kept, "blocked": results.blocked(self._acting.visit.record)}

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
        here = self._acting.judge(await self._acting.ask("where"))
        if not here.startswith("http") or parse_url(here, MAX_FINAL_URL).origin != login.origin:
            raise Refusal("wrong_origin", f"That login is for {login.origin} alone; open it first.")
        if state:
            self._acting.visit.vouch_for(state)
            return await self._acting.act("restore", {"origin": login.origin, "state": state})
        self._acting.visit.mask.add(login.password)
        secret = {"username": login.username, "password": login.password}
        return await self._acting.act("sign_in", {"origin": login.origin, **secret})

    @abc.abstractmethod
    async def acall(self, tool: str, /, **arguments: Any) -> Json: ...

    async def _carry_out(self, called: Tool, arguments: Json) -> Json:
        if arguments.get("dialog_text") is not None and arguments["dialog"] != "accept":
            raise Refusal("invalid_argument", 'dialog_text needs dialog="accept".')
        if arguments.get("drag_to") is not None and arguments["how"] != "single":
            raise Refusal("invalid_argument", "Give how or drag_to, and not both.")
        result: Json | None = await called.function(self, **arguments)
        return result or await self._acting.act(called.name.removeprefix("browser_"), arguments)
