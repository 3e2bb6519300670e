"""A held request goes only if a person says yes, and then exactly as it was shown, once."""

import asyncio
import threading
import time

import pytest
from helpers import eventually, ref
from raw_site import RawSite, reply

from harness import Browser, Task
from harness.gateway import approval

FORM = "<form method=post action=/send><input name=note value=hello><button>Send</button></form>"
WAYS = {
    "script": "fetch('/send', {method: 'POST', body: 'hello'})",
    "beacon": "navigator.sendBeacon('/send', 'hello')",
    "worker": "new Worker('/worker.js')",
    "redirect": "fetch('/onward', {method: 'POST', body: 'hello'})",
}
ROUTES = {
    "/": reply(
        FORM + "".join(f'<button onclick="{code}">By {way}</button>' for way, code in WAYS.items())
    ),
    "/worker.js": reply(WAYS["script"], "text/javascript"),
    "/onward": reply("", "text/plain", "Location: /send", status="307 "),
    "/send": reply("", "text/plain", "Location: /done", status="303 "),
    "/done": reply("<p>Done"),
}


@pytest.fixture(scope="module")
def running(api):
    def approve(request):
        site.asked.append(request)
        return site.answer(request)

    with RawSite(ROUTES) as site:
        site.events = []
        settings = site.settings | {"writes": "ask", "audit": site.events.append}
        rules = [f"GET {site.host}/*", f"POST {site.host}/onward"]
        with (
            Browser(**settings, requests=rules, approve=approve, timeout_seconds=60) as browser,
            Task(browser) as site.task,
        ):
            yield site


@pytest.fixture
def site(running):
    running.asked, running.answer = [], lambda request: True
    running.page = running.task.browser_open(running.url)
    running.heard.clear()
    return running


def click(site, label):
    return site.task.browser_click(ref(site.page, label))


def arrived(site):
    return [request.body for request in site.writes if request.target == "/send"]


@pytest.mark.parametrize("yes", [True, False])
@pytest.mark.parametrize("way", ["Send", *(f"By {way}" for way in WAYS)])
def test_a_write_goes_as_it_was_shown_and_only_after_a_yes(site, way, yes):
    site.answer = lambda request: yes and not arrived(site)
    result = click(site, way)
    eventually(lambda: site.asked)
    later = site.task.browser_wait(seconds=0.2)
    (asked,) = site.asked
    assert (asked.method, asked.url, b"hello" in asked.body) == ("POST", site.url + "/send", True)
    assert arrived(site) == ([asked.body] if yes else [])
    told = [entry for one in (result, later) for entry in one.get("sent" if yes else "blocked", [])]
    assert "/send" in str(told)
    if way == "Send":
        assert result.get("code") == (None if yes else "not_approved")
    answers = [e for e in site.events if e.get("method") == "POST" and e["rule"] == "writes"]
    assert answers[-1]["code"] == ("allowed" if yes else "not_approved")


@pytest.mark.parametrize(
    ("answer", "words"),
    [(lambda request: 1 / 0, "failed"), (lambda request: "no", "failed"), (lambda request: time.sleep(2), "no answer came")],
    ids=["raises", "no bool", "late"],
)  # fmt: skip
def test_anything_but_a_yes_refuses_and_the_result_says_why(site, answer, words, monkeypatch):
    monkeypatch.setattr(approval, "ANSWER_SECONDS", 1)
    site.answer = answer
    result = click(site, "Send")
    assert (result["code"], words in result["error"], arrived(site)) == ("not_approved", True, [])


def test_a_form_that_was_refused_stays_and_can_be_sent_again(site):
    site.answer = lambda request: len(site.asked) > 1
    site.task.browser_type(ref(site.page, "hello"), "typed")
    assert click(site, "Send")["code"] == "not_approved"
    assert click(site, "Send")["url"] == site.url + "/done"
    assert arrived(site) == [b"note=typed"]


