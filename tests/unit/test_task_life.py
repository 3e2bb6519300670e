"""A task's container, deadlines and limits, with no browser."""

import asyncio
import contextlib
import inspect
import json

import pytest
from helpers import eventually, png
from pretend import PAGE, Echo, Engine

from harness import ConfigError, loop
from harness.agent import Toolbox
from harness.agent.tools import TOOLS
from harness.browser import Logins, Preview, Task
from harness.browser.task import screenshots
from harness.cli.arguments import parser
from harness.cli.toolbox_options import open_toolbox
from harness.gateway import gateway
from harness.gateway.record import MAX_AT_ONCE, Record


def test_one_container_is_claimed_at_the_first_open_and_held_until_close():
    engine = Engine()
    with engine.browser() as browser:
        with Task(browser) as task:
            assert task.browser_read()["code"] == "no_page"
            assert task.browser_open("other.test")["code"] == "host_not_allowed"
            assert engine.started == []
            assert task.browser_open("a.test")["snapshot"] == task.browser_read()["text"]
            assert len(engine.started) == len(engine.alive) == 1
        assert engine.alive == [] and task.browser_open("a.test")["code"] == "closed"


@pytest.mark.parametrize("deadline", ["idle_seconds", "total_seconds"])
def test_a_deadline_ends_the_browser_and_not_the_count_of_screenshots(
    tmp_path, monkeypatch, deadline
):
    async def camera(container, op, arguments):
        return PAGE | {"image": png()}

    monkeypatch.setattr(screenshots, "MAX_COUNT", 1)
    engine = Engine(camera)
    with engine.browser() as browser, Task(browser, screenshots=tmp_path, **{deadline: 1}) as task:
        task.browser_open("a.test")
        assert task.browser_screenshot()["width"] == 4
        eventually(lambda: not engine.alive)
        assert task.browser_read()["code"] == "task_ended"
        assert "error" not in task.browser_open("a.test") and len(engine.started) == 2
        assert task.browser_screenshot()["code"] == "too_many_screenshots"


@pytest.mark.parametrize(
    "extra",
    [b"[" * 600 + b"]" * 600, b"[" + b"0," * 2_000_000 + b"0]", b"[" + b'{},"",' * 200_000 + b"0]"],
    ids=["deep", "numbers", "objects"],
)
def test_an_answer_that_is_too_deep_or_too_many_ends_the_browser(extra):
    async def lie(container, op, arguments):
        return json.dumps(PAGE).encode()[:-1] + b', "extra": ' + extra + b"}"

    engine = Engine(lie)
    with engine.browser() as browser, Task(browser) as task:
        assert task.browser_open("a.test")["code"] == "protocol_error" and engine.alive == []
        assert browser.browse_page("a.test")["code"] == "protocol_error"


def test_brackets_and_commas_in_text_are_not_counted():
    text = '[{,"\\' * 100_000

    async def page(container, op, arguments):
        return PAGE | {"text": text}

    with Engine(page).browser() as browser, Task(browser) as task:
        assert task.browser_open("a.test")["snapshot"] == text[:8000]


@pytest.fixture
def small(monkeypatch):
    """An open task with small limits. `during` is what its page does in the next call."""
    monkeypatch.setattr("harness.browser.visit.Record", lambda: Record(10, 1000))

    async def act(container, op, arguments):
        if task.during:
            await task.during(container)
        return PAGE

    engine = Engine(act)
    with engine.browser() as browser, Task(browser) as task:
        task.during = None
        task.browser_open("a.test")
        task.page = engine.started[0]
        yield task


async def exchange(stream, size):
    await stream.write(bytes(size))
    return len(await stream.read())


def test_a_kept_alive_connection_is_charged_to_the_call_that_uses_it(small):
    stream, echoed = loop.run(small.page.connect("a.test")), []

    async def use(container, size=300):
        with contextlib.suppress(ConnectionResetError):
            echoed.append(await exchange(stream, size))

    small.during = use
    assert [small.browser_read().get("code") for _ in range(5)] == [None] * 5
    small.during = lambda container: use(container, 1001)
    assert small.browser_read()["code"] == "too_large" and echoed == [300] * 5


@pytest.mark.parametrize(("polls", "told"), [(10, False), (11, True)])
def test_a_pause_has_limits_of_its_own_and_the_next_call_says_if_one_was_hit(small, polls, told):
    async def poll(container, times=10):
        made.extend([bool(await container.connect("a.test")) for _ in range(times)])

    made = []
    loop.run(poll(small.page, polls))
    small.during = poll
    page = small.browser_read()
    assert (page["text"], "incomplete" in page, made[-10:]) == ("A page.", told, [True] * 10)
    assert "incomplete" not in small.browser_read()


def test_too_many_connections_at_once_are_refused_and_half_closed_ones_give_way(monkeypatch):
    async def crowd(container, op, arguments):
        streams = [await container.connect("a.test") for _ in range(MAX_AT_ONCE + 1)]
        assert streams.pop() is None
        for stream in streams:
            stream.end()
        while not await container.connect("a.test"):
            await asyncio.sleep(0.05)
        return PAGE

    monkeypatch.setattr(gateway, "LINGER_SECONDS", 0.01)
    with Engine(crowd).browser(timeout_seconds=5) as browser:
        assert "too many connections at once" in browser.browse_page("a.test")["incomplete"]


