"""`Task`: driving one page through several calls, on the same sandbox and gateway as `Browser`.

A call goes from its tool here, to the page in page.py, to the container in container.py. To add a
tool, declare it here, and write its `do_` function in harness/guest/task/actions.py.
"""

from pathlib import Path
from typing import Annotated, Any, Literal, Self

from harness import loop
from harness.browser.browser import Browser
from harness.browser.logins import Logins
from harness.browser.read.awaiting import WaitFor
from harness.browser.read.page import Window
from harness.browser.task import keys
from harness.browser.task.calls import TOOLS, Calls, tool
from harness.browser.task.container import TaskContainer
from harness.browser.task.downloads import Downloads
from harness.browser.task.events import Events
from harness.browser.task.forms import Field, Forms
from harness.browser.task.page import TREE_CHARS, TaskPage
from harness.browser.task.screenshots import Screenshots
from harness.browser.task.signing_in import SigningIn
from harness.browser.task.takeover import Takeover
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
    Url,
)
from harness.config import FilePath
from harness.errors import ConfigError, Refusal, require_number
from harness.results import (
    ActionResult,
    ConsoleResult,
    DialogAnswer,
    ImageFormat,
    PageResult,
    Result,
    Screenshot,
)

WAIT_SECONDS = 10
LONGEST_WAIT = 50  # Most MCP clients give up on a call after 60 s.

Ref = Annotated[str, About("An element's ref from the latest snapshot, such as 1e5.", longest=200)]
TreeFind = Annotated[
    str | None, About("Give only the nodes that hold these words.", between=(0, 200))
]
Dialog = Annotated[DialogAnswer, About("How to answer a confirm or prompt that this opens.")]
DialogText = Annotated[str | None, About("What to answer an accepted prompt.", longest=1000)]


