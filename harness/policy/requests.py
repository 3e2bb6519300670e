"""Which requests may be sent to an inspected host.

Invariants:
- `deny` wins over `ask`, and `ask` over a plain rule. The first two are read widely.
- A host that a plain rule names gets nothing that none permits, on any port.
- What is judged is what is sent on: a request's own spelling of its path and query.
- No wildcard lets through a path that servers read in more than one way.
"""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal, NamedTuple
from urllib.parse import unquote

from harness.errors import ConfigError, Refusal
from harness.policy.allowlist import Allowlist, strings
from harness.policy.patterns import ACTION_FIELDS, fits, unclear_segments
from harness.policy.rule_syntax import (
    NO_FIELDS,
    OTHER,
    READS,
    Effect,
    Fields,
    Hosts,
    Rule,
    parse_rule,
)
from harness.policy.urls import DEFAULT_PORTS, MAX_URL_LENGTH

__all__ = ["RequestRules", "Rule", "Seen", "Verdict", "Writes", "refused", "require_approved"]

Writes = Literal["deny", "ask"]

_OVERRIDE = re.compile(r"(?:\A|[&;])[\s+]*[_.]method[\s+]*[=\[][^&;]*", re.I)


@dataclass(frozen=True)
class Verdict:
    """`rule` is the rule or the setting that decided, or None if it is the lack of one."""

    effect: Effect
    rule: str | None
    problem: str = ""  # Why it is denied. It goes to the audit log, so it repeats no path.
    wants_a_rule: bool = False  # A plain rule would permit it.


class Seen(NamedTuple):
    """A request that is let through."""

    method: str
    host: str
    port: int
    target: str
    field_names: list[str]
    fields: Fields  # Only those that rules judge.


def refused(host: str, problem: str) -> Refusal:
    return Refusal("request_not_allowed", f"A request to {host} was refused: {problem}.")


