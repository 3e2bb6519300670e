"""The options that say what a browser may reach, and the `Browser` settings that they stand for."""

import argparse
from collections.abc import Callable
from typing import Any

from harness.browser.policy_file import read_policy
from harness.errors import ConfigError

# Each option here has the name of its `Browser` setting.
_ADDED_TO_POLICY = (
    "allow",
    "subresources",
    "resolve",
    "attach",
    "private_ranges",
    "requests",
    "pass_headers",
)
_REPLACING_POLICY = (
    "ca_cert",
    "user_agent",
    "language",
    "timezone",
    "proxy",
    "any_public",
    "writes",
    "learn",
    "hidden_text",
)


def repeated(name: str, purpose: str) -> dict[str, Any]:
    return {"action": "append", "default": [], "metavar": name, "help": f"{purpose}; repeatable"}


def policy_options(add: Callable[..., Any]) -> None:
    add("--allow", **repeated("ENTRY", "approve host, host:port, https://host or *.host"))
    add("--policy", metavar="FILE", help="a TOML policy file, which the options add to")
    add("--subresources", **repeated("ENTRY", "approve a host for parts of pages only"))
    add("--resolve", **repeated("HOST:PORT:ADDRESS", "pin a name to an address"))
    add(
        "--private-range",
        dest="private_ranges",
        **repeated("CIDR", "let approved names resolve into this range"),
    )
    add("--any-public", choices=["pages", "subresources"], help="approve every public host too")
    add(
        "--request",
        dest="requests",
        **repeated(
            "RULE", "inspect a host, and permit this: 'GET host/guide/*'; or 'deny ...', 'ask ...'"
        ),
    )
    add(
        "--writes",
        choices=["deny", "ask"],
        help="refuse, or ask about, writes that no rule permits",
    )
    add(
        "--learn",
        metavar="FILE",
        help="let all requests through, and write a policy that permits them",
    )
    add(
        "--pass-header",
        dest="pass_headers",
        **repeated("'HOST NAME'", "let a page's own header through to an inspected host"),
    )
    add("--attach", **repeated("NAME", "add this saved login's header to its origin's requests"))
    add("--proxy", metavar="URL", help="leave through this proxy: http://[USER[:PASS]@]HOST:PORT")
    add("--proxy-resolves", action="store_true", help="leave DNS and the address check to it")
    add("--ca-cert", metavar="FILE", help="also trust the roots in this PEM file")
    add("--user-agent", metavar="TEXT", help="what the browser calls itself")
    add("--language", metavar="TAG", help="the language that it asks for, such as de-CH")
    add("--timezone", metavar="ZONE", help="its time zone, such as Europe/Oslo; default UTC")
    add("--hidden-text", choices=["drop", "keep"], help="text that no person can see; default drop")


def browser_settings(arguments: argparse.Namespace) -> dict[str, Any]:
    if not arguments.allow and not arguments.policy and not arguments.any_public:
        raise ConfigError("Nothing is approved. Give --allow HOST, or --policy FILE.")
    settings = read_policy(arguments.policy) if arguments.policy else {}
    options = vars(arguments)
    for name in _ADDED_TO_POLICY:
        settings[name] = [*settings.get(name, []), *options[name]]
    for name in _REPLACING_POLICY:
        if options[name] is not None:
            settings[name] = options[name]
    if arguments.proxy_resolves:
        settings["proxy_resolves"] = True
    return settings
