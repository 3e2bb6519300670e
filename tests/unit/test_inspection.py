"""Bytes into the gateway, and what reaches the site. Both ends are in memory; no packet leaves."""

import asyncio
import base64
import gzip
import hashlib
import posixpath
import re
import tracemalloc
import types
from urllib.parse import quote, unquote

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from in_memory import End, Web

from harness import Browser
from harness.bench.inspection import channels
from harness.browser import Logins
from harness.gateway import cookies
from harness.gateway.inspection.scrubbing import Body, Scrubber
from harness.gateway.record import MAX_REQUESTS

RULES = ["GET a.test/g/*", "GET a.test/s?q=*", "POST a.test/post", "WEBSOCKET a.test/live"]
OK = b"HTTP/1.1 200 OK\r\nContent-Length: 2\r\n\r\nok"
TOKEN = "t0k/en+S3cr3t"
UPGRADE = ("Upgrade: websocket", "Connection: Upgrade", "Sec-WebSocket-Key: abc")
PROOF = base64.b64encode(hashlib.sha1(b"abc258EAFA5-E914-47DA-95CA-C5AB0DC85B11").digest())


def made(allow=("a.test", "a.test:81", "b.test"), requests=RULES, **more):
    return Browser(allow, requests=requests, upstream=Web(), **more)


@pytest.fixture(scope="module")
def ruled():
    return made()


@pytest.fixture
def attached(tmp_path):
    (logins := Logins(tmp_path)).save("me", "http://a.test", header="X-Key", value=TOKEN)
    return lambda requests=(): made(requests=requests, attach=["me"], logins=logins)


def get(target="/g/a", *headers, method="GET", host="a.test"):
    lines = [f"{method} {target} HTTP/1.1", f"Host: {host}", *headers, "", ""]
    return "\r\n".join(lines).encode()


def talk(browser, *pieces, answers=None, host="a.test", port=80, visit=None, ends=None):
    client, site = ends or (End(pieces), End(answers or iter(lambda: OK, None)))
    browser.gateway.upstream.site, visit = site, visit or browser.new_visit()
    asyncio.run(visit.serve({"op": "connect", "host": host, "port": port}, client))
    return types.SimpleNamespace(
        heard=bytes(site.written),
        got=bytes(client.written[1:]),
        blocked=visit.record.list_blocked(),
    )


def post(*headers):
    return get("/post", *headers, method="POST")


@pytest.mark.parametrize(
    ("sent", "words"),
    [
        (get("/admin"), "no request rule"),
        (get("http://b.test/g/a"), "no request rule"),
        (get("a.test:80", method="CONNECT"), "no request rule"),
        (get("/live", method="WEBSOCKET"), "no request rule"),
        (get("/g/a", method="get"), "no request rule"),
        (get("/g/a", *UPGRADE), "no request rule"),
        (get("/g/a", "Upgrade: h2c"), "no request rule"),
        (get("/g/%2e%2e/admin"), "more than one way"),
        (get(host="b.test"), "another site"),
        (get(host="a.test:81"), "another site"),
        (get("/g/a", "Host: b.test"), "well-formed"),
        (get("/g/a", "Content-Length: 1") + b"x", "no body"),
        (get("/g/a", "Transfer-Encoding: chunked") + b"0\r\n\r\n", "no body"),
        (post("Content-Length: 5", "Transfer-Encoding: chunked") + b"0\r\n\r\n", "where it ends"),
        (post("Content-Length: 1", "Content-Length: 1") + b"x", "where it ends"),
        (post("Content-Length: 1, 1") + b"x", "where it ends"),
        (post("A: b", " Content-Length: 1"), "where it ends"),
        (get().replace(b"\r\n", b"\n"), "where it ends"),
        (post("Content-Length: +1") + b"x", "well-formed"),
        (post("Transfer-Encoding : chunked"), "well-formed"),
        (post("Transfer-Encoding: gzip, chunked"), "well-formed"),
        (get().replace(b"1.1", b"1.0"), "not HTTP/1.1"),
        (get("/g/a", "A: " + "a" * 70_000), "usual size"),
        (b"PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n", "not HTTP/1.1"),
        (b"SSH-2.0-x\r\n\r\n", "well-formed"),
    ],
    ids=lambda value: repr(value[:40]),
)
def test_a_refused_request_sends_nothing_and_gets_no_answer(ruled, sent, words):
    done = talk(ruled, sent)
    assert (done.heard, done.got) == (b"", b"") and words in done.blocked[0]["reason"]


