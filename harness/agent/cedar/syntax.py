"""Parsing rules into Cedar's JSON form, and reading and building the expressions in it."""

import itertools
import json
import re
from collections.abc import Iterator
from typing import Any

import cedarpy

from harness.errors import ConfigError

Node = dict[str, Any]


MAX_BRACKET_DEPTH, MAX_OPERATORS = 200, 2000
TOO_DEEP = (
    "is nested too deeply to be read widely, so another spelling could get past it. "
    'Split it into several rules, or list its values as in ["a", "b"].contains(context.path).'
)


def parse(text: str) -> Node:
    _check_depth(text)
    if problem := _syntax_error(text):
        raise ConfigError(f"The rules are not valid Cedar: {problem}, {_place(text, problem)}")
    try:
        parsed: Node = json.loads(cedarpy.policies_to_json_str(text))
    except RecursionError:
        raise ConfigError(f"A rule {TOO_DEEP}") from None
    return parsed


def fact_of(node: Node) -> str | None:
    """NAME, if the expression is `context.NAME` or `context["NAME"]`."""
    match node:
        case {".": {"left": {"Var": "context"}, "attr": str(fact)}}:
            return fact
    return None


def facts_read(rule: Node) -> set[str]:
    """The facts whose values the rule uses."""
    return {fact for node in _objects(rule) if (fact := fact_of(node)) is not None}


def facts_asked_for(rule: Node) -> set[str]:
    """The facts that the rule names after `context has`."""
    facts = set()
    for node in _objects(rule):
        match node:
            case {"has": {"left": {"Var": "context"}, "attr": str(fact)}}:
                facts.add(fact)
    return facts


def split(operator: str, node: Node) -> list[Node]:
    """The terms of a chain such as `a && b && c`."""
    terms = []
    while operator in node:
        terms.append(node[operator]["right"])
        node = node[operator]["left"]
    return [node, *reversed(terms)]


def join(operator: str, terms: list[Node]) -> Node:
    """Chain the terms as a balanced tree, because Cedar limits the depth of JSON."""
    if len(terms) == 1:
        return terms[0]
    half = len(terms) // 2
    return {operator: {"left": join(operator, terms[:half]), "right": join(operator, terms[half:])}}


def negate(node: Node) -> Node:
    return {"!": {"arg": node}}


def _objects(rule: Node) -> Iterator[Node]:
    """Every JSON object in the rule, at any depth."""
    pending: list[object] = [rule]
    while pending:
        value = pending.pop()
        if isinstance(value, dict):
            yield value
            pending.extend(value.values())
        elif isinstance(value, list):
            pending.extend(value)


def _check_depth(text: str) -> None:
    """Cedar's parser has no limit of its own, and a very deep rule would crash the process."""
    code = re.sub(r'"(?:[^"\\]|\\.)*"|//.*', "", text)
    for rule in code.split(";"):
        steps = (1 if mark in "([{" else -1 for mark in re.findall(r"[][(){}]", rule))
        depth = max(itertools.accumulate(steps), default=0)
        operators = re.findall(r"\bif\b|&&|\|\|", rule)
        if depth > MAX_BRACKET_DEPTH or len(operators) > MAX_OPERATORS:
            raise ConfigError(f"A rule {TOO_DEEP}")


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
