"""Nothing that was cut off passes for whole, and nothing whole is taken for cut."""

import gzip

import pytest
from helpers import ref
from raw_site import HTML, RawSite, chunk, head, reply, then_close

from harness import Browser, Logins, Task

ROWS = "".join(f"row {number}, é, {number * 7919}\n" for number in range(300)) + "The end"
TYPES = {
    "csv": ("text/csv", ROWS),
    "page": (HTML, f"<pre>{ROWS}"),
    "undeclared": ("text/html", f"<pre>{ROWS}"),
}
GZIP, CHUNKED = "Content-Encoding: gzip", "Transfer-Encoding: chunked"


def sent(kind, text, framing, *, whole):
    """A route. Only a reset shows that a plain body with no length was cut."""
    packing = [GZIP] if "gzip" in framing else []
    body = gzip.compress(text.encode()) if packing else text.encode()
    part = body if whole else body[: len(body) // 2]
    if "length" in framing:
        data = head(kind, *packing, f"Content-Length: {len(body)}") + part
    elif "chunks" in framing:
        data = head(kind, *packing, CHUNKED) + chunk(part) + (chunk(b"") if whole else b"")
    else:
        data = head(kind, *packing) + part
    return then_close(data, reset="reset" in framing or (framing == "close" and not whole), pause=0)


FRAMINGS = ["length", "chunks", "close", "gzip length", "gzip chunks", "gzip close", "length reset"]


@pytest.fixture(scope="module", params=["http", "https", "https inspected", "http attached"])
def web(request, api, tmp_path_factory):
    folder = tmp_path_factory.mktemp("site")
    with RawSite(tls_folder=folder if "https" in request.param else None) as site:
        site.way, settings = request.param, site.settings | {"timeout_seconds": 60}
        if "inspected" in site.way:
            settings["requests"] = [f"GET {site.host}/ok/*"]
        if "attached" in site.way:
            (logins := Logins(folder)).save("key", site.url, header="X-Key", value="s3cr3t-0001")
            settings |= {"attach": ["key"], "logins": logins}
        with Browser(**settings) as site.browser, Task(site.browser) as site.task:
            yield site


def read(web, route):
    web.routes[path := f"/ok/{len(web.routes)}"] = route
    opened = web.task.browser_open(web.url + path)
    return opened if "error" in opened else web.task.browser_read(max_chars=20_000)


def test_every_type_in_every_framing(web):
    for framing in FRAMINGS:
        # TLS hides the packed bytes from us, and Chromium does not check them.
        unknowable = (web.way, framing) == ("https", "gzip close")
        for name, (kind, text) in TYPES.items():
            whole, cut = (read(web, sent(kind, text, framing, whole=w)) for w in (True, False))
            assert whole.get("text", "").endswith("The end"), (framing, name, whole)
            assert ("incomplete" in whole) == unknowable, (framing, name)
            flagged = "incomplete" in cut if unknowable else cut.get("code") == "connection_failed"
            assert flagged, (framing, name, str(cut)[:300])


@pytest.mark.parametrize(
    "holder",
    [
        "<iframe src={}></iframe>",
        "<script>fetch('{}').then((r) => r.text()).then((t) => document.body.append(t))</script>",
    ],
    ids=["frame", "request"],
)
def test_a_part_that_is_cut_or_never_comes(web, holder):
    def page(route):
        web.routes[path := f"/ok/{len(web.routes)}"] = route
        return read(web, reply("<h1>Invoice</h1>" + holder.format(path)))

    for kind in (HTML, "text/html"):
        whole = page(sent(kind, ROWS, "chunks", whole=True))
        assert whole["text"].endswith("The end") and "incomplete" not in whole
        assert "cut off" in page(sent(kind, ROWS, "chunks", whole=False))["incomplete"]
    assert "cut off" in page(then_close(b"", reset=True))["incomplete"]


def test_a_read_flags_what_failed_and_not_what_was_refused_or_fetched_again(web):
    answers = iter([then_close(reply("[1, 2]")[:-2]), lambda *_: reply("[1, 2]")])
    web.routes["/ok/list"] = lambda *request: next(answers)(*request)
    web.routes["/ok/file"] = sent("text/csv", ROWS, "chunks", whole=False)
    web.routes["/ok/app"] = reply(
        """<body><iframe src=https://ads.test/></iframe><script src=//ads.test/a.js></script><script>
        fetch("/refused").catch(() => {});
        const list = () => fetch("/ok/list").then((r) => r.json());
        list().catch(list).then((items) => document.body.append(items))</script>"""
    )
    page = web.browser.browse_page(web.url + "/ok/app")
    assert (page["text"], page.get("incomplete")) == ("1,2", None)
    assert web.browser.browse_page(web.url + "/ok/file")["code"] == "connection_failed"
    assert [request.target for request in web.heard].count("/ok/file") == 1


LIST = "<script>fetch('/cut').then((r) => r.text()).then((t) => document.body.append(t))</script>"
CUT = then_close(reply("<p>Amount due: 1250" + " " * 2000 + "!")[:-1])


@pytest.fixture(scope="module")
def secure(api, tmp_path_factory):
    with (
        RawSite({"/cut": CUT}, tls_folder=tmp_path_factory.mktemp("secure")) as site,
        Browser(**site.settings, timeout_seconds=60) as site.browser,
    ):
        yield site


def test_a_tab_that_a_page_opened(secure):
    secure.routes["/list"] = reply("<p>Invoices" + LIST)
    secure.routes["/"] = reply(
        "<a target=_blank href=/list>List</a><a target=_blank href=/cut>Sum</a>"
    )
    with Task(secure.browser) as task:
        page = task.browser_open(secure.url)
        task.browser_click(ref(page, "List"))
        task.browser_click(ref(page, "Sum"))
        task.browser_wait(seconds=0.5)
        assert "cut off" in task.browser_tabs(select=1)["incomplete"]
        assert task.browser_tabs(select=2)["code"] == "connection_failed"


def test_a_service_worker_or_a_preload_hides_no_cut(secure):
    secure.routes |= {
        "/worker.js": reply("onfetch = (e) => e.respondWith(fetch(e.request))", "text/javascript"),
        "/install": reply(
            """<body><script>navigator.serviceWorker.register("/worker.js");
            navigator.serviceWorker.ready.then(() => document.body.append("Ready"))</script>"""
        ),
        "/list": reply("<p>Invoices" + LIST),
        "/preload": reply("<link rel=preload as=fetch crossorigin href=/cut><p>Invoices" + LIST),
    }
    with Task(secure.browser) as task:
        assert "cut off" in task.browser_open(secure.url + "/preload")["incomplete"]
        task.browser_open(secure.url + "/install")
        assert "incomplete" not in task.browser_wait(text="Ready", seconds=30)
        assert "cut off" in task.browser_open(secure.url + "/list")["incomplete"]
        assert task.browser_open(secure.url + "/cut")["code"] == "connection_failed"


def test_half_a_head_is_no_empty_page(web):
    assert "error" in read(web, then_close(head()[:-10]))
