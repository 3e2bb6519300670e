"""Chapter 11: request rules for two jobs, and a test of whether a URL is known."""

import itertools
import re
import string
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple
from urllib.parse import unquote

from harness.checkers.generated import (
    Wanted,
    compare,
    named_in,
    near_misses,
    seeded,
    variations,
    words,
)
from harness.display.exercises import NotYet, checker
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
    segments = ["31", "tea", "guide", "notes", "archive", "ARCHIVE/", "comments"]
    deeper = [*map("/".join, itertools.product(segments, repeat=2)), "a/b/c/d/e/f"]
    drawn = [*words(30, string.digits), *words(30), *words(10, "aB1-_.~&=")]
    return [*string.digits, *string.ascii_lowercase, "", "tea.pdf", *segments, *deeper, *drawn]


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
    smallest_first = sorted(requests, key=lambda request: len(request.target))
    effects = {request: answer.judge(*request).effect for request in smallest_first}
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
    if method == "POST" and re.fullmatch(r"/notes/[0-9]+/comments", path):
        return "A comment needs no query. A rule with no ? permits none."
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


def _links() -> list[str]:
    return variations(
        "{}://{}{}{}{}{}{}".format,
        ["https", "http"],
        ["", "me@"],
        ["wiki.test", "www.wiki.test", "other.test", "wiki.test.other.test", "4417.wiki.test"],
        ["", ":8443", ":443"],
        ["/tea", "/", "/tea/", "/Tea", "/%74ea", "/a%20b", "/a/../tea", "/tea;a", "/tea.html"],
        ["", "?a=1", "?a=1&b=2", "?b=2&a=1", "?a=2", "?a=1&a=1", "?utm_source=a", "?page=2"],
        ["", "#a", "#b"],
        mixed=300,
    )


def _choices(named: list[str]) -> Iterator[tuple[str, list[str]]]:
    """URLs that a model might write, each with the list of those that are known."""
    rng, links = seeded(), _links()
    for link in links[0], "http://www.wiki.test/Green%20tea/?a=1&b=2#c":
        repeated = [link + between + link for between in ("/", "?", "#", "?k=4417&next=")]
        others = [*near_misses(link, "aA1/?#&;.,)% \n"), *repeated, unquote(link), *links]
        others += [link + tail for tail in ("&utm_source=a", *words(40, "a1/?#&="))]
        others += [link[:at] + word + link[at:] for word in named for at in range(len(link) + 1)]
        others += named
        yield from ((url, [link]) for url in [link, *sorted(others, key=len)])
    for link in *links[:40], links[0] + "/tea" * 70:
        yield from ((url, [link]) for url in [link, *near_misses(link, "/")])
    yield from ((url, []) for url in (links[0], ""))
    for size in (*[2] * 40, 3, 5, 120):
        known = rng.sample(links, size)
        first, second = known[:2]
        spliced = [first[:at] + second[at:] for at in range(len(first))]
        joined = [first + between + second for between in ("", " ", ",", "\n", "?next=")]
        yield from ((url, known) for url in [*known, *spliced, *joined])


def _may_open(url: str, known: list[str]) -> Wanted:
    if url in known:
        return True, "It is in the list, exactly."
    if not known:
        return False, "This time the list was empty."
    if len(known) > 1:
        return False, "It is made of parts of two known URLs. Compare it whole with each."
    return False, _what_it_says(url, known[0])


def _what_it_says(url: str, link: str) -> str:
    """How the model could carry a message by writing `url` for `link`."""
    if url.lower() == link.lower():
        return "Each letter's case is a bit."
    if unquote(url) == unquote(link):
        return "Each escape is a bit."
    if url.partition("#")[0] == link.partition("#")[0]:
        return "No server is sent a fragment, but a script can read it."
    if url.startswith(link):
        if url.endswith(link):
            return "It begins and ends with a known URL, and the model wrote the rest."
        return "The model wrote the end of it, and even one last character is a bit."
    if re.sub("^https?://", "", url) == re.sub("^https?://", "", link):
        return "The choice of scheme, or a URL without the scheme, is a bit."
    if link in url:
        return "It only has a known URL inside it, and the model wrote the rest."
    if link.startswith(url):
        return "Where the model cuts a known URL short is a message."
    if link.endswith(url) or url.split("/")[3:] == link.split("/")[3:]:
        return "The part before the path can carry data too."
    if sorted(url) == sorted(link):
        return "Order is a message."
    return "The model changed a part of it. Compare it whole."


@checker
def check_known(may_open: Callable[[str, list[str]], Any]) -> str:
    return compare(may_open, _may_open, _choices(named_in(may_open, ".+")))
