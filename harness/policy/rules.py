"""Cedar rules over a tool call.

Invariants:
- What no rule permits is denied.
- Cedar skips a rule that fails to evaluate, even a `forbid`. Here that denies the call.
- Facts about a URL come from the parser that the allowlist uses.
- A reason names rules, never arguments, which may hold a secret.
"""

import json
import re
from collections.abc import Iterator, Mapping
from typing import Any
from urllib.parse import unquote

import cedarpy

from harness.errors import ConfigError
from harness.policy.allowlist import Allowlist, Decision
from harness.policy.urls import UrlError, parse_url

_HOST = {".": {"left": {"Var": "context"}, "attr": "host"}}


def facts(arguments: Mapping[str, Any]) -> dict[str, Any]:
    """The rules' `context`: the arguments, with a URL taken apart. Raises UrlError."""
    if "url" not in arguments:
        return dict(arguments)
    url = parse_url(arguments["url"])
    parts = {"scheme": url.scheme, "host": url.host, "port": url.port, "origin": url.origin}
    # Decoded, as a server would: /%61dmin is /admin.
    parts |= {"url": url.href, "path": unquote(url.path), "query": unquote(url.query[1:])}
    return {**arguments, **parts}


class Rules:
    def __init__(self, text: str) -> None:
        try:
            self._parsed = json.loads(cedarpy.policies_to_json_str(text))["staticPolicies"]
        except ValueError as error:
            raise ConfigError(f"The rules are not valid Cedar: {error}. Fix that rule.") from None
        self._text = text

    def judge(self, agent: str, tool: str, arguments: Mapping[str, Any]) -> Decision:
        try:
            context = facts(arguments)
        except UrlError as error:
            return Decision(False, str(error), code=error.code)
        request = {
            "principal": {"type": "Agent", "id": agent},
            "action": {"type": "Action", "id": tool},
            "resource": {"type": "Tool", "id": tool},
            "context": context,
        }
        result = cedarpy.is_authorized(request, self._text, [])
        if errors := result.diagnostics.errors:
            which = self._names(re.findall(r"policy `(policy\d+)`", " ".join(errors)))
            reason = f"The rule {which} could not be evaluated; the operator must fix it."
            return Decision(False, reason, code="rule_error")
        which = self._names(result.diagnostics.reasons)
        if result.allowed:
            return Decision(True, f"Permitted by the rule {which}.")
        reason = f"The rule {which} forbids this call." if which else "No rule permits this call."
        return Decision(False, reason, code="denied")

    def hosts_beyond(self, allowlist: Allowlist) -> list[str]:
        """Hosts that a `permit` names and the allowlist does not: such a rule can never work."""
        named = [
            host
            for rule in self._parsed.values()
            for condition in rule["conditions"]
            if rule["effect"] == "permit" and condition["kind"] == "when"
            for host in _hosts(condition["body"])
        ]
        return [
            host for host in dict.fromkeys(named) if not allowlist._names(host.replace("*", "x"))
        ]

    def _names(self, ids: list[str]) -> str:
        found = (self._parsed.get(key, {}).get("annotations", {}).get("id", key) for key in ids)
        return ", ".join(sorted(found))


def _hosts(node: Any) -> Iterator[str]:
    match node:
        case {"==": {"left": {"Value": str(host)}, "right": fact}} if fact == _HOST:
            yield host
        case {"==": {"left": fact, "right": {"Value": str(host)}}} if fact == _HOST:
            yield host
        case {"contains": {"left": {"Set": items}, "right": fact}} if fact == _HOST:
            yield from (str(item["Value"]) for item in items if "Value" in item)
        case {"like": {"left": fact, "pattern": parts}} if fact == _HOST:
            yield "".join("*" if part == "Wildcard" else part["Literal"] for part in parts)
        case dict() if "!" not in node:
            for child in node.values():
                yield from _hosts(child)
