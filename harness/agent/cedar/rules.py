"""Cedar rules over a tool call.

Invariants:
- What no rule permits is denied.
- Cedar skips a rule that fails to evaluate, even a `forbid`. Here that denies the call.
- A call is allowed only if every reading of it is. One reading is the call as it was written, so
  no other reading can let in a call that the rules do not name.
- A rule that cannot be widened is not loaded.
- A reason names rules, never arguments, which may hold a secret.
"""

import itertools
import json
import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import cedarpy

from harness.agent.cedar import schema, syntax
from harness.agent.cedar.contexts import CANNOT_JUDGE, Context, contexts
from harness.agent.cedar.matching import CallForms
from harness.agent.cedar.syntax import Node
from harness.agent.cedar.widen import Role, WidenedRule
from harness.errors import ConfigError
from harness.policy.allowlist import Allowlist, Decision
from harness.policy.urls import UrlError

MAX_DOUBTFUL_TESTS = 6


@dataclass(frozen=True)
class _Reading:
    """`given` names the facts that are not defaults, and `passed` the wide tests that passed."""

    context: Context
    given: list[str]
    passed: list[str]


class Rules:
    def __init__(self, text: str) -> None:
        self._text = text
        parsed = syntax.parse(text)
        self._templates = parsed["templates"]
        self._written = parsed["staticPolicies"] | self._templates
        self._rules = {rule_id: self._load(rule_id) for rule_id in parsed["staticPolicies"]}
        self._policies = _policy_set({key: rule.enforced for key, rule in self._rules.items()})
        rules = self._rules.values()
        self._tests = {label: test for rule in rules for label, test in rule.tests.items()}
        self._facts_read = {fact for rule in rules for fact in rule.facts_read}

    def judge(
        self, agent: str, tool: str, arguments: Mapping[str, Any], *, chosen: Iterable[str] = ()
    ) -> Decision:
        """`chosen` holds every label and value of the menu options that the call would choose.

        A test of `context.option` that counts against the call is tried on those too.
        """
        decisions = []
        try:
            for reading in self._readings(tool, arguments, CallForms(arguments, chosen)):
                decision = self._decide(agent, tool, reading)
                if not decision.allowed:
                    return decision
                decisions.append(decision)
        except UrlError as error:
            return Decision(False, str(error), code=error.code)
        return decisions[0]

    def warnings(self, tools: Iterable[str], allowlists: Iterable[Allowlist]) -> list[str]:
        """A sentence or two for each part of a rule that cannot do what it seems to."""
        tools, allowlists = list(tools), list(allowlists)
        found = [
            f"The rule {self._name(key)} is a template, and never applies. Fill in its slots."
            for key in self._templates
        ]
        faults = schema.validate(self._text, tools)
        for rule_id, rule in self._rules.items():
            name = self._name(rule_id)
            found += [f"The rule {name} {problem}" for problem in rule.problems]
            if rule_id in faults:
                fault = "; ".join(faults[rule_id])
                remedy = " ".join(schema.remedies(faults[rule_id], rule.facts_read, tools))
                found.append(f"The rule {name} fails Cedar's validation: {fault}. {remedy}")
            for host in rule.permitted_hosts:
                example = host.replace("*", "x")
                if allowlists and not any(allowlist.names(example) for allowlist in allowlists):
                    found.append(
                        f"A rule permits {host!r}, which the allowlist does not. Add it there."
                    )
        return list(dict.fromkeys(found))

    def _load(self, rule_id: str) -> WidenedRule:
        name, written = self._name(rule_id), self._written[rule_id]
        schema.check_facts(name, syntax.facts_read(written) | syntax.facts_asked_for(written))
        try:
            rule = WidenedRule(rule_id, written)
            _policy_set({rule_id: rule.enforced})
        except (RecursionError, ValueError):  # Cedar reads text to a greater depth than JSON.
            raise ConfigError(f"The rule {name} {syntax.TOO_DEEP}") from None
        return rule

    def _readings(
        self, tool: str, arguments: Mapping[str, Any], forms: CallForms
    ) -> Iterator[_Reading]:
        """The call as written, and with its defaults filled in. Raises UrlError."""
        left_out = {
            name: value
            for name, value in schema.defaults(tool).items()
            if name in self._facts_read and name not in arguments
        }
        calls = [arguments, {**arguments, **left_out}] if left_out else [arguments]
        for call in calls:
            for context in contexts(call):
                given = [fact for fact in context if fact not in left_out]
                for passed in self._outcomes(context, forms):
                    yield _Reading(context, given, passed)

    def _outcomes(self, context: Context, forms: CallForms) -> Iterator[list[str]]:
        """Each list of wide tests that may be taken to have passed.

        A test that may help the call or count against it, and passes only when it is read widely,
        is doubtful. It is tried both ways.
        """
        facts = {test.fact for test, _ in self._tests.values()}
        forms_of = {fact: forms.of(fact, context) for fact in facts}
        passed, doubtful = [], []
        for label, (test, role) in self._tests.items():
            if not test.passes(forms_of[test.fact]):
                continue
            if role is Role.COUNTS_AGAINST:
                passed.append(label)
            elif not test.passes_as_written(context):
                doubtful.append(label)
        if len(doubtful) > MAX_DOUBTFUL_TESTS:
            raise UrlError("denied", CANNOT_JUDGE)
        for count in range(len(doubtful) + 1):
            for some in itertools.combinations(doubtful, count):
                yield [*passed, *some]

    def _decide(self, agent: str, tool: str, reading: _Reading) -> Decision:
        resource = {"type": "Tool", "id": tool}
        request = {
            "principal": {"type": "Agent", "id": agent},
            "action": {"type": "Action", "id": tool},
            "resource": resource,
            "context": reading.context,
        }
        attributes = {"given": reading.given, "passed": reading.passed}
        entities = [{"uid": resource, "attrs": attributes, "parents": []}]
        result = cedarpy.is_authorized(request, self._policies, entities)
        if errors := result.diagnostics.errors:
            which = self._names(re.findall(r"policy `(policy\d+)`", " ".join(errors)))
            reason = f"The rule {which} could not be evaluated; the operator must fix it."
            return Decision(False, reason, code="rule_error")
        which = self._names(result.diagnostics.reasons)
        if result.allowed:
            return Decision(True, f"Permitted by the rule {which}.")
        reason = f"The rule {which} forbids this call." if which else "No rule permits this call."
        return Decision(False, reason, code="denied")

    def _name(self, rule_id: str) -> str:
        annotations = self._written[rule_id].get("annotations", {})
        return annotations.get("id") or rule_id

    def _names(self, rule_ids: list[str]) -> str:
        return ", ".join(sorted(map(self._name, rule_ids)))


def _policy_set(rules: Mapping[str, Node]) -> cedarpy.PolicySet:
    policies = {"staticPolicies": rules, "templates": {}, "templateLinks": []}
    return cedarpy.PolicySet.from_json_str(json.dumps(policies))