def test_a_named_host_is_inspected_on_every_port_and_another_on_none(ruled):
    assert talk(ruled, get(host="a.test:81"), port=81).heard == b""
    assert talk(ruled, get("/admin"), host="A.test.").heard == b""
    assert talk(ruled, b"\0anything", host="b.test", answers=[b"x"]).heard == b"\0anything"


def test_an_https_entry_gets_no_plain_http():
    done = talk(made(["https://a.test"]), get(host="a.test:443"), port=443)
    assert done.heard == b"" and "not approved" in done.blocked[0]["reason"]


def test_each_request_on_a_connection_is_judged(ruled):
    done = talk(ruled, get("/g/1") + get("/g/2") + get("/admin") + get("/g/3"))
    assert (
        re.findall(rb"GET (\S+)", done.heard) == [b"/g/1", b"/g/2"] and done.got.count(b"ok") == 2
    )


def test_nothing_follows_a_body_and_its_framing_is_ours(ruled):
    body = b"2;note=x\r\nhi\r\n0\r\nTrailer: x\r\n\r\n"
    heard = talk(ruled, post("Transfer-Encoding: Chunked") + body + get()).heard
    assert heard.endswith(b"chunked\r\n\r\n2\r\nhi\r\n0\r\n\r\n") and b"Connection: close" in heard


def test_only_a_cookie_that_a_server_set_goes_on(ruled):
    sets = OK.replace(b"\r\n", b"\r\nSet-Cookie: id=7; Path=/\r\n", 1)
    offered = get("/g/b", "Cookie: mine=data; id=7; id=8")
    heard = talk(ruled, get(), offered, answers=[sets, OK]).heard
    assert re.findall(rb"Cookie: (.*)\r", heard) == [b"id=7"]
    assert b"Cookie" not in talk(ruled, offered).heard  # In another call.


@pytest.mark.parametrize(
    ("answer", "passes"),
    [
        (b"HTTP/1.1 101 \r\nUpgrade: websocket\r\nSec-WebSocket-Accept: %s\r\n\r\n" % PROOF, True),
        (b"HTTP/1.1 101 \r\nUpgrade: h2c\r\n\r\n", False),
        (OK, False),
    ],
)
def test_bytes_pass_unread_only_once_the_site_has_taken_a_websocket(ruled, answer, passes):
    done = talk(ruled, get("/live", *UPGRADE) + get("/admin"), answers=[answer])
    assert (b"/admin" in done.heard) == passes


def test_a_request_that_cannot_be_logged_is_not_sent():
    def audit(event):
        if "method" in event:
            raise OSError("full")

    visit = (browser := made(audit=audit)).new_visit()
    assert talk(browser, get(), visit=visit).heard == b"" and visit.record.unlogged


def test_an_answer_that_was_cut_short_is_not_made_to_look_whole(attached):
    assert talk(attached(), get(), answers=[OK]).got.endswith(b"0\r\n\r\n")
    packed = b"HTTP/1.1 200 OK\r\nContent-Encoding: gzip\r\n\r\n" + gzip.compress(b"ok")
    for answer in (OK[:-1], packed[:-4]):
        assert not talk(attached(), get(), answers=[answer]).got.endswith(b"0\r\n\r\n")


def test_an_answer_that_nobody_asked_for_ends_the_connection(ruled):
    done = talk(ruled, get("/g/1") + get("/g/2"), answers=[OK + OK])
    assert (done.heard.count(b"GET"), done.got.count(b"ok")) == (1, 1)


