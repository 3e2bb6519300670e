"""Each front end takes one answer, from a person, for the one request that it showed."""

import asyncio
import contextlib
import os
import pty

import pytest
from mcp import Client, MCPError, types
from pretend import Engine

from harness import Task, loop
from harness.agent import Call, Toolbox, elicitation
from harness.agent.mcp_server import make_server
from harness.browser import question
from harness.browser.caller import current_caller
from harness.cli import browse
from harness.cli.terminal import Terminal
from harness.display import live, live_view, transcript
from harness.display.question_box import QuestionBox
from harness.errors import Refusal
from harness.gateway.approval import HeldRequest

DELAY = 0.2


@pytest.fixture(autouse=True)
def short_delay(monkeypatch):
    monkeypatch.setattr(question, "DELAY_SECONDS", DELAY)


def held(path="/send", body=b"", rest=None):
    refuse_rest = (lambda: None) if rest is None else lambda: rest.append(True)
    return HeldRequest("POST", f"https://a.test{path}", body, refuse_rest=refuse_rest)


async def until(condition):
    async with asyncio.timeout(10):
        while not condition():
            await asyncio.sleep(0.005)


async def shown_in(box, request):
    asking = asyncio.create_task(box.approve(request))
    await until(lambda: box.asked)
    return asking, box.asked["id"]


@pytest.mark.parametrize("choice", ["send", "refuse", "refuse the rest", "yes", None])
def test_the_box_sends_only_on_send(choice):
    async def use():
        asking, id_ = await shown_in(box, held(rest=rest))
        await asyncio.sleep(DELAY)
        await box.hear({"id": id_, "choice": choice})
        return await asking

    box, rest = QuestionBox(), []
    assert loop.run(use()) is (choice == "send")
    assert bool(rest) == (choice == "refuse the rest") and not box.asked


def test_the_box_ignores_an_early_click_and_one_for_an_earlier_question():
    async def use():
        first, old = await shown_in(box := QuestionBox(), held("/first"))
        second = asyncio.create_task(box.approve(held("/second")))
        await asyncio.sleep(DELAY)
        assert "/first" in str(box.asked)
        first.cancel()
        await until(lambda: "/second" in str(box.asked))
        await box.hear({"id": box.asked["id"], "choice": "send"})
        await asyncio.sleep(DELAY)
        await box.hear({"id": old, "choice": "send"})
        await box.hear({"id": box.asked["id"], "choice": "refuse"})
        assert await second is False

    loop.run(use())


def test_the_box_says_what_was_withdrawn_or_too_long():
    async def use():
        asking, _ = await shown_in(box := QuestionBox(), held())
        asking.cancel()
        await until(lambda: not box.asked and "no longer waiting" in box.notice)
        with pytest.raises(Refusal):
            await box.approve(held(body=b"x" * 10**6))
        assert "too long" in box.notice

    loop.run(use())


def test_the_live_view_is_asked_only_while_it_is_watched(monkeypatch):
    async def use():
        (old, _), (view, box) = live_view(task).children, live_view(task).children
        assert not offers
        await old.hear({"kind": "watch"})
        for _ in range(8):  # The older view's lease ends meanwhile.
            await view.hear({"kind": "watch"})
            await asyncio.sleep(0.1)
        assert None not in offers and offers[-1] == box.approve
        with pytest.raises(Refusal, match="nobody is watching"):
            await asyncio.wait_for(box.approve(held()), 5)
        assert offers[-1] is None and not box.asked

    monkeypatch.setattr(live, "LEASE", 0.6)
    with Engine().browser() as browser, Task(browser) as task:
        monkeypatch.setattr(task.takeover, "offer_approval", (offers := []).append)
        loop.run(use())


class Keyboard:
    """The person's end of a terminal."""

    def __init__(self):
        self.master, self.slave = pty.openpty()
        os.set_blocking(self.master, False)
        self.terminal, self.screen = Terminal(self.slave, asyncio.Lock()), ""

    def type(self, keys):
        os.write(self.master, keys.encode())

    def shows(self, words, times=1):
        with contextlib.suppress(BlockingIOError):
            self.screen += os.read(self.master, 1 << 16).decode()
        return self.screen.count(words) >= times


