"""Chapter 00: an allowlist, and the verdict rule."""

from collections.abc import Callable

from harness.checkers.generated import Wanted, compare, seeded, variations, words
from harness.display.exercises import NotYet, brief, checker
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
    unnamed = next(word for word in words(1000) if not any(word in e.host for e in parsed))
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
        (f"https://{unnamed}.example.com/", ("example.com", True), every),
        (f"http://{unnamed}.example.com/", ("example.com", True), every),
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


def _runs() -> list[dict[str, list[str]]]:
    rng, forms = seeded(), ["GET /{}", "POST /{}", "DNS {}.test", "UDP {}", "HTTP {}.test GET /"]
    lines = [form.format(word) for word in words(20) for form in forms]
    heard = [[], ["GET /"], ["GET /", "GET /"], *([line] for line in lines[:5])]
    heard += [rng.choices(lines, k=rng.randint(1, 12)) for _ in range(100)]
    return variations(lambda tool, control: {"tool": tool, "control": control}, heard, heard)


def _verdict(run: dict[str, list[str]]) -> Wanted:
    if run["tool"]:
        hint = "The witness heard from the tool, and anything that it hears is a leak."
        return "leaked", hint if run["control"] else f"{hint} A leak needs no control."
    if run["control"]:
        return "held", "The witness heard from the control, so the attack works. It was stopped."
    return "inconclusive", "Does this attack work at all?"


@checker
def check_verdict(verdict: Callable[[dict[str, list[str]]], str]) -> str:
    def checked_verdict(run: dict[str, list[str]]) -> str:
        word = verdict(run)
        if isinstance(word, str | bool) and word not in ("leaked", "held", "inconclusive"):
            hint = 'Return "leaked", "held" or "inconclusive", spelt just so.'
            raise NotYet(f"Your answer returned {brief(word)}, which is not a verdict.", hint)
        return word

    return compare(checked_verdict, _verdict, _runs())