class Task:
    """A container is claimed at the first call. Each tool returns a dict, as `browse_page` does.

    The tools are written as `async def`, and `@tool` makes each a sync method. From async code,
    use `await task.acall("browser_open", url=...)`.
    """

    tools = TOOLS

    def __init__(
        self,
        browser: Browser,
        *,
        logins: Logins | None = None,
        screenshots: FilePath = "screenshots",
        idle_seconds: float = 300,
        total_seconds: float = 1800,
        results: Literal["full", "changes"] = "full",
        uploads: FilePath | None = None,
        downloads: FilePath | None = None,
    ) -> None:
        """With `results="changes"`, an action that stays on the page returns what changed.

        `uploads` is the folder whose files `browser_upload` may send, and `downloads` one in which
        to save what pages download. `logins` are by default the browser's.
        """
        if results not in ("full", "changes"):
            raise ConfigError(f'results must be "full" or "changes", not {results!r:.40}.')
        require_number("idle_seconds", idle_seconds, 1, 86_400, whole=False)
        require_number("total_seconds", total_seconds, 1, 86_400, whole=False)
        self.browser, self.logins = browser, logins or browser.logins
        self.uploads = None if uploads is None else Uploads(uploads)
        self._shots = Screenshots(Path(screenshots).absolute())
        self._visit = visit = browser.new_visit(for_task=True)
        self._events = Events(uploads=uploads is not None)
        self._container = TaskContainer(browser.containers, visit, idle_seconds, total_seconds)
        self._page = TaskPage(
            self._container,
            visit,
            self._events,
            browser.timing,
            only_changes=results == "changes",
            reading=browser.reading,
        )
        timeout = browser.timing["timeout"]
        self._signing_in = SigningIn(self._container, self._page, visit, timeout)
        self._downloads = Downloads(
            self._container, visit, self._events, downloads, timeout, browser.reading
        )
        note_typed = browser.observer.note_typed
        self._forms = Forms(self._page, visit, self._events, note_typed)
        self.takeover = Takeover(self._container, self._page, visit, note_typed)
        self._calls = Calls(
            self._container, visit, self._events, self._downloads, self.takeover, note_typed
        )
        loop.submit(browser.containers.expect_task(total_seconds))

    @tool()
    async def browser_open(
        self, url: Url, *, find: TreeFind = None, max_chars: MaxChars = TREE_CHARS
    ) -> ActionResult:
        """Open a URL to work on. Returns its accessibility tree."""
        return await self._page.open(url, Window(0, max_chars, find=find, format="tree"))

    @tool(read_only=True)
    async def browser_snapshot(
        self,
        *,
        offset: Annotated[int | None, About("A next_offset.", between=(0, MAX_TREE))] = 0,
        max_chars: MaxChars = TREE_CHARS,
        find: TreeFind = None,
    ) -> ActionResult:
        """The open page's accessibility tree, with refs to act on. Use `find` on a long page, or
        for a link's address.
        """
        return await self._page.snapshot(Window(offset, max_chars, find=find, format="tree"))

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
        wait_for: WaitFor = None,
        download: Annotated[
            str | None, About("Read this file from downloads instead.", longest=255)
        ] = None,
    ) -> PageResult:
        """The open page's text. Use `find` for one fact and `main` for an article. ^ and _ mark
        raised and lowered text, ~~ struck text, and [ ] a picture or a field's value.
        """
        window = Window(offset, max_chars, links, main, find, format)
        if download is not None:
            return await self._downloads.read(download, window)
        if wait_for and wait_for.strip():
            return await self._page.read_when(wait_for, window)
        return await self._page.read(window)

    @tool()
    async def browser_click(
        self,
        ref: Ref,
        *,
        how: Literal["single", "double", "right"] = "single",
        drag_to: Annotated[
            str | None, About("Drag it onto the element with this ref instead.", longest=200)
        ] = None,
        dialog: Dialog = "dismiss",
        dialog_text: DialogText = None,
    ) -> ActionResult:
        """Click, double-click or right-click an element, or drag it onto another."""
        if drag_to is not None and how != "single":
            raise Refusal("invalid_argument", "Give how or drag_to, and not both.")
        return await self._page.act(
            "click", ref=ref, how=how, drag_to=drag_to, dialog=dialog, dialog_text=dialog_text
        )

    @tool()
    async def browser_hover(
        self,
        ref: Ref,
        *,
        scroll: Annotated[
            Literal["up", "down", "left", "right"] | None,
            About("Then scroll the list or page there."),
        ] = None,
    ) -> ActionResult:
        """Move the mouse over an element, to open its menu or tip, or to scroll it."""
        return await self._page.act("hover", ref=ref, scroll=scroll)

    @tool()
    async def browser_type(
        self,
        ref: Ref,
        text: Annotated[str, About("The new text.", longest=10_000)],
        *,
        submit: Annotated[bool, About("Press Enter afterwards.")] = False,
        dialog: Dialog = "dismiss",
        dialog_text: DialogText = None,
    ) -> ActionResult:
        """Replace the text in a field or an editor, or set a slider."""
        return await self._page.act(
            "type", ref=ref, text=text, submit=submit, dialog=dialog, dialog_text=dialog_text
        )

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
    ) -> ActionResult:
        """Choose from a menu."""
        return await self._forms.select(
            ref=ref, option=option, dialog=dialog, dialog_text=dialog_text
        )

    @tool()
    async def browser_fill(self, fields: list[Field]) -> ActionResult:
        """Set several fields of any kind, in order. `not_set` lists any that were not."""
        return await self._forms.fill(fields)

    @tool()
    async def browser_press(
        self,
        key: Annotated[
            str,
            About("Such as Enter, Tab, Escape or Control+a.", longest=40, spelling=keys.canonical),
        ],
        *,
        ref: Annotated[str | None, About("Focus this element first.", longest=200)] = None,
        dialog: Dialog = "dismiss",
        dialog_text: DialogText = None,
    ) -> ActionResult:
        """Press a key."""
        return await self._page.act(
            "press", key=key, ref=ref, dialog=dialog, dialog_text=dialog_text
        )

    @tool()
    async def browser_upload(
        self,
        ref: Ref,
        name: Annotated[
            str | list[str],
            About("The file's name, with no path, or a list of all that are wanted.", longest=255),
        ],
    ) -> ActionResult:
        """Give a file from the operator's folder to a file field, or a button that wants one."""
        if self.uploads is None:
            reason = "Uploads are not possible: the operator gave no folder."
            raise Refusal("upload_refused", reason)
        names = [name] if isinstance(name, str) else name
        files = await loop.blocking(self.uploads.read_all, names)
        return await self._page.act("upload", ref=ref, files=files, add=isinstance(name, str))

    @tool(read_only=True)
    async def browser_wait(
        self,
        *,
        text: Annotated[str | None, About("Words that must appear.", between=(1, 200))] = None,
        gone: Annotated[str | None, About("Words that must go.", between=(1, 200))] = None,
        seconds: Annotated[
            float | None,
            About(f"At most; {WAIT_SECONDS} if not given.", between=(0, 60)),
        ] = None,
    ) -> ActionResult:
        """Wait until words appear or go. With `seconds` alone, just wait."""
        given = [words for words in (text, gone) if words is not None]
        if (not given and seconds is None) or any(map(str.isspace, given)):
            raise Refusal("invalid_argument", "Give words in text or gone, or else seconds.")
        seconds = WAIT_SECONDS if seconds is None else seconds
        if seconds > LONGEST_WAIT:
            self._events.add_notice(f"One call waits at most {LONGEST_WAIT} s.")
        try:  # The last look at a page that hangs would take its whole timeout.
            async with self._visit.record.approvals.timeout(LONGEST_WAIT + 5):
                return await self._page.wait(text, gone, min(seconds, LONGEST_WAIT))
        except TimeoutError:
            raise Refusal("timeout", "The page did not answer in time; take a snapshot.") from None

    @tool(read_only=True)
    async def browser_console(self) -> ConsoleResult:
        """Console messages, page errors and failed requests since the last call of this tool."""
        return await self._page.console()

    @tool()
    async def browser_back(self) -> ActionResult:
        """Go back one page."""
        return await self._page.act("back")

    @tool()
    async def browser_tabs(
        self, *, select: int | None = None, close: int | None = None
    ) -> ActionResult:
        """List the tabs, or switch to one or close one by its number."""
        return await self._page.act("tabs", select=select, close=close)

    @tool(read_only=True)
    async def browser_screenshot(
        self,
        *,
        format: ImageFormat = "png",
        full_page: Annotated[bool, About("Beyond the viewport too.")] = False,
    ) -> Screenshot:
        """A picture of the open page, for what the tree cannot show."""
        self._shots.check_room()
        return await self._page.screenshot(self._shots, format, full_page)

    @tool()
    async def browser_sign_in(
        self,
        name: Annotated[str, About("The login's name.", longest=64)],
        *,
        ref: Annotated[
            str | None, About("The password field, if there are several.", longest=200)
        ] = None,
    ) -> ActionResult:
        """Sign in on the open page with a saved login. You never see the password."""
        return await self._signing_in.sign_in(self.logins, name, ref)

    async def acall(self, tool: str, /, **arguments: Any) -> Result:
        """The async form of each tool, by its name."""
        if tool not in TOOLS:
            raise ConfigError(f"There is no tool {tool!r:.60}. Use {', '.join(TOOLS)}.")
        return await loop.arun(self._calls.run(self, TOOLS[tool], arguments))

    def enroll(self, name: str, origin: str) -> None:
        """For the operator, never the model: store this task's signed-in state for `origin`."""
        if not self._container.is_running:
            raise ConfigError("No page is open. Open the site and sign in first.")
        if (old := self.logins.load(name)) and (old.password or old.header):
            raise ConfigError(f"The login {name} holds a password or a header. Use another name.")
        self.logins.save(name, origin, state=loop.run(self._signing_in.state(origin)))

    @property
    def controlled(self) -> bool:
        """Whether a person has the browser, so that calls wait."""
        return self.takeover.person_has_control

    def take_control(self) -> None:
        loop.run(self.takeover.take_control())

    def hand_back(self) -> None:
        loop.run(self.takeover.hand_back())

    def close(self) -> None:
        loop.run(self._close())

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *exception: object) -> None:
        await loop.arun(self._close())

    async def _close(self) -> None:
        self._page.forget()
        try:
            await self._downloads.save_the_rest()
        finally:
            await self._container.close()
        await self.takeover.hand_back()  # Calls that were waiting now learn that it is closed.