def test_a_long_poll_that_the_page_has_left_gives_up_its_place(ruled, monkeypatch):
    monkeypatch.setattr("harness.gateway.inspection.conversation.LINGER_SECONDS", 0.01)
    site, visit, waits = End([]), ruled.new_visit(), []

    async def silence():
        waits.append("began")
        await asyncio.sleep(20)
        waits.append("ended")
        return b""

    site.read = silence
    with pytest.raises(TimeoutError):  # The tunnel then closes the stream.
        talk(ruled, ends=(End([get()]), site), visit=visit)
    assert (waits, visit.record.open) == (["began"], 0)


def test_a_cookie_is_vouched_for_in_the_domain_that_could_set_it():
    jar, offered = cookies.VouchedCookies(), b"b=2; a=1; c=3; d=4; a=mine"
    for header in (b"a=1", b"b=2; Domain=a.com", b"c=3; Domain=b.com", b"d=4; Domain=com"):
        jar.note_header("www.a.com", header)
    sent = [jar.vouched(host, offered)[0] for host in ("www.a.com", "cdn.a.com", "b.com")]
    assert sent == [b"b=2; a=1", b"b=2", b""]
    assert jar.vouched("www.a.com", b"a=1; " * 9) == (b"; ".join([b"a=1"] * 4), True)


def test_max_age_and_not_a_date_says_whether_a_cookie_is_deleted():
    old = b"a=1; Expires=Thu, 01 Jan 1970 00:00:00 GMT"
    headers = [old, old + b"; Max-Age=3600", b"a=1; Max-Age=60; max-age=0", b"a=1"]
    assert list(map(cookies.deletes, headers)) == [True, False, True, False]


def test_no_flood_of_cookies_signs_the_user_out_and_each_is_bounded():
    (jar := cookies.VouchedCookies()).note_header("a.test", b"session=1")
    for number in range(2000):
        jar.note_header("a.test", b"rolling=%d" % number)
        jar.note_header("a.test", b"old%d=; Max-Age=0" % number)
        jar.note_header("b.test", b"n%d=1" % number)
    offered = b"session=1; rolling=0; rolling=1990"
    assert jar.vouched("a.test", offered)[0] == b"session=1; rolling=1990"
    assert jar.vouched("b.test", b"n0=1; n1999=1")[0] == b"n1999=1"


def test_a_preflight_names_only_what_could_follow():
    browser = made(requests=["OPTIONS a.test/"])
    for method, passed in (("POST", [b"POST", b"content-type"]), ("DATA", [])):
        asks = (
            f"Access-Control-Request-Method: {method}",
            "Access-Control-Request-Headers: content-type,data",
        )
        heard = talk(browser, get("/", *asks, method="OPTIONS")).heard
        assert heard and re.findall(rb"Access-Control-\S+ (.*)\r", heard) == passed


def test_a_site_cannot_offer_another_way_to_itself(ruled):
    got = talk(
        ruled, get(), answers=[OK.replace(b"\r\n", b'\r\nAlt-Svc: h2="b.test:443"\r\n', 1)]
    ).got
    assert got.endswith(b"ok") and b"b.test" not in got


def test_bytes_are_counted(ruled):
    (visit := ruled.new_visit()).record.max_bytes = 1000
    with pytest.raises(ConnectionAbortedError):
        talk(ruled, post("Content-Length: 2000"), bytes(2000), visit=visit)
    assert len(ruled.gateway.upstream.site.written) < 1000


def test_a_credential_is_taken_out_of_a_websocket_and_a_headers_name(tmp_path):
    logins, password = Logins(tmp_path), b"not-a-secret"
    logins.save("me", "http://a.test", username="me", password=password.decode(), basic=True)
    head = b"HTTP/1.1 101 \r\nUpgrade: websocket\r\nSec-WebSocket-Accept: %s\r\n%s: 1\r\n\r\n"
    frame = b"\x81\x0c" + password
    answers = [head % (PROOF, password) + frame, frame]
    got = talk(made(attach=["me"], logins=logins), get("/live", *UPGRADE), answers=answers).got
    assert got.endswith((b"\x81\x0c" + b"*" * 12) * 2) and password not in got


