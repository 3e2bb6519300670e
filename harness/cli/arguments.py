"""Every command's arguments. Those that say what a browser may reach are in `policy_options`."""

import argparse
from collections.abc import Callable
from typing import Any

from harness.cli.policy_options import policy_options, repeated


def parser() -> argparse.ArgumentParser:
    # No abbreviations: a script that used one would break when a flag is added.
    top = argparse.ArgumentParser(
        "harness", description="Give an AI agent a browser safely.", allow_abbrev=False
    )
    commands = top.add_subparsers(dest="command", required=True, metavar="COMMAND")

    def command(name: str, purpose: str) -> Callable[..., Any]:
        subparser = commands.add_parser(name, help=purpose, description=purpose, allow_abbrev=False)
        return subparser.add_argument

    add = command("browse", "read pages with the hardened browser")
    add("urls", nargs="+", metavar="URL")
    policy_options(add)
    add("--offset", type=int, metavar="N", help="skip this many characters, not to the #fragment")
    add("--max-chars", type=int, default=4000, metavar="N", help="return this many (4000)")
    add("--main", action="store_true", help="the article or main content alone")
    add("--find", metavar="WORDS", help="only the passages that hold these words")
    add("--wait-for", metavar="WORDS", help="wait until the page shows these words")
    add("--format", choices=["text", "markdown"], default="text", help="(text)")
    add("--links", action="store_true", help="list the page's links too")
    add("--json", action="store_true", help="print one JSON object a line")

    add = command("mcp", "serve the tools to an MCP client, over standard input and output")
    policy_options(add)
    _tool_options(add)
    add("--print-entry", action="store_true", help="print a client's entry for this, and stop")

    add = command("serve", "chat with an agent that has the tools, in your browser")
    policy_options(add)
    _tool_options(add)
    add("--port", type=int, default=8080, help="on 127.0.0.1 (8080)")
    add(
        "--token",
        action=argparse.BooleanOptionalAction,
        default=True,
        help="keep other programs and users out, with a random token in the address (on)",
    )
    add("--timeout", type=float, metavar="SECONDS", help="how long the model may take to answer")

    add = command("shots", "a narrow service that shows a coding agent a local app")
    add("action", choices=["serve", "get"])
    add("url", nargs="?", metavar="URL", help="get: the page to look at")
    add("--pixels", action="store_true", help="get: save a picture instead of printing the tree")
    add("--port", type=int, **repeated("PORT", "serve: a port of localhost that may be opened"))
    add("--folder", metavar="DIR", help="serve: where pictures go (screenshots)")
    add("--browser", choices=["chromium", "webkit"], default="chromium", help="serve: (chromium)")
    add("--listen", type=int, default=0, metavar="PORT", help="serve: its own port (any free one)")

    add = command("login", "manage the test logins that browser_sign_in uses")
    add("action", choices=["add", "list", "remove"])
    add("name", nargs="?", metavar="NAME")
    add("--origin", metavar="URL", help="the one origin on which it may be used")
    add("--username", default="", help="the password is then asked for, or read from a pipe")
    add("--state", metavar="FILE", help="a Playwright storage state, instead of a password")
    add("--header", metavar="NAME", help="store this header for --attach; its value is asked for")
    add("--basic", action="store_true", help="store HTTP basic credentials for --attach")
    add("--replace", action="store_true", help="overwrite a login of the same name")

    add = command("review", "attack a browser tool in the lab, and report what leaks")
    add("--target", help="hardened, first-draft, FILE.py:FUNCTION or FILE.toml")
    add("--out", metavar="DIR", help="where the report goes")
    add(
        "--expect",
        choices=["allowlist", "public", "requests", "content"],
        default="allowlist",
        help="what the tool claims: approved hosts only (the default), any public site and "
        "nothing inside, approved requests only, or no text that a person cannot see",
    )
    add("--list", action="store_true", help="show the attacks, and run none")
    add("--only", **repeated("FAMILY", "run this family, or the attack with this id"))
    add("--allow", **repeated("HOST", "make the lab pose as this host"))
    add("--attacks", **repeated("FILE", "add the attacks in this TOML file"))
    add("--image", help="run the tool in this image")
    add("--requirements", metavar="FILE", help="install these Python wheels for the tool")
    add("--jobs", type=int, metavar="N", help="attacks to run at once (5; for hardened, 12)")
    add("--repeat", type=int, metavar="N", help="run each attack N times (1; for a race, 5)")
    add("--baseline", metavar="FILE", help="fail only on what is worse than this review.json")
    add("--timeout", type=float, default=45, metavar="SECONDS", help="for each call (45)")

    add = command("check", "put a sandbox provider through the provider checks")
    add("provider", nargs="?", metavar="FILE.py:NAME", help="a Sandbox, or a provider's factory")
    add("--policy", metavar="FILE", help="check this policy file's [sandbox] instead")
    add("--only", **repeated("CHECK", "run this check"))
    add("--json", action="store_true", help="print one JSON object a line")

    add = command("lab", "open the course in JupyterLab")
    add("folder", nargs="?", metavar="DIR", help="your copy of the course; made if need be")
    add("--port", type=int, default=8888, help="the first port to try (8888)")
    add("--no-browser", action="store_true", help="only print the address")
    add("--copy-only", action="store_true", help="copy the course and stop")

    add = command("test", "run the notebooks in a folder as regression tests")
    add("folder", nargs="?", default=".", metavar="DIR", help="a folder, or one notebook (.)")
    add("--out", metavar="DIR", help="write junit.xml and the executed copies here")
    add("--compare", action="store_true", help="also compare the outputs with the saved ones")
    add("--graded", action="store_true", help="show which exercises your own answers pass")
    add("--timeout", type=int, default=600, metavar="SECONDS", help="for each cell (600)")

    add = command("bench", "measure the hardened tool against the first draft")
    add("--runs", type=int, default=20, metavar="N", help="calls for each case (20)")
    add("--pages", metavar="DIR", help="compare reading and driving on these saved pages instead")
    add(
        "--against", metavar="FILE", help="--pages: a target to compare (in a clone, agent-browser)"
    )
    add("--sample", type=int, metavar="N", help="--pages: use only so many of them")
    add("--guards", action="store_true", help="measure which guard stops which attacks instead")
    add("--soak", action="store_true", help="make 300 calls and watch for leaks instead")
    add("--requests", action="store_true", help="measure what request rules cost instead")
    add("--isolation", action="store_true", help="measure each isolation option instead")
    add("--policy", **repeated("FILE", "--isolation: measure this file's [sandbox] only"))
    add("--out", metavar="FILE", help="write the data as JSON (--guards: guards.json)")

    add = command("setup", "make sure of a Docker engine and the browser image")
    add("--rebuild", action="store_true", help="build afresh, with today's security updates")
    add("--preview", action="store_true", help="build the image for previews too")
    add("--gvisor", action="store_true", help="add gVisor to the private engine, as runsc")
    add("--quiet", action="store_true", help="say nothing if there is nothing to do")

    command("doctor", "check this machine, with a remedy for each failure")

    add = command("engine", "manage the private Docker engine")
    add("action", choices=["address", "stop", "remove"])
    return top


def _tool_options(add: Callable[..., Any]) -> None:
    add("--tools", **repeated("NAMES", "offer these, comma-separated; all is every browser tool"))
    add("--rules", metavar="FILE", help="Cedar rules that judge each call")
    add("--mode", choices=["enforce", "audit"], help="audit only records what the rules would deny")
    add("--audit-log", metavar="FILE", help="append each decision here, as JSON Lines")
    add("--known-urls", action="store_true", help="open only URLs that were given, or were links")
    add("--start", **repeated("URL", "--known-urls: a URL that may be opened from the start"))
    add("--results", choices=["full", "changes"], help="what an action returns of the page (full)")
    add("--uploads", metavar="DIR", help="offer browser_upload, for the files directly in here")
    add("--downloads", metavar="DIR", help="also save the files that pages download in here")