class RequestRules:
    def __init__(
        self,
        rules: Iterable[str] = (),
        read_only: Iterable[str] = (),
        *,
        writes: Writes | None = None,
        learning: bool = False,
    ) -> None:
        """A host in `read_only` that no plain rule names may be read, as every host may with
        `writes`. While `learning`, all that no rule denies or asks about is permitted.
        """
        if writes not in (None, "deny", "ask"):
            raise ConfigError('writes must be "deny" or "ask", or be left out.')
        self.written = [parse_rule(text) for text in strings("requests", rules)]
        self.writes, self._learning, self._read_only = writes, learning, set(read_only)
        self._plain = [rule for rule in self.written if rule.effect == "permit"]
        # The names of the fields that must be looked for in a body.
        self.field_names = {name for rule in self.written for name, _ in rule.fields}
        if learning:
            self.field_names |= ACTION_FIELDS

    @property
    def can_ask(self) -> bool:
        return self.writes == "ask" or any(rule.effect == "ask" for rule in self.written)

    @property
    def inspects_any(self) -> bool:
        return bool(self.written or self._read_only or self.writes or self._learning)

    def covers(self, host: str) -> bool:
        """Whether the host is inspected."""
        is_named = host in self._read_only or any(fits(rule.host, host) for rule in self.written)
        return is_named or self._learning or self.writes is not None

    def plain_rules_for(self, host: str) -> list[Rule]:
        return [rule for rule in self._plain if fits(rule.host, host)]

    def passes_all_headers(self, host: str) -> bool:
        """Where any URL may be read, a header can carry nothing out that a URL could not."""
        return self._learning or (self.writes is not None and not self.plain_rules_for(host))

    def check(self, method: str, host: str, port: int, target: str) -> None:
        """Raises Refusal if it is denied."""
        if (verdict := self.judge(method, host, port, target)).effect == "deny":
            raise refused(host, verdict.problem)

    def judge(
        self, method: str, host: str, port: int, target: str, fields: Fields = NO_FIELDS
    ) -> Verdict:
        if len(target) > MAX_URL_LENGTH:
            return Verdict("deny", None, f"its URL is over {MAX_URL_LENGTH} characters")
        if method == OTHER or not target.startswith("/") or "#" in target:
            return Verdict("deny", None, "no request rule can permit its method or its form")
        overrides = _OVERRIDE.findall(unquote(target.partition("?")[2]))
        methods = {method, *(text.partition("=")[2].strip("+ ").upper() for text in overrides)}
        for effect in ("deny", "ask"):
            for rule in self.written:
                if rule.effect == effect and any(
                    rule.may_concern(one, host, port, target, fields) for one in methods
                ):
                    return Verdict(rule.effect, rule.text, f"a request rule denies that {method}")
        if self._learning:
            return Verdict("permit", "learn")
        matching = [
            rule for rule in self._plain if rule.permits(method, host, port, target, fields)
        ]
        for rule in matching:
            if not _ambiguity(rule, target):
                return Verdict("permit", rule.text)
        if matching:
            return Verdict("deny", None, _ambiguity(matching[0], target))
        return self._by_default(method, host, target)

    def judge_preflight(self, method: str, host: str, port: int, target: str) -> Verdict:
        """Before some requests to another origin, a browser asks by OPTIONS whether it may."""
        itself = self.judge("OPTIONS", host, port, target)
        if itself.effect == "permit" or itself.rule in {rule.text for rule in self.written}:
            return itself
        verdict = self.judge(method, host, port, target)
        if verdict.effect != "ask":
            return verdict
        # The person is asked about the request itself, unless its URL could not be sent unasked.
        if verdict.rule == "writes" and self.judge("GET", host, port, target).effect != "permit":
            return verdict
        return Verdict("permit", verdict.rule)

    def _by_default(self, method: str, host: str, target: str) -> Verdict:
        """For a request that no rule matches."""
        is_read = method in READS and not _OVERRIDE.search(unquote(target.partition("?")[2]))
        if is_read and not self.plain_rules_for(host):
            if self.writes:
                return Verdict("permit", "writes")
            if host in self._read_only and method != "OPTIONS":
                return Verdict("permit", "attach")
        if not is_read and self.writes == "ask":
            return Verdict("ask", "writes")
        rule = "writes" if self.writes and not is_read else None
        problem = f"no request rule permits that {method}; only the operator can add one"
        return Verdict("deny", rule, problem, wants_a_rule=True)


def _ambiguity(rule: Rule, target: str) -> str:
    """How a server might read it otherwise than the rule did, unless the rule spells that out."""
    path, _, query = target.partition("?")
    spelt_out = rule.path.upper().split("/")
    has_every_path = rule.path in ("/*", "/**")  # So there is nowhere to climb out to.
    if not has_every_path and any(s.upper() not in spelt_out for s in unclear_segments(path)):
        return "servers read its path in more than one way"
    named = re.split("[&;]", unquote(rule.query or ""))
    if any(found.lstrip("&;") not in named for found in _OVERRIDE.findall(unquote(query))):
        return "its query asks for another method"
    return ""


def require_approved(hosts: Hosts, allowlist: Allowlist, setting: str) -> None:
    """A slip in a rule's host would leave the real host uninspected."""
    example = hosts.host.replace("*", "x")
    if hosts.host == "*" or any(
        hosts.reaches(example, port) and allowlist.is_open(example, port)
        for port in DEFAULT_PORTS.values()
    ):
        return
    for entry in allowlist.parsed:
        listed = f"x.{entry.host}" if entry.wildcard else entry.host
        for host in (listed, example):
            if any(hosts.reaches(host, p) and entry.matches(host, p, None) for p in entry.ports):
                return
    approved = ", ".join(entry.text for entry in allowlist.parsed) or "nothing"
    raise ConfigError(
        f"{setting} fits no approved host, and approves none itself. "
        f"Check its host and its port against what is approved: {approved:.300}."
    )
