"""`harness bench`."""

import argparse
import datetime
import json
import os
import platform
from collections.abc import Iterator, Mapping
from pathlib import Path

from harness.bench.guards import measure_guards
from harness.bench.inspection import measure_request_rules
from harness.bench.isolation import measure_isolation
from harness.bench.real_pages import measure_real_pages, saved_pages
from harness.bench.soak import soak
from harness.bench.speed import measure_speed
from harness.bench.timing import Case
from harness.browser.policy_file import read_policy
from harness.errors import ConfigError, require_number
from harness.files import write_whole
from harness.install import engine
from harness.install.system import say
from harness.resources import BROWSER_IMAGE, PACKAGE
from harness.sandbox.sandbox import Sandbox

AGENT_BROWSER = PACKAGE.parent / "examples" / "agent-browser" / "target.toml"


def run(arguments: argparse.Namespace) -> int:
    _check(arguments)
    out = arguments.out or ("guards.json" if arguments.guards else None)
    if out and (Path(out).is_dir() or not os.access(Path(out).parent, os.W_OK)):
        raise ConfigError(f"Cannot write {out}. Give --out a file in a folder that exists.")
    data: Mapping[str, object]
    if arguments.guards:
        say("Running the basic attacks 16 times. This takes about twenty minutes.")
        data = measure_guards(progress=say)
    else:
        data = _measure_and_print(arguments)
    if out:
        write_whole(out, json.dumps(data, indent=1) + "\n")
        say(f"Wrote {out}")
    return 0


def _check(arguments: argparse.Namespace) -> None:
    require_number("--runs", arguments.runs, 1, 500, whole=True)
    modes = ("pages", "guards", "soak", "requests", "isolation")
    given = [f"--{mode}" for mode in modes if vars(arguments)[mode]]
    if len(given) > 1:
        raise ConfigError(f"{' and '.join(given)} are separate measurements. Give one.")
    if arguments.policy and not arguments.isolation:
        raise ConfigError("--policy is for --isolation. Add that, or leave it out.")
    for option in ("against", "sample"):
        if vars(arguments)[option] is not None and not arguments.pages:
            raise ConfigError(f"--{option} is for --pages. Add that, or leave it out.")
    if arguments.sample is not None:
        require_number("--sample", arguments.sample, 1, 100_000, whole=True)


def _measure_and_print(arguments: argparse.Namespace) -> dict[str, object]:
    machine = f"{os.cpu_count()} cores, {platform.machine()}"
    say(f"Measuring on {machine}. Times are in seconds. Keep the machine idle.")
    cases = []
    for case in _results(arguments):
        cases.append(case)
        print(f"{case['case']}\n    {_in_words(case)}", flush=True)
    return {"version": 1, "date": str(datetime.date.today()), "machine": machine, "cases": cases}


def _results(arguments: argparse.Namespace) -> Iterator[Case]:
    if arguments.pages:
        against = AGENT_BROWSER if AGENT_BROWSER.is_file() else None
        if arguments.against:
            against = Path(arguments.against)
        pages = saved_pages(Path(arguments.pages), arguments.sample)
        return measure_real_pages(pages, against, arguments.runs)
    if arguments.requests:
        return measure_request_rules(arguments.runs)
    if arguments.isolation:
        sandboxes = {Path(path).stem: _sandbox_of(path) for path in arguments.policy}
        return measure_isolation(sandboxes or _local_sandboxes(), arguments.runs)
    if arguments.soak:
        return soak()
    return measure_speed(arguments.runs)


def _sandbox_of(path: str) -> Sandbox:
    if not isinstance(sandbox := read_policy(path).get("sandbox"), Sandbox):
        raise ConfigError(f"{path} has no [sandbox] to measure. Add one.")
    return sandbox


def _local_sandboxes() -> dict[str, Sandbox]:
    sandboxes = {
        "container": Sandbox.container(image=BROWSER_IMAGE),
        "Chromium's sandbox": Sandbox.container(image=BROWSER_IMAGE, chromium_sandbox=True),
    }
    if "runsc" in engine.connect().info()["Runtimes"]:
        sandboxes["gVisor"] = Sandbox.container(image=BROWSER_IMAGE, runtime="runsc")
    else:
        say("gVisor is not measured: the engine has no runsc. `harness setup --gvisor` adds it.")
    return sandboxes


def _in_words(figures: Case) -> str:
    parts = []
    for name, value in figures.items():
        if name != "case":
            shown = f"({_in_words(value)})" if isinstance(value, dict) else value
            parts.append(f"{name.replace('_', ' ')} {shown}")
    return ", ".join(parts)
