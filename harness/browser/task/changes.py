"""What has changed in a page's tree since the caller was last shown it."""

import collections
from typing import NamedTuple

from harness.browser.read.tree import Tree
from harness.text import shorten

MAX_GONE = 20
MAX_CONTAINERS = 200  # Characters of their lines that are compared.
UNCHANGED = "# Nothing on the page changed."
Key = tuple[object, ...]


class _Node(NamedTuple):
    line: int
    parent: Key  # Empty at the top.
    text: str


class Changes:
    """What a caller has not been told of, however many times the page was looked at meanwhile."""

    def __init__(self) -> None:
        self._tree, self._nodes = Tree(""), dict[Key, _Node]()
        self._changed: set[Key] = set()
        self._gone: dict[Key, str] = {}
        self._fresh = True  # It is a page that the caller has not been shown.

    def see(self, tree: Tree) -> None:
        before, now = self._nodes, _nodes(tree)
        self._fresh |= not any(len(key) == 1 and key in before for key in now)
        last_child: dict[Key, int] = {}
        moved = set()
        for key, node in now.items():
            was = before.get(key)
            if was is None or was.parent != node.parent:
                self._changed.add(key)
                continue
            if was.text != node.text:
                self._changed.add(key)
            if was.line < last_child.get(node.parent, -1):
                moved.add(node.parent)
            last_child[node.parent] = was.line
        self._changed |= {key for key, node in now.items() if node.parent in moved}
        self._changed &= now.keys()
        for key, was in before.items():
            outermost = not was.parent or was.parent in now
            if key not in now and outermost and len(self._gone) <= MAX_GONE:
                self._gone[key] = _describe(self._tree, was.line)
        self._gone = {key: words for key, words in self._gone.items() if key not in now}
        self._tree, self._nodes = tree, now

    def take(self) -> str | None:
        """None if the whole page should be shown. Either way, the caller has now been told."""
        tree, fresh, gone = self._tree, self._fresh, list(self._gone.values())
        lines = sorted(tree.with_ancestors(self._nodes[key].line for key in self._changed))
        self._changed, self._gone, self._fresh = set(), {}, False
        if fresh or len(gone) > MAX_GONE:
            return None
        return "\n".join([*(tree.lines[line] for line in lines), *gone]) or UNCHANGED


def _nodes(tree: Tree) -> dict[Key, _Node]:
    """A line is known by its ref, or else by its words and whose they are.

    A container with no ref cannot be told from the next, so it counts as part of what it holds.
    """
    nodes, seen = dict[Key, _Node](), collections.Counter[Key]()
    above: dict[int, tuple[Key, str]] = {-1: ((), "")}  # For a line's children: parent, containers.
    for line, part in enumerate(tree.parts):
        parent, containers = above[tree.parents[line]]
        text = containers + tree.lines[line].strip()
        if not part["ref"] and tree.ends[line] > line + 1:
            above[line] = (parent, text[-MAX_CONTAINERS:])
            continue
        key: Key = (part["ref"],)
        if not part["ref"] or key in nodes:
            seen[key := (parent[:1], part["role"], part["name"], part["value"])] += 1
            key = (*key, seen[key])
        nodes[key], above[line] = _Node(line, parent, text), (key, "")
    return nodes


def _describe(tree: Tree, line: int) -> str:
    parts = tree.parts[line : min(tree.ends[line], line + 20)]
    said = (part["name"] or part["value"] for part in parts if part["role"] != "/url")
    words = shorten(next(filter(None, said), ""), 80)
    return " ".join(filter(None, ["# Gone:", parts[0]["role"], parts[0]["ref"], words]))