@pytest.mark.parametrize("refuses_rest", [False, True])
def test_a_page_can_ask_only_so_much(site, refuses_rest):
    def answer(request):
        if refuses_rest:
            request.refuse_rest()
        return False

    flood = "(async () => { for (let n = 0; n < 40; n++) await fetch('/send', {method: 'POST'}).catch(() => {}); document.body.append('Over') })()"
    site.answer, site.routes["/flood"] = answer, reply(f"<body><script>{flood}</script>")
    site.task.browser_open(site.url + "/flood")
    assert len(site.asked) == (1 if refuses_rest else approval.MAX_QUESTIONS)
    site.task.browser_wait(text="Over", seconds=30)


def test_only_a_few_requests_wait_at_once(site, monkeypatch):
    def answer(request):
        eventually(lambda: "waiting already" in str(site.events))
        return True

    monkeypatch.setattr(approval, "MAX_WAITING", 2)
    site.answer, site.routes["/many"] = (
        answer,
        reply(f"<script>{(WAYS['script'] + ';') * 3}</script>"),
    )
    site.task.browser_open(site.url + "/many")
    assert len(site.asked) == len(arrived(site)) == 2


def test_a_body_past_the_limit_is_refused_unasked(site, monkeypatch):
    monkeypatch.setattr(approval, "MAX_BODY", 5)
    assert (click(site, "Send")["code"], site.asked, arrived(site)) == ("not_approved", [], [])


def test_a_yes_for_a_request_that_the_page_gave_up_sends_nothing(site):
    def give_up(connection, request):
        eventually(lambda: site.asked)
        return reply("")

    script = """const stop = new AbortController(); fetch("/give-up").then(() => stop.abort());
        fetch("/send", {method: "POST", signal: stop.signal})"""
    site.routes |= {"/leave": reply(f"<script>{script}</script>"), "/give-up": give_up}
    site.answer = lambda request: returned.wait(60)
    returned = threading.Event()
    result = site.task.browser_open(site.url + "/leave")
    returned.set()
    site.task.browser_wait(seconds=0.3)
    assert "gave it up" in result["blocked"][0]["reason"] and arrived(site) == []


def test_the_persons_time_is_not_the_calls_and_an_async_approver_has_its_own_loop(site):
    async def read():
        async def approve(request):
            await asyncio.sleep(timeout + 2)
            return asyncio.get_running_loop() is mine

        mine, timeout = asyncio.get_running_loop(), 8
        settings = site.settings | {"writes": "ask", "timeout_seconds": timeout}
        async with Browser(**settings, approve=approve) as asking, Browser(**settings) as alone:
            return [await one.abrowse_page(site.url + "/auto") for one in (asking, alone)]

    site.routes["/auto"] = reply(FORM + "<script>document.forms[0].submit()</script>")
    approved, unasked = asyncio.run(read())
    assert (approved.get("text"), approved["sent"][0]["status"]) == ("Done", 303)
    assert unasked["code"] == "not_approved" and "nobody to ask" in unasked["error"]
    assert arrived(site) == [b"note=hello"]


def test_a_task_is_not_idle_while_a_person_is_being_asked(api):
    def approve(request):
        time.sleep(4)
        return True

    later = reply(f"<p>Soon<script>setTimeout(() => {WAYS['script']}, 1500)</script>")
    with (
        RawSite(ROUTES | {"/": later}) as site,
        Browser(**site.settings, writes="ask", approve=approve, wait_seconds=0) as browser,
        Task(browser, idle_seconds=3) as task,
    ):
        task.browser_open(site.url)
        eventually(lambda: arrived(site))
        assert "Soon" in task.browser_snapshot()["snapshot"]


def test_a_cancelled_call_withdraws_its_question(site):
    async def cancel():
        call = asyncio.create_task(
            site.task.acall("browser_click", ref=ref(site.page, "By script"))
        )
        await asyncio.to_thread(eventually, lambda: site.asked)
        call.cancel()
        await asyncio.sleep(0.5)

    returned = threading.Event()
    site.answer = lambda request: returned.wait(60)
    asyncio.run(cancel())
    returned.set()
    site.task.browser_wait(seconds=0.3)
    assert arrived(site) == []
