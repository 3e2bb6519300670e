"""Cedar rules over a tool call.

Invariants:
- What no rule permits is denied.
- Cedar skips a rule that fails to evaluate, even a `forbid`. Here that denies the call.
- Facts about a URL come from the parser that the allowlist uses.
- A call is allowed only if every reading that a server may give its path is.
- A list is judged an item at a time, and a fraction as both whole numbers beside it. So a rule
  about one text or one number cannot be passed by sending something else.
- A reason names rules, never arguments, which may hold a secret.
"""

import difflib
import itertools
import json
import math
import re
from collections.abc import Iterable, Mapping
from typing import Any
from urllib.parse import unquote

import cedarpy

from harness.agent.cedar.canonical import escaped
from harness.agent.cedar.widen import TightRule, loose_facts
from harness.errors import ConfigError
from harness.policy import paths
from harness.policy.allowlist import Allowlist, Decision
from harness.policy.urls import UrlError, parse_url

MAX_CONTEXTS = 256


def contexts(arguments: Mapping[str, Any]) -> list[dict[str, Any]]:
    """The rules' `context`, once for each way in which the call can be read. Raises UrlError."""
    each = list(map(_values, arguments.values()))
    if not 0 < math.prod(map(len, each)) <= MAX_CONTEXTS:
        raise UrlError("denied", "The rules cannot judge those values; send fewer, or plain ones.")
    calls = (dict(zip(arguments, values, strict=True)) for values in itertools.product(*each))
    return [context for call in calls for context in _by_path(call)]


def _values(given: Any) -> list[Any]:
    """Texts, whole numbers and booleans. None at all if it holds anything else."""
    if isinstance(given, float) and math.isfinite(given):
        given = sorted({math.floor(given), math.ceil(given)})
    items = (list(given) or [""]) if isinstance(given, list | tuple) else [given]
    fits = (isinstance(one, str) or (isinstance(one, int) and abs(one) < 2**63) for one in items)
    return items if all(fits) else []


def _by_path(arguments: Mapping[str, Any]) -> list[dict[str, Any]]:
    if "url" not in arguments:
        return [dict(arguments)]
    url = parse_url(arguments["url"])
    if (readings := paths.readings(url.path)) is None:
        raise UrlError("denied", "Servers could read that path in too many ways; simplify it.")
    facts = {"scheme": url.scheme, "host": url.host, "port": url.port, "origin": url.origin}
    facts = {**arguments, **facts, "query": unquote(url.query[1:])}
    rest = url.href.removeprefix(url.origin + url.path)
    return [
        facts
        | {
            "path": path,
            "url": url.origin + (spelt if spelt == url.path else escaped(spelt)) + rest,
        }
        | loose_facts(url.origin, path, url.query)
        for path, spelt in readings.items()
    ]


class Rules:
    def __init__(self, text: str) -> None:
        if problem := _syntax_error(text):
            raise ConfigError(f"The rules are not valid Cedar: {problem}, {_place(text, problem)}")
        written = json.loads(cedarpy.policies_to_json_str(text))
        self._written = written["staticPolicies"] | written["templates"]
        self._notes = [
            f"The rule {self._names([key])} is a template, and never applies. Fill in its slots."
            for key in written["templates"]
        ]
        self._rules = {key: TightRule(rule) for key, rule in written["staticPolicies"].items()}
        tight = {"staticPolicies": {key: found.rule for key, found in self._rules.items()}}
        try:
            self._policies = cedarpy.PolicySet.from_json_str(json.dumps(written | tight))
        except ValueError:  # Cedar reads text to a greater depth than it does JSON.
            self._policies = cedarpy.PolicySet.from_str(text)
            self._notes.append(
                "A rule is nested so deeply that letter case counts in every rule. Split it up."
            )

    def judge(
        self, agent: str, tool: str, arguments: Mapping[str, Any], *, chosen: Iterable[str] = ()
    ) -> Decision:
        request = {
            "principal": {"type": "Agent", "id": agent},
            "action": {"type": "Action", "id": tool},
            "resource": {"type": "Tool", "id": tool},
        }
        try:
            requests = [request | {"context": context} for context in contexts(arguments)]
        except UrlError as error:
            return Decision(False, str(error), code=error.code)
        decisions = [self._decide(request) for request in requests]
        return next((decision for decision in decisions if not decision.allowed), decisions[0])

    def warnings(self, tools: Iterable[str], allowlists: Iterable[Allowlist]) -> list[str]:
        """A sentence or two for each part of a rule that cannot do what it seems to."""
        tools, allowlists = list(tools), list(allowlists)
        found = list(self._notes)
        for key, rule in self._rules.items():
            name = self._names([key])
            found += [f"The rule {name} {problem}" for problem in rule.problems]
            for tool in (tool for tool in rule.tools if tool not in tools):
                near = difflib.get_close_matches(tool.lower(), tools, 1)
                hint = f'Write "{near[0]}".' if near else f"The tools are {', '.join(tools)}."
                found.append(f"The rule {name} names {json.dumps(tool)}, which is no tool. {hint}")
            found += [
                f"A rule permits {host!r}, which the allowlist does not. Add it there."
                for host in rule.hosts
                if allowlists and not any(a.names(host.replace("*", "x")) for a in allowlists)
            ]
        return list(dict.fromkeys(found))

    def _decide(self, request: dict[str, Any]) -> Decision:
        result = cedarpy.is_authorized(request, self._policies, [])
        if errors := result.diagnostics.errors:
            which = self._names(re.findall(r"policy `(policy\d+)`", " ".join(errors)))
            reason = f"The rule {which} could not be evaluated; the operator must fix it."
            return Decision(False, reason, code="rule_error")
        which = self._names(result.diagnostics.reasons)
        if result.allowed:
            return Decision(True, f"Permitted by the rule {which}.")
        reason = f"The rule {which} forbids this call." if which else "No rule permits this call."
        return Decision(False, reason, code="denied")

    def _names(self, ids: list[str]) -> str:
        found = (self._written.get(key, {}).get("annotations", {}).get("id") or key for key in ids)
        return ", ".join(sorted(found))


def _syntax_error(text: str) -> str:
    try:
        cedarpy.policies_to_json_str(text)
    except ValueError as error:
        return str(error)
    return ""


def _place(text: str, problem: str) -> str:
    """cedarpy gives no position, so find the first line by which the same error has shown."""
    lines, start = text.split("\n"), 0
    unfinished = "end of input" in problem
    for end in range(1, len(lines) + 1):
        if not (found := _syntax_error("\n".join(lines[start:end]))):
            start = end
        elif found == problem and not unfinished:
            break
    if unfinished:
        return f"in the rule that starts on line {start + 1}. Close its brackets, and end it with ;"
    if "token" not in problem and start + 1 < end:
        return f"in the rule from line {start + 1} to line {end}. Fix that rule."
    if problem == "invalid token":
        return f'on line {end}. Text goes in straight "double" quotes, and a comment after //.'
    return f"on line {end}. Fix that line, or the end of the one before."
