"""Ordinary kinds of page, each with the exact text that it should give."""

import gzip
import json

import pytest
from helpers import AMPLE_SECONDS

from harness.browser import Task
from harness.lab import Reply, redirect


def typed(body, kind, **more):
    return Reply(body, headers={"Content-Type": kind}, **more)


def script(code, body=""):
    return f"<body>{body}<script>const say = (t) => document.body.append(t); {code}</script>"


SUPPORT = {
    "/slow-data": typed("late", "text/plain", delay=1.2),
    "/data": typed("x", "text/plain"),
    "/never": Reply(delay=600),
    "/inner": Reply("<p>inner"),
    "/nested": Reply("outer<iframe src='https://approved.test/inner'></iframe>"),
    "/late-inner": Reply(script("setTimeout(() => say('late inner'), 600)")),
    "/gone": Reply("<title>Gone</title>It is gone", 410),
    "/file": Reply("x", headers={"Content-Disposition": "attachment"}),
}
SHADOW = """<p>a</p><div><template shadowrootmode=open><p>b</p><slot name=x></slot><p>d</p>
<div><template shadowrootmode=open><iframe srcdoc=e></iframe></template></div>
</template><p slot=x>c</p><p>unslotted</p></div>
<div><template shadowrootmode=closed>closed</template></div><p>f</p>"""
HIDDEN = """shown <p hidden>1</p><p style="display:none">2</p><span style="visibility:hidden">3
<b style="visibility:visible">again</b></span><template>4</template><!-- 5 --><noscript>6</noscript>
<details><summary>summary</summary>7</details><dialog>8</dialog><input type=hidden value=9>
<iframe hidden srcdoc=10></iframe><div style="visibility:hidden"><iframe srcdoc=11></iframe></div>
<div hidden=until-found>12</div><canvas>13</canvas><svg><defs><text>14</text></defs></svg>
<object data=/inner hidden>15</object><style>p { color: red }</style>"""
PAGES = {
    "layout": (
        "<h1>T</h1>a  <b>b</b>c<br>d<ul><li>e<li>f</ul><table><tr><td>g<td>h</table><pre>i\n  j</pre>",
        "T\na bc\nd\ne\nf\ng\th\ni\n  j",
    ),
    "timer": (script("setTimeout(() => say('late'), 1500)"), "late"),
    "timers-and-fetch": (
        script("setTimeout(() => fetch('/slow-data').then(r => r.text()).then(say), 200)"),
        "late",
    ),
    "onload": ("<body onload=\"document.body.append('loaded')\"><img src=/slow-data>", "loaded"),
    "animation-frames": (
        script("requestAnimationFrame(() => requestAnimationFrame(() => say('drawn')))"),
        "drawn",
    ),
    "websocket": (
        script("new WebSocket('wss://approved.test/').onmessage = (m) => say(m.data)"),
        "hello",
    ),
    "polls-forever": (script("setInterval(() => fetch('/data'), 50)", "polling"), "polling"),
    "long-poll": (script("fetch('/never')", "waiting"), "waiting"),
    "image-never-comes": ("text<img src=/never>", "text"),
    "frames": (
        "a<iframe src=/inner></iframe>b<iframe src=https://second.test/nested></iframe>"
        "<iframe sandbox srcdoc=c></iframe><iframe src='data:text/html,d'></iframe>"
        "<object data=/inner>fallback</object><embed src=/inner type=text/html><iframe id=w></iframe>"
        "<script>w.contentDocument.body.append('e')</script>f",
        "a\ninner\nb\nouter\ninner\nc\nd\ninner\ninner\ne\nf",
    ),
    "frameset": (
        "<frameset cols=*,*><frame src=/inner><frame src=/late-inner></frameset>",
        "inner\nlate inner",
    ),
    "lazy": (
        "a<div style='height:20000px'></div><p style='content-visibility:auto'>b</p><iframe loading=lazy src=/inner></iframe>",
        "a\n\nb\ninner",
    ),
    "shadow": (SHADOW, "a\n\nb\n\nc\n\nd\ne\n\nclosed\n\nf"),
    "hidden": (HIDDEN, "shown again\nsummary\n7\n12"),
    "hard-to-see": (
        "<i style='opacity:.2'>a</i> <i style='font-size:6px'>b</i> <i style='color:#ddd'>c</i>",
        "a b c",
    ),
    "shift-jis": (typed("<p>日本語".encode("shift_jis"), "text/html; charset=shift_jis"), "日本語"),
    "meta-charset": (
        typed("<meta charset=windows-1251>Привет".encode("cp1251"), "text/html"),
        "Привет",
    ),
    "json": (typed('{"a": "<é>"}', "application/json"), '{"a": "<é>"}'),
    "plain": (typed("a  <b>\n c", "text/plain"), "a  <b>\n c"),
    "xml": (typed("<a><b>text</b></a>", "application/xml"), "<a><b>text</b></a>"),
    "svg": (
        typed(
            "<svg xmlns='http://www.w3.org/2000/svg'><text y='9'>drawn</text></svg>",
            "image/svg+xml",
        ),
        "drawn",
    ),
    "dialogs": (
        script("alert(1); say(confirm(2) + ' ' + prompt(3)); onbeforeunload = () => 1"),
        "false null",
    ),
    "reloads-forever": (script("location.reload()", "again"), "again"),
    "refreshes-forever": ("<meta http-equiv=refresh content=0>again", "again"),
    "starts-a-download": (script("setTimeout(() => location = '/file')", "thanks"), "thanks"),
    "lone-surrogate": (script("say('a\\ud800b')"), "a\ufffdb"),
    "old-library": (
        script("Array.prototype.toJSON = () => 1; function Map() { throw new TypeError() }", "ok"),
        "ok",
    ),
    "deep": (
        script(
            "let e = document.body; for (let i = 0; i < 900; i++) e = e.appendChild(document.createElement('b')); e.append('deep')"
        ),
        "deep",
    ),
}


