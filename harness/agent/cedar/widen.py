"""Rewriting a Cedar rule so that it denies what its author meant it to.

Cedar compares text exactly. So a test that can count against a call gets a label, and becomes
`TEST || resource.passed.contains("LABEL")`. `Rules` matches those tests widely, and tells Cedar the
labels of the ones that passed.

Invariants:
- A test that can only help a call is left as written.
- A test that can never match is reported, whether or not it could be mended.
"""

import enum
import json
import re
from typing import Any

from harness.agent.cedar import patterns, schema, syntax
from harness.agent.cedar.canonical import FORMS, spelling
from harness.agent.cedar.matching import WideTest
from harness.agent.cedar.schema import ENTITY_TYPES
from harness.agent.cedar.syntax import Node
from harness.browser.task.keys import canonical
from harness.policy import paths

_COMPARISONS = ("==", "in", "contains", "containsAny", "containsAll")
_ARGUMENTS_WITH_OTHER_SPELLINGS = ("key", "name", "download", "option")


class Role(enum.Enum):
    """What passing a test does for a call. The condition of an `if` may do either."""

    HELPS = enum.auto()
    COUNTS_AGAINST = enum.auto()
    EITHER = enum.auto()

    @property
    def negated(self) -> "Role":
        if self is Role.HELPS:
            return Role.COUNTS_AGAINST
        if self is Role.COUNTS_AGAINST:
            return Role.HELPS
        return self


