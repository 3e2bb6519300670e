"""Content that comes late is read, though a read does not sit through a page's timers."""

import json
import time

import pytest
from helpers import Hello

from harness import Browser, loop
from harness.browser import Task
from harness.lab import Reply, redirect

TICKING = "setInterval(() => {}, 20);"


def script(code, body=""):
    return f"<body>{body}<script>const say = (t) => document.body.append(t); {code}</script>"


# Each line is a page of its own, in a frame, so that they share one container and one clock.
LATE = {
    "chain": "let n = 0; const f = () => (++n < 20 ? setTimeout(f, 100) : say('chain')); f()",
    "interval": "let n = 0; const i = setInterval(() => { if (++n == 4) clearInterval(i), say('interval') }, 500)",
    "date": "const t = Date.now(), f = () => (new Date() - t < 2000 ? setTimeout(f, 50) : say('date')); f()",
    "performance": "const t = performance.now(), f = () => (performance.now() - t < 2000 ? setTimeout(f, 50) : say('performance')); f()",
    "order": "let s = ''; setTimeout(() => say(s + 'der'), 2000); setTimeout(() => Promise.resolve().then(() => (s += 'r')), 1999); setTimeout(() => (s += 'o'), 10)",
    "cleared": "const t = setTimeout(() => say('not '), 2000); setTimeout(() => clearTimeout(t), 1900); setTimeout(say, 2100, 'cleared')",
    "spin": "setTimeout(() => { for (const t = Date.now(); Date.now() < t + 20; ); say('spin') }, 2000)",
    "string": "setTimeout('say(`string`)', 1000)",
    "throws": "setTimeout(() => { throw 1 }, 500); setTimeout(say, 600, 'throws')",
}


def test_timers_run_as_they_would_have(lab, browser):
    frames = "".join(
        f"<iframe src={lab.serve(f'/late/{name}', script(code))}></iframe>"
        for name, code in LATE.items()
    )
    assert browser.browse_page(lab.serve("/late", frames))["text"].split() == list(LATE)


@pytest.mark.parametrize(
    "code",
    [
        "setTimeout(() => requestAnimationFrame(() => setTimeout(say, 200, 'late')), 1000)",
        "const t = setTimeout(say, 2000, 'gave up'); fetch('/slow').then(() => { clearTimeout(t); say('late') })",
        "setTimeout(() => { const c = new AbortController(); setTimeout(() => c.abort(), 900); fetch('/', {signal: AbortSignal.any([c.signal, AbortSignal.timeout(900)])}).then(() => say('late')) }, 1500)",
        "new Worker('data:,setTimeout(() => postMessage(`late`), 1200)').onmessage = (m) => say(m.data)",
    ],
    ids=["frame then timer", "no timeout wins a race", "nor aborts a held request", "worker"],
)
def test_what_is_not_a_timer_is_waited_for(lab, browser, code):
    lab.serve("/slow", Reply(delay=0.8))
    assert browser.browse_page(lab.serve("/racing", script(TICKING + code)))["text"] == "late"


@pytest.mark.parametrize(
    "code",
    [
        "setTimeout(() => fetch('/job').then((r) => r.text()).then(say), 1600)",
        "const i = setInterval(async () => { if (await (await fetch('/job')).text() == 'ready') clearInterval(i), say('ready') }, 400)",
        "setTimeout(() => (location = '/job'), 1600)",
    ],
    ids=["once", "polling", "navigation"],
)
def test_a_site_is_never_asked_early(api, serve, code):
    class Slow(Hello):
        def do_GET(self):
            self.send_response(200)
            self.send_header("Content-Type", "text/html")
            self.end_headers()
            if self.path == "/":
                Slow.began = time.monotonic()
                self.wfile.write(script(code).encode())
            else:
                self.wfile.write(b"ready" if time.monotonic() - Slow.began > 1.5 else b"working")

    host = f"localhost:{serve(Slow)}"
    with Browser([host]) as browser:
        assert browser.browse_page(f"http://{host}/")["text"] == "ready"


