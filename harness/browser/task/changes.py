"""What has changed in a page's tree since the caller was last shown it."""

import collections

from harness.browser.read.tree import Tree
from harness.text import shorten

MAX_GONE = 20
UNCHANGED = "# Nothing on the page changed."
Key = tuple[object, ...]


class Changes:
    """What a caller has not been told of, however many times the page was looked at meanwhile."""

    def __init__(self) -> None:
        self._tree, self._keys = Tree(""), dict[Key, int]()
        self._changed: set[Key] = set()
        self._gone: dict[Key, str] = {}
        self._fresh = True  # It is a page that the caller has not been shown.

    def see(self, tree: Tree) -> None:
        old, before, now = self._tree, self._keys, _keys(tree)
        old_keys, keys = [*before, ()], [*now, ()]  # A parent of -1 finds the last.
        self._fresh |= not any(len(key) == 1 and key in before for key in now)
        last_child: dict[int, int] = {}
        moved = set()
        for key, line in now.items():
            was, parent = before.get(key), tree.parents[line]
            if was is None or old_keys[old.parents[was]] != keys[parent]:
                self._changed.add(key)
                continue
            if old.lines[was].strip() != tree.lines[line].strip():
                self._changed.add(key)
            if was < last_child.get(parent, -1):
                moved.add(parent)
            last_child[parent] = was
        self._changed |= {key for key, line in now.items() if tree.parents[line] in moved}
        self._changed &= now.keys()
        for key, was in before.items():
            outermost = old.parents[was] < 0 or old_keys[old.parents[was]] in now
            if key not in now and outermost and len(self._gone) <= MAX_GONE:
                self._gone[key] = _describe(old, was)
        self._gone = {key: words for key, words in self._gone.items() if key not in now}
        self._tree, self._keys = tree, now

    def take(self) -> str | None:
        """None if the whole page should be shown. Either way, the caller has now been told."""
        tree, fresh, gone = self._tree, self._fresh, list(self._gone.values())
        lines = sorted(tree.with_ancestors(self._keys[key] for key in self._changed))
        self._changed, self._gone, self._fresh = set(), {}, False
        if fresh or len(gone) > MAX_GONE:
            return None
        return "\n".join([*(tree.lines[line] for line in lines), *gone]) or UNCHANGED


def _keys(tree: Tree) -> dict[Key, int]:
    """A line is known by its ref, or else by its words and whose they are."""
    keys, owners, seen = dict[Key, int](), list[str](), collections.Counter[Key]()
    for line, (part, parent) in enumerate(zip(tree.parts, tree.parents, strict=True)):
        owners.append(part["ref"] or (owners[parent] if parent >= 0 else ""))
        key: Key = (part["ref"],)
        if not part["ref"] or key in keys:
            seen[key := (owners[line], part["role"], part["name"], part["value"])] += 1
            key = (*key, seen[key])
        keys[key] = line
    return keys


def _describe(tree: Tree, line: int) -> str:
    parts = tree.parts[line : min(tree.ends[line], line + 20)]
    said = (part["name"] or part["value"] for part in parts if part["role"] != "/url")
    words = shorten(next(filter(None, said), ""), 80)
    return " ".join(filter(None, ["# Gone:", parts[0]["role"], parts[0]["ref"], words]))