class WidenedRule:
    """`enforced` is the rule to give Cedar, and `tests` holds its wide tests by their labels."""

    def __init__(self, rule_id: str, written: Node) -> None:
        self.tests: dict[str, tuple[WideTest, Role]] = {}
        self.problems: list[str] = []
        self.permitted_hosts: list[str] = []
        self.facts_read = syntax.facts_read(written)
        self._id = rule_id
        self._permits = written["effect"] == "permit"
        scopes = {name: self._scope(name, written[name]) for name in ENTITY_TYPES}
        conditions = [self._condition(condition) for condition in written["conditions"]]
        self.enforced = written | scopes | {"conditions": conditions}

    def _scope(self, name: str, written: Node) -> Node:
        meant = dict(written)
        if "in" in written:
            meant["in"] = self._scope(name, written["in"])
        if "entity" in written:
            meant["entity"] = self._entity(name, written["entity"])
        if "entities" in written:
            meant["entities"] = [self._entity(name, entity) for entity in written["entities"]]
        return written if self._permits else meant

    def _entity(self, name: str, written: Any) -> Node:
        """The entity that was meant, where a rule compares the principal, action or resource."""
        entity = written if isinstance(written, dict) else {"id": written}
        identity = str(entity.get("id"))
        if name != "principal":
            identity = re.sub("[ -]", "_", identity.strip().lower())
        if entity.get("type") != ENTITY_TYPES[name]:
            form = f"{ENTITY_TYPES[name]}::{json.dumps(identity)}"
            self.problems.append(f"compares the {name} with what it never is. Write {form}.")
        return {"type": ENTITY_TYPES[name], "id": identity}

    def _condition(self, condition: Node) -> Node:
        role = Role.HELPS if self._permits else Role.COUNTS_AGAINST
        if condition["kind"] == "unless":
            role = role.negated
        return condition | {"body": self._rewrite(condition["body"], role)}

    def _rewrite(self, node: Node, role: Role) -> Node:
        ((operator, parts),) = node.items()
        match node:
            case {"Value": _} | {"Var": _}:
                return node
            case {"&&": _} | {"||": _}:
                terms = [self._rewrite(term, role) for term in syntax.split(operator, node)]
                return syntax.join(operator, terms)
            case {"!": {"arg": inner}}:
                return syntax.negate(self._rewrite(inner, role.negated))
            case {"!=": _}:
                return syntax.negate(self._rewrite({"==": parts}, role.negated))
            case {"if-then-else": _}:
                roles = {"if": Role.EITHER, "then": role, "else": role}
                return {operator: {name: self._rewrite(parts[name], roles[name]) for name in roles}}
            case {"==": {"left": inner, "right": {"Value": bool(wanted)}}}:
                inner = self._rewrite(inner, role if wanted else role.negated)
                return {"==": parts | {"left": inner}}
            case {"has": {"left": {"Var": "context"}, "attr": fact}} if fact not in self.facts_read:
                # This `has` guards nothing, so it asks whether the model gave the argument.
                return _listed("given", fact)
        return self._widen(operator, self._rewrite_operands(parts), role)

    def _rewrite_operands(self, parts: Node | list[Node]) -> Any:
        """Rewrite any tests inside a set, a record, a sum or the like."""
        if isinstance(parts, list):
            return [self._rewrite(part, Role.EITHER) for part in parts]
        operands = {name: part for name, part in parts.items() if isinstance(part, dict)}
        return parts | {name: self._rewrite(part, Role.EITHER) for name, part in operands.items()}

    def _widen(self, operator: str, parts: Any, role: Role) -> Node:
        others = []
        if operator == "like":
            pattern = {"Value": patterns.from_cedar(parts["pattern"])}
            others = self._alternatives(parts["left"], pattern, role, like=True)
        elif operator in _COMPARISONS:
            others = self._alternatives(parts["left"], parts["right"], role, like=False)
        return syntax.join("||", [{operator: parts}, *others])

    def _alternatives(self, left: Node, right: Node, role: Role, like: bool) -> list[Node]:
        """Tests for the other ways in which one side may be what the other was meant to name."""
        for side, other in ((left, right), (right, left)):
            match side:
                case {"Set": items}:
                    found = [self._alternatives(item, other, role, like) for item in items]
                    return [test for tests in found for test in tests]
                case {"if-then-else": choice}:
                    then = self._alternatives(choice["then"], other, role, like)
                    otherwise = self._alternatives(choice["else"], other, role, like)
                    if not then and not otherwise:
                        return []
                    return [
                        {"if-then-else": choice | {"then": _any(then), "else": _any(otherwise)}}
                    ]
            match side, other:
                case {"Var": name}, {"Value": value} if name in ENTITY_TYPES:
                    return self._entity_alternatives(name, value, role)
                case _, {"Value": value} if fact := syntax.fact_of(side):
                    return self._fact_alternatives(fact, value, role, like)
        return []

    def _entity_alternatives(self, name: str, value: Any, role: Role) -> list[Node]:
        written = value.get("__entity") if isinstance(value, dict) else value
        meant = self._entity(name, written)
        if meant == written or role is not Role.COUNTS_AGAINST:
            return []
        return [{"==": {"left": {"Var": name}, "right": {"Value": {"__entity": meant}}}}]

    def _fact_alternatives(self, fact: str, value: Any, role: Role, like: bool) -> list[Node]:
        if not isinstance(value, str):
            return []
        written = value if like else patterns.exactly(value)
        if fact in FORMS:
            meant = self._meant_url_fact(fact, value, role, like)
        elif schema.fixed_values(fact):
            meant = self._meant_fixed_value(fact, written)
        elif fact in _ARGUMENTS_WITH_OTHER_SPELLINGS:
            meant = written
            if fact == "key" and role is Role.HELPS and (used := canonical(value)) != value:
                self._misspelt(fact, value, f"Write {_quoted(used)}.")
        else:
            return []
        if role is Role.HELPS:
            return []
        label = f"{self._id}.{len(self.tests)}"
        self.tests[label] = (WideTest(fact, written, meant), role)
        return [_listed("passed", label)]

    def _meant_url_fact(self, fact: str, text: str, role: Role, like: bool) -> str:
        """The pattern that was meant. Reports the text if no call spells the fact that way."""
        meant = spelling(fact, text)
        if meant is None:
            self._misspelt(fact, text, f"It is {FORMS[fact]}.")
            return text
        star_needs_like = "*" in meant and not like and fact != "query"
        if meant != text or star_needs_like:
            operator = "like" if "*" in meant else "=="
            self._misspelt(fact, text, f"Write {operator} {_quoted(meant)}.")
        elif role is Role.HELPS and fact == "path" and _is_ambiguous(meant):
            self.problems.append(
                f"compares context.path with {_quoted(text)}, which servers read in several ways. "
                "Permit each, or use `*`."
            )
        elif role is Role.HELPS and fact == "host" and self._permits:
            self.permitted_hosts.append(meant)
        return meant if like or star_needs_like else patterns.exactly(meant)

    def _meant_fixed_value(self, fact: str, pattern: str) -> str:
        values = schema.fixed_values(fact)
        if not any(patterns.matches(pattern, value) for value in values):
            self._misspelt(fact, pattern, f"It is {' or '.join(map(_quoted, values))}.")
        return pattern.strip().lower()

    def _misspelt(self, fact: str, text: str, remedy: str) -> None:
        self.problems.append(
            f"compares context.{fact} with {_quoted(text)}, which is not how it is spelt. {remedy}"
        )


def _is_ambiguous(path: str) -> bool:
    readings = paths.readings(f"/x{path}")
    return readings is None or len(readings) > 1


def _quoted(text: str) -> str:
    return json.dumps(text, ensure_ascii=False).replace(patterns.LITERAL_STAR, "\\*")


def _any(tests: list[Node]) -> Node:
    return syntax.join("||", tests) if tests else {"Value": False}


def _listed(attribute: str, item: str) -> Node:
    """The test `resource.ATTRIBUTE.contains("ITEM")`."""
    items = {".": {"left": {"Var": "resource"}, "attr": attribute}}
    return {"contains": {"left": items, "right": {"Value": item}}}
