"""`harness check`."""

import argparse
import dataclasses
import json
import runpy

from harness.browser.policy_file import read_policy
from harness.cli import exit_status
from harness.errors import ConfigError
from harness.resources import BROWSER_IMAGE
from harness.sandbox.checks.run import run_checks
from harness.sandbox.sandbox import Sandbox


def run(arguments: argparse.Namespace) -> int:
    if arguments.provider and arguments.policy:
        raise ConfigError("Give FILE.py:NAME or --policy, not both.")
    if arguments.provider:
        sandbox = _load(arguments.provider)
    else:
        settings = read_policy(arguments.policy) if arguments.policy else {}
        sandbox = settings.get("sandbox") or Sandbox.container(image=BROWSER_IMAGE)
    status = exit_status.OK
    for result in run_checks(sandbox, arguments.only):
        line = f"{result.verdict:14}{result.name:17}{result.detail}"
        print(json.dumps(dataclasses.asdict(result)) if arguments.json else line, flush=True)
        if result.verdict in ("failed", "inconclusive"):
            status = exit_status.FAILED
    return status


def _load(text: str) -> Sandbox:
    """A provider is the operator's own code, and runs on the host."""
    path, _, name = text.rpartition(":")
    if not path.endswith(".py"):
        raise ConfigError(f"{text!r:.100} is not of the form FILE.py:NAME.")
    try:
        found = runpy.run_path(path).get(name)
    except Exception as error:
        raise ConfigError(f"{path} did not load: {type(error).__name__}: {error}") from None
    if isinstance(found, Sandbox):
        return found
    if not callable(found):
        raise ConfigError(f"{path} has no Sandbox, provider class or factory called {name!r:.60}.")
    return Sandbox.provider(found, name=name)