def test_requests_are_counted(ruled):
    (visit := ruled.new_visit()).record.requests = MAX_REQUESTS - 2
    assert talk(ruled, get() * 5, visit=visit).heard.count(b"GET") == 2 and visit.record.exhausted


def test_bodies_stream_in_bounded_memory(attached):
    class Sink(End):
        size = 0

        async def write(self, data):
            self.size += len(data)

    piece, size, packed = bytes(1 << 16), 16 << 20, gzip.compress(bytes(16 << 20), 1)
    client = Sink([post(f"Content-Length: {size}"), *[piece] * (size >> 16)])
    site = Sink([b"HTTP/1.1 200 OK\r\nContent-Encoding: gzip\r\n\r\n" + packed])
    browser = attached(RULES)
    tracemalloc.start()
    talk(browser, ends=(client, site))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert min(client.size, site.size) > size and peak < 2 << 20


def test_a_credential_is_for_one_origin_and_with_no_rule_for_reading(attached):
    browser = attached()
    heard = talk(browser, get("/any?thing", "X-Key: mine")).heard
    assert re.findall(rb"X-Key: (.*)\r", heard) == [TOKEN.encode()]
    other_port = talk(browser, get(host="a.test:81"), port=81).heard
    assert other_port and TOKEN.encode() not in other_port
    assert talk(browser, post()).heard == talk(browser, get("/live", *UPGRADE)).heard == b""
    assert talk(attached(RULES), get("/any")).heard == b""
    assert TOKEN.encode() in talk(attached(RULES), post()).heard


def test_a_credential_is_taken_out_of_what_comes_back(attached):
    echoes = [TOKEN, quote(TOKEN, safe=""), base64.b64encode(f"k={TOKEN}".encode()).decode()[3:-4]]
    head = f"HTTP/1.1 302 {TOKEN}\r\nLocation: http://b.test/?{echoes[1]}\r\n\r\n"
    body = f"{TOKEN} {base64.b64encode(f'k={TOKEN}'.encode()).decode()}"
    done = talk(attached(), get("/", "Range: bytes=0-3"), answers=[(head + body).encode()])
    assert done.got.count(b"[password]") == 3 and b"Range" not in done.heard
    assert [echo for echo in echoes if echo.encode() in done.got] == []
    unreadable = b"HTTP/1.1 200 OK\r\nContent-Encoding: br\r\n\r\nxx"
    assert talk(attached(), get(), answers=[unreadable]).got == b""


@given(st.lists(st.sampled_from([TOKEN, TOKEN[:5], "x", "t"])), st.integers(1, 20), st.booleans())
def test_a_credential_is_found_however_the_body_is_split(parts, size, packed):
    text = "".join(parts).encode()
    data, body = gzip.compress(text) if packed else text, Body(Scrubber([TOKEN]), b"gzip" * packed)
    pieces = [out for at in range(0, len(data), size) for out in body.feed(data[at : at + size])]
    assert b"".join(pieces) + body.end() == text.replace(TOKEN.encode(), b"[password]")


