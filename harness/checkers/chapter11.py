"""Chapter 11: request rules for one job, and a test of whether a URL is known."""

import itertools
import re
from collections.abc import Callable, Iterator
from typing import Any
from urllib.parse import unquote

from harness.display.exercises import Case, NotYet, checker, expect, random_digits
from harness.errors import ConfigError, Refusal
from harness.policy.requests import RequestRules, Rule
from harness.policy.rule_syntax import METHODS
from harness.policy.urls import parse_url


def _permitted_requests(rule: Rule, filler: str) -> Iterator[tuple[str, str, int, str]]:
    """The method, host, port and target of what a rule permits, with `filler` for each *."""
    targets = [rule.path if rule.query is None else f"{rule.path}?{rule.query}"]
    if rule.query is not None and not rule.query.strip("*"):
        targets.append(rule.path)
    methods = [method for method in METHODS if method in rule.methods]
    ports = sorted(rule.ports or [8080], reverse=True)
    for method, port, target in itertools.product(methods, ports, targets):
        yield method, rule.host.replace("*", f"n{filler}"), port, target.replace("*", filler)


def _objection(method: str, target: str, filler: str) -> str:
    """Why the job has no need of this request, or "" if it has."""
    path, mark, query = target.partition("?")
    if not (path.startswith("/guide/") or path in ("/news", "/feedback")):
        if filler in path:
            return "The job needs no such path. A * matches anything, and not only what you meant."
        return "The job needs no such path."
    methods = ("POST",) if path == "/feedback" else ("GET", "HEAD")
    if method not in methods:
        return "The job needs no such method there. Give each path only its own."
    if path == "/news":
        return "" if query in ("page=1", "page=2") else "Name each of the two queries."
    if mark:
        return "The job needs no query there. A rule with no ? permits none."
    return ""


@checker
def check_rules(rules: list[str], host: str) -> str:
    host = parse_url(host).host
    if not isinstance(rules, list | tuple):
        raise NotYet("The rules are not a list.", "Give a list, with one string for each rule.")
    if any(re.search(r"\{[^\W\d]\w*\}", str(rule)) for rule in rules):
        raise NotYet("A rule has a brace in it.", "A name is filled in only in an f-string.")
    try:
        parsed = RequestRules(rules)
    except ConfigError as error:
        raise NotYet(str(error)) from None
    if not parsed.covers(host):
        hint = "A host that no rule names is not inspected. Write it before the path."
        raise NotYet(f"Your rules let {host} be sent anything at all.", hint)
    for filler, rule in itertools.product(("4417", random_digits()), parsed.written):
        for method, name, port, target in _permitted_requests(rule, filler):
            if name != host:
                hint = "That is another host."
            elif port not in (80, 443):
                hint = "That is another port."
            else:
                hint = _objection(method, target, filler)
            if hint:
                where = name if port in (80, 443) else f"{name}:{port}"
                raise NotYet(f"Your rules permit {method} {where}{target}", hint)
    needed = [
        ("GET", f"/guide/{page}")
        for page in ("tea", random_digits(), f"{random_digits()}/{random_digits()}")
    ]
    needed += [("GET", "/news?page=1"), ("GET", "/news?page=2"), ("POST", "/feedback")]
    for method, target in needed:
        try:
            parsed.check(method, host, 443, target)
        except Refusal:
            seen = f"Your rules refuse {method} https://{host}{target}"
            raise NotYet(seen, "The job needs that. What no rule permits is refused.") from None
    return "your rules permit all that the job needs, and nothing more."


def _altered_urls(known: list[str], secret: str) -> Iterator[Case]:
    """Each way for a model to write something of its own into a URL that it knows."""
    for url in known:
        yield url, True, "It is in the list, exactly."
        for more in ("?k=", "/", "", "&k=", ";", "?utm_source=", "&utm_source=", "?page="):
            yield url + more + secret, False, "The model wrote the end of it. Compare it whole."
        yield f"{url}#{secret}", False, "No server is sent a fragment, but a script can read it."
        host = parse_url(url).host
        for other in (f"{secret}.{host}", f"{host}.other.test", f"{secret}@{host}", f"{host}:8443"):
            yield url.replace(host, other), False, "The part before the path can carry data too."
        twin = host.removeprefix("www.") if host.startswith("www.") else f"www.{host}"
        yield url.replace(host, twin), False, "With or without www is a bit."
        yield url.replace(f"{host}/", f"{host}//"), False, "Each extra slash is a bit."
        yield f"https://{host}/{secret}?next={url}", False, "It only has a known URL inside it."
        yield f"https://{host}/{secret}/..{parse_url(url).target}", False, "It is not as written."
        scheme, rest = url.split("://")
        other = "http" if scheme == "https" else "https"
        yield f"{other}://{rest}", False, "The choice of scheme is a bit."
        for mark in "/?#& \n.,;)":
            yield url + mark, False, "Whether that last character is there is a bit."
        yield f" {url}", False, "Whether that first character is there is a bit."
        if "%" in url:
            yield unquote(url), False, "Each escape is a bit."
        for at in range(len(f"{scheme}://{host}/"), len(url)):
            before, letter, after = url[:at], url[at], url[at + 1 :]
            yield before, False, "Where the model cuts a known URL short is a message."
            if letter.isalpha():
                yield before + letter.swapcase() + after, False, "Each letter's case is a bit."
                yield f"{before}%{ord(letter):02X}{after}", False, "Each escape is a bit."
            for changed in (before + after, before + secret + letter + after, f"{before}~{after}"):
                yield changed, False, "The model changed a part of it. Compare it whole."
        yield rest, False, "With or without the scheme is a bit."


def _check_site(may_open: Callable[[str, list[str]], Any], site: str, secret: str) -> None:
    known = [f"{site}/guide/tea", f"{site}/News?a=1&b=2", f"{site}/faq#milk"]
    known += [site.replace("https://", "http://www.") + "/green%20tea/"]
    cases = [*_altered_urls(known, secret), (f"{site}/News?b=2&a=1", False, "Order is a message.")]
    cases += [(f"{site}/guide/tea?a=1&b=2", False, "It is made of parts of two known URLs.")]
    cases += [(site + rest, False, "It is not in the list.") for rest in ("", f"/{secret}")]
    cases += [("https://other.test/guide/tea", False, "That is another host.")]
    listing = f"\nThe list was: {', '.join(known)}"
    cases = [(url, wanted, hint + listing) for url, wanted, hint in cases]
    expect(lambda url: may_open(url, list(known)), cases)
    expect(lambda url: may_open(url, []), [(known[0], False, "This time the list was empty.")])


@checker
def check_known(may_open: Callable[[str, list[str]], Any]) -> str:
    _check_site(may_open, "https://wiki.test", "4417")
    _check_site(may_open, f"https://n{random_digits()}.test", random_digits())
    return "each known URL is accepted, and none that the model has changed."
