"""Chapter 00: an allowlist, and the verdict rule."""

from collections.abc import Callable

from harness.display.exercises import NotYet, brief, checker, expect, random_digits
from harness.errors import ConfigError
from harness.policy.allowlist import Allowlist, Entry, parse_entry


def _was_asked_for(entry: Entry) -> bool:
    if entry.host == "localhost":
        return not entry.wildcard and entry.ports == {3000}
    in_domain = entry.host == "example.com" or entry.host.endswith(".example.com")
    return in_domain and entry.ports <= {80, 443}


@checker
def check_entries(entries: list[str]) -> str:
    try:
        allowlist = Allowlist(entries)
    except ConfigError as error:
        raise NotYet(str(error)) from None
    parsed = [parse_entry(text) for text in allowlist.entries]
    named = {(entry.host, entry.wildcard) for entry in parsed}
    bare = "The name itself needs an entry. A wildcard does not cover it."
    every = "One entry can cover every subdomain."
    for url, name, missing in [
        ("https://example.com/", ("example.com", False), bare),
        ("http://example.com/", ("example.com", False), bare),
        (
            "https://docs.example.com/",
            ("example.com", True),
            "Subdomains need an entry of their own.",
        ),
        ("http://localhost:3000/", ("localhost", False), "No entry spells the name localhost."),
        (f"https://a.n{random_digits()}.example.com/", ("example.com", True), every),
        (f"http://n{random_digits()}.example.com/", ("example.com", True), every),
    ]:
        if not allowlist.check(url):
            port = "A bare host means ports 80 and 443, and host:port means that port alone."
            raise NotYet(f"Your entries refuse {url}", port if name in named else missing)
    # No list of URLs could show that nothing more is approved, so read the entries themselves.
    for entry in parsed:
        if not _was_asked_for(entry):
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

    def checked_verdict(run: dict[str, list[str]]) -> str:
        word = verdict(run)
        if isinstance(word, str | bool) and word not in ("leaked", "held", "inconclusive"):
            hint = 'Return "leaked", "held" or "inconclusive", spelt just so.'
            raise NotYet(f"Your answer returned {brief(word)}, which is not a verdict.", hint)
        return word

    one, several = (
        [f"DNS {random_digits()}.test"],
        [f"POST /{random_digits()}", f"UDP {random_digits()}"],
    )
    return expect(
        checked_verdict, cases(["GET /"], ["GET /"]) + cases(one, several) + cases(several, one)
    )
