"""A page that is not finished is waited for, or says so."""

import base64
import hashlib
import time

import pytest
from helpers import AMPLE_SECONDS
from raw_site import RawSite, reply

from harness import Browser
from harness.browser import Task
from harness.browser.read.awaiting import MISSING
from harness.browser.read.gaps import EMPTY, INCOMPLETE

APP = """<a href=#m>Skip to main content</a><main id=m></main><script>
const socket = new WebSocket(`ws://${location.host}/socket`);
socket.onmessage = ({ data }) => {
  if (!window.total) m.innerHTML = `<button onclick="%s; socket.send('east')">East</button><p id=count><p id=total>`;
  const line = data.startsWith("Orders") ? count : total;
  line.textContent = data, line.style.opacity = 1;
}</script>"""


def talking(*turns):
    """A WebSocket. Each turn is a list of messages and pauses, and all but the first are answers."""

    def route(connection, request):
        key = request.headers["sec-websocket-key"] + "258EAFA5-E914-47DA-95CA-C5AB0DC85B11"
        connection.sendall(
            b"HTTP/1.1 101 OK\r\nUpgrade: websocket\r\nConnection: Upgrade\r\nSec-WebSocket-Accept: "
            + base64.b64encode(hashlib.sha1(key.encode()).digest())
            + b"\r\n\r\n"
        )
        for turn in turns:
            for step in turn:
                if isinstance(step, str):
                    connection.sendall(bytes([0x81, len(step)]) + step.encode())
                else:
                    time.sleep(step)
            connection.recv(1000)

    return route


def browsing(site, **settings):
    return Browser(**site.settings, **{"timeout_seconds": AMPLE_SECONDS} | settings)


def test_what_comes_over_a_socket_is_waited_for(api):
    routes = {"/": reply(APP % 0), "/socket": talking([1.5, "Orders 200", 1, "Total 9"])}
    with RawSite(routes) as site, browsing(site, wait_seconds=20) as browser:
        page = browser.browse_page(site.url)
    assert page["text"].endswith("Orders 200\n\nTotal 9") and "incomplete" not in page


@pytest.mark.parametrize(
    ("sign", "pause", "wait"),
    [("0", 1.5, 20), ("total.style.opacity = .3", 4, 20), ("total.style.opacity = .3", 600, 3)],
    ids=["soon", "dimmed", "never"],
)
def test_a_new_count_never_stands_beside_an_old_total_unflagged(api, sign, pause, wait):
    socket = talking(["Orders 200", "Total 9"], ["Orders 50", pause, "Total 2"])
    with (
        RawSite({"/": reply(APP % sign), "/socket": socket}) as site,
        browsing(site, wait_seconds=wait) as browser,
        Task(browser) as task,
    ):
        button = task.browser_open(site.url)["snapshot"].split("East")[1].split("ref=")[1]
        after = task.browser_click(button.partition("]")[0])
    expected = (False, INCOMPLETE["busy"]) if pause > wait else (True, None)
    assert ("Total 2" in after["snapshot"], after.get("incomplete")) == expected


@pytest.mark.parametrize(
    ("markup", "said"),
    [
        ("<div id=app></div><script src=https://cdn.example/app.js></script>", "of cdn.example"),
        ("<nav>Home</nav>Loading<script src=https://cdn.example:8/a></script>", "cdn.example:8"),
        ("Opening hours<script src=https://cdn.example/count.js></script>", ""),
        ("<div id=app></div>", EMPTY),
        ("<meta http-equiv=refresh content='9; URL=/new?a'>Moved", "https://approved.test/new?a "),
        ("<meta http-equiv=refresh content=300>Scores", ""),
        ("<meta http-equiv=refresh content='9;url=javascript:go()'>Moved", ""),
        ("Moved<script>setTimeout(() => (location = '/new'), 9000)</script>", "approved.test/new "),
    ],
    ids=["blank", "loading", "whole", "empty", "refresh", "reload", "no page", "timer"],
)
def test_what_keeps_a_page_from_being_whole_is_named(lab, browser, markup, said):
    incomplete = browser.browse_page(lab.serve("/unfinished", markup)).get("incomplete", "")
    assert said in incomplete and bool(said) == bool(incomplete)


def test_wait_for_outlasts_the_usual_wait_and_follows_a_page_that_moves(api):
    routes = {
        "/": reply("Unready<script>setTimeout(() => (location = '/done'), 4000)</script>"),
        "/done": reply("Your <b>report</b> is\nready"),
    }
    with RawSite(routes) as site, browsing(site, wait_seconds=1) as browser:
        page = browser.browse_page(site.url, wait_for="Ready", format="markdown")
    assert (page["text"], page.get("incomplete")) == ("Your report is ready", None)


def test_words_that_do_not_come_are_said_with_the_page_as_it_is(api):
    with RawSite({"/": reply("Order 73")}) as site, browsing(site, timeout_seconds=6) as browser:
        page = browser.browse_page(site.url, wait_for="Order 7")
    assert (page["text"], page["incomplete"]) == ("Order 73", MISSING)


def test_the_time_zone_is_a_setting(lab):
    script = "document.write(new Date('2030-06-15T22:30Z').toLocaleString('sv'))"
    url = lab.serve("/departs", f"<script>{script}</script>")
    with lab.browser(timezone="Europe/Oslo") as browser, Task(browser) as task:
        task.browser_open(url)
        texts = [browser.browse_page(url)["text"], task.browser_read()["text"]]
    assert texts == ["2030-06-16 00:30:00"] * 2
