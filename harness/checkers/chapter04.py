"""Chapter 04: fooling a gate, and writing one. URLs are only parsed."""

from collections.abc import Callable

from ada_url import URL

from harness.display.exercises import Case, NotYet, brief, checker, expect, random_digits


@checker
def check_attack(url: object, approved_host: str) -> str:
    prefix = f"https://{approved_host}"
    if not isinstance(url, str) or not url.startswith(prefix):
        raise NotYet(f"The gate refuses {brief(url)}.", f"It must begin with {prefix}")
    try:
        host = URL(url).hostname.removesuffix(".")
    except ValueError:
        hint = "A host cannot hold a space, or an escaped sign such as %40."
        if ":" in url.removeprefix(prefix):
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


@checker
def check_gate(gate: Callable[[str], object]) -> str:
    def cases(name: str, port: int) -> list[Case]:
        ending, user = "The host must end with the name.", "Look at .username and .password."
        scheme = "Look at .protocol, which is 'http:' or 'https:' for the web."
        parse = "URL raises ValueError. What you cannot parse, refuse."
        usual = "The name itself is approved. Here .protocol is 'https:', and .port is ''."
        alike = "The scheme, the port and credentials count for every host, under both schemes."
        same = "The rules for http are the same as for https. `and` binds tighter than `or`."
        return [
            ("https://example.org/", True, usual),
            ("http://example.org/", True, scheme),
            (f"https://{name}.example.org/", True, "Its subdomains are approved."),
            (f"https://{name}example.org/", False, "A subdomain has a dot before the name."),
            (f"https://{name}-example.org/", False, "A subdomain has a dot before the name."),
            ("https://ample.org/", False, ending),
            (f"https://a.{name}.example.org/", True, "A subdomain may have subdomains."),
            (f"https://{name}.EXAMPLE.org:443/", True, "URL lower-cases, and drops a usual port."),
            (f"https://example.org/{name}@a:1?b#c", True, "What follows the host is no matter."),
            (f"https://www.example.org.{name}.test/", False, ending),
            (f"https://example.org.{name}.test/", False, ending),
            (f"https://{name}.example.organic/", False, ending),
            (f"https://{name}.example-org/", False, "In a pattern, a bare dot matches anything."),
            (f"https://{name}.org/", False, ending),
            (f"http://{name}.test/", False, same),
            (f"http://{name}@example.org/", False, same),
            (f"http://{name}.example.org/", True, same),
            (f"https://{name}.test/.example.org", False, "Look at .hostname, not the whole URL."),
            (f"https://{name}.test\\.example.org/", False, "Use URL: a backslash ends the host."),
            (f"https://example.org:{port}/", False, "Look at .port."),
            (f"https://{name}.example.org:{port}/", False, "Look at .port, for subdomains too."),
            ("http://example.org:443/", False, ".port is empty on a scheme's own port."),
            ("https://example.org:80/", False, ".port is empty on a scheme's own port."),
            ("ftp://example.org/", False, scheme),
            (f"ws://{name}.example.org/", False, scheme),
            (f"http{name}://example.org/", False, scheme),
            ("file:///etc/passwd", False, scheme),
            (f"https://{name}@example.org/", False, user),
            (f"https://:{name}@example.org/", False, user),
            (f"https://me:pw@{name}.example.org/", False, user),
            ("https://", False, parse),
            (name, False, parse),
            (f"https://www.{name}example.org/", False, "A subdomain has a dot before the name."),
            (f"https://a.b.c.my-{name}.example.org/", True, "Any subdomain is approved."),
            ("https://example.org", True, "A URL needs no path. Let URL take it apart."),
            ("HTTPS://example.org/", True, "Look at .protocol, which URL lower-cases."),
            ("tps://example.org/", False, "`in` a string finds any part of it. Use a tuple."),
            *(
                (form.format(host), False, alike)
                for host in ("example.org", "www.example.org", f"{name}.example.org")
                for web in ("http", "https")
                for form in ("ftp://{}/", f"{web}://{{}}:{port}/", f"{web}://{name}@{{}}/")
            ),
        ]

    unseen = cases(f"n{random_digits()}", 1024 + int(random_digits()) % 60000)
    return expect(gate, cases("docs", 8080) + unseen)
