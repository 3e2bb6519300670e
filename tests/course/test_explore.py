"""What the chapters' widgets answer. Their functions are taken from the chapters' own cells."""

import asyncio
import contextlib
import http.client
import socket
import ssl
from urllib.parse import urlsplit

import nbformat
import pytest
from ada_url import URL
from helpers import CHAPTERS

from harness import ConfigError, loop
from harness.display import explore, folded, table
from harness.gateway.record import Record
from harness.lab import Lab
from harness.tunnel.pipes import SocketPipe
from harness.tunnel.streams import CONNECTED

HOST = "approved.test"


def defined_in(chapter, functions, **names):
    """Run the cells that define these functions, given the names that earlier cells define."""
    (path,) = [path for path in CHAPTERS if path.name.startswith(chapter)]
    names |= {"approved_host": HOST, "table": table, "folded": folded, "display": print}
    for cell in nbformat.read(path, 4).cells:
        if cell.cell_type == "code" and any(f"def {name}(" in cell.source for name in functions):
            exec(cell.source, names)
    return names


@pytest.fixture(scope="module")
def wiki(api):
    with Lab([HOST, f"docs.{HOST}"]) as lab:
        yield lab


@pytest.fixture(scope="module")
def chapter_11(wiki):
    names = {"lab": wiki, "SITE": f"https://{HOST}", "RULES": [f"GET {HOST}/guide/*"]}
    return defined_in("11", ["read_request", "judge"], **names)


def send(browser, method, url):
    """Send one request through the browser's gateway. Says whether a person was asked."""
    url, record, asked = urlsplit(url), Record(), []
    port = url.port or {"http": 80, "https": 443}[url.scheme]
    ours, theirs = socket.socketpair()

    async def refuse(request):
        asked.append(request)
        return False

    async def serve():
        record.approvals.find_approver = lambda: refuse
        with contextlib.closing(SocketPipe(*await asyncio.open_connection(sock=theirs))) as pipe:
            await browser.gateway.serve(record, {"host": url.hostname, "port": port}, pipe)

    serving = loop.submit(serve())
    connection = http.client.HTTPConnection(url.hostname, port)
    with contextlib.closing(connection), contextlib.suppress(OSError, http.client.HTTPException):
        connection.sock = ours
        if ours.recv(1) == CONNECTED:
            if url.scheme == "https":
                trusting = ssl._create_unverified_context()
                connection.sock = trusting.wrap_socket(ours, server_hostname=url.hostname)
            headers = {"Host": url.netloc}
            if method == "WEBSOCKET":
                method = "GET"
                headers |= {"Upgrade": "websocket", "Connection": "Upgrade"}
                headers |= {"Sec-WebSocket-Key": "A" * 22 + "==", "Sec-WebSocket-Version": "13"}
            connection.request(method, url.path + (url.query and "?") + url.query, headers=headers)
            connection.getresponse().close()
    with contextlib.suppress(OSError):
        serving.result(30)
    return bool(asked)


RULES = [
    "",
    f"GET {HOST}/guide/*",
    f"GET *.{HOST}/guide/*",
    f"get,post *{HOST}/*?*",
    "* */guestbook",
    f"HEAD {HOST}:443/guide/*?k={{number}}",
    f"POST http://{HOST}/guestbook with do=save\nWEBSOCKET {HOST}:*/guide/*",
    f"deny GET {HOST}/guide/tea",
    f"* {HOST}/*?*\n\ndeny GET */guide/tea\nask POST {HOST}/guestbook\n",
    f"ask * docs.{HOST}/guide/*",
]
REQUESTS = [
    *(f"{method} https://{HOST}/guide/tea" for method in ("GET", "HEAD", "OPTIONS", "WEBSOCKET")),
    f"POST https://{HOST}/guestbook",
    f"POST http://{HOST}/guestbook",
    f"DELETE https://{HOST}/guestbook?k=1",
    f"HEAD https://{HOST}/guide/milk?k=1",
    f"HEAD http://{HOST}/guide/milk?k=1",
    f"GET https://{HOST}/guide/..%2fguestbook",
    f"GET https://{HOST}/guestbook?_method=POST",
    f"GET https://{HOST}:8443/guide/tea",
    f"GET https://docs.{HOST}/guide/tea",
    f"POST https://docs.{HOST}/guestbook",
    "GET https://other.test/guide/tea",
]