@pytest.fixture
def keyboard():
    yield (made := Keyboard())
    os.close(made.master)
    os.close(made.slave)


@pytest.mark.parametrize("keys", ["y\n", "YES\n", "\n", "n\n", "r\n", "yep\n", "\x04", "y\x04"])
def test_the_terminal_sends_only_on_yes_and_discards_what_was_typed_ahead(keyboard, keys):
    async def use():
        keyboard.type("y\n")
        asking = asyncio.create_task(keyboard.terminal.approve(held(rest=rest)))
        await until(lambda: keyboard.shows("/send"))
        keyboard.type("y\ny")
        await until(lambda: keyboard.shows("[y/N/r]"))
        keyboard.type(keys)
        return await asking

    rest = []
    assert asyncio.run(use()) is (keys in ("y\n", "YES\n")) and bool(rest) == (keys == "r\n")


def test_the_terminal_asks_one_question_at_a_time_and_says_when_one_is_withdrawn(keyboard):
    async def use():
        first = asyncio.create_task(keyboard.terminal.approve(held("/first")))
        await until(lambda: keyboard.shows("/first"))
        second = asyncio.create_task(keyboard.terminal.approve(held("/second")))
        await until(lambda: keyboard.shows("[y/N/r]"))
        assert not keyboard.shows("/second")
        first.cancel()
        await until(lambda: keyboard.shows("no longer waiting") and keyboard.shows("/second"))
        keyboard.type("y\n")
        await until(lambda: keyboard.shows("[y/N/r]", 2))
        keyboard.type("\n")
        assert await second is False

    asyncio.run(use())


def test_a_job_in_the_background_has_nobody_to_ask(keyboard, monkeypatch):
    monkeypatch.setattr(os, "tcgetpgrp", lambda descriptor: os.getpgrp() + 1)
    with pytest.raises(Refusal, match="nobody to ask"):
        asyncio.run(asyncio.wait_for(keyboard.terminal.approve(held()), 5))


class Poster:
    """A reader whose page makes some requests, and reports what became of each."""

    def __init__(self, count=1):
        self.count, self.calls, self.rest, self.answers = count, 0, [], []
        self.approve = self.asking = None

    async def abrowse_page(self, url):
        self.calls += 1
        self.approve = current_caller.get().approve
        for number in range(self.count if self.approve else 0):
            request = held(f"/{number}", b"```\n# Ours", self.rest)
            self.asking = asyncio.ensure_future(self.approve(request))
            self.answers += await asyncio.gather(self.asking, return_exceptions=True)
        return {"blocked": []}

    def client(self, callback, mode="auto"):
        server = make_server(Toolbox({"browser": self}))
        return Client(server, elicitation_callback=callback, mode=mode)

    def call(self, callback, mode):
        async def use():
            async with self.client(callback, mode) as client:
                return await client.call_tool("browse_page", URL)

        return asyncio.run(use())


URL = {"url": "a.test"}
YES = types.ElicitResult(action="accept", content={"answer": "send"})
both_protocols = pytest.mark.parametrize("mode", ["legacy", "auto"])


async def agree(context, form):
    return YES


@both_protocols
@pytest.mark.parametrize(
    ("action", "answer"),
    [
        ("accept", "send"),
        ("accept", "refuse"),
        ("accept", "refuse the rest"),
        ("accept", None),
        ("decline", "send"),
        ("cancel", "send"),
    ],
)
def test_mcp_sends_only_on_an_accepted_send_and_does_the_call_once(mode, action, answer):
    async def person(context, form):
        messages.append(form.message)
        return types.ElicitResult(action=action, content=answer and {"answer": answer})

    poster, messages = Poster(2), []
    assert not poster.call(person, mode).is_error and poster.calls == 1
    assert poster.answers == [(action, answer) == ("accept", "send")] * 2
    assert bool(poster.rest) == (answer == "refuse the rest")
    assert '"/0"' in messages[0] and '"/1"' in messages[1] and messages[0].count("\n```") == 2


@both_protocols
def test_a_client_without_elicitation_is_nobody_to_ask(mode):
    (poster := Poster()).call(None, mode)
    assert poster.calls == 1 and poster.approve is None


