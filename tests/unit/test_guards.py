"""Guards of the core that no wider quick test would miss."""

import asyncio
import json

import pytest
from pretend import PAGE, Engine

from harness import Allowlist, Browser, ConfigError, Sandbox, SandboxError, loop
from harness.browser import Task
from harness.policy.urls import parse_host
from harness.resources import PLAYWRIGHT_VERSION
from harness.sandbox.declaration import Declaration


@pytest.mark.parametrize("tail", [" " * 9000, "é" * 2000], ids=["as typed", "as encoded"])
def test_a_url_past_the_limit_is_refused(tail):
    assert "over 8192" in Allowlist(["a.test"]).check(f"https://a.test/{tail}").reason


@pytest.mark.parametrize("typed", ["a.test/x", "a.test?", "a.test#", "u@a.test", "a.\ttest", None])
def test_a_host_is_nothing_more_than_a_host(typed):
    assert parse_host(typed) is None


@pytest.mark.parametrize(
    ("entry", "words"), [("a*.test", "not a leading"), (".a.test", "starts with a dot")]
)
def test_an_entry_that_misleads_is_told_why(entry, words):
    with pytest.raises(ConfigError, match=words):
        Allowlist([entry])


@pytest.mark.parametrize(
    ("host", "code", "blocked"),
    [("unknown.a.test", "dns_failed", []), ("other.test", "redirect_blocked", ["other.test"])],
)
def test_a_failed_load_is_explained_by_the_gateways_own_record(host, code, blocked):
    async def fail(container, op, arguments):
        await container.connect(host)
        return {"failure": "ERR_SOCKS_CONNECTION_FAILED", "url": f"https://{host}/"}

    with Engine(fail).browser(["a.test", "*.a.test"]) as browser:
        page = browser.browse_page("a.test")
    assert (page["code"], [entry["host"] for entry in page["blocked"]]) == (code, blocked)


@pytest.mark.parametrize(
    ("answer", "code"),
    [
        ({"failure": "stale_ref"}, "stale_ref"),
        ({"failure": "closed"}, "load_failed"),
        (
            {"failure": "ERR_SOCKS_CONNECTION_FAILED", "url": "https://never-tried.test/"},
            "redirect_blocked",
        ),
    ],
)
def test_a_container_chooses_among_a_few_codes(answer, code):
    async def fail(container, op, arguments):
        return answer

    with Engine(fail).browser() as browser, Task(browser) as task:
        assert task.browser_open("a.test")["code"] == code


@pytest.mark.parametrize(
    ("last", "code"), [(b"garbage" * 9, "protocol_error"), (b"", "browser_crashed")]
)
def test_an_answer_from_a_tunnel_that_then_broke_or_ended_is_no_answer(last, code):
    async def serve(request, stream):
        await stream.write(json.dumps(PAGE).encode())
        await asyncio.sleep(0.01)
        await engine.started[0].output.put(last)
        await asyncio.Event().wait()

    engine = Engine()
    with engine.browser(warm=1) as browser:
        engine.started[0].tunnel.serve = serve
        assert browser.browse_page("a.test")["code"] == code


def test_a_closed_stream_or_tunnel_takes_nothing_more():
    async def use():
        stream = await container.connect("a.test")
        stream.close()
        with pytest.raises(OSError, match="stream is closed"):
            await stream.write(b"x")
        await container.kill()
        await container.tunnel.closed.wait()
        with pytest.raises(OSError, match="tunnel is closed"):
            container.tunnel.open({})

    engine = Engine()
    with engine.browser() as browser, Task(browser) as task:
        task.browser_open("a.test")
        (container,) = engine.started
        loop.run(use())


@pytest.mark.parametrize(
    ("about", "words"),
    [
        ({"playwright": "1.0"}, "has Playwright 1.0"),
        ({"playwright": PLAYWRIGHT_VERSION, "renderer": {}}, "could not be shown"),
        (
            {"playwright": PLAYWRIGHT_VERSION, "renderer": {"a": True, "b": False}},
            "could not be shown",
        ),
    ],
)
def test_a_container_that_is_not_as_declared_is_destroyed_unused(caplog, monkeypatch, about, words):
    monkeypatch.setattr("pretend.Container.about", about)
    engine = Engine()
    engine.sandbox = Sandbox(Declaration("image", chromium_sandbox=True), lambda: engine, "pretend")
    with engine.browser() as browser:
        page = browser.browse_page("a.test")
    assert (page["code"], engine.alive, engine.started[0].ops) == ("no_sandbox", [], [])
    assert words in caplog.text and words not in page["error"]
    with pytest.raises(SandboxError, match=words):
        engine.browser(warm=1).__enter__()


def test_a_task_takes_no_warm_container_and_no_unknown_tool():
    engine = Engine()
    with engine.browser(warm=1) as browser, Task(browser) as task:
        with pytest.raises(ConfigError, match="No page is open"):
            task.enroll("app", "https://a.test")
        with pytest.raises(ConfigError, match="no tool 'close'"):
            loop.run(task.acall("close"))
        task.browser_open("a.test")
        assert [container.ops for container in engine.started] == [[], ["act"]]


def test_nothing_of_one_call_or_view_outlasts_it_in_a_task():
    async def page(container, op, arguments):
        if len(container.ops) == 1:
            await container.connect("other.test")
        return {"failure": "timeout"} if failing else PAGE

    failing = False
    with Engine(page).browser() as browser, Task(browser) as task:
        assert loop.run(task.takeover.frame()) == ({"stopped": ""}, b"")
        assert [len(p["blocked"]) for p in (task.browser_open("a.test"), task.browser_read())] == [
            1,
            0,
        ]
        task.take_control()
        loop.run(task.takeover.send({"kind": "text"}))
        task.hand_back()
        assert ["cached" in task.browser_read(offset=1) for _ in range(2)] == [False, True]
        failing = True
        assert [task.browser_read(offset=at).get("code") for at in (0, 1)] == ["timeout"] * 2


def test_a_start_that_fails_is_not_tried_again_until_a_container_is_wanted():
    def factory():
        tries.append(1)
        raise SandboxError("no engine")

    tries = []
    browser = Browser([], warm=1, sandbox=Sandbox.provider(factory, name="broken"))
    with pytest.raises(SandboxError):
        browser.wait_until_warm()
    loop.run(asyncio.sleep(0.05))
    browser.close()
    assert tries == [1]