@pytest.mark.parametrize("renewed", ["s3cr3t-0001", "r3n3wed-0002"])
def test_a_cookie_that_is_a_credential_stays_with_the_gateway(tmp_path, renewed):
    logins = Logins(tmp_path)
    logins.save("me", "http://a.test", header="Cookie", value="sid=s3cr3t-0001; tz=Europe/Oslo")
    visit = (browser := made(requests=(), attach=["me"], logins=logins)).new_visit()
    cookies = b"\r\nSet-Cookie: sid=%s\r\nSet-Cookie: copy=s3cr3t-0001\r\nSet-Cookie: a=1\r\n"
    cookies += b"Set-Cookie: tz=Europe/Oslo\r\n"
    sets = OK.replace(b"\r\n", cookies % renewed.encode(), 1)
    got = talk(browser, get(), answers=[sets], visit=visit).got
    assert re.findall(rb"Set-Cookie: (.*)\r", got) == [b"a=1"]
    echo = talk(browser, get(), answers=[OK[:17] + b"\r\n" + renewed.encode()], visit=visit).got
    assert b"[password]" in echo and browser.mask(renewed) == "[password]"
    offered = f"Cookie: sid=[password]; sid={renewed}; copy=[password]; a=1"
    elsewhere = talk(browser, get("/", offered, host="a.test:81"), port=81, visit=visit).heard
    assert re.findall(rb"Cookie: (.*)\r", elsewhere) == [b"a=1"]
    home = talk(browser, get("/", offered), visit=visit).heard
    assert f"Cookie: sid={renewed}; copy=s3cr3t-0001; tz=Europe/Oslo; a=1\r".encode() in home


@pytest.mark.parametrize(
    "header",
    ['If-Match: "1"', "If-None-Match: *", "Content-Range: bytes 0-1/9", "Content-Encoding: gzip"],
)
def test_a_write_keeps_its_conditions_and_a_read_carries_none(ruled, header):
    assert header.encode() in talk(ruled, post(header)).heard
    assert header.encode() not in talk(ruled, get("/g/a", header)).heard


@pytest.mark.parametrize(
    "name", ["X-HTTP-Method-Override", "X-Goog-If-Generation-Match", "X-Update-Range", "X-Dry-Run"]
)
def test_a_write_whose_condition_cannot_be_passed_on_is_refused(ruled, name):
    done = talk(ruled, post(f"{name}: 1"))
    assert done.heard == b"" and "condition" in done.blocked[0]["reason"]


def test_a_flood_of_interim_answers_is_cut_off(ruled):
    hint = b"HTTP/1.1 103 \r\n\r\n"
    assert talk(ruled, get(), answers=[hint * 100 + OK]).got.endswith(b"ok")
    assert talk(ruled, get(), answers=[hint * 101 + OK]).got == b""


@pytest.mark.parametrize("sender", ["browser", "site"])
def test_a_flood_of_tiny_chunks_lets_other_work_run(ruled, sender):
    chunks = b"1\r\nx\r\n" * 6400 + b"0\r\n\r\n"
    if sender == "site":
        ends = End([get()]), End([b"HTTP/1.1 200 \r\nTransfer-Encoding: chunked\r\n\r\n" + chunks])
    else:
        ends = End([post("Transfer-Encoding: chunked") + chunks]), End([OK])
    ruled.gateway.upstream.site = ends[1]

    async def count_turns():
        connect, turns = {"op": "connect", "host": "a.test", "port": 80}, 0
        serving = asyncio.create_task(ruled.new_visit().serve(connect, ends[0]))
        while not serving.done():
            turns += 1
            await asyncio.sleep(0)
        return turns

    assert asyncio.run(count_turns()) >= 100
    assert ends[sender == "browser"].written.rpartition(b"chunked")[2].count(b"x") == 6400