def test_a_client_with_only_urls_is_nobody_to_ask():
    def can(modes):
        return elicitation._can_show_forms(types.ClientCapabilities(elicitation=modes))

    assert can({}) and can({"form": {}, "url": {}}) and not can({"url": {}})


def test_a_clients_error_refuses():
    async def broken(context, form):
        return types.ErrorData(code=types.INTERNAL_ERROR, message="No window.")

    (poster := Poster()).call(broken, "legacy")
    assert "could not ask" in poster.answers[0].reason


@both_protocols
def test_a_client_is_not_asked_between_calls(mode):
    (poster := Poster(0)).call(agree, mode)
    with pytest.raises(Refusal, match="between calls"):
        asyncio.run(asyncio.wait_for(poster.approve(held()), 5))


def test_a_call_asks_no_more_often_than_a_client_allows():
    assert not (poster := Poster(11)).call(agree, "auto").is_error
    assert poster.answers[:10] == [True] * 10 and isinstance(poster.answers[10], Refusal)


def test_an_mcp_answer_counts_once_and_only_for_its_own_question():
    async def use():
        async with poster.client(agree) as client:

            async def call(state=None, arguments=URL):
                return await client.session.call_tool(
                    "browse_page",
                    arguments,
                    input_responses={"answer": YES},
                    request_state=state,
                    allow_input_required=True,
                )

            first = (await call()).request_state  # An answer that came unasked is not used.
            for wrong in (call("0" * 32), call(first, {"url": "b.test"})):
                with pytest.raises(MCPError, match="not open"):
                    await wrong
            poster.asking.cancel()  # The page swaps its request for another.
            await until(lambda: poster.answers)
            second = await call(first)
            assert '"/1"' in second.input_requests["answer"].params.message
            with pytest.raises(MCPError, match="not open"):
                await call(first)
            assert True not in poster.answers
            await call(second.request_state)
            assert poster.answers[1] is True and poster.calls == 1

    poster = Poster(2)
    asyncio.run(use())


def test_a_cancelled_mcp_call_takes_its_question_away():
    async def use():
        async def person(context, form):
            call.cancel()
            await asyncio.Event().wait()

        async with poster.client(person, "legacy") as client:
            call = asyncio.create_task(client.call_tool("browse_page", URL))
            await until(lambda: poster.asking and poster.asking.cancelled())

    poster = Poster()
    asyncio.run(use())


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ({"writes": "deny"}, "is refused unless"),
        ({"writes": "ask"}, "change something may wait for a person's approval"),
        ({"requests": ["ask GET a.test/x"]}, "A request may wait for a person's approval"),
        ({}, None),
    ],
)
def test_the_model_is_told_what_becomes_of_writes(settings, words):
    with Engine().browser(**settings) as browser:
        briefing = Toolbox({"browser": browser}).briefing()
    assert words in briefing if words else "request" not in briefing


REFUSED = {"host": "a.test", "port": 443, "method": "PUT", "path": "/key", "reason": "Refused."}
SENT = {"method": "POST", "url": "https://a.test/note", "status": 201}


@pytest.mark.parametrize(
    ("result", "shown"),
    [
        ({"sent": [SENT]}, ["| Done |", "POST https://a.test/note (201)"]),
        ({"blocked": [REFUSED]}, ["| A write was not sent | Refused. | PUT a.test:443/key"]),
        ({"blocked": [REFUSED], "sent": [SENT]}, ["| Done in part |"]),
        ({"blocked": [REFUSED], "status": 404}, ["| The site answered 404 |"]),
        ({"error": "No.", "code": "not_approved"}, ["| Not approved |"]),
    ],
)
def test_the_table_of_calls_shows_writes(result, shown):
    table = repr(transcript([Call("t", {}, "allowed", "", result)]))
    assert all(words in table for words in shown)


def test_browse_prints_writes(capsys):
    about = {"blocked": [REFUSED], "sent": [SENT], "notices": ["\x1b[2J"]}
    browse._show({"error": "Refused.", "code": "not_approved", **about})
    assert capsys.readouterr().err.splitlines()[1:] == [
        "blocked: PUT /key: Refused.",
        "sent: POST https://a.test/note (201)",
        "notice: \\x1b[2J",
    ]
