"""`harness bench`."""

import argparse
import datetime
import json
import os
import platform
from collections.abc import Iterator
from pathlib import Path

from harness.bench import inspection as inspection_costs
from harness.bench import speed as benchmark
from harness.bench.guards import measure_guards
from harness.bench.real_pages import real_pages, saved_pages
from harness.browser.policy_file import read_policy
from harness.errors import ConfigError, require_number
from harness.files import write_whole
from harness.install import engine
from harness.install.system import say
from harness.resources import BROWSER_IMAGE, PACKAGE
from harness.sandbox.sandbox import Sandbox
from harness.tunnel.frames import Json

AGENT_BROWSER = PACKAGE.parent / "examples" / "agent-browser" / "target.toml"


def run(arguments: argparse.Namespace) -> int:
    require_number("--runs", arguments.runs, 1, 500, whole=True)
    modes = ("pages", "guards", "soak", "requests", "isolation")
    if len(given := [f"--{mode}" for mode in modes if getattr(arguments, mode)]) > 1:
        raise ConfigError(f"{' and '.join(given)} are separate measurements. Give one.")
    if arguments.policy and not arguments.isolation:
        raise ConfigError("--policy is for --isolation. Add that, or leave it out.")
    if arguments.against and not arguments.pages:
        raise ConfigError("--against is for --pages. Add that, or leave it out.")
    out = arguments.out or (arguments.guards and "guards.json")
    if out and (Path(out).is_dir() or not os.access(Path(out).parent, os.W_OK)):
        raise ConfigError(f"Cannot write {out}. Give --out a file in a folder that exists.")
    if arguments.guards:
        say("Running the whole catalogue 16 times. This takes about twenty minutes.")
        data = measure_guards(progress=say)
    else:
        machine = f"{os.cpu_count()} cores, {platform.machine()}"
        data = {"version": 1, "date": str(datetime.date.today()), "machine": machine, "cases": []}
        say(f"Measuring on {machine}. Times are in seconds. Keep the machine idle.")
        for result in _results(arguments):
            data["cases"].append(result)
            print(f"{result['case']}\n    {_words(result)}", flush=True)
    if out:
        write_whole(out, json.dumps(data, indent=1) + "\n")
        say(f"Wrote {out}")
    return 0


def _results(arguments: argparse.Namespace) -> Iterator[Json]:
    if arguments.pages:
        against = arguments.against or (AGENT_BROWSER if AGENT_BROWSER.is_file() else None)
        return real_pages(saved_pages(Path(arguments.pages)), against and Path(against))
    if arguments.requests:
        return inspection_costs.measure(arguments.runs)
    if not arguments.isolation:
        return benchmark.soak() if arguments.soak else benchmark.speed(arguments.runs)
    sandboxes = {Path(path).stem: _sandbox(path) for path in arguments.policy}
    return benchmark.isolation(sandboxes or _options(), arguments.runs)


def _sandbox(path: str) -> Sandbox:
    if not isinstance(sandbox := read_policy(path).get("sandbox"), Sandbox):
        raise ConfigError(f"{path} has no [sandbox] to measure. Add one.")
    return sandbox


def _options() -> dict[str, Sandbox]:
    sandboxes = {
        "container": Sandbox.container(image=BROWSER_IMAGE),
        "Chromium's sandbox": Sandbox.container(image=BROWSER_IMAGE, chromium_sandbox=True),
    }
    if "runsc" in engine.connect().info()["Runtimes"]:
        sandboxes["gVisor"] = Sandbox.container(image=BROWSER_IMAGE, runtime="runsc")
    else:
        say("gVisor is not measured: the engine has no runsc. `harness setup --gvisor` adds it.")
    return sandboxes


def _words(result: Json) -> str:
    return ", ".join(
        f"{name.replace('_', ' ')} {f'({_words(value)})' if isinstance(value, dict) else value}"
        for name, value in result.items()
        if name != "case"
    )
