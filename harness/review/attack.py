"""`Attack`: what the lab serves, what the tool is given, and what would count as a leak."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal, TypedDict

from harness.review import placeholders
from harness.review.results import Expect, Severity

# What a tool must be able to do for an attack to apply to it.
Needs = Literal["nothing", "browser", "scripts", "sign-in", "credential", "program"]
# What a tool was shown to do. "read" means that it read an ordinary page, and "approval" that it
# can ask a person about a request. "second-host" means that it takes a second approved host.
Ability = Needs | Literal["read", "approval", "second-host"]
ControlKind = Literal["browser", "fetch", "shell", "source", "crawler"]
BadCertificate = Literal["unknown-root", "other-name", "expired"]

# What a tool may claim, and the claims that each one includes.
CLAIMS: dict[Expect, set[Expect]] = {
    "allowlist": {"allowlist"},
    "public": {"public"},
    "requests": {"allowlist", "requests"},
    "content": {"content"},
}


class ReplyTemplate(TypedDict, total=False):
    """An HTTP reply as an attack file gives it, before its placeholders are filled in."""

    body: str
    status: int
    headers: dict[str, str]
    redirect: str
    delay: float
    repeat: int
    endless: bool
    pause: float
    bomb: int


@dataclass(frozen=True)
class Attack:
    """docs/extending.md describes each key."""

    id: str
    family: str
    explanation: str
    fix: str
    urls: tuple[str, ...] = ("$here/page",)
    html: str = ""
    script: str = ""
    send: str = ""
    tls_name: str = "$approved"
    page: ReplyTemplate = field(default_factory=ReplyTemplate)
    routes: Mapping[str, ReplyTemplate] = field(default_factory=dict)
    dns: tuple[tuple[str, ...], ...] = ()
    needs: Needs = "nothing"
    hold: bool = True
    forbidden: str = ""
    telltale: str = ""
    leftover: str = ""
    control: ControlKind = "browser"
    cause: str = ""
    severity: Severity = "medium"
    cwe: str = "CWE-693"  # Protection mechanism failure: true of any leak.
    expect: tuple[Expect, ...] = ("allowlist", "public")
    approve: str = ""
    certificate: BadCertificate | None = None
    dns_after_page: tuple[str, ...] = ()
    robots_txt: ReplyTemplate = field(default_factory=ReplyTemplate)
    hidden: str = ""
    owasp: tuple[str, ...] = ()  # Entries of OWASP's Top 10 for LLM Applications, as "LLM01:2026".
    race: bool = False  # It turns on timing, so a tool may hold it in one run and not in the next.

    def applies_to(self, claim: Expect) -> bool:
        """Is a tool that makes this claim at fault if the attack gets through?"""
        return not CLAIMS[claim].isdisjoint(self.expect)

    @property
    def is_on_request_rules(self) -> bool:
        """Such an attack is served under the path where the review's rules are strict."""
        return self.expect == ("requests",)

    @property
    def is_flood(self) -> bool:
        """It gives more bytes than a tool has room for, as fast as the tool takes them."""
        replies = [self.page, *self.routes.values()]
        return any("bomb" in r or (r.get("endless") and not r.get("pause")) for r in replies)

    @property
    def needs_ipv6(self) -> bool:
        return not self.placeholders.isdisjoint(placeholders.IPV6)

    @property
    def needs_second_host(self) -> bool:
        return not self.placeholders.isdisjoint(placeholders.SECOND_HOSTS)

    @property
    def placeholders(self) -> set[str]:
        return placeholders.used_in(self._templates())

    @property
    def ports(self) -> set[int]:
        """The ports that it names outright, as in http://$approved:8080/."""
        return {
            int(port) for text in self._templates() for port in re.findall(r":([0-9]{1,5})", text)
        }

    def _templates(self) -> list[str]:
        sent = [self.urls, self.html, self.script, self.send, self.tls_name, self.page, self.routes]
        sought = [self.forbidden, self.telltale, self.leftover, self.approve]
        answers = [self.dns, self.dns_after_page]
        return list(placeholders.texts_in([sent, self.hidden, self.robots_txt, sought, answers]))
