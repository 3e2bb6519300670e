"""Searching a page's tree, and comparing it with the last one.

All of this is done on the host, on text that has been masked. So no answer here depends on a
password, and none can be used to guess one.
"""

import bisect
import collections
import itertools
import re
from collections.abc import Iterable

from harness.browser.read.search import MAX_MATCHES, Found, places
from harness.text import cut, shorten

MAX_AROUND = 1500  # Characters of a match's row, or of what it holds, that are shown with it.
MAX_GONE = 20
UNCHANGED = "# Nothing on the page changed."
# A line is `- role "name" [state] [ref=1e5]: value`. The name is read first, since it may hold a
# "[ref=" of the page's own.
_LINE = re.compile(
    r"""(?P<indent> *+)- '?(?P<role>[/\w]++)(?: "(?P<name>(?:[^"\\]|\\.)*+)")?"""
    r"(?P<states>(?: \[(?!ref=)[\w=]++\])*+)(?: \[ref=(?P<ref>\w++)\])?'?(?:: (?P<value>.*))?"
)
_ANY_LINE = re.compile(r"(?P<indent>)(?P<role>)(?P<name>)(?P<states>)(?P<ref>)(?P<value>.*)")
Key = tuple[object, ...]


class Tree:
    def __init__(self, text: str) -> None:
        self.lines = text.split("\n") if text else []
        self.parts = [_parts(line) for line in self.lines]
        self.parents: list[int] = []  # -1 at the top.
        self.ends = [len(self.lines)] * len(self.lines)  # The line after the last that each holds.
        holding: list[int] = []
        for number, part in enumerate(self.parts):
            while holding and self.parts[holding[-1]].end("indent") >= part.end("indent"):
                self.ends[holding.pop()] = number
            self.parents.append(holding[-1] if holding else -1)
            holding.append(number)

    def says(self, words: str) -> bool:
        """Whether a person would read these words on the page. Roles and addresses are not read."""
        read, line = [], 0
        while line < len(self.parts):
            part = self.parts[line]
            if unseen := "[unseen]" in part["states"]:
                line = self.ends[line]
            elif part["role"] not in ("/url", "/class", "/type", "/more"):
                read += [part["name"] or "", (part["value"] or "").strip('"')]
            line += not unseen
        # "Saved" is not in "Unsaved", nor "Order 7" in "Order 73".
        wanted = " " + _plain(words) + " " * words.strip()[-1:].isdigit()
        return wanted in f" {_plain(' '.join(read))} "

    def find(self, words: str, start: int, max_chars: int) -> Found:
        """The nodes from `start` on that hold the words, each in its row, under its ancestors."""
        offsets = [0, *itertools.accumulate(len(line) + 1 for line in self.lines)]
        text, numbers = (
            "\n".join(map(_searchable, self.lines, self.parts)),
            re.findall(r"\d+", words),
        )
        found = dict.fromkeys(
            bisect.bisect(offsets, first) - 1
            for first, last in places(text, words)
            if _is_one_thing(text[first:last], text[max(first - 1, 0) : last + 1], words, numbers)
        )
        # A row is named by its cells. That is one match, and not two.
        every = [a for a, b in itertools.pairwise([*found, len(self.lines)]) if b >= self.ends[a]]
        wanted = [line for line in every if offsets[line] >= start]
        shown, size, count = set[int](), 0, 0
        for line in wanted[:MAX_MATCHES]:
            whole = [line, *self.ancestors(line)]
            rows = [n for n in whole if self.parts[n]["role"] in ("row", "listitem")]
            around = self.parents[line] if self.parts[line]["role"][:1] == "/" else line
            for top in [*rows[:1], max(around, 0)]:
                if offsets[self.ends[top]] - offsets[top] <= MAX_AROUND:
                    whole += range(top, self.ends[top])
            more = self.with_ancestors(whole) - shown
            size += sum(len(self.lines[n]) + 1 for n in more)
            if size > max_chars + 1:
                if count:
                    break
                more = {line}  # With little room, the node matters more than where it is.
            shown, count = shown | more, count + 1
        text = cut("\n".join(self.lines[n] for n in sorted(shown)), max_chars)
        following = offsets[wanted[count]] if count < len(wanted) else None
        return Found(text, [offsets[n] for n in wanted[:count]], len(every), following)

    def ancestors(self, line: int) -> Iterable[int]:
        while (line := self.parents[line]) >= 0:
            yield line

    def with_ancestors(self, lines: Iterable[int]) -> set[int]:
        found: set[int] = set()
        for line in lines:
            while line >= 0 and line not in found:
                found.add(line)
                line = self.parents[line]
        return found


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


def _parts(line: str) -> re.Match[str]:
    found = _LINE.match(line) or _ANY_LINE.match(line)
    assert found
    return found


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


def _searchable(line: str, part: re.Match[str]) -> str:
    """The line at its own length, less what is only notation: 12 must not find ref 1e12."""
    if part["ref"]:
        first, last = part.start("ref") - len("[ref="), part.end("ref") + 1
        line = line[:first] + " " * (last - first) + line[last:]
    return line.replace("''", "'\u200b")


def _is_one_thing(match: str, around: str, words: str, numbers: list[str]) -> bool:
    """Words that are only near each other must share a node, and their numbers must be whole."""
    phrase = _plain(match).replace(" ", "") == _plain(words).replace(" ", "")
    return "\n" not in match and (phrase or set(numbers) <= set(re.findall(r"\d+", around)))


def _plain(text: str) -> str:
    text = text.casefold().replace("\u2019", "'").replace("''", "'").replace("…", "...")
    return " ".join(re.findall(r"[^\W\u0e00-\u0eff\u2e80-\ud7ff]+|[^\s\\]", text))