def test_a_password_goes_to_one_origin_and_is_masked_in_results_and_the_log(tmp_path):
    async def site(container, op, arguments):
        sent.append(arguments)
        await container.connect("hunter2hunter2.other.test")
        return PAGE | {"url": here, "text": "It is hunter2hunter2."}

    sent, log, logins = [], [], Logins(tmp_path)
    logins.save("app", "https://a.test", username="ada", password="hunter2hunter2")
    with Engine(site).browser(audit=log.append) as browser, Task(browser, logins=logins) as task:
        here = "http://a.test/"
        task.browser_open(here)
        assert task.browser_sign_in("none")["code"] == "not_enrolled"
        assert task.browser_sign_in("app")["code"] == "wrong_origin" and "hunter2" not in str(sent)
        here = "https://a.test/"
        assert task.browser_sign_in("app")["snapshot"] == "It is [password]."
        log.clear()
        pieces = [task.browser_read(offset=at, max_chars=6) for at in (0, 6, 12)]
        assert "".join(piece["text"] for piece in pieces) == "It is [password]."
        assert log and "hunter" not in str(log) + str(pieces)
        with pytest.raises(ConfigError, match="holds a password"):
            task.enroll("app", here)


def test_a_persons_input_counts_only_while_they_have_control():
    engine = Engine()
    with engine.browser() as browser, Task(browser) as task:
        task.browser_open("a.test")
        loop.run(task.takeover.send({"kind": "text"}))
        task.take_control()
        call = loop.submit(task.acall("browser_read"))
        loop.run(task.takeover.send({"kind": "text"}))
        assert engine.started[0].ops == ["act", "input", "input"] and not call.done()
        task.hand_back()
        assert call.result()["text"] == "A page."


def test_a_tool_has_one_declaration():
    for name, tool in TOOLS.items():
        if tool.grant == "task":
            assert list(inspect.signature(getattr(Task, name)).parameters)[1:] == list(
                tool.schema["properties"]
            )
    with Engine().browser() as browser, Task(browser) as task:
        toolbox = Toolbox({"task": task}, offer=["browser_type", "browser_screenshot"])
        task.browser_open("a.test")
        for name, arguments in [
            ("browser_type", {"ref": "1e1"}),
            ("browser_type", {"ref": 1, "text": ""}),
            ("browser_type", {"ref": "1e1", "text": "", "selector": "a"}),
            ("browser_screenshot", {"format": "../x"}),
        ]:
            direct = loop.run(task.acall(name, **arguments))
            assert (
                direct == toolbox.call(name, arguments).result
                and direct["code"] == "invalid_argument"
            )
        assert task.browser_read(offset=True)["code"] == "invalid_argument"
        long = {"ref": "1e1", "text": "x" * 10_001}
        assert "error" not in task.browser_type(**long)
        assert "at most 10,000" in toolbox.call("browser_type", long).result["error"]


def test_a_previews_browser_uses_the_upstream_that_it_is_given_but_not_for_localhost(tmp_path):
    async def connect(container, op, arguments):
        await container.connect("a.test")
        await container.connect("localhost", 3000)
        return PAGE

    apps, browsers = Echo(), Echo()
    preview = Preview(tmp_path, command="true", port=3000, upstream=apps)
    with preview.browser(["a.test"], upstream=browsers, sandbox=Engine(connect).sandbox) as browser:
        browser.browse_page("a.test")
    assert (apps.resolved, browsers.dialled) == ([], [("93.184.215.14", 443)])


def test_a_task_is_an_async_context_and_has_its_browsers_logins(tmp_path):
    async def use():
        async with engine.browser(logins=logins) as browser, Task(browser) as task:
            await task.acall("browser_open", url="a.test")
            signed_in = await task.acall("browser_sign_in", name="app")
            return signed_in, await task.acall("browser_snapshot", offset=None)

    engine, logins = Engine(), Logins(tmp_path)
    logins.save("app", "https://a.test", password="hunter2hunter2")
    assert [page["snapshot"] for page in asyncio.run(use())] == ["A page."] * 2
    assert engine.alive == []


def test_with_warm_a_task_takes_a_container_that_was_ready_and_no_other_task_gets_it():
    engine = Engine()
    with engine.browser(warm=1) as browser:
        for used in (1, 2):
            with Task(browser) as task:
                eventually(lambda: len(engine.alive) == 2)
                ready = engine.started[-1]
                assert "error" not in task.browser_open("a.test")
                assert ready.ops == ["act"] and len(engine.started) == 1 + used
            assert ready not in engine.alive
        # The spare would end before this task does.
        eventually(lambda: len(engine.alive) == 2)
        with Task(browser, total_seconds=9000) as task:
            task.browser_open("a.test")
            assert [container.ops for container in engine.alive] == [[], [], ["act"]]
    assert engine.alive == []


def served(stack, engine, *flags):
    arguments = parser().parse_args(["mcp", "--allow", "a.test", *map(str, flags)])
    return open_toolbox(arguments, stack, sandbox=engine.sandbox, upstream=Echo())


def test_a_server_gives_a_picture_wherever_it_was_started_and_leaves_none(tmp_path, monkeypatch):
    async def camera(container, op, arguments):
        return PAGE | {"image": png()}

    (tmp_path / "screenshots").touch()  # So that no folder can have that name, even for root.
    monkeypatch.chdir(tmp_path)
    with contextlib.ExitStack() as stack:
        toolbox = served(stack, Engine(camera), "--tools", "all")
        toolbox.call("browser_open", {"url": "a.test"})
        assert (picture := toolbox.call("browser_screenshot", {}).screenshot).is_file()
    assert not picture.parent.exists()


@pytest.mark.parametrize(("tools", "warm"), [("browse_page", 1), ("all", 2)])
def test_a_server_warms_a_tasks_container_only_if_it_offers_a_tasks_tools(tools, warm):
    engine = Engine()
    with contextlib.ExitStack() as stack:
        served(stack, engine, "--tools", tools)
        eventually(lambda: len(engine.alive) == warm)
    assert len(engine.started) == warm and engine.alive == []
