"""`harness serve`: the chat widget, served by Voilà. Each visit gets a kernel that calls `page`."""

import argparse
import contextlib
import json
import os
import socket
import tempfile
from pathlib import Path
from typing import Any

from harness.agent import Agent, StandIn
from harness.agent.agent import has_model
from harness.browser.policy_file import read_section
from harness.cli.assemble import open_toolbox
from harness.cli.policy_options import browser_settings
from harness.display import chat
from harness.errors import ConfigError
from harness.files import write_whole
from harness.install.system import say
from harness.lab import Lab
from harness.policy.allowlist import parse_entry
from harness.policy.urls import as_address

EXAMPLE = ["example.com", "playwright.dev"]
_ARGUMENTS = "HARNESS_SERVE_ARGUMENTS"
_open = contextlib.ExitStack()  # For the kernel's life. Its containers end with it.


def page() -> Any:
    saved = json.loads(os.environ[_ARGUMENTS])
    os.chdir(saved.pop("folder"))
    arguments = argparse.Namespace(**saved)
    settings, notice, extra = read_section(arguments.policy, "agent"), "", {}
    if not has_model():
        approved = [parse_entry(entry).host for entry in browser_settings(arguments)["allow"]]
        lab = _open.enter_context(
            Lab([h for h in approved if "." in h and not as_address(h)] or EXAMPLE)
        )
        settings["model"], extra = _open.enter_context(StandIn()), lab.browser_settings()
        del extra["sandbox"]  # That is the policy file's to choose.
        notice = f"No API key is set. The sites are the lab's, posing as {', '.join(lab.hosts)}."
    return chat(Agent(open_toolbox(arguments, _open, **extra), **settings), notice=notice)


def refuse_other_sites(request: Any, **notebook: Any) -> None:
    """A visit starts a kernel and containers, so not even an <img> elsewhere may cause one."""
    from tornado.web import HTTPError

    if request.request.headers.get("Sec-Fetch-Site", "none") not in ("none", "same-origin"):
        raise HTTPError(403, "Type this address into the browser; do not follow a link to it.")


def run(arguments: argparse.Namespace) -> int:
    from nbformat import v4
    from traitlets.config import Config
    from voila.app import Voila

    if not arguments.allow and not arguments.policy and not arguments.any_public:
        arguments.allow = EXAMPLE
    with contextlib.ExitStack() as stack:  # A mistake should show here, not in a web page.
        toolbox = open_toolbox(arguments, stack, warm=0)
        Agent(
            toolbox, model=stack.enter_context(StandIn()), **read_section(arguments.policy, "agent")
        )
    try:
        socket.create_server(("127.0.0.1", arguments.port)).close()
    except (OSError, OverflowError):
        raise ConfigError(f"Port {arguments.port} cannot be used. Give another --port.") from None
    os.environ[_ARGUMENTS] = json.dumps(vars(arguments) | {"folder": os.getcwd()})
    os.environ["JUPYTER_PREFER_ENV_PATH"] = "1"
    cell = v4.new_code_cell("from harness.cli.serve import page\npage()")
    kernel = {"name": "python3", "display_name": "Python 3", "language": "python"}
    notebook = v4.new_notebook(cells=[cell], metadata={"kernelspec": kernel})
    config = Config()
    config.Voila.update(
        ip="127.0.0.1", port=arguments.port, port_retries=0, open_browser=False, log_level="ERROR"
    )
    config.Voila.tornado_settings = {
        "headers": {"Content-Security-Policy": "frame-ancestors 'none'"},
        "allow_remote_access": False,  # Check the Host header, against DNS rebinding.
    }
    config.VoilaConfiguration.prelaunch_hook = refuse_other_sites
    config.MappingKernelManager.update(cull_idle_timeout=1800, cull_interval=60)
    say(f"The chat is at http://127.0.0.1:{arguments.port}/ (Ctrl+C stops it).")
    if not has_model():
        say("OPENAI_API_KEY is not set, so it runs on a scripted stand-in and the lab.")
    with tempfile.TemporaryDirectory() as folder:  # Voilà serves the files beside its notebook.
        write_whole(path := Path(folder) / "Agent.ipynb", v4.writes(notebook))
        app = Voila(config=config)
        app.initialize([str(path)])
        app.start()
    return 0
