"""What a script has of a task: the public tools, and the text of the last snapshot."""

import json
import re
from dataclasses import dataclass

LINE = re.compile(r"""( *)- '?([/\w]+)(?: ("(?:[^"\\]|\\.)*"))?((?: \[[\w=]+\])*)'?(?:: (.*))?""")


class Stuck(Exception):
    pass


@dataclass(eq=False)
class Node:
    depth: int
    role: str
    words: str
    states: str
    look: str = ""  # Its /class, for what has no words.

    @property
    def ref(self):
        return "".join(re.findall(r"ref=(\w+)", self.states))


def plain(text):
    return json.loads(text) if text.startswith('"') else text


class Episode:
    def __init__(self, task):
        self.task, self.nodes, self.calls = task, [], 0

    def do(self, tool, *arguments, **named):
        arguments = [one.ref if isinstance(one, Node) else one for one in arguments]
        result = getattr(self.task, f"browser_{tool}")(*arguments, **named)
        self.calls += 1
        if "error" in result:
            raise Stuck(f"{tool}: {result['error']}")
        if result["truncated"]:
            result = self.task.browser_snapshot(max_chars=100_000)
        self.nodes = []
        for line in result["snapshot"].split("\n"):
            indent, role, name, states, value = LINE.match(line).groups("")
            if role == "/class":
                self.nodes[-1].look = value
            elif role[0] != "/":
                self.nodes.append(Node(len(indent), role, plain(name or value), states))

    def all(self, role=None, words=None, *, look="", state="", after=None, inside=None):
        nodes = self.nodes
        if start := after or inside:
            nodes = nodes[nodes.index(start) + 1 :]
        if inside:
            nodes = nodes[: next((n for n, x in enumerate(nodes) if x.depth <= inside.depth), None)]
        return [
            node
            for node in nodes
            if role in (None, node.role) and words in (None, node.words)
            if look in node.look and state in node.states
        ]

    def one(self, *wanted, **more):
        if not (found := [node for node in self.all(*wanted, **more) if node.ref]):
            raise Stuck(f"the snapshot has no {wanted} {more}")
        return found[0]

    def matching(self, pattern):
        return [node for node in self.nodes if re.fullmatch(pattern, node.words)]

    def asks(self, pattern):
        """The parts of the task's instruction, which is the first text on the page."""
        if not (found := re.search(pattern, " ".join(n.words for n in self.nodes if n.words))):
            raise Stuck(f"the instruction is not of the form {pattern}")
        return found.groups() if len(found.groups()) > 1 else found[1]

    def click(self, *wanted, **more):
        self.do("click", self.one(*wanted, **more))

    def fill(self, text, number=0, role="textbox"):
        self.do("type", self.all(role)[number], str(text))

    def submit(self):
        self.click("button", "Submit")
