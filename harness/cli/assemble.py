"""From options and a policy file to a toolbox, for `harness mcp` and `harness serve`."""

import argparse
import contextlib
from typing import Any

from harness import loop
from harness.agent import Toolbox
from harness.agent.tools import TOOLS
from harness.browser import Browser, Preview, Task
from harness.browser.policy_file import read_section
from harness.cli.policy_options import browser_settings
from harness.config import read_text
from harness.errors import ConfigError
from harness.install.system import say


def open_toolbox(
    arguments: argparse.Namespace, stack: contextlib.ExitStack, **extra: Any
) -> Toolbox:
    """`extra` replaces settings of the browser. All that is started is closed with `stack`."""
    settings: dict[str, Any] = {"warm": 1} | browser_settings(arguments) | extra
    tools, task, app = (
        read_section(arguments.policy, name) for name in ("tools", "task", "preview")
    )
    names = [n.strip() for text in arguments.tools for n in text.split(",")] or tools.get(
        "offer", ["browse_page"]
    )
    everything = [name for name, tool in TOOLS.items() if tool.grant != "python"]
    tools["offer"] = [one for name in names for one in (everything if name == "all" else [name])]
    tools |= {
        key: getattr(arguments, key)
        for key in ("rules", "mode", "audit_log")
        if getattr(arguments, key)
    }
    if "rules" in tools:
        tools["rules"] = read_text(tools["rules"])
    if app:
        sandbox = settings.get("sandbox")
        if sandbox and sandbox.name == "kubernetes":
            raise ConfigError(
                "[preview] runs on Docker only, and [sandbox] asks for Kubernetes. Remove one."
            )
        runtime = sandbox.declaration.runtime if sandbox else None
        preview = stack.enter_context(Preview(**app, runtime=runtime))
        say(f"The app is at {preview.url} for you, and {preview.browser_url} for the agent.")
        browser = preview.browser(**settings)
    else:
        browser = Browser(**settings)
    stack.callback(browser.close)
    # The same declaration as the browser's, and never the same container.
    grants = {
        "browser": browser,
        "python": browser.containers.sandbox,
        "task": stack.enter_context(Task(browser, **task)),
    }
    toolbox = Toolbox(grants, **tools)
    loop.submit(
        browser.containers.pool.fill()
    )  # Not awaited: a client gives up on a server that is slow.
    return toolbox
