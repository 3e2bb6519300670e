"""A write happens once, as it was meant, or not at all."""

import asyncio
import threading
import time

import pytest
from helpers import eventually, ref
from raw_site import RawSite, reply, then_close

from harness import Browser, Task
from harness.agent import Toolbox

FORM = "<form method=post action=/send><input name=m aria-label=Words {}><button {}>Send</button></form>"
# It tells the site that the action has got this far, and then stalls until the site lets it go on.
STALL = """<script>function stall() { const call = new XMLHttpRequest();
    call.open("GET", "/stall", false); call.send() }</script>"""


@pytest.fixture(scope="module")
def running(api):
    with RawSite() as site:
        settings = site.settings | {"timeout_seconds": 60}
        with (
            Browser(**settings) as plain,
            Browser(**settings, requests=[f"* {site.host}/*"]) as inspecting,
            Task(plain) as site.plain,
            Task(inspecting) as site.inspected,
        ):
            yield site


@pytest.fixture
def site(running):
    running.routes["/send"] = reply("<p>Sent")
    running.heard.clear()
    return running


@pytest.mark.parametrize("cancelled", [True, False], ids=["cancelled", "control"])
@pytest.mark.parametrize(
    ("field", "button", "tool", "target", "arguments"),
    [
        ("oninput=stall()", "", "browser_type", "Words", {"text": "hi", "submit": True}),
        ("onkeydown=stall()", "", "browser_press", "Words", {"key": "a+Enter"}),
        ("", "onkeydown=stall()", "browser_press", "Send", {"key": "Space"}),
        ("", "onmouseover=stall()", "browser_click", "Send", {}),
        ("", "onmousedown=stall()", "browser_click", "Send", {}),
    ],
    ids=["typing", "a chord", "half a key", "reaching", "half a click"],
)
def test_after_a_cancel_no_input_reaches_the_page(
    site, field, button, tool, target, arguments, cancelled
):
    reached, go_on, task = threading.Event(), threading.Event(), site.plain

    def stall(connection, request):
        reached.set()
        go_on.wait(30)
        return reply("")

    async def act():
        call = asyncio.create_task(task.acall(tool, ref=ref(page, target), **arguments))
        await asyncio.to_thread(reached.wait, 30)
        if cancelled:
            call.cancel()
            await asyncio.sleep(0.5)
        go_on.set()
        await asyncio.wait([call])

    site.routes |= {"/": reply(FORM.format(field, button) + STALL), "/stall": stall}
    page = task.browser_open(site.url)
    asyncio.run(act())
    if cancelled:
        time.sleep(1)  # For a write that must not come.
        assert "error" not in task.browser_hover(ref(page, "Words")) and site.writes == []
        task.browser_click(ref(page, "Send"))
    assert len(site.writes) == 1


@pytest.mark.parametrize(
    "answer",
    [
        then_close(b""),
        then_close(b"", reset=True),
        then_close(b"HTTP/1.1 OK\r\n\r\n"),
        then_close(reply("<p>Sent in part")[:-4]),
    ],
    ids=["closed", "reset", "unreadable", "cut"],
)
@pytest.mark.parametrize("button", ["", "type=button onclick=\"fetch('/send', {method: 'POST'})\""])
def test_a_write_with_no_whole_answer_is_not_repeated_and_its_outcome_is_unknown(
    site, answer, button
):
    site.routes |= {"/": reply(FORM.format("", button)), "/send": answer}
    result = site.inspected.browser_click(ref(site.inspected.browser_open(site.url), "Send"))
    if button and "incomplete" not in result:  # Nothing in the page waited for the body.
        result = site.inspected.browser_wait(seconds=0.5)
    assert len(site.writes) == 1
    assert "outcome is unknown" in result.get("error", result.get("incomplete"))
    assert "unknown" not in str(site.inspected.browser_open(site.url))


def test_the_outcome_is_unknown_on_a_host_that_is_not_inspected_too(site):
    site.routes |= {"/": reply(FORM.format("", "")), "/send": then_close(b"")}
    result = site.plain.browser_click(ref(site.plain.browser_open(site.url), "Send"))
    assert "outcome is unknown" in result["error"] and "try later" not in result["error"]


@pytest.mark.parametrize("target", ["_self", "_blank", "frame"])
def test_a_form_is_listed_once_wherever_its_answer_is_shown(site, target):
    form = f"<form method=post action=/send target={target}><button>Send</button></form>"
    site.routes |= {"/": reply(form + "<iframe name=frame></iframe>"), "/send": reply("Sent")}
    results = [site.plain.browser_click(ref(site.plain.browser_open(site.url), "Send"))]
    results.append(site.plain.browser_wait(seconds=1))
    sent = [entry["url"] for result in results for entry in result.get("sent", [])]
    assert sent == [site.url + "/send"]


def test_a_write_is_not_lost_on_a_connection_that_the_site_has_closed(site):
    closed = []

    def page_then_close(connection, request):
        then_close(reply(FORM.format("", "")))(connection, request)
        closed.append(True)

    site.routes["/"] = page_then_close
    page = site.inspected.browser_open(site.url)
    eventually(lambda: closed)
    result = site.inspected.browser_click(ref(page, "Send"))
    assert "Sent" in result["snapshot"] and "incomplete" not in result and len(site.writes) == 1


def test_a_conditional_write_arrives_with_its_condition(site):
    headers = "{'If-Match': 'old', 'Content-Range': 'bytes 0-1/9'}"
    put = f"fetch('/send', {{method: 'PUT', body: 'hi', headers: {headers}}})"
    site.routes["/"] = reply(f"<script>{put}</script>")
    site.inspected.browser_open(site.url)
    (write,) = site.writes
    assert (write.headers["if-match"], write.headers["content-range"]) == ("old", "bytes 0-1/9")


@pytest.mark.parametrize(("mode", "verdict"), [("enforce", "denied"), ("audit", "would deny")])
def test_rules_judge_the_option_that_would_be_chosen(site, mode, verdict):
    site.routes["/"] = reply(
        """<select aria-label=Action onchange="fetch('/send?' + this.value, {method: 'POST'})">
        <option>Nothing<option>Keep<option value=del>Delete</select>"""
    )
    rules = """permit(principal, action, resource);
        forbid(principal, action, resource) when { context.option == "Delete" };"""
    toolbox = Toolbox({"task": site.plain}, offer=["browser_select"], rules=rules, mode=mode)
    menu = ref(site.plain.browser_open(site.url), "Action")
    calls = [toolbox.call("browser_select", {"ref": menu, "option": o}) for o in ("keep", "del")]
    assert [call.verdict for call in calls] == ["allowed", verdict]
    chosen = [write.target.partition("?")[2] for write in site.writes]
    assert chosen == (["Keep"] if mode == "enforce" else ["Keep", "del"])
