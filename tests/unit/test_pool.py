"""Who gets which container, and when each goes."""

import asyncio
import gc

import pytest
from helpers import eventually
from pretend import PAGE, Engine

from harness import Browser, ConfigError, Sandbox, SandboxError, loop
from harness.sandbox import pool


@pytest.mark.parametrize("warm", [0, 2])
def test_a_container_serves_one_call_and_is_destroyed(warm):
    engine = Engine()
    with engine.browser(warm=warm) as browser:
        assert len(engine.alive) == warm
        assert [browser.browse_page("a.test")["text"] for _ in range(4)] == ["A page."] * 4
        used = [container for container in engine.started if container.ops]
        assert [container.ops for container in used] == [["read"]] * 4
        eventually(lambda: not set(used) & set(engine.alive) and len(engine.alive) == warm)
    assert engine.alive == []


@pytest.mark.parametrize("error", [SandboxError("no engine"), KeyError("mine"), OSError("disk")])
@pytest.mark.parametrize("warm", [1, 2])
def test_a_factory_that_raises_at_once_is_raised_from_with(error, warm):
    def factory():
        raise error

    with pytest.raises(type(error)) as raised:
        Browser([], warm=warm, sandbox=Sandbox.provider(factory, name="broken")).__enter__()
    assert raised.value is error


def test_spares_that_keep_dying_are_an_error_and_not_a_loop():
    class Dying(Engine):
        async def start(self, declaration, command):
            container = await super().start(declaration, command)
            container.tunnel.serve = lambda *call: answer_and_die(container, *call)
            return container

    async def answer_and_die(container, request, stream):
        await container.serve(request, stream)
        stream.close()
        await asyncio.sleep(0)
        await container.kill()

    with pytest.raises(SandboxError):
        Dying().browser(warm=1).__enter__()


def test_a_spare_that_died_or_grew_old_is_replaced(monkeypatch):
    engine = Engine()
    with engine.browser(warm=1) as browser:
        loop.run(engine.started[0].kill())
        eventually(lambda: len(engine.started) == 2)
        monkeypatch.setattr(pool, "IDLE_SECONDS", 0.05)
        assert browser.browse_page("a.test")["status"] == 200
        eventually(lambda: len(engine.started) > 4 and engine.started[2].gone.is_set())


def test_concurrency_and_the_queue_are_bounds():
    async def slow(container, op, arguments):
        most.append(len(engine.alive))
        await asyncio.sleep(0.02)
        return PAGE

    async def six():
        return await asyncio.gather(*(browser.abrowse_page("a.test") for _ in range(6)))

    engine, most = Engine(slow), []
    with engine.browser(concurrency=2, queue=3) as browser:
        assert [page.get("code") for page in loop.run(six())] == [None] * 5 + ["busy"]
    assert max(most) == 2


def test_closing_ends_a_call_and_refuses_the_next():
    engine = Engine(lambda *_: asyncio.Event().wait())
    browser = engine.browser()
    call = loop.submit(browser.abrowse_page("a.test"))
    eventually(lambda: engine.started and engine.started[0].ops)
    browser.close()
    assert (call.result()["code"], engine.alive) == ("closed", [])
    assert browser.browse_page("a.test")["code"] == "closed" and len(engine.started) == 1
    with pytest.raises(ConfigError, match="has been closed"):
        browser.__enter__()


def test_the_host_keeps_the_time_limit_itself():
    engine = Engine(lambda *_: asyncio.Event().wait())
    with engine.browser(timeout_seconds=0.1) as browser:
        assert browser.browse_page("a.test")["code"] == "timeout"
        eventually(lambda: not engine.alive)


def test_a_dropped_browser_does_not_stay_warm():
    engine = Engine()
    engine.browser(warm=1).wait_until_warm()
    eventually(lambda: gc.collect() is not None and not engine.alive)
