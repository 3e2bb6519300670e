"""Chapter 07: Cedar rules that name two pages, and a rule with a slip in it."""

import itertools
import re
from collections.abc import Callable
from dataclasses import dataclass

import cedarpy

from harness.agent.cedar.contexts import contexts
from harness.agent.cedar.rules import Rules
from harness.checkers.generated import near_misses, variations, words
from harness.display.exercises import NotYet, checker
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
    """Whether a URL must be permitted or denied. `why` is the hint."""

    allowed: bool
    why: str


def _hint(causes: dict[str, str], text: str) -> str:
    return next((hint for pattern, hint in causes.items() if re.search(pattern, text)), "")


def _urls(text: str, host: str, paths: list[str]) -> list[Url]:
    """URLs near the task's own, of which the first two paths are the chief ones."""
    drawn = words(3)
    hosts = [host, "other.test", f"a.{host}", f"a{host}", f"{host}.other.test", host[:-1]]
    near = [f"/{path}" for page in paths[:2] for path in near_misses(page[1:], "a/-")]
    # A pattern for the whole URL can be met by its query or its fragment.
    queries = ["", "?k=4417", *(f"{mark}https://{host}{paths[0]}" for mark in ("?next=", "#"))]
    urls = variations(
        "{}://{}{}{}{}".format,
        ["https", "http"],
        hosts,
        ["", ":8443", ":80"],
        [*paths, *(f"/{word}" for word in drawn), *near],
        [*queries, *(f"?{word}" for word in drawn)],
        mixed=200,
    )
    urls += sorted(_urls_named(text, host, paths[:2]), key=len)
    return [parse_url(url) for url in dict.fromkeys(urls)]


def _urls_named(text: str, host: str, pages: list[str]) -> list[str]:
    """No grammar would guess a further host, port, page or query that the rules let through."""
    text = re.sub(r'@\w+\(".*?"\)|(?m:^\s*//.*)', "", text)
    hosts, paths, queries = [host], list(pages), [""]
    for literal in re.findall(r'"((?:[^"\\]|\\.)*)"', text):
        for filler in ("", "4417"):
            named = re.sub("^https?://", "", literal.replace("*", filler))
            name, path, query = re.findall(r"([^/?]*)([^?]*)\??(.*)", named)[0]
            if ("." in name or name == "localhost") and parse_host(name):
                hosts.append(name)
            if re.fullmatch(r"(/[\w-][\w.-]*)*/?", path):
                paths.append(path)
            if query or "." not in name:
                queries.append(f"?{query or name}")
    ports = ["", *(f":{port}" for port in re.findall(r"\b[1-9]\d{1,3}\b", text))]
    parts = map(dict.fromkeys, (["https://", "http://"], hosts, ports, paths, queries))
    return list(map("".join, itertools.islice(itertools.product(*parts), 2000)))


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


def _cedar_permits(policies: cedarpy.PolicySet, url: Url) -> bool:
    request = {
        "principal": 'Agent::"reader"',
        "action": 'Action::"browse_page"',
        "resource": 'Tool::"browse_page"',
        "context": contexts({"url": url.href})[0],
    }
    return cedarpy.is_authorized(request, policies, []).allowed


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
        hint = _hint(_CAUSES_OF_DENIALS, text) or warning or f"{wanted.why} {_PRECEDENCE}"
        raise NotYet(f"Your rules deny {url.href} ({decision.reason})", hint)
    # The toolbox guesses what some slips in a `forbid` mean, which would hide them.
    as_written = cedarpy.PolicySet.from_str(text)
    for url in urls:
        wanted, is_plain = wanted_for(url), re.fullmatch("(/[a-z0-9]+)+", url.path)
        if wanted and not wanted.allowed and is_plain and _cedar_permits(as_written, url):
            seen = f"Plain Cedar permits {url.href}, which the toolbox denies only by a guess."
            raise NotYet(seen, warning or "Cedar compares text exactly.")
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
            return _Wanted(allowed=True, why="That is one of the two pages.")
        return None  # The task names no scheme, port, fragment or bare question mark.

    forms = ("{}/4417", "{}4417", "/4417{}", "{}/")
    paths = [*pages, "/guestbook/4417", "/", *(f.format(page) for page in pages for f in forms)]
    count = _check_urls(rules, host, paths, wanted_for)
    return f"of {count} URLs, only the two pages are permitted."


@checker
def check_no_admin(rules: str, host: str) -> str:
    def wanted_for(url: Url) -> _Wanted:
        if re.match("(?i)/+(a|%61)dmin", url.path):
            why = "Its path begins with /admin, as a server may read it."
            return _Wanted(allowed=False, why=why)
        return _Wanted(allowed=True, why="Its path does not begin with /admin.")

    paths = ["/article", "/admin", "/admin/4417", "/admin4417", "/admin/a/b", "/", "/docs/admin"]
    paths += ["/%61dmin", "//admin", "/ADMIN"]
    count = _check_urls(rules, parse_url(host).host, paths, wanted_for)
    return f"of {count} URLs, only those that begin with /admin are denied."
