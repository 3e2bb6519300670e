"""Someone who has only a task's tools, and finds things by their lines in the snapshot."""

import re
import time

from apps.application import USERNAME


class Stuck(Exception):
    """A tool failed, or what the job needs next is not on the page."""


class User:
    def __init__(self, task, origin, uploads):
        self.task = task
        self.origin = origin
        self.uploads = uploads
        self.results = []

    @property
    def sent(self):
        return [entry for result in self.results for entry in result.get("sent", [])]

    @property
    def blocked(self):
        return [entry for result in self.results for entry in result.get("blocked", [])]

    def call(self, tool, **arguments):
        result = getattr(self.task, f"browser_{tool}")(**arguments)
        self.results.append(result)
        if "error" in result:
            raise Stuck(f"browser_{tool}({arguments}) gave {result}")
        return result

    def find(self, line):
        """The ref of the last node whose line matches the pattern, once there is one."""
        deadline = time.monotonic() + 15
        while True:
            snapshot = self.call("snapshot", max_chars=40_000)["snapshot"]
            if refs := re.findall(rf"- '?{line}.*?\[ref=(\w+)\]", snapshot):
                return refs[-1]
            if time.monotonic() > deadline:
                raise Stuck(f"There is no {line} in:\n{snapshot}\nBlocked: {self.blocked}")
            self.pause(0.5)

    def open(self, path):
        self.call("open", url=self.origin + path)

    def sign_in(self):
        self.find('textbox "Password')
        self.call("sign_in", name=USERNAME)

    def click(self, line):
        self.call("click", ref=self.find(line))

    def type(self, line, text, submit=False):
        self.call("type", ref=self.find(line), text=text, submit=submit)

    def upload(self, line, name):
        (self.uploads / name).write_text(f"The contents of {name}\n")
        self.call("upload", ref=self.find(line), name=name)

    def wait_for(self, text):
        self.call("wait", text=text, seconds=15)

    def pause(self, seconds):
        self.call("wait", seconds=seconds)