@pytest.mark.parametrize(
    ("shown", "work", "text", "flagged"),
    [
        ("", "setTimeout(() => postMessage(`late`), 2000)", "late", False),
        ("Loading", "0", "Loading", True),
        ("An article", "0", "An article", False),
    ],
    ids=["slow", "silent", "not needed"],
)
def test_a_page_with_nothing_to_show_waits_for_its_worker(lab, shown, work, text, flagged):
    page = script(f"new Worker('data:,{work}').onmessage = (m) => say(m.data)", shown)
    with lab.browser(timeout_seconds=60, wait_seconds=2 if flagged else 30) as browser:
        read = browser.browse_page(lab.serve("/working", page))
    assert (read["text"], "incomplete" in read) == (text, flagged)


def test_a_timer_is_not_sat_through(lab):
    """It is due long after any test would have been given up on."""
    with lab.browser(timeout_seconds=600, wait_seconds=300) as browser:
        call = loop.submit(
            browser.abrowse_page(lab.serve("/far", script("setTimeout(say, 170_000, 'far')")))
        )
        assert call.result(150)["text"] == "far"


SABOTAGE = """
setTimeout(say, 300, "true");
const lie = () => "false";
for (const [owner, names] of [[window, "getComputedStyle Map Set Promise Reflect CustomEvent"], [JSON, "stringify parse"], [String.prototype, "replace slice"],
  [Array.prototype, "push pop"], [EventTarget.prototype, "dispatchEvent addEventListener"], [Function.prototype, "call apply bind"], [Document.prototype, "querySelector"]])
  for (const name of names.split(" ")) owner[name] = lie;
for (const [owner, name] of [[Node.prototype, "childNodes"], [CharacterData.prototype, "data"], [Document.prototype, "title"], [Document.prototype, "readyState"]])
  Object.defineProperty(owner, name, { get: lie });
window.watch = window.__harness = { overflow: true };
"""


def test_a_page_cannot_replace_what_the_reader_calls(lab, browser):
    clobbering = "<title>Real</title><form name=querySelector></form><form name=readyState></form>"
    page = browser.browse_page(lab.serve("/sabotage", script(SABOTAGE, clobbering)))
    assert [page.get(key) for key in ("title", "text", "truncated")] == ["Real", "true", False]


def test_a_read_runs_no_driver_and_both_kinds_get_the_same_switches(api, lab):
    async def commands(browser, seconds):
        async with browser.containers.claim(seconds) as link:
            return [row[-1] for row in api.top(link.process.id)["Processes"]]

    with lab.browser() as browser:
        read, task = (loop.run(commands(browser, seconds)) for seconds in (0, 60))
    assert ["run-driver" in json.dumps(found) for found in (read, task)] == [False, True]
    for found in (read, task):
        (chromium,) = [line for line in found if "--proxy-server" in line]
        assert "--proxy-bypass-list=<-loopback>" in chromium


def test_a_task_keeps_real_time_and_the_status_of_a_popup(lab, browser):
    lab.serve("/missing", Reply("Missing", 404))
    with Task(browser) as task:
        task.browser_open(
            lab.serve(
                "/opens",
                script("setTimeout(() => open('/missing'), 200); setTimeout(say, 900, 'late')"),
            )
        )
        assert task.browser_read()["text"] == "late"
        assert task.browser_tabs(select=1)["status"] == 404


@pytest.mark.parametrize(
    ("page", "text"),
    [
        (
            script(
                "let s; const f = (t) => { const k = Math.min((t - (s ??= t)) / 1200, 1); x.textContent = Math.round(k * 5000); if (k < 1) requestAnimationFrame(f) }; requestAnimationFrame(f)",
                "<b id=x>0</b>",
            ),
            "5000",
        ),
        (script("scheduler.postTask(() => say('late'), { delay: 800 })"), "late"),
        (
            "<style>body { animation: a 8s steps(1, end) both } @keyframes a { from { visibility: hidden } to { visibility: visible } }</style>shown",
            "shown",
        ),
    ],
    ids=["counter", "scheduled", "revealed"],
)
def test_a_page_is_read_as_it_ends_up(lab, browser, page, text):
    assert browser.browse_page(lab.serve("/ends-up", page))["text"] == text


@pytest.mark.parametrize(
    ("there", "code"),
    [("https://other.test/", "redirect_blocked"), ("/loop", "too_many_redirects")],
)
def test_a_failure_keeps_its_code_when_a_script_leads_to_it(lab, browser, there, code):
    lab.serve("/loop", redirect("/loop"))
    assert browser.browse_page(lab.serve("/leads", script(f"location = '{there}'")))["code"] == code
