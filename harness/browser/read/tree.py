"""A page's accessibility tree, and searching it.

All of this is done on the host, on text that has been masked. So no answer here depends on a
password, and none can be used to guess one.
"""

import bisect
import itertools
import re
from collections.abc import Iterable

from harness.browser.read.search import MAX_MATCHES, Found, places
from harness.text import cut

MAX_AROUND = 1500  # Characters of a match's row, or of what it holds, that are shown with it.
# A line is `- role "name" [state] [ref=1e5]: value`. The name is read first, since it may hold a
# "[ref=" of the page's own.
_LINE = re.compile(
    r"""(?P<indent> *+)- '?(?P<role>[/\w]++)(?: "(?P<name>(?:[^"\\]|\\.)*+)")?"""
    r"(?P<states>(?: \[(?!ref=)[\w=]++\])*+)(?: \[ref=(?P<ref>\w++)\])?'?(?:: (?P<value>.*))?"
)
_BETWEEN_NODES = "\0"
_ANY_LINE = re.compile(r"(?P<indent>)(?P<role>)(?P<name>)(?P<states>)(?P<ref>)(?P<value>.*)")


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
            if "[unseen]" in part["states"]:
                line = self.ends[line]
                continue
            if part["role"] not in ("/url", "/class", "/type", "/more"):
                read += [part["name"] or "", (part["value"] or "").strip('"')]
            line += 1
        # "Saved" is not in "Unsaved", nor "Order 7" in "Order 73".
        wanted = " " + _plain(words) + (" " if words.strip()[-1:].isdigit() else "")
        return wanted in f" {_plain(' '.join(read))} "

    def find(self, words: str, start: int, max_chars: int) -> Found:
        """The nodes from `start` on that hold the words, each in its row, under its ancestors."""
        offsets = [0, *itertools.accumulate(len(line) + 1 for line in self.lines)]
        found = self._lines_holding(words, offsets)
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

    def _lines_holding(self, words: str, offsets: list[int]) -> list[int]:
        """Words that are only near each other must share a node, with any numbers whole."""
        text = _BETWEEN_NODES.join(map(_searchable, self.lines, self.parts))
        phrase, numbers = _plain(words).replace(" ", ""), set(re.findall(r"\d+", words))
        lines: list[int] = []
        for first, last in places(text, words, barrier=_BETWEEN_NODES):
            if lines and first < offsets[lines[-1] + 1]:
                continue
            around = text[max(first - 1, 0) : last + 1]
            has_numbers = numbers <= set(re.findall(r"\d+", around))
            if has_numbers or _plain(text[first:last]).replace(" ", "") == phrase:
                lines.append(bisect.bisect(offsets, first) - 1)
        return lines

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


def _parts(line: str) -> re.Match[str]:
    found = _LINE.match(line) or _ANY_LINE.match(line)
    assert found
    return found


def _searchable(line: str, part: re.Match[str]) -> str:
    """The line at its own length, less what is only notation: 12 must not find ref 1e12."""
    if part["ref"]:
        first, last = part.start("ref") - len("[ref="), part.end("ref") + 1
        line = line[:first] + " " * (last - first) + line[last:]
    return line.replace("''", "'\u200b")


def _plain(text: str) -> str:
    text = text.casefold().replace("\u2019", "'").replace("''", "'").replace("…", "...")
    return " ".join(re.findall(r"[^\W\u0e00-\u0eff\u2e80-\ud7ff]+|[^\s\\]", text))