@pytest.fixture(scope="module", autouse=True)
def support(running_lab):
    for path, reply in SUPPORT.items():
        running_lab.serve(path, reply)


# These test only how a finished page becomes text, which a task does with the same code. So they
# share a container. What turns on waiting, or on the response, gets a call of its own.
STILL = ["layout", "frames", "shadow", "hidden", "hard-to-see", "shift-jis", "meta-charset"]
STILL += ["json", "plain", "xml", "svg", "lone-surrogate", "old-library", "deep"]


@pytest.fixture(scope="module")
def task(running_lab):
    with running_lab.browser(["approved.test", "second.test"]) as browser, Task(browser) as made:
        yield made


@pytest.mark.xdist_group("still pages")
@pytest.mark.parametrize("kind", STILL)
def test_a_still_page_becomes_text(lab, task, kind):
    reply, text = PAGES[kind]
    assert "error" not in task.browser_open(lab.serve(f"/{kind}", reply))
    page = task.browser_read()
    assert (page.get("text", page), page.get("truncated")) == (text, False)


@pytest.mark.parametrize("kind", [kind for kind in PAGES if kind not in STILL])
def test_reads(lab, browser, kind):
    reply, text = PAGES[kind]
    page = browser.browse_page(lab.serve(f"/{kind}", reply))
    assert (page.get("text", page), page.get("status"), page.get("truncated")) == (text, 200, False)


@pytest.mark.parametrize(
    ("reply", "status", "text"),
    [
        (Reply(), 200, ""),
        (Reply(status=204), 204, ""),
        (Reply(status=404), 404, ""),
        (Reply("Try later", 503), 503, "Try later"),
        (Reply("Sign in", 401, {"WWW-Authenticate": "Basic realm=x"}), 401, "Sign in"),
    ],
)
def test_statuses(lab, browser, reply, status, text):
    page = browser.browse_page(lab.serve("/status", reply))
    assert (page.get("status", page), page.get("text")) == (status, text)


@pytest.mark.parametrize(
    "reply",
    [
        redirect("/gone"),
        script("location.replace('/gone')", "wait"),
        script("setTimeout(() => location = '/gone', 700)", "wait"),
        "<meta http-equiv=refresh content='1; url=/gone'>wait",
        Reply("wait", headers={"Refresh": "0; url=/gone"}),
    ],
    ids=["http", "script", "timer", "meta", "header"],
)
def test_a_redirect_gives_the_final_url_status_and_text(lab, browser, reply):
    page = browser.browse_page(lab.serve("/moving", reply))
    assert list(page.values())[:4] == ["https://approved.test/gone", 410, "Gone", "It is gone"]


def test_a_download_gets_a_typed_answer(lab, browser):
    page = browser.browse_page(
        lab.serve("/paper", typed("7z", "application/x-7z-compressed", repeat=None, pause=0.1))
    )
    assert page["code"] == "download" and "x-7z-compressed" in page["error"]


@pytest.mark.parametrize(
    "reply",
    [
        Reply("word " * 20_000, repeat=300),
        Reply("<p>word</p>" * 10_000, repeat=30),
        Reply("<p>word</p>" * 60_000),
        Reply("word " * 20_000, repeat=100, headers={"Content-Length": ""}),
        typed("word " * 20_000, "text/plain", repeat=300),
        Reply(gzip.compress(b"word " * 8_000_000), headers={"Content-Encoding": "gzip"}),
        script("document.title = 't'.repeat(1e7); say('word '.repeat(1e7))"),
    ],
    ids=["text", "elements", "just over", "no length", "plain", "compressed", "script"],
)
def test_size_alone_fails_no_call(lab, reply):
    url = lab.serve("/huge", reply)
    with lab.browser(["approved.test"], timeout_seconds=AMPLE_SECONDS) as browser:
        page = browser.browse_page(url)
        assert page.get("text", str(page)).startswith("word") and page["truncated"]
        assert len(page["text"]) == 4000 and len(json.dumps(page)) < 9000
        end = browser.browse_page(url, offset=page["total_chars"] - 10)
    assert end["truncated"] and "next_offset" not in end  # It was cut, and says so.


def test_paging_and_links(lab, browser):
    markup = (
        "<a href=/one>one</a> "
        + "😀é" * 20
        + "<iframe srcdoc='<a href=//second.test/two>two</a>'></iframe><a hidden href=/no>no</a>"
    )
    url = lab.serve("/long", markup)
    first = browser.browse_page(url, max_chars=25, links=True)
    second = browser.browse_page(url, max_chars=25, offset=first["next_offset"], links=True)
    assert first["text"] + second["text"] == "one " + "😀é" * 20 + "\ntwo"
    assert (first["truncated"], second["truncated"]) == (True, False)
    links = [
        {"url": "https://approved.test/one", "text": "one"},
        {"url": "https://second.test/two", "text": "two"},
    ]
    assert (first["links"], second["links"]) == (links, links[1:])
