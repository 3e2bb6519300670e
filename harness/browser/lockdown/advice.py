"""What the operator is told about request rules, on the `harness` logger. A model never sees it."""

import logging

from harness.policy.allowlist import Allowlist
from harness.policy.generalising import Generaliser, authority
from harness.policy.masking import Mask
from harness.policy.requests import RequestRules, Seen
from harness.policy.rule_syntax import READS
from harness.text import printable, shorten

MAX_OF_A_KIND = 30  # A page chooses what is refused, and must not fill the log.
log = logging.getLogger("harness")


class Advice:
    """Each piece is given once."""

    def __init__(self, mask: Mask) -> None:
        self._mask, self._generaliser = mask, Generaliser(mask)
        self._given: dict[str, set[str]] = {}

    def note_typed(self, text: str, is_finished: bool = True) -> None:
        self._generaliser.note_typed(text, is_finished)

    def permitted(self, request: Seen) -> None:
        self._generaliser.note_target(request.target)

    def lacks_rule(self, method: str, host: str, port: int, target: str) -> None:
        kind = "read" if method in READS else "write"
        if self._is_full(kind):
            return
        pattern = self._generaliser.targets(target)[0]
        rule = shorten(f"{method} {authority(host, port)}{pattern}", 500)
        self._give(kind, f"A request was refused. This rule would permit it: {rule}")

    def own_header(self, host: str, port: int, name: str, *, passed: bool) -> None:
        if not passed:
            site, name = authority(host, port), name[:64].title()
            what = "A cookie that no server set" if name == "Cookie" else f"The header {name}"
            self._give(
                "header",
                f"{what} was dropped from a request to {site}. If the site needs it, "
                f"add --pass-header '{site} {name}' (the setting pass_headers).",
            )

    def _is_full(self, kind: str) -> bool:
        return len(self._given.get(kind, ())) >= MAX_OF_A_KIND

    def _give(self, kind: str, sentence: str) -> None:
        if not self._is_full(kind) and sentence not in self._given.setdefault(kind, set()):
            self._given[kind].add(sentence)
            log.warning("%s", printable(self._mask(sentence)))


def warn_of_gaps(rules: RequestRules, allowlist: Allowlist) -> None:
    """Say which approved hosts the rules leave open, and which they shut altogether."""
    examples = {e.text: f"x.{e.host}" if e.wildcard else e.host for e in allowlist.parsed}
    if allowlist.any_public:
        examples["every other public host"] = "any.example"
    if unruled := [text for text, host in examples.items() if not rules.covers(host)]:
        log.warning(
            "No request rule names %s, so anything can be sent there. "
            "To make such hosts read-only, add --writes deny (the setting writes).",
            ", ".join(dict.fromkeys(unruled)),
        )
    for host, port in {(rule.host, min(rule.ports or [443])) for rule in rules.written}:
        example = host.replace("*", "x")
        is_readable = any("GET" in rule.methods for rule in rules.plain_rules_for(example))
        if host != "*" and not is_readable and rules.judge("GET", example, port, "/").wants_a_rule:
            log.warning(
                "%s gets only what a plain rule permits, and none permits a GET. "
                "If its pages are to be read, add the rule: GET %s/*?*",
                host,
                authority(host, port),
            )
