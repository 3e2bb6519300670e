"""Making a Cedar rule deny what its author meant it to, and finding what in it can never match.

Invariants:
- Only a test that counts against a call is widened, so no call is allowed that the rule as it
  was written denies.
- A test that can never match is reported, whether or not it could be mended.

A rule here is in Cedar's JSON form. A `sign` is 1 where passing a test helps a call, -1 where it
counts against it, and 0 where it may do either.
"""

import difflib
import itertools
import json
import re
from collections.abc import Iterator
from typing import Any

from harness.agent.cedar.canonical import FORMS, spelling, unescaped
from harness.policy import paths

Node = dict[str, Any]
_TYPES = {"principal": "Agent", "action": "Action", "resource": "Tool"}
_COMPARISONS = ("==", "!=", "in", "contains", "containsAny", "containsAll")
_STAR = "\ue000"  # Stands for a pattern's `\*`, so that `*` is always the wildcard.


def loose_facts(origin: str, path: str, query: str) -> dict[str, str]:
    """What the widened tests read. To `==`, a slash at the end makes no difference either."""
    like = {"path": paths.folded(path)}
    like["url"] = origin + like["path"] + paths.folded(unescaped(query))
    return {f"{fact} like": text for fact, text in like.items()} | {
        f"{fact} ==": text.rstrip("/") for fact, text in like.items()
    }


