"""Someone who has only a task's tools, and finds things by their lines in the snapshot."""

import json
import re
import time

from apps.application import USERNAME


class Stuck(Exception):
    """A tool failed, or what the job needs next is not on the page."""


class User:
    patience = 15  # Seconds that it waits for what a job needs next.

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

    @property
    def characters(self):
        """Of all the results so far, as a model is sent them."""
        return sum(len(json.dumps(result, ensure_ascii=False)) for result in self.results)

    def call(self, tool, **arguments):
        result = getattr(self.task, f"browser_{tool}")(**arguments)
        self.results.append(result)
        if "error" in result:
            raise Stuck(f"browser_{tool}({arguments}) gave {result}")
        return result

    def find(self, line):
        """The ref of the last node whose line matches the pattern, once there is one.

        As a model would, it looks in the last result first, and then searches for the name.
        """
        pattern, name = rf"- '?{line}.*?\[ref=(\w+)\]", re.search(r'"(\w[\w ]*)', line)
        page, deadline = self.results[-1], time.monotonic() + self.patience
        while page.get("truncated", True) or not re.search(pattern, page.get("snapshot", "")):
            if time.monotonic() > deadline:
                page = self.call("snapshot", max_chars=40_000)
                raise Stuck(f"There is no {line} in:\n{page['snapshot']}\nBlocked: {self.blocked}")
            if "matches" in page or not page.get("truncated"):
                self.pause(0.5)
            page = self.call("snapshot", max_chars=40_000, find=name and name[1])
        return re.findall(pattern, page["snapshot"])[-1]

    def open(self, path):
        self.call("open", url=self.origin + path)

    def sign_in(self):
        self.find('textbox "Password')
        self.call("sign_in", name=USERNAME)

    def click(self, line, **options):
        return self.call("click", ref=self.find(line), **options)

    def type(self, line, text, submit=False):
        return self.call("type", ref=self.find(line), text=text, submit=submit)

    def fill(self, values):
        fields = [{"ref": self.find(line), "value": value} for line, value in values.items()]
        if not_set := self.call("fill", fields=fields).get("not_set"):
            raise Stuck(f"browser_fill did not set {not_set}")

    def press(self, key):
        return self.call("press", key=key)

    def read(self, **options):
        return self.call("read", **options)["text"]

    def download(self, line):
        """The text of the file that a click brings."""
        result, deadline = self.click(line), time.monotonic() + self.patience
        while "downloads" not in result:
            if time.monotonic() > deadline:
                raise Stuck(f"{line} brought no file: {result}")
            result = self.call("wait", seconds=0.5)
        return self.read(download=result["downloads"][0]["name"], max_chars=40_000)

    def upload(self, line, name):
        (self.uploads / name).write_text(f"The contents of {name}\n")
        self.call("upload", ref=self.find(line), name=name)

    def wait_for(self, text):
        return self.call("wait", text=text, seconds=self.patience)

    def pause(self, seconds):
        self.call("wait", seconds=seconds)