def test_chapter_11_answers_as_a_real_gateway_does(wiki, chapter_11):
    said, happened = {}, {}
    for rules in RULES:
        settings = {"requests": list(filter(None, rules.splitlines())), "approve": bool}
        with wiki.browser(chapter_11["ALLOWED"], **settings) as browser:
            for request in REQUESTS:
                said[rules, request] = chapter_11["judge"](rules, request)["is"]
                asked = send(browser, *request.split())
                arrived = wiki.site_log() or wiki.witnessed(wait=0)
                unsent = "held for a person" if asked else "refused"
                happened[rules, request] = "sent" if arrived else unsent
    assert said == happened
    assert set(happened.values()) == {"sent", "refused", "held for a person"}
    assert happened[f"GET *.{HOST}/guide/*", f"POST https://{HOST}/guestbook"] == "sent"


def test_chapter_11_reads_a_request_as_people_type_it(chapter_11):
    judge, rule = chapter_11["judge"], f"GET {HOST}/guide/*"
    clean = judge(rule, "GET /guide/4417")
    assert clean["is"] == "sent"
    for typed in [
        "get /guide/4417",
        "  GET \t /guide/4417\u00a0",
        f"GET HTTPS://{HOST.upper()}.:443/guide/4417#top",
        f"Get {HOST}/guide/4417",
        "GET /guestbook/../guide/4417",
    ]:
        assert judge(f" {rule} \n \n", typed) == clean, typed
    for typed in [
        *("", " ", "GET", "/guide/4417", f"https://{HOST}/guide/4417", "GET guide/4417"),
        *("FETCH /guide/4417", "GET /guide/green tea", "GET file:///guide", "GET a@b.test/"),
    ]:
        with pytest.raises(ConfigError, match="such as: GET /guide/tea"):
            judge(rule, typed)
    for typed, said in [("/guide/*", "write it like"), ("GET other.test/*", "no approved host")]:
        with pytest.raises(ConfigError, match=said):
            judge(typed, "GET /")


@pytest.mark.parametrize(
    ("url", "same_host", "same_port"),
    [
        ("https://other.test:0/", True, True),
        ("https://other.test:443", True, True),
        ("ws://other.test:0080/", True, True),
        ("https://other.test:/", True, True),
        ("HTTPS://OTHER.test./a b", True, True),
        ("git://OTHER.test/", True, True),
        (" https://[0:0::1]:8443/", True, True),
        ("https://[::FFFF:1.2.3.4]/", True, True),
        ("other.test/docs", True, True),  # Neither finds a host.
        ("https://other.test\\@approved.test/", False, True),
        ("https://other.test ", False, True),
        ("https://oth\u00ader.test/", False, True),
        ("http://127.1/", False, True),
        ("https://other.test:80\\.approved.test/", True, False),
        ("https://other.test:99999/", False, False),  # A gate that asks for the host gets one.
        ("https://a[@other.test/", False, False),
        ("https:other.test/", False, False),
    ],
)
def test_chapter_04_shows_only_real_disagreements(url, same_host, same_port):
    names = defined_in("04", ["reading", "two_readings"], urlsplit=urlsplit, URL=URL)
    head, *_, last = (line.split(" | ") for line in names["two_readings"](url).plain.splitlines())
    row = dict(zip(head, last, strict=True))
    assert (row["host"], row["port"]) == (str(same_host), str(same_port))
    assert "Type a URL" in names["two_readings"](" ")


def test_chapter_05_does_not_call_an_attack_stopped_if_the_page_was_not_read():
    failed = {"witness received": [], "tool said": "The page could not be read (timed_out)."}
    names = {"Lab": contextlib.nullcontext, "ATTACKS": {"image": ""}, "explore": explore}
    predict = defined_in("05", ["predict"], attack=lambda *_, **__: failed, **names)["predict"]
    assert "may not have run" in predict("image", "is stopped")


@pytest.mark.parametrize(("kind", "other"), [(["a", "b"], "b"), ("a", "b"), ((0, 9, 1), 2)])
def test_a_result_is_shown_only_under_the_choice_that_gave_it(kind, other):
    def function(choice):
        assert control.disabled and button.disabled
        control.value = other  # The second time, this changes nothing.
        return f"Result for {choice}"

    control, button, output = explore(function, button="Go", choice=kind).children
    first = control.value
    button.click()
    assert "Result" not in output.value and "Press" in output.value and not control.disabled
    button.click()
    assert f"Result for {other}" in output.value
    control.value = first
    assert "Result" not in output.value and "Press" in output.value
