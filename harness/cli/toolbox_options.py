"""From options and a policy file to a toolbox, for `harness mcp` and `harness serve`."""

import argparse
import contextlib
import tempfile
from collections.abc import Callable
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
from harness.sandbox.sandbox import Sandbox


def open_toolbox(
    arguments: argparse.Namespace,
    stack: contextlib.ExitStack,
    notify: Callable[[str], None] = say,
    **overrides: Any,
) -> Toolbox:
    """`overrides` replace settings of the browser. All that is started is closed with `stack`."""
    settings: dict[str, Any] = {"warm": 1} | browser_settings(arguments) | overrides
    tools = _tool_settings(arguments)
    if app := read_section(arguments.policy, "preview"):
        preview = stack.enter_context(_preview(app, settings.get("sandbox")))
        notify(f"The app is at {preview.url} for you, and {preview.browser_url} for the agent.")
        browser = preview.browser(**settings)
        if "known_urls" in tools:
            tools["known_urls"].append(preview.browser_url)
    else:
        browser = Browser(**settings)
    stack.callback(browser.close)
    if tools.get("known_urls") == [] and arguments.command == "mcp":
        notify("No URL can be opened: an MCP server never sees the user's words. Give --start URL.")
    task_settings = _section(arguments, "task", "results", "uploads", "downloads")
    tools["offer"] = _expand_all(tools["offer"], with_upload="uploads" in task_settings)
    # Python gets the same declaration as the browser, and never the same container.
    grants: dict[str, Any] = {"browser": browser, "python": browser.containers.sandbox}
    if Task.tools.keys() & tools["offer"]:  # A task keeps a container of its own warm.
        if "screenshots" not in task_settings:  # A client may start us anywhere, even in /.
            folder = tempfile.TemporaryDirectory(prefix="harness-screenshots-")
            task_settings["screenshots"] = stack.enter_context(folder)
        grants["task"] = stack.enter_context(Task(browser, **task_settings))
    toolbox = Toolbox(grants, **tools)
    # Not awaited: a client gives up on a server that is slow.
    loop.submit(browser.containers.pool.fill())
    return toolbox


def _section(arguments: argparse.Namespace, name: str, *options: str) -> dict[str, Any]:
    """A section of the policy file, in which each of these options replaces its key if given."""
    given = {option: value for option in options if (value := vars(arguments)[option])}
    return read_section(arguments.policy, name) | given


def _tool_settings(arguments: argparse.Namespace) -> dict[str, Any]:
    tools = _section(arguments, "tools", "rules", "mode", "audit_log")
    if "rules" in tools:
        tools["rules"] = read_text(tools["rules"])
    if arguments.known_urls or "known_urls" in tools:
        tools["known_urls"] = [*tools.get("known_urls", []), *arguments.start]
    elif arguments.start:
        raise ConfigError("--start does nothing without --known-urls. Add that.")
    if arguments.tools:
        tools["offer"] = [name.strip() for text in arguments.tools for name in text.split(",")]
    tools.setdefault("offer", ["browse_page"])
    return tools


def _preview(settings: dict[str, Any], sandbox: Sandbox | None) -> Preview:
    if sandbox and sandbox.name == "kubernetes":
        raise ConfigError(
            "[preview] runs on Docker only, and [sandbox] asks for Kubernetes. Remove one."
        )
    return Preview(**settings, runtime=sandbox.declaration.runtime if sandbox else None)


def _expand_all(names: list[str], *, with_upload: bool) -> list[str]:
    """Replace "all" with every browser tool that can be offered."""
    every_tool = [
        name
        for name, tool in TOOLS.items()
        if tool.grant != "python" and (with_upload or name != "browser_upload")
    ]
    expanded = []
    for name in names:
        expanded += every_tool if name == "all" else [name]
    return expanded
