"""The facts that calls have, by the tools' declarations, and checking rules against them."""

import difflib
import json
import re
from collections import defaultdict
from collections.abc import Iterable
from typing import Any

import cedarpy

from harness.agent.tools import TOOLS
from harness.browser.task.task import WAIT_SECONDS
from harness.errors import ConfigError

ENTITY_TYPES = {"principal": "Agent", "action": "Action", "resource": "Tool"}

# `fields` is no fact: each field is judged as the single call that sets it.
_ARGUMENTS = [
    item for tool in TOOLS.values() for item in tool.arguments.items() if item[0] != "fields"
]
_CEDAR_TYPES = {str: "String", int: "Long", float: "Long", bool: "Bool"}
FACT_TYPES = {
    **dict.fromkeys(["scheme", "host", "origin", "path", "query"], "String"),
    "port": "Long",
    **{name: _CEDAR_TYPES[argument.kind] for name, argument in _ARGUMENTS},
}
_HOW_TO_TEST = {
    "String": 'context.{0} is text: test it with ==, like or ["a", "b"].contains(context.{0}).',
    "Long": "context.{0} is a number: write one with no quotes, such as 443.",
    "Bool": "context.{0} is true or false, with no quotes.",
}
_UNGUARDED_FACT = "access to optional attribute"  # cedarpy gives a fault's text, and not its kind.
# Where these are declared with the default None, the tool acts as if it were given this value.
_IMPLIED_DEFAULTS = {"offset": 0, "seconds": WAIT_SECONDS}


def defaults(tool: str) -> dict[str, Any]:
    """The value that each of the tool's arguments takes when it is left out, if it takes one."""
    if tool not in TOOLS:
        return {}
    found = {}
    for name, argument in TOOLS[tool].arguments.items():
        if name in TOOLS[tool].required:
            continue
        if argument.default is not None:
            found[name] = argument.default
        elif name in _IMPLIED_DEFAULTS:
            found[name] = _IMPLIED_DEFAULTS[name]
    return found


def fixed_values(fact: str) -> list[str]:
    """The only values that the fact can have. Empty if it can have any."""
    choices = [argument.about.one_of for name, argument in _ARGUMENTS if name == fact]
    if not all(choices):
        return []
    return sorted({value for values in choices for value in values})


def check_facts(rule_name: str, facts: Iterable[str]) -> None:
    """Refuse a fact that no call has. Cedar's validator accepts any name after `has`."""
    for fact in sorted(set(facts) - FACT_TYPES.keys()):
        if near := difflib.get_close_matches(fact.lower(), FACT_TYPES, 1):
            remedy = f"Did you mean `{near[0]}`?"
        else:
            remedy = f"The facts are {', '.join(sorted(FACT_TYPES))}."
        raise ConfigError(f"The rule {rule_name} names `{fact}`, a fact that no call has. {remedy}")


def validate(text: str, tools: list[str]) -> dict[str, list[str]]:
    """The faults that Cedar's validator finds, by the id of the rule."""
    faults = defaultdict(set)
    for error in cedarpy.validate_policies(text, _schema(tools)).errors:
        if _UNGUARDED_FACT in error.error:  # That is an error only at a call that lacks the fact.
            continue
        faults[error.policy_id].add(
            re.sub(r"^for policy `\w+`, |__cedar::internal::", "", error.error)
        )
    return {rule_id: sorted(found) for rule_id, found in faults.items()}


def remedies(faults: list[str], facts: Iterable[str], tools: list[str]) -> list[str]:
    """How to write the tools that a rule's faults quote, or else the facts that the rule reads."""
    found = []
    for quoted in re.findall(r'(?:Action|Tool)::"(.*?)"`', " ".join(faults)):
        near = difflib.get_close_matches(quoted.lower(), tools, 1)
        found.append(f'Write "{near[0]}".' if near else f"The tools are {', '.join(tools)}.")
    if not found:
        found = [_HOW_TO_TEST[FACT_TYPES[fact]].format(fact) for fact in sorted(facts)]
    return found or ["The principal is an Agent, the action an Action, and the resource a Tool."]


def _schema(tools: list[str]) -> str:
    """Each fact is optional, or the validator would skip the branch in which `has` is false."""
    names = ", ".join(json.dumps(tool) for tool in tools or TOOLS)
    facts = ", ".join(f'"{fact}"?: {kind}' for fact, kind in FACT_TYPES.items())
    return f"""
        entity Agent;
        entity Tool enum [{names}];
        action {names} appliesTo {{ principal: Agent, resource: Tool, context: {{ {facts} }} }};
    """
