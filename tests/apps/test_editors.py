"""Typing into real editors, masks and sliders, judged by the value that each gives its own page."""

import http.server
import json
import queue
import re
import threading

import pytest
from apps.install import INSTALLED

from harness.browser import Browser, Task

PAGE = b"<!doctype html><meta charset=utf-8><body><script src=/widgets.js></script>"
CODE = 'def total(rows):\n    if rows:\n        return sum([r["n"] for r in (rows)])\n\n    return {}\n'
TEXTS = {
    "a word": "Hello there",
    "brackets": 'print("a", [1, (2',
    "markup": "# 1. **Not** a `list` -- <b>",
    "an address": "https://example.com/a?b=1",
    "lines": "First line.\nSecond line",
    "other scripts": "Zoë 東京 مرحبا 🙂\nनमस्ते",
    "nothing": "",
    "after nothing": "x",
    "long": "\n".join(f"value_{n} = {n}" for n in range(400)),
}
EXACT = ["monaco", "monaco_textarea", "ace", "codemirror5", "codemirror6", "react_textarea"]
RICH = ["tinymce", "quill", "prosemirror", "lexical", "draft", "slate", "trix"]
saved = queue.Queue()


class Site(http.server.SimpleHTTPRequestHandler):
    def __init__(self, *arguments):
        super().__init__(*arguments, directory=INSTALLED / "editors")

    def do_GET(self):
        if not self.path.startswith("/?"):
            return super().do_GET()
        self.send_response(200)
        self.send_header("Content-Type", "text/html")
        self.end_headers()
        self.wfile.write(PAGE)

    def do_POST(self):
        saved.put(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
        self.send_response(204)
        self.end_headers()

    def log_message(self, *arguments):
        pass


class Widget:
    def __init__(self, task, url):
        self.task = task
        task.browser_open(url)
        task.browser_wait(text="Save", seconds=60)

    def ref(self, line):
        snapshot = self.task.browser_snapshot(max_chars=40_000)["snapshot"]
        return re.search(rf"- '?(?:{line})(?!.*readonly).*?\[ref=(\w+)\]", snapshot)[1]

    def type(self, text):
        """What the tool said, and the widget's own value."""
        result = self.task.browser_type(self.ref("textbox|slider"), text)
        self.task.browser_click(self.ref('button "Save"'))
        return result.get("error") or result.get("notices"), saved.get(timeout=30)


@pytest.fixture(scope="module")
def widget():
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Site) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        host = f"app.test:{server.server_port}"
        browser = Browser([host], resolve=[f"{host}:127.0.0.1"], timeout_seconds=90)
        with browser, Task(browser) as task:
            yield lambda name: Widget(task, f"http://{host}/?{name}")
        server.shutdown()


@pytest.mark.parametrize("name", EXACT + RICH)
def test_an_editor_holds_exactly_the_text(widget, name):
    editor = widget(name)
    texts = [*TEXTS.values(), CODE, "\tone\n\t\ttwo  "] if name in EXACT else TEXTS.values()
    assert [editor.type(text) for text in texts] == [(None, text) for text in texts]


@pytest.mark.parametrize("name", RICH)
def test_a_rich_editor_keeps_indents_and_blank_lines_or_that_is_told(widget, name):
    text = CODE.strip()
    told, value = widget(name).type(text)
    assert (told is None) == (value == text), (told, value)
    assert value.split() == text.split()


def test_a_read_only_editor_is_as_it_was(widget):
    told, value = widget("monaco_read_only").type("new")
    assert "as it was" in told and value == "old = 1\nolder = 2"


@pytest.mark.parametrize(
    ("name", "text", "value"),
    [
        ("react_input", "Zoë and 東京 🙂 (1)", "Zoë and 東京 🙂 (1)"),
        ("one_time_code", "482913", "482913"),
        ("imask", "2025550143", "2025550143"),
        ("imask", "(202) 555-0143", "2025550143"),
        ("inputmask", "2025550143", "2025550143"),
        ("inputmask", "(202) 555-0143", "2025550143"),
    ],
)
def test_a_field_with_a_script_of_its_own(widget, name, text, value):
    assert widget(name).type(text) == (None, value)


@pytest.mark.parametrize("name", ["nouislider", "ant_slider", "mui_slider", "radix_slider"])
def test_a_slider_commits_the_value(widget, name):
    slider, values = widget(name), [7321, 12, 10_000, 0]
    assert [slider.type(str(value)) for value in values] == [(None, value) for value in values]
    told, value = slider.type("40.4")
    assert ("now at 40." in str(told) and value == 40) or ("is as it was" in told and value == 0)
    told, after = slider.type("10001")
    assert "within its range" in told and after == value