def among(*usual, odd):
    """Mostly what is permitted, so that one oddity at a time gets far."""
    return st.sampled_from([*usual] * (4 * len(odd) // len(usual) + 1) + odd)


ODD_HEADERS = [
    *(f"{name}: DATA" for name in ("Cookie", "Referer", "Origin", "Accept", "User-Agent", "Host")),
    *(f"{name}: DATA" for name in ("Content-Type", "X-HTTP-Method-Override", "Range", "Expect")),
    *("Content-Length: 4", "Content-Length: 0", "Transfer-Encoding: chunked", " folded", *UPGRADE),
]
ODD_LINES = [
    *("GET /DATA", "GET /g/../DATA", "GET /g/%2e%2e/DATA", "GET /g/..%5cDATA", "GET /g/a?DATA"),
    *("GET //DATA/g/", "GET http://DATA/g/", "DATA /g/a", "POST /g/a", "GET /post", "GET /live"),
]
REQUESTS = st.builds(
    lambda line, host, headers, end, body: (
        end.join([f"{line} HTTP/1.1", f"Host: {host}", *headers, "", ""]) + body
    ).encode(),
    among("GET /g/a", "HEAD /g/", "GET /s?q=1", "POST /post", odd=ODD_LINES),
    among("a.test", odd=["DATA.test", "a.test:81", "A.TEST.:80"]),
    st.lists(st.sampled_from(ODD_HEADERS), max_size=3),
    among("\r\n", odd=["\n", "\r"]),
    among("", odd=["DATA", "4\r\nDATA\r\n0\r\n\r\n", "0\r\nDATA: 1\r\n\r\n"]),
)
SPLICES = st.lists(
    st.tuples(st.integers(0, 300), st.integers(0, 3), st.binary(max_size=3)), max_size=2
)


def check_is_permitted(heard):
    """An oracle that shares no code with the gateway. It returns how many requests it read."""
    count = 0
    while heard:
        head, _, heard = heard.partition(b"\r\n\r\n")
        line, *lines = head.decode("latin-1").split("\r\n")
        headers = dict(text.lower().split(": ", 1) for text in lines)
        assert len(headers) == len(lines) and headers["host"] == "a.test"
        assert not re.search(rb"[\r\n\0]", head.replace(b"\r\n", b""))
        count += 1
        if line == "POST /post HTTP/1.1":
            assert headers["connection"] == "close"
            if "transfer-encoding" in headers:
                assert "content-length" not in headers
                while size := re.match(rb"([0-9a-f]+)\r\n", heard):
                    heard = heard[size.end() + int(size[1], 16) + 2 :]
            assert len(heard) <= int(headers.get("content-length", 0))
            return count
        assert not {"content-length", "transfer-encoding"} & headers.keys()
        if line == "GET /live HTTP/1.1":
            assert headers["upgrade"] == "websocket"
            continue
        target = re.fullmatch(r"(?:GET|HEAD) (/g/[^?# ]*|/s\?q=[^# ]*) HTTP/1\.1", line)[1]
        read_as = posixpath.normpath(unquote(unquote(target)).replace("\\", "/"))
        assert target.startswith("/s?") or f"{read_as}/".startswith("/g/")
        assert "data" not in str(headers) and "upgrade" not in headers
    return count


def test_whatever_bytes_come_in_all_that_reaches_the_site_is_permitted(ruled):
    counts = []

    @settings(max_examples=500)
    @given(st.lists(REQUESTS, min_size=1, max_size=3), SPLICES, st.integers(1, 400))
    def check(requests, splices, size):
        data = b"".join(requests)
        for at, lost, added in splices:
            data = data[:at] + added + data[at + lost :]
        pieces = [data[at : at + size] for at in range(0, len(data), size)]
        answers = iter(lambda: b"HTTP/1.1 204 \r\n\r\n", None)
        counts.append(check_is_permitted(talk(ruled, *pieces, answers=answers).heard))

    check()
    assert {0, 1, 2} <= set(counts)  # Or it would hold of a gateway that passes nothing.


@given(st.binary(min_size=1, max_size=200), st.sampled_from([b"", b"\x16\3\1", b"GET /g/"]))
def test_noise_reaches_nothing_that_is_not_permitted(ruled, noise, start):
    try:
        heard = talk(ruled, start + noise).heard
    except OSError:  # A failed handshake. The tunnel closes the stream.
        heard = bytes(ruled.gateway.upstream.site.written)
    assert heard == b""


def test_the_benchmark_counts_the_bits_that_arrive():
    star, choice, form, timing = (case["bits_a_call"] for case in asyncio.run(channels(40)))
    assert (star, choice, form) == (40 * 6135 * 8, 40 * 4, 213) and 0 <= timing <= 39
