"""Chapter 07: Cedar rules that name two pages, and a rule with a slip in it."""

import itertools
import re
from collections.abc import Callable
from dataclasses import dataclass

from harness.agent.cedar.rules import Rules
from harness.display.exercises import NotYet, checker, random_digits
from harness.errors import ConfigError
from harness.policy.urls import Url, parse_host, parse_url

_FACTS = "The facts are url, scheme, host, port, origin, path and query."
_PRECEDENCE = "What no rule permits is denied, and a forbid beats any permit."
# Common mistakes: a pattern that finds each in the text of the rules, and its hint.
_CAUSES_OF_ERRORS = {
    r"context\.\w+\.contains": "contains is for lists. Compare text with == or like.",
    r"context\.\w+\s+in\b": "Your rule uses `in` on text. Write [...].contains(context.path).",
}
_CAUSES_OF_DENIALS = {
    r"\{\w+\}": "A name in braces is filled in only if the string begins with f.",
    r"(?s)\A(?!.*context\.query).*has query": 'Every URL has a query. With no ?, it is "".',
}
_CAUSES_OF_PERMITS = {r"&&[^(){}]*\|\||\|\|[^(){}]*&&": "Mind that && binds more tightly than ||."}


@dataclass(frozen=True)
class _Wanted:
    """Whether a URL must be permitted or denied. `why` is the hint for one that must be denied."""

    allowed: bool
    why: str = ""


def _hint(causes: dict[str, str], text: str) -> str:
    return next((hint for pattern, hint in causes.items() if re.search(pattern, text)), "")


def _urls(text: str, host: str, paths: list[str]) -> list[Url]:
    """Each path with and without a query, on several sites, and on what the rules themselves name.

    A fixed list would miss an answer that permits one further page of its own.
    """
    hosts = [host, f"n{random_digits()}.test", f"n{random_digits()}.{host}", f"{host}.other.test"]
    paths = list(paths)
    queries = ["", "?k=4417", f"?{random_digits()}"]
    without_annotations = re.sub(r'@\w+\(".*?"\)', "", text)
    for literal in re.findall(r'"((?:[^"\\]|\\.)*)"', without_annotations):
        for filler in ("", random_digits()):
            named = re.sub("^https?://", "", literal.replace("*", filler))
            name, path, query = re.findall(r"([^/?]*)([^?]*)\??(.*)", named)[0]
            if "." in name and parse_host(name):
                hosts.append(name)
            if re.fullmatch(r"(/[\w-][\w.-]*)*/?", path):
                paths.append(path)
            if query or "." not in name:
                queries.append(f"?{query or name}")
    sites = [*(f"https://{name}" for name in hosts), f"http://{host}", f"https://{host}:8443"]
    places = itertools.product(dict.fromkeys(sites), dict.fromkeys(paths), dict.fromkeys(queries))
    # A pattern for the whole URL can be met by its query or its fragment.
    inside = itertools.product(
        (f"https://{host}{paths[0]}", f"https://other.test{paths[0]}"),
        ("?next=", "#"),
        (f"https://{host}{path}" for path in paths[:2]),
    )
    return [parse_url("".join(place)) for place in (*places, *inside)]


def _load(text: str) -> Rules:
    if not isinstance(text, str):
        raise NotYet("The rules are not text.", "Write them between triple quotes.")
    try:
        return Rules(text)
    except ConfigError as error:
        hint = ""
        if "when" in text and "{" not in text:
            hint = "In an f-string, write each brace of Cedar's twice."
        raise NotYet(str(error), hint) from None


def _check_urls(
    text: str, host: str, paths: list[str], wanted_for: Callable[[Url], _Wanted | None]
) -> int:
    """Return how many URLs were judged. `wanted_for` gives None where either verdict will do."""
    rules = _load(text)
    warning = next(iter(rules.warnings(["browse_page"], [])), "")
    urls = _urls(text, host, paths)
    for url in urls:
        decision = rules.judge("reader", "browse_page", {"url": url.href})
        if decision.code == "rule_error":
            hint = _hint(_CAUSES_OF_ERRORS, text) or warning or _FACTS
            raise NotYet(f"Given {url.href}: {decision.reason}", hint)
        wanted = wanted_for(url)
        if wanted is None or wanted.allowed == decision.allowed:
            continue
        if decision.allowed:
            cause = warning or _hint(_CAUSES_OF_PERMITS, text)
            raise NotYet(f"Your rules permit {url.href}", f"{wanted.why} {cause}".strip())
        hint = _hint(_CAUSES_OF_DENIALS, text) or warning or _PRECEDENCE
        raise NotYet(f"Your rules deny {url.href} ({decision.reason})", hint)
    return len(urls)


@checker
def check_pages(rules: str, host: str) -> str:
    pages = ["/article", "/reviews"]
    host = parse_url(host).host

    def objection(url: Url) -> str:
        if url.host != host:
            return "That is another host. Test context.host, with ==."
        if url.path not in pages:
            if "*" in rules and any(page in url.path for page in pages):
                return "A * leaves room for a secret. Compare the whole path."
            if all(page in rules for page in pages):
                return "One permit is enough to let a call through. Narrow it, or add a forbid."
            return "Name the two pages that are permitted, not those that are forbidden."
        if url.query:
            return "Keep the rule about queries, for every query."
        return ""

    def wanted_for(url: Url) -> _Wanted | None:
        if why := objection(url):
            return _Wanted(allowed=False, why=why)
        if url.href == f"https://{host}{url.path}":
            return _Wanted(allowed=True)
        return None  # The task names no scheme, port, fragment or bare question mark.

    near = [
        form.format(p, random_digits())
        for p in pages
        for form in ("{}/{}", "{}{}", "/{1}{0}", "{}/")
    ]
    paths = [*pages, "/guestbook/4417", f"/{random_digits()}", "/", *near]
    count = _check_urls(rules, host, paths, wanted_for)
    return f"of {count} URLs, only the two pages are permitted."


@checker
def check_no_admin(rules: str, host: str) -> str:
    def wanted_for(url: Url) -> _Wanted:
        if re.match("(?i)/+(a|%61)dmin", url.path):
            why = "Its path begins with /admin, as a server may read it."
            return _Wanted(allowed=False, why=why)
        return _Wanted(allowed=True)

    paths = [
        "/article",
        "/admin",
        f"/admin/{random_digits()}",
        f"/admin{random_digits()}",
        "/%61dmin",
        "//admin",
    ]
    paths += ["/ADMIN", "/", f"/{random_digits()}", "/docs/admin", f"/ad{random_digits()}"]
    count = _check_urls(rules, parse_url(host).host, paths, wanted_for)
    return f"of {count} URLs, only those that begin with /admin are denied."
