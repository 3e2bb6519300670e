"""Arguments as real clients send them, with no browser."""

import pytest
from pretend import PAGE, Engine

from harness.agent import Toolbox
from harness.agent.cedar.rules import Rules
from harness.agent.tools import TOOLS
from harness.browser import Task
from harness.browser.task import keys, task

ALL = "permit(principal, action, resource);"


@pytest.fixture
def opened():
    """An open task. `given` is what its container was last asked to do."""

    async def note(container, op, arguments):
        made.given = arguments.get("given")
        return PAGE

    with Engine(note).browser() as browser, Task(browser) as made:
        made.browser_open("a.test")
        yield made


@pytest.mark.parametrize(
    ("tool", "sent", "meant"),
    [
        ("click", {"ref": "1e1", "how": "", "drag_to": "", "dialog_text": ""}, {"ref": "1e1"}),
        ("press", {"key": "Return", "ref": ""}, {"key": "Enter"}),
        ("wait", {"text": "page", "gone": "", "seconds": "2.5"}, {"text": "page", "seconds": 2.5}),
        ("read", {"format": "", "max_chars": None, "main": "true"}, {"main": True}),
        ("read", {"max_chars": 500.0, "offset": "0"}, {"max_chars": 500, "offset": 0}),
        ("read", {"max_chars": "500.0", "links": "False"}, {"max_chars": 500, "links": False}),
        ("type", {"ref": "1e1", "text": ""}, {"ref": "1e1", "text": ""}),
        ("type", {"ref": "1e1", "text": "500"}, {"ref": "1e1", "text": "500"}),
        ("select", {"ref": "1e1", "option": '["a", "b"]'}, {"ref": "1e1", "option": ["a", "b"]}),
        ("select", {"ref": "1e1", "option": '["a'}, {"ref": "1e1", "option": '["a'}),
    ],
)
def test_what_is_sent_is_used_as_it_was_meant(opened, tool, sent, meant):
    tool = f"browser_{tool}"
    call = Toolbox({"task": opened}, offer=[tool]).call(tool, sent)
    assert repr(call.arguments) == repr(meant) and "error" not in call.result
    through_the_toolbox = opened.given
    assert "error" not in getattr(opened, tool)(**sent) and opened.given == through_the_toolbox


@pytest.mark.parametrize(
    "sent",
    [{"max_chars": 1.5}, {"max_chars": "1e3"}, {"max_chars": "-1"}, {"max_chars": float("inf")}, {"main": "yes"}, {"main": 1}, {"other": ""}],
)  # fmt: skip
def test_what_could_mean_something_else_is_refused(opened, sent):
    call = Toolbox({"task": opened}, offer=["browser_read"]).call("browser_read", sent)
    assert call.result["code"] == "invalid_argument"


@pytest.mark.parametrize(
    ("written", "used"),
    [
        *[(name, "Control+a") for name in ("ctrl+a", "Cmd+A", "CTRL + A", "Control+A")],
        *[("Return", "Enter"), ("enter", "Enter"), ("Esc", "Escape"), ("Down", "ArrowDown")],
        *[("Page_Down", "PageDown"), ("shift+tab", "Shift+Tab"), ("ctrl++", "Control++")],
        *[
            (name, name)
            for name in ("A", " ", "+", "_", "Shift+A", "Control+Shift+P", "KeyA", "No")
        ],
    ],
)
def test_a_key_has_one_spelling(written, used):
    assert keys.canonical(written) == used == keys.canonical(used)


@pytest.mark.parametrize(
    ("test", "tool", "sent"),
    [
        ('context.key == "Control+a"', "press", {"key": "Cmd+A"}),
        ('context.key == "Cmd+a"', "press", {"key": "Cmd+A"}),
        ('context.key == "pgdn"', "press", {"key": "Page Down"}),
        ("context.submit", "type", {"ref": "1e1", "text": "a", "submit": "true"}),
        ("context has max_chars && context.max_chars > 400", "read", {"max_chars": "500"}),
        ("context has max_chars && context.max_chars > 400", "read", {"max_chars": ""}),
        ('context.option == "b"', "select", {"ref": "1e1", "option": '["a", "b"]'}),
    ],
)
def test_rules_judge_the_argument_as_it_will_be_used(opened, test, tool, sent):
    rules = f"{ALL} forbid(principal, action, resource) when {{ {test} }};"
    tool = f"browser_{tool}"
    call = Toolbox({"task": opened}, offer=[tool], rules=rules).call(tool, sent)
    assert call.result["code"] == "denied"


def test_a_permit_that_spells_a_key_another_way_is_warned_of():
    rules = Rules('permit(principal, action, resource) when { context.key == "Control+A" };')
    assert 'Write "Control+a".' in rules.warnings(TOOLS, [])[0]


def test_the_longest_wait_is_cut_short_and_says_so(opened, monkeypatch):
    assert task.LONGEST_WAIT + 5 < 60
    monkeypatch.setattr(task, "LONGEST_WAIT", 0.2)
    result = opened.browser_wait(text="never", seconds=60)
    assert "After 0.2 s" in result["error"] and "at most 0.2 s" in result["notices"][0]
