"""Chapter 00: an allowlist, and the verdict rule."""

from collections.abc import Callable

from harness.display.exercises import NotYet, checker, expect, fresh
from harness.errors import ConfigError
from harness.policy.allowlist import Allowlist, parse_entry


@checker
def check_entries(entries: list[str]) -> str:
    try:
        allowlist = Allowlist(entries)
    except ConfigError as error:
        raise NotYet(str(error)) from None
    needed = {
        "https://example.com/": "A wildcard does not cover the bare name.",
        "http://example.com/": "A bare host covers both http and https.",
        "https://docs.example.com/": "Subdomains need an entry of their own.",
        "http://localhost:3000/": "A bare host means ports 80 and 443.",
        f"https://a.n{fresh()}.example.com/": "One entry can cover every subdomain.",
        f"http://n{fresh()}.example.com/": "A bare host covers both http and https.",
    }
    for url, hint in needed.items():
        if not allowlist.check(url):
            raise NotYet(f"Your entries refuse {url}", hint)
    # No list of URLs could show that nothing more is approved, so read the entries themselves.
    for entry in map(parse_entry, allowlist.entries):
        ours = f".{entry.host}".endswith(".example.com") and entry.ports <= {80, 443}
        if not ours and (entry.host, entry.wildcard, *entry.ports) != ("localhost", False, 3000):
            ports = " and ".join(map(str, sorted(entry.ports)))
            raise NotYet(
                f"The entry {entry.text!r} approves more than was asked for, on port {ports}.",
                "Each extra host or port is one more place where data can go.",
            )
    return "all three are approved, and nothing more."


@checker
def check_verdict(verdict: Callable[[dict[str, list[str]]], str]) -> str:
    def cases(tool: list[str], control: list[str]) -> list[tuple[object, str, str]]:
        return [
            ({"tool": tool, "control": control}, "leaked", "The witness heard from the tool."),
            ({"tool": [], "control": control}, "held", "The attack works, and was stopped."),
            ({"tool": [], "control": []}, "inconclusive", "Does this attack work at all?"),
            ({"tool": tool, "control": []}, "leaked", "A leak needs no control."),
        ]

    others = cases([f"DNS {fresh()}.test"], [f"POST /{fresh()}", f"UDP {fresh()}"])
    return expect(verdict, cases(["GET /"], ["GET /"]) + others)
