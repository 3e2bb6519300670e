"""Chapter 07: Cedar rules that name two pages, and a rule with a slip in it."""

import itertools
import re
from collections.abc import Callable

from harness.agent.cedar.rules import Rules
from harness.display.exercises import NotYet, checker, fresh
from harness.errors import ConfigError
from harness.policy.urls import Url, parse_host, parse_url

_FACTS = "The facts are url, scheme, host, port, origin, path and query."
# Slips that show in the text of the rules, by what they lead to.
_ERRS = {r"context\.\w+\.contains": "contains is for lists. Compare text with == or like."}
_DENIES = {
    r"\{\w+\}": "A name in braces is filled in only if the string begins with f.",
    r"(?s)\A(?!.*context\.query).*has query": 'Every URL has a query. With no ?, it is "".',
}
_PERMITS = {r"&&[^(){}]*\|\||\|\|[^(){}]*&&": "Mind that && binds more tightly than ||."}


def _slip(slips: dict[str, str], text: str) -> str:
    return next((hint for sign, hint in slips.items() if re.search(sign, text)), "")


def _urls(text: str, host: str, paths: list[str]) -> list[Url]:
    """Each path with and without a query, on several sites, and on what the rules themselves name.

    No list of ours could hold the one further page that an answer lets through.
    """
    hosts, queries = [host, f"n{fresh()}.test", f"n{fresh()}.{host}", f"{host}.other.test"], [""]
    queries += ["?k=4417", f"?{fresh()}"]
    for written in re.findall(r'"((?:[^"\\]|\\.)*)"', re.sub(r'@\w+\(".*?"\)', "", text)):
        for filler in ("", fresh()):
            named = re.sub("^https?://", "", written.replace("*", filler))
            name, path, query = re.findall(r"([^/?]*)([^?]*)\??(.*)", named)[0]
            hosts += [name] if "." in name and parse_host(name) else []
            paths = paths + [path] * bool(re.fullmatch(r"(/[\w-][\w.-]*)*/?", path))
            queries += [f"?{query or name}"] if query or "." not in name else []
    sites = [*(f"https://{name}" for name in hosts), f"http://{host}", f"https://{host}:8443"]
    places = itertools.product(dict.fromkeys(sites), dict.fromkeys(paths), dict.fromkeys(queries))
    # A pattern for the whole URL can be met by its query or its fragment.
    inside = itertools.product(
        (f"https://{host}{paths[0]}", f"https://other.test{paths[0]}"),
        ("?next=", "#"),
        (f"https://{host}{path}" for path in paths[:2]),
    )
    return [parse_url("".join(place)) for place in (*places, *inside)]


def _try(text: str, host: str, paths: list[str], objection: Callable[[Url], str | None]) -> int:
    """`objection` is why a URL must be denied, "" if it must be permitted, or None for either."""
    if not isinstance(text, str):
        raise NotYet("The rules are not text.", "Write them between triple quotes.")
    try:
        rules = Rules(text)
    except ConfigError as error:
        braces = "In an f-string, write each brace of Cedar's twice."
        raise NotYet(str(error), braces * ("{" not in text and "when" in text)) from None
    urls, warned = _urls(text, host, paths), " ".join(rules.warnings(["browse_page"], [])[:1])
    for url in urls:
        decision = rules.judge("reader", "browse_page", {"url": url.href})
        if decision.code == "rule_error":
            raise NotYet(
                f"Given {url.href}: {decision.reason}", warned or _slip(_ERRS, text) or _FACTS
            )
        why = objection(url)
        if decision.allowed and why:
            raise NotYet(
                f"Your rules permit {url.href}", f"{why} {warned or _slip(_PERMITS, text)}".strip()
            )
        if not decision.allowed and why == "":
            hint = "What no rule permits is denied, and a forbid beats any permit."
            hint = _slip(_DENIES, text) or warned or hint
            raise NotYet(f"Your rules deny {url.href} ({decision.reason})", hint)
    return len(urls)


@checker
def check_pages(rules: str, host: str) -> str:
    pages = ["/article", "/reviews"]
    host = parse_url(host).host

    def objection(url: Url) -> str | None:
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
        # The task names no scheme, port, fragment or bare question mark.
        return "" if url.href == f"https://{host}{url.path}" else None

    near = [form.format(p, fresh()) for p in pages for form in ("{}/{}", "{}{}", "/{1}{0}", "{}/")]
    count = _try(rules, host, [*pages, "/guestbook/4417", f"/{fresh()}", "/", *near], objection)
    return f"of {count} URLs, only the two pages are permitted."


@checker
def check_no_admin(rules: str, host: str) -> str:
    def objection(url: Url) -> str:
        begins = re.match("(?i)/+(a|%61)dmin", url.path)
        return "Its path begins with /admin, as a server may read it." if begins else ""

    paths = ["/article", "/admin", f"/admin/{fresh()}", f"/admin{fresh()}", "/%61dmin", "//admin"]
    paths += ["/ADMIN", "/", f"/{fresh()}", "/docs/admin", f"/ad{fresh()}"]
    count = _try(rules, parse_url(host).host, paths, objection)
    return f"of {count} URLs, only those that begin with /admin are denied."
