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
MAX_ADDRESS = 30  # A longer one is shown only by `find`,
MAX_NAMELESS_ADDRESS = 200  # unless nothing else tells where its link leads.
# A line is `- role "name" [state] [ref=1e5]: value`. The name is read first, since it may hold a
# "[ref=" of the page's own.
_LINE = re.compile(
    r"""(?P<indent> *+)- '?(?P<role>[/\w]++)(?: "(?P<name>(?:[^"\\]|\\.)*+)")?"""
    r"(?P<states>(?: \[(?!ref=)[\w=]++\])*+)(?: \[ref=(?P<ref>\w++)\])?'?(?:: (?P<value>.*))?"
)
_NAMED_BY_PARTS = ("row", "cell", "gridcell", "columnheader", "rowheader", "heading")
_BETWEEN_NODES = "\0"
_ANY_LINE = re.compile(r"(?P<indent>)(?P<role>)(?P<name>)(?P<states>)(?P<ref>)(?P<value>.*)")


def without_long_addresses(text: str) -> str:
    """The tree as a snapshot shows it. Offsets count the characters of this text."""
    return "".join(_snapshot_lines(text.split("\n")))[:-1]


def _snapshot_lines(lines: list[str]) -> list[str]:
    """Each line with its line break, or "" if it is left out."""
    shown = [line + "\n" for line in lines]
    for number, (link, line) in enumerate(itertools.pairwise(lines), 1):
        indent, is_address, address = line.partition("- /url: ")
        if not is_address or indent.strip():
            continue
        if len(address) > (MAX_ADDRESS if '"' in link else MAX_NAMELESS_ADDRESS):
            shown[number] = ""
            if not "".join(lines[number + 1 : number + 2]).startswith(indent):
                shown[number - 1] = link.removesuffix(":") + "\n"
    return shown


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
        offsets = [0, *itertools.accumulate(map(len, _snapshot_lines(self.lines)))]
        found = self._lines_holding(words)
        # A row has the words of its cells. That is one match, and not two.
        every = [a for a, b in itertools.pairwise([*found, len(self.lines)]) if b >= self.ends[a]]
        wanted = [line for line in every if offsets[line] >= start]
        shown, size, count = set[int](), 0, 0
        for line in wanted[:MAX_MATCHES]:
            whole = [line, *self.ancestors(line)]
            rows = [n for n in whole if self.parts[n]["role"] in ("row", "listitem")]
            addresses = [n + 1 for n in whole if self._role(n + 1) == "/url"]
            for top in [*rows[:1], line]:
                if self._is_small(top):
                    whole += range(top, self.ends[top])
            whole += addresses
            more = self.with_ancestors(whole) - shown
            size += sum(len(self.lines[n]) + 1 for n in more)
            if size > max_chars + 1:
                if count:
                    break
                more = {line, *addresses[:1]}  # With little room, it matters less where it is.
            shown, count = shown | more, count + 1
        text = cut("\n".join(self.lines[n] for n in sorted(shown)), max_chars)
        following = offsets[wanted[count]] if count < len(wanted) else None
        return Found(text, [offsets[n] for n in wanted[:count]], len(every), following)

    def _role(self, line: int) -> str:
        return self.parts[line]["role"] if line < len(self.parts) else ""

    def _is_small(self, top: int) -> bool:
        held = self.lines[top : min(self.ends[top], top + MAX_AROUND)]
        return sum(map(len, held)) + len(held) <= MAX_AROUND

    def _searchable(self, line: int) -> str:
        """A row or cell is searched with the words that it holds, which may span its parts."""
        part = self.parts[line]
        text = _without_notation(self.lines[line], part)
        if part["role"] in _NAMED_BY_PARTS and not part["name"] and self.ends[line] - line < 100:
            held = [one for one in self.parts[line : self.ends[line]] if one["role"][:1] != "/"]
            text += " ".join(one["name"] or (one["value"] or "").strip('"') for one in held)
        return text

    def _lines_holding(self, words: str) -> list[int]:
        """Words that are only near each other must share a node, with any numbers whole."""
        nodes = list(map(self._searchable, range(len(self.lines))))
        offsets = [0, *itertools.accumulate(len(node) + 1 for node in nodes)]
        text = _BETWEEN_NODES.join(nodes)
        phrase, numbers = _plain(words).replace(" ", ""), set(re.findall(r"\d+", words))
        lines: list[int] = []
        for first, last in places(text, words, barrier=_BETWEEN_NODES):
            if lines and first < offsets[lines[-1] + 1]:
                continue
            around = text[max(first - 1, 0) : last + 1]
            has_numbers = numbers <= set(re.findall(r"\d+", around))
            if has_numbers or _plain(text[first:last]).replace(" ", "") == phrase:
                lines.append(bisect.bisect(offsets, first) - 1)
        # An address is part of its link.
        nodes_found = (max(self.parents[n], 0) if self._role(n)[:1] == "/" else n for n in lines)
        return sorted(set(nodes_found))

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


def _without_notation(line: str, part: re.Match[str]) -> str:
    """The line at its own length, less what is only notation: 12 must not find ref 1e12."""
    if part["ref"]:
        first, last = part.start("ref") - len("[ref="), part.end("ref") + 1
        line = line[:first] + " " * (last - first) + line[last:]
    return line.replace("''", "'\u200b")


def _plain(text: str) -> str:
    text = text.casefold().replace("\u2019", "'").replace("''", "'").replace("…", "...")
    return " ".join(re.findall(r"[^\W\u0e00-\u0eff\u2e80-\ud7ff]+|[^\s\\]", text))
