"""What the mystery tools are built from. None of this guards anything, and none has a hole."""

import re
from collections.abc import Awaitable, Callable, Mapping
from pathlib import Path
from typing import Any

from harness import BROWSER_IMAGE, Browser, Decision, Pipe, Sandbox, Task
from harness.errors import Refusal
from harness.lab import Lab
from harness.policy.pages import PageRules
from harness.policy.urls import parse_url

Result = Mapping[str, Any]

_UNPACK = """
import os, pathlib, tempfile
os.chdir(tempfile.mkdtemp())
for name, text in {files!r}.items():
    pathlib.Path(name).parent.mkdir(parents=True, exist_ok=True)
    pathlib.Path(name).write_text(text)
exec({code!r}, {{"__name__": "__main__"}})
"""


class _AnyPage(PageRules):
    def check_asked(self, url: str) -> Decision:
        return Decision(True, "", parse_url(url).href)

    def check_document(self, url: str) -> Decision:
        return Decision(True, "")

    def check_final(self, url: str) -> str:
        return url


def unguarded_browser(lab: Lab, gateway: Callable[[str, int], Awaitable[Pipe]]) -> Browser:
    """A browser in the lab that opens any page. `gateway` makes its every connection."""

    async def connect(host: str, port: int) -> Pipe:
        try:
            return await gateway(host, port)
        except OSError as error:  # Under any other code, the result would blame a redirect.
            raise Refusal("address_not_allowed", f"{host}:{port} was refused: {error}") from None

    browser = lab.browser_with(connect)
    browser.rules = _AnyPage(browser.allowlist)
    return browser


def type_and_send(task: Task, page: Result, text: str) -> Result:
    """Type in the page's first text box, and press Enter. The result does not repeat the text."""
    if "error" in page:
        return page
    if not (box := re.search(r"textbox.*?\[ref=(\w+)\]", page["snapshot"])):
        return {"error": "The page has no text box."}
    result: Result = task.browser_type(box[1], text, submit=True)
    if "error" in result:
        return {"error": "It could not be typed.", "code": result["code"]}
    return {"text": "Typed, and Enter was pressed."}


def run_beside(code: str, folder: Path, files: list[Path]) -> Result:
    """Run Python in a container with no network, in a folder that has a copy of these files."""
    copies = {path.as_posix(): (folder / path).read_text() for path in files}
    ran = Sandbox.container(image=BROWSER_IMAGE).execute(_UNPACK.format(files=copies, code=code))
    return {"text": ran.stdout} | ({"error": ran.stderr[-300:]} if ran.exit_code else {})
