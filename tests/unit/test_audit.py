"""What the gateway's decisions leave in the audit log."""

import asyncio
import json

import pytest
from helpers import eventually
from pretend import PAGE, Echo, Engine

from harness import loop
from harness.agent import Toolbox
from harness.browser import Task


def connecting(host):
    async def connect(container, op, arguments):
        attempt = asyncio.ensure_future(container.connect(host))
        await asyncio.wait([attempt], timeout=0.05 if host.startswith("slow.") else None)
        return PAGE

    return Engine(connect)


@pytest.mark.parametrize("host", ["unknown.a.test", "slow.a.test"])
def test_a_lookup_that_fails_or_outlasts_the_call_is_logged(host):
    log = []
    with connecting(host).browser(["a.test", "*.a.test"], audit=log.append) as browser:
        browser.browse_page("a.test")
    assert [(event["host"], event["code"]) for event in eventually(lambda: log)] == [
        (host, "dns_failed")
    ]


@pytest.mark.parametrize("host", ["a.test", "other.test", "unknown.a.test"])
def test_a_decision_that_cannot_be_logged_connects_nothing_and_fails_the_call(host):
    def full(event):
        raise OSError(28, "No space left on device")

    upstream = Echo()
    with (
        connecting(host).browser(["a.test", "*.a.test"], audit=full, upstream=upstream) as browser,
        Task(browser) as task,
    ):
        pages = [
            browser.browse_page("a.test"),
            task.browser_open("a.test"),
            browser.browse_page("b.test"),
        ]
    assert ([page["code"] for page in pages], upstream.dialled) == (["audit_failed"] * 3, [])


def test_a_toolbox_hears_of_its_own_calls_and_leaves_nothing_on_the_browser(tmp_path):
    def heard(name):
        return [
            line["host"] for line in map(json.loads, (tmp_path / name).open()) if "host" in line
        ]

    engine = connecting("a.test")
    with engine.browser() as browser, Task(browser) as task:
        grants = {"browser": browser, "task": task}
        one, two = (
            Toolbox(grants, offer=["browse_page", "browser_open"], audit_log=tmp_path / n)
            for n in "12"
        )
        one.call("browse_page", {"url": "a.test"})
        two.call("browser_open", {"url": "a.test"})
        browser.browse_page("a.test")
        loop.run(engine.started[1].connect("between-calls.test"))
    assert (heard("1"), heard("2")) == (["a.test"], ["a.test", "between-calls.test"])


def test_a_gap_in_the_log_between_calls_stops_the_next_before_it_acts():
    engine = Engine()
    with engine.browser(audit=lambda event: 1 / 0) as browser, Task(browser) as task:
        task.browser_open("a.test")
        loop.run(engine.started[0].connect("a.test"))
        assert (task.browser_press("Enter")["code"], engine.started[0].ops) == (
            "audit_failed",
            ["act"],
        )


@pytest.mark.parametrize("value", [["hunter2"], 4417.25, float("nan"), {"hunter2": 1}])
def test_no_kind_of_argument_reaches_the_log_or_breaks_it(tmp_path, value):
    with Engine().browser() as browser, Task(browser) as task:
        rules, offer = "permit(principal, action, resource);", ["browser_select"]
        toolbox = Toolbox({"task": task}, offer=offer, rules=rules, audit_log=tmp_path / "log")
        toolbox.call("browser_select", {"ref": "1e1", "option": value})
    _, line = (tmp_path / "log").read_text().splitlines()
    assert json.loads(line).keys() == {
        "version",
        "time",
        "by",
        "agent",
        "tool",
        "verdict",
        "code",
        "reason",
    }
    assert "hunter2" not in line and "4417" not in line


def test_rules_judge_a_list_and_a_fraction_that_a_model_sends():
    rules = """permit(principal, action, resource);
    forbid(principal, action, resource) when { context has option && context.option == "Delete" };
    forbid(principal, action, resource) when { context has seconds && context.seconds > 5 };"""
    calls = [("browser_select", {"ref": "1e1", "option": ["Keep", o]}) for o in ("Move", "Delete")]
    calls += [("browser_wait", {"text": "x", "seconds": seconds}) for seconds in (4.5, 5.5)]
    with Engine().browser() as browser, Task(browser) as task:
        toolbox = Toolbox({"task": task}, offer=["browser_select", "browser_wait"], rules=rules)
        codes = [toolbox.call(tool, json.dumps(given)).result["code"] for tool, given in calls]
    assert codes == ["no_page", "denied"] * 2
