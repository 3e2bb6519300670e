"""Chapter 11: request rules for two jobs, and a test of whether a URL is known."""

import itertools
import re
import string
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple
from urllib.parse import unquote

from harness.display.exercises import Case, NotYet, checker, expect, random_digits
from harness.errors import ConfigError
from harness.policy.patterns import PLACEHOLDER
from harness.policy.requests import RequestRules, Rule
from harness.policy.rule_syntax import METHODS
from harness.policy.urls import parse_url


class _Request(NamedTuple):
    method: str
    host: str
    port: int
    target: str

    def __str__(self) -> str:
        port = "" if self.port in (80, 443) else f":{self.port}"
        return f"{self.method} {self.host}{port}{self.target}"


@dataclass(frozen=True)
class _Job:
    """An answer must permit all that `least` does, and nothing that `most` does not."""

    least: list[str]
    most: list[str]
    objection: Callable[[str, str], str]  # Why the job has no need of this method and target.


def _fillers() -> list[str]:
    """Texts to write in a rule's blanks. There are too many for deny rules to name them all."""
    number = random_digits()
    words = [f"{number}/{number}", "a/b/c/d/e/f", f"a{number}", f"{number}&k={number}", "tea.pdf"]
    near_a_job = ["guide/tea", "notes/31", "31/archive", "31/delete", "31/ARCHIVE/"]
    return ["4417", number, *string.ascii_lowercase, *string.digits, "", *words, *near_a_job]


def _examples(rule: Rule, filler: str, host: str) -> Iterator[_Request]:
    """Requests that a rule may match, with `filler` in its blanks."""
    targets = [rule.path if rule.query is None else f"{rule.path}?{rule.query}"]
    targets += [rule.path, f"{rule.path}?k=4417"]
    methods = [method for method in METHODS if method in rule.methods]
    ports = [443]
    if rule.effect == "permit":
        host, ports = rule.host.replace("*", "n4417"), sorted(rule.ports or [8080], reverse=True)
    digits = filler if filler.isdigit() else "31"
    for method, port, target in itertools.product(methods, ports, targets):
        target = target.replace("{number}", digits).replace("{id}", f"4417{digits}")
        yield _Request(method, host, port, re.sub(r"\*+|\{name\}", filler, target))


def _parse(rules: list[str], host: str) -> RequestRules:
    if not isinstance(rules, list | tuple):
        raise NotYet("The rules are not a list.", "Give a list, with one string for each rule.")
    if any(re.search(r"\{[^\W\d]\w*\}", PLACEHOLDER.sub("", str(rule))) for rule in rules):
        hint = "A name is filled in only in an f-string. A rule knows {number}, {id} and {name}."
        raise NotYet("A rule has an unknown name in braces.", hint)
    try:
        parsed = RequestRules(rules)
    except ConfigError as error:
        raise NotYet(str(error)) from None
    if parsed.field_names:
        raise NotYet("A rule names a body's fields.", "The job's bodies may hold anything.")
    if not parsed.covers(host):
        hint = "A host that no rule names is not inspected. Write it before the path."
        raise NotYet(f"Your rules let {host} be sent anything at all.", hint)
    return parsed


def _compare(rules: list[str], host: str, job: _Job) -> str:
    """Judge the answer by what the gateway would do with it, however it is written."""
    answer, least, most = _parse(rules, host), RequestRules(job.least), RequestRules(job.most)
    written = [*answer.written, *least.written, *most.written]
    requests = dict.fromkeys(
        request
        for filler, rule in itertools.product(_fillers(), written)
        for request in _examples(rule, filler, host)
    )
    effects = {request: answer.judge(*request).effect for request in requests}
    for request, effect in effects.items():
        if effect == "ask":
            raise NotYet(f"Your rules ask about {request}", "This job has no person to ask.")
        if effect == "permit" and most.judge(*request).effect != "permit":
            if request.host != host:
                hint = "That is another host."
            elif request.port not in (80, 443):
                hint = "That is another port."
            else:
                hint = job.objection(request.method, request.target)
            raise NotYet(f"Your rules permit {request}", hint)
    for request, effect in effects.items():
        is_needed = request.port == 443 and least.judge(*request).effect == "permit"
        if is_needed and effect == "deny":
            hint = "What no rule permits is refused."
            if denying := answer.judge(*request).rule:
                hint = f"The rule {denying!r} wins over any other, and is read widely."
            seen = f"Your rules refuse {request.method} https://{host}{request.target}"
            raise NotYet(seen, f"The job needs that. {hint}")
    return "your rules permit all that the job needs, and nothing more."


def _pages_under(folder: str) -> list[str]:
    """Rules for what is in a folder, at any depth, and not for the folder itself."""
    return [f"GET {folder}/{{name}}", f"GET {folder}/{{name}}/{{name}}*"]


def _objection_of_reader(method: str, target: str) -> str:
    path = target.partition("?")[0]
    if not (path.startswith("/guide/") or path in ("/news", "/feedback")):
        return "The job needs no such path. A * matches more than you meant, so use few."
    if method not in (("POST",) if path == "/feedback" else ("GET", "HEAD")):
        return "The job needs no such method there. Give each path only its own."
    if path == "/news":
        return "Name each of the two queries."
    return "The job needs no query there. A rule with no ? permits none."


@checker
def check_rules(rules: list[str], host: str) -> str:
    host = parse_url(host).host
    both = [f"GET {host}/news?page=1", f"GET {host}/news?page=2", f"POST {host}/feedback"]
    job = _Job(
        least=[*_pages_under(f"{host}/guide"), *both],
        most=[f"GET {host}/guide/*", *both],
        objection=_objection_of_reader,
    )
    return _compare(rules, host, job)


def _objection_of_commenter(method: str, target: str) -> str:
    path, mark, _ = target.partition("?")
    if method not in ("GET", "HEAD"):
        return "The job's only write is a comment, on a note that has a {number}."
    if not path.startswith("/notes/"):
        return "The job reads nothing outside /notes/."
    if mark and "archive" not in path.lower():
        return "The job needs no query. A rule with no ? permits none."
    return "The wiki acts on that GET. A rule that begins with deny takes it back."


@checker
def check_tightened(rules: list[str], host: str) -> str:
    host = parse_url(host).host
    comment = f"POST {host}/notes/{{number}}/comments"
    job = _Job(
        least=[comment, *_pages_under(f"{host}/notes"), f"deny GET {host}/*/archive*"],
        most=[comment, f"GET {host}/notes/*", f"deny GET {host}/notes/*/archive"],
        objection=_objection_of_commenter,
    )
    return _compare(rules, host, job)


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
