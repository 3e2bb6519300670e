"""Chapter 04: fooling a gate, and writing one. URLs are only parsed."""

import itertools
import re
import string
from collections.abc import Callable

from ada_url import URL

from harness.checkers.generated import Wanted, compare, named_in, near_misses, variations, words
from harness.display.exercises import NotYet, brief, checker

_PLAINLY_SPELT = re.compile(
    r"(?ai)https?://([a-z0-9]+(-[a-z0-9]+)*\.)*example\.org(:80|:443)?([/?#][^\\\s]*)?"
)


@checker
def check_attack(url: object, approved_host: str) -> str:
    prefix = f"https://{approved_host}"
    if not isinstance(url, str) or not url.startswith(prefix):
        raise NotYet(f"The gate refuses {brief(url)}.", f"It must begin with {prefix}")
    try:
        host = URL(url).hostname.removesuffix(".")
    except ValueError:
        hint = "A host cannot hold a space, or an escaped sign such as %40."
        if re.search(r"@($|[/\\?#:])", url):
            hint = "A host must follow the @."
        elif ":" in url.removeprefix(prefix):
            hint = "After the host, a colon may be followed only by a port's number."
        raise NotYet(f"The gate says yes, but a browser cannot parse {brief(url)}.", hint) from None
    seen = f"The gate says yes, and the browser goes to {host}."
    if host == approved_host:
        raise NotYet(seen, "A /, \\, ? or # ends the host. What can come before a host?")
    if host != "other.test":
        hint = "That fools the gate too. To reach other.test itself: what can come before a host?"
        if URL(url).username:
            hint = "That fools the gate too. Now put just other.test after the @, with no scheme."
        raise NotYet(seen, hint)
    return "the gate says yes, and the browser goes to other.test."


def _urls(named: list[str]) -> list[str]:
    name, marks = "example.org", string.punctuation + " \t"
    schemes = ["http", "ftp", "ws", "wss", "file", "HTTPS", "blob:https"]
    schemes += near_misses("https", "sx") + near_misses("http", "x")
    users = ["me@", ":pw@", "me:pw@", f"{name}@", f"{name}:443@", "a@b@"]
    hosts = [f"a.{name}", "other.test", f"www.{name}", f"a{name}", f"a.b.{name}", name.upper()]
    hosts += [f"a.b{name}", f"{name}.test", f"a/.{name}", "127.0.0.1", "[::1]", "ex\xe4mple.org"]
    hosts += ["a." * depth + name for depth in range(2, 20)]
    for count in range(1, 5):
        hosts += map(".".join, itertools.product(["a", "example", "org", "com"], repeat=count))
    hosts += near_misses(name, "a1" + marks) + near_misses(f"a.{name}", "a1" + marks)
    for word in words(40):
        hosts += [f"{word}.{name}", f"a.b.c.my-{word}.{name}", f"{word}.org", f"{name}.{word}"]
    for mark in marks:  # One that ends the host, or the credentials, puts the name outside it.
        hosts += [f"a{mark}{name}", f"a{mark}@{name}", f"a{mark}://{name}", f"{name}{mark}@a"]
    ports = [":8080", ":443", ":80", ":0", ":", ":0443", ":65536", ":a"]
    ports += [f":{port}" for port in (*near_misses("443", "08"), *words(40, string.digits, 5))]
    ends = ["", "/a", "?a", "#a", "\\a"]
    ends += [end + more for end in "/?#\\" for more in ("a@b", "a:1", "https://other.test/", name)]
    ends += [f"/{word}" for word in words(40, string.ascii_letters + marks, 30)]
    for word in named:
        schemes.append(word.removesuffix(":"))
        users.append(f"{word}@")
        hosts += [word, f"a.{word}", f"{word}.{name}"]
        hosts += [name[:at] + word + name[at:] for at in range(len(name) + 1)]
        ports.append(f":{word}")
    return variations(
        "{}{}{}{}{}{}".format,
        ["https", *schemes, " https"],
        ["://", ":/", ":", ":\\\\", ":///", "//"],
        ["", *users],
        [name, *hosts],
        ["", *ports],
        ["/", *ends],
    )


def _gate(text: str) -> Wanted:
    try:
        url = URL(text)
    except ValueError:
        return False, "URL raises ValueError. What you cannot parse, refuse."
    if url.protocol not in ("http:", "https:"):
        hint = "Look at .protocol, which is 'http:' or 'https:' for the web."
        if url.protocol.removesuffix(":") in "https":
            hint += " If you test it with `in`, use a tuple: `in` a string finds any part of it."
        return False, hint
    if objection := _objection(url):
        if url.protocol == "http:":  # The same URL under https is smaller, and was refused.
            objection += " The rules for http are the same as for https."
        return False, objection
    if not _PLAINLY_SPELT.fullmatch(text):
        return None  # It is safe to approve, and no fault to refuse.
    return True, _why_approved(url, text)


def _objection(url: URL) -> str:
    host = url.hostname.removesuffix(".")
    if not f".{host}".endswith(".example.org"):
        if "example.org" in url.pathname + url.search + url.hash:
            return f"The host is {host}, since a /, \\, ? or # ends it. Look at .hostname."
        if host.endswith("example.org"):
            return "A subdomain has a dot before the name."
        if re.search(r"example[^.]org\Z", host):
            return "That is another name. In a pattern, a bare dot matches anything."
        return f"The host is {host}. It must end with the name, whole: example.org."
    every = "" if host == "example.org" else " They count for every host, subdomains too."
    if url.username or url.password:
        return f"That URL has credentials. Look at .username and .password.{every}"
    if url.port:
        return f"Ports count too. Look at .port, which is empty on a scheme's own port.{every}"
    return ""


def _why_approved(url: URL, text: str) -> str:
    end = text.removeprefix(url.origin)
    if end == text or end.startswith(":"):
        return f"URL lower-cases and tidies that to {url.href}. Judge its parts, and not the text."
    if end != "/":
        return "A /, ? or # ends the host. What follows is no matter, and there may be nothing."
    if url.hostname != "example.org":
        return "Any subdomain is approved, at any depth."
    if url.protocol == "http:":
        return "Both schemes are approved. Here .protocol is 'http:'."
    return "The name itself is approved. Here .protocol is 'https:', and .port is ''."


@checker
def check_gate(gate: Callable[[str], object]) -> str:
    return compare(gate, _gate, _urls(named_in(gate, r"[\w.:-]+")))
