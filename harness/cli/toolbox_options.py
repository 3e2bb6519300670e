"""From options and a policy file to a toolbox, for `harness mcp` and `harness serve`."""

import argparse
import contextlib
from collections.abc import Callable
from typing import Any

from harness import loop
from harness.agent import Toolbox
from harness.agent.toolbox import lacks_folder
from harness.agent.tools import TOOLS
from harness.browser import Browser, Preview, Task
from harness.browser.policy_file import read_section
from harness.cli.policy_options import browser_settings
from harness.config import read_text
from harness.errors import ConfigError
from harness.install.system import say


def open_toolbox(
    arguments: argparse.Namespace,
    stack: contextlib.ExitStack,
    tell: Callable[[str], None] = say,
    **extra: Any,
) -> Toolbox:
    """`extra` replaces settings of the browser. All that is started is closed with `stack`."""
    settings: dict[str, Any] = {"warm": 1} | browser_settings(arguments) | extra
    tools = read_section(arguments.policy, "tools") | _given(arguments, "rules mode audit_log")
    if "rules" in tools:
        tools["rules"] = read_text(tools["rules"])
    if arguments.known_urls or "known_urls" in tools:
        tools["known_urls"] = [*tools.get("known_urls", []), *arguments.start]
    elif arguments.start:
        raise ConfigError("--start does nothing without --known-urls. Add that.")
    if app := read_section(arguments.policy, "preview"):
        sandbox = settings.get("sandbox")
        if sandbox and sandbox.name == "kubernetes":
            raise ConfigError(
                "[preview] runs on Docker only, and [sandbox] asks for Kubernetes. Remove one."
            )
        runtime = sandbox.declaration.runtime if sandbox else None
        preview = stack.enter_context(Preview(**app, runtime=runtime))
        tell(f"The app is at {preview.url} for you, and {preview.browser_url} for the agent.")
        browser = preview.browser(**settings)
        if "known_urls" in tools:
            tools["known_urls"].append(preview.browser_url)
    else:
        browser = Browser(**settings)
    stack.callback(browser.close)
    if tools.get("known_urls") == [] and arguments.command == "mcp":
        tell("No URL can be opened: an MCP server never sees the user's words. Give --start URL.")
    wanted = read_section(arguments.policy, "task") | _given(arguments, "results uploads")
    task = stack.enter_context(Task(browser, **wanted))
    names = [n.strip() for text in arguments.tools for n in text.split(",")] or tools.get(
        "offer", ["browse_page"]
    )
    everything = [n for n, t in TOOLS.items() if t.grant != "python" and not lacks_folder(n, task)]
    tools["offer"] = [one for name in names for one in (everything if name == "all" else [name])]
    # The same declaration as the browser's, and never the same container.
    grants = {"browser": browser, "python": browser.containers.sandbox, "task": task}
    toolbox = Toolbox(grants, **tools)
    # Not awaited: a client gives up on a server that is slow.
    loop.submit(browser.containers.pool.fill())
    return toolbox


def _given(arguments: argparse.Namespace, names: str) -> dict[str, Any]:
    return {name: getattr(arguments, name) for name in names.split() if getattr(arguments, name)}