class TightRule:
    """`rule` is what to enforce. `tools` and `hosts` are those that it names and permits."""

    def __init__(self, written: Node) -> None:
        self.problems: list[str] = []
        self.tools: list[str] = []
        self.hosts: list[str] = []
        self._permit = written["effect"] == "permit"
        sign = 1 if self._permit else -1
        self.rule = written | {name: self._scope(name, written[name]) for name in _TYPES}
        self.rule["conditions"] = [
            part | {"body": self._walk(part["body"], sign if part["kind"] == "when" else -sign)}
            for part in written["conditions"]
        ]

    def _scope(self, name: str, scope: Node) -> Node:
        if scope.get("entity_type", _TYPES[name]) != _TYPES[name]:
            self.problems.append(f"never applies: every {name} is of the type {_TYPES[name]}.")
        meant = dict(scope)
        if "in" in scope:
            meant["in"] = self._scope(name, scope["in"])
        if "entity" in scope:
            meant["entity"] = self._entity(name, scope["entity"])
        if "entities" in scope:
            meant["entities"] = [self._entity(name, entity) for entity in scope["entities"]]
        return scope if self._permit else meant

    def _entity(self, name: str, written: Any) -> Node:
        entity = written if isinstance(written, dict) else {"id": str(written)}
        identity = str(entity.get("id"))
        if entity.get("type") != _TYPES[name]:
            form = f"{_TYPES[name]}::{json.dumps(identity)}"
            self.problems.append(f"compares the {name} with what it never is. Write {form}.")
        if name != "principal":
            self.tools.append(identity)
            identity = re.sub("[ -]", "_", identity.strip().lower())
        return {"type": _TYPES[name], "id": identity}

    def _walk(self, node: Node, sign: int) -> Node:
        ((operator, parts),) = node.items()
        if operator in ("&&", "||"):
            return _join(operator, [self._walk(term, sign) for term in _terms(operator, node)])
        if operator == "!":
            return {"!": {"arg": self._walk(parts["arg"], -sign)}}
        if operator == "if-then-else":
            return {operator: {k: self._walk(v, sign * (k != "if")) for k, v in parts.items()}}
        if operator == "!=":
            return {"!": {"arg": self._walk({"==": parts}, -sign)}}
        if operator == "is" and parts["left"].get("Var") in _TYPES:
            self._scope(parts["left"]["Var"], {"entity_type": parts["entity_type"]})
        elif operator == "has" and parts["left"] == {"Var": "context"}:
            near = difflib.get_close_matches(str(parts["attr"]).lower(), FORMS, 1, 0.65)
            if near and near != [parts["attr"]]:
                self.problems.append(f"asks for a fact that no call has. Write `has {near[0]}`.")
        elif operator == "like":
            pattern = "".join(
                "*" if part == "Wildcard" else part["Literal"].replace("*", _STAR)
                for part in parts["pattern"]
            )
            return self._widen(node, [(parts["left"], {"Value": pattern})], sign)
        elif operator in _COMPARISONS:
            left, right = parts["left"], parts["right"]
            if operator == "==" and isinstance(right.get("Value"), bool):
                inner = self._walk(left, sign if right["Value"] else -sign)
                return {"==": {"left": inner, "right": right}}
            return self._widen(node, [(left, right), (right, left)], sign)
        return node

    def _widen(self, node: Node, sides: list[tuple[Node, Node]], sign: int) -> Node:
        (operator,) = node
        tests: list[Node] = []
        for subjects, values in sides:
            literals = [item["Value"] for item in _items(values) if "Value" in item]
            for subject, value in itertools.product(_items(subjects), literals):
                tests += self._tests(operator, subject, value, sign)
        chosen = any("if-then-else" in side for pair in sides for side in pair)
        return _join("||", [node, *tests]) if sign < 0 and not chosen else node

    def _tests(self, operator: str, subject: Node, value: Any, sign: int) -> Iterator[Node]:
        """Other ways in which `subject` may be what `value` was meant to name."""
        match subject:
            case {"Var": name} if name in _TYPES:
                entity = value.get("__entity") if isinstance(value, dict) else value
                if (meant := self._entity(name, entity)) != entity:
                    yield {"==": {"left": subject, "right": {"Value": {"__entity": meant}}}}
            case {".": {"left": {"Var": "context"}, "attr": fact}} if fact in FORMS:
                if operator == "in":
                    self.problems.append(
                        f"uses `in` on text. Write [...].contains(context.{fact})."
                    )
                if fact != "port" or not isinstance(value, int) or operator == "like":
                    yield from self._fact_tests(fact, value, operator == "like", sign)

    def _fact_tests(self, fact: str, value: Any, like: bool, sign: int) -> Iterator[Node]:
        meant = spelling(fact, value) if isinstance(value, str) else None
        starred = "*" in (meant or "") and not like and fact != "query"
        said = f"compares context.{fact} with {_quoted(value)}, which"
        if meant is None:
            self.problems.append(f"{said} is not how it is spelt. It is {FORMS[fact]}.")
        elif meant != value or starred:
            form = f"{'like' if '*' in meant else '=='} {_quoted(meant)}"
            self.problems.append(f"{said} is not how it is spelt. Write {form}.")
        elif sign > 0 and fact == "path" and len(paths.readings(f"/x{meant}") or "..") > 1:
            self.problems.append(f"{said} servers read in several ways. Permit each, or use `*`.")
        elif sign > 0 and fact == "host" and self._permit:
            self.hosts.append(meant)
        if fact in ("path", "url") and isinstance(value, str):
            text = paths.folded(unescaped(meant or value))
            if "*" in text:
                yield _like(f"{fact} like", text)
            else:
                yield _like(f"{fact} ==", text.rstrip("/"))
        elif meant is not None and (meant != value or starred):
            yield _like(fact, meant)


def _quoted(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False).replace(_STAR, "\\*")


def _like(fact: str, text: str) -> Node:
    pattern = ["Wildcard" if c == "*" else {"Literal": c.replace(_STAR, "*")} for c in text]
    return {"like": {"left": {".": {"left": {"Var": "context"}, "attr": fact}}, "pattern": pattern}}


def _items(node: Node) -> list[Node]:
    if choice := node.get("if-then-else"):
        return _items(choice["then"]) + _items(choice["else"])
    return list(node.get("Set", [node]))


def _terms(operator: str, node: Node) -> list[Node]:
    terms = []
    while operator in node:
        terms.append(node[operator]["right"])
        node = node[operator]["left"]
    return [node, *reversed(terms)]


def _join(operator: str, terms: list[Node]) -> Node:
    """Balanced, because Cedar reads JSON only so deep."""
    if not (half := len(terms) // 2):
        return terms[0]
    left, right = _join(operator, terms[:half]), _join(operator, terms[half:])
    return {operator: {"left": left, "right": right}}
