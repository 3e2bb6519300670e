"""Every tool that a model can be offered, for the agent and for MCP."""

import logging
from typing import Annotated

from harness.browser.browser import BROWSE_PAGE
from harness.browser.failures import SENTENCES
from harness.browser.task import task
from harness.browser.tool_schema import About, Tool
from harness.errors import SandboxError
from harness.sandbox.sandbox import Sandbox
from harness.tunnel.frames import Json


async def run_python(
    sandbox: Sandbox, code: Annotated[str, About("The program.", longest=100_000)]
) -> Json:
    """Run a Python program with no network, and return what it prints."""
    try:
        ran = await sandbox.aexecute(code)
    except SandboxError as error:
        logging.getLogger("harness").error("%s", error)
        return {"error": SENTENCES["no_sandbox"], "code": "no_sandbox", "blocked": []}
    return dict(vars(ran)) | {"status": ran.status.value}


TOOLS = {"browse_page": BROWSE_PAGE, "run_python": Tool.of(run_python, "python"), **task.Task.tools}
