"""`harness serve`: the chat widget, served by Voilà. Each visit gets a kernel that calls `page`."""

import argparse
import contextlib
import json
import os
import secrets
import socket
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

from harness.agent import Agent, StandIn
from harness.agent.endpoint import has_model
from harness.browser.policy_file import read_section
from harness.cli.offline_sites import offline_settings
from harness.cli.policy_options import browser_settings
from harness.cli.toolbox_options import open_toolbox
from harness.display import chat
from harness.errors import ConfigError, require_number
from harness.files import write_whole
from harness.install.system import say

DEFAULT_HOSTS = ["example.com", "playwright.dev"]
ARGUMENTS_VARIABLE = "HARNESS_SERVE_ARGUMENTS"
kernel_stack = contextlib.ExitStack()  # Never closed: the containers end with the kernel.


def page() -> Any:
    """The chat of one visit. This runs in that visit's kernel."""
    saved = json.loads(os.environ[ARGUMENTS_VARIABLE])
    os.chdir(saved.pop("folder"))
    arguments = argparse.Namespace(**saved)
    notices: list[str] = []
    overrides = {}
    if not has_model():
        overrides = offline_settings(browser_settings(arguments), kernel_stack, notices.append)
    agent = make_agent(arguments, kernel_stack, notices.append, **overrides)
    return chat(agent, notice=" ".join(notices))


def make_agent(
    arguments: argparse.Namespace,
    stack: contextlib.ExitStack,
    notify: Callable[[str], None],
    **overrides: Any,
) -> Agent:
    settings = read_section(arguments.policy, "agent")
    if arguments.timeout is not None:
        require_number("--timeout", arguments.timeout, 0.1, 86_400, whole=False)
        settings["timeout_seconds"] = arguments.timeout
    model = None if has_model() else stack.enter_context(StandIn())
    return Agent(open_toolbox(arguments, stack, notify, **overrides), model=model, **settings)


def run(arguments: argparse.Namespace) -> int:
    from nbformat import v4

    from harness.cli.chat_auth import chat_path, make_server

    if not (arguments.allow or arguments.policy or arguments.any_public):
        arguments.allow = DEFAULT_HOSTS
    with contextlib.ExitStack() as stack:  # A mistake should show here, not in a web page.
        make_agent(arguments, stack, lambda notice: None, warm=0)
    try:
        socket.create_server(("127.0.0.1", arguments.port)).close()
    except (OSError, OverflowError):
        raise ConfigError(f"Port {arguments.port} cannot be used. Give another --port.") from None
    os.environ[ARGUMENTS_VARIABLE] = json.dumps(vars(arguments) | {"folder": os.getcwd()})
    os.environ["JUPYTER_PREFER_ENV_PATH"] = "1"
    cell = v4.new_code_cell("from harness.cli.serve import page\npage()")
    kernel = {"name": "python3", "display_name": "Python 3", "language": "python"}
    notebook = v4.new_notebook(cells=[cell], metadata={"kernelspec": kernel})
    token = secrets.token_hex(24) if arguments.token else ""
    say(f"The chat is at http://127.0.0.1:{arguments.port}{chat_path(token)} (Ctrl+C stops it).")
    if not token:
        say("With --no-token, any program or user on this machine can use it.")
    if not has_model():
        say("OPENAI_API_KEY is not set, so it runs on a scripted stand-in.")
    if read_section(arguments.policy, "preview"):
        say("Each visit starts its own copy of the app, and shows its address above the chat.")
    with tempfile.TemporaryDirectory() as folder:  # Voilà serves the files beside its notebook.
        write_whole(path := Path(folder) / "Agent.ipynb", v4.writes(notebook))
        make_server(path, arguments.port, token).start()
    return 0
