"""The host's side of `browser_fill`, with no browser."""

import pytest
from pretend import PAGE, Engine

from harness.agent import Toolbox
from harness.browser import Task

FIELDS = [{"ref": "1e1", "value": "true"}, {"ref": "1e2", "value": "Ada"}]


@pytest.fixture
def task():
    """Its page says `about` of every field, and `failure` of every action. `done` lists those."""

    async def answer(container, op, arguments):
        if op == "fields":
            return {"answers": [made.about for _ in arguments["fields"]]}
        made.done.append(arguments["action"])
        return PAGE | made.failure

    with Engine(answer).browser() as browser, Task(browser) as made:
        made.done, made.about, made.failure = [], {"kind": "text"}, {}
        made.browser_open("a.test")
        made.done.clear()
        yield made


@pytest.mark.parametrize(
    ("kind", "forbidden"),
    [("text", "type"), ("suggesting", "type"), ("menu", "select"), ("box", "click"), ("choices", "click"), ("opening", "click")],
)  # fmt: skip
def test_whatever_the_page_calls_a_field_its_action_is_judged(task, kind, forbidden):
    task.about = {"kind": kind, "choice": "1e9"}
    rules = f'permit(principal, action, resource); forbid(principal, action == Action::"browser_{forbidden}", resource);'
    toolbox = Toolbox({"task": task}, offer=["browser_fill"], rules=rules)
    assert toolbox.call("browser_fill", {"fields": FIELDS}).result["code"] == "denied"
    assert task.done == []
    watching = Toolbox({"task": task}, offer=["browser_fill"], rules=rules, mode="audit")
    assert watching.call("browser_fill", {"fields": FIELDS}).verdict == "would deny" and task.done


def test_the_click_on_a_suggestion_is_judged_too(task):
    task.about = {"kind": "suggesting", "choice": "1e9"}
    rules = 'permit(principal, action, resource); forbid(principal, action == Action::"browser_click", resource);'
    call = Toolbox({"task": task}, offer=["browser_fill"], rules=rules).call(
        "browser_fill", {"fields": FIELDS}
    )
    assert call.verdict == "denied" and task.done == ["type", "type"]


def test_after_a_page_that_hangs_no_more_is_tried(task):
    task.failure = {"failure": "timeout"}
    result = task.browser_fill(FIELDS)
    assert result["code"] == "timeout" and task.done == ["type"]
    assert [one["ref"] for one in result["not_set"]] == ["1e1", "1e2"]


def test_what_is_filled_in_is_kept_out_of_a_learnt_rule(task, monkeypatch):
    typed = []
    monkeypatch.setattr(task.browser.observer, "note_typed", typed.append)
    with Task(task.browser) as other:
        other.browser_open("a.test")
        other.browser_fill('[{"ref": "1e1", "value": 500.0}, {"ref": "1e2", "value": "Ada"}]')
    assert list(filter(None, typed)) == ["500", "Ada"]


@pytest.mark.parametrize(
    "fields",
    [[], "[", [{"ref": "1e1"}], [{"ref": "1e1", "value": None}], [FIELDS[0] | {"submit": True}], FIELDS * 51, {"1e1": "a"}],
)  # fmt: skip
def test_fields_of_another_shape_are_refused(task, fields):
    assert task.browser_fill(fields)["code"] == "invalid_argument" and task.done == []
