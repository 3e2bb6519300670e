"""The open web, racing and hints as decisions, and a proxy that the test plays on loopback."""

import asyncio
import base64
import contextlib
import socketserver
import threading
from ipaddress import ip_address

import pytest
from helpers import free_port
from pretend import Echo, EchoPipe

from harness import Allowlist, Browser, ConfigError
from harness.browser import Preview
from harness.errors import Refusal
from harness.gateway import happy_eyeballs, proxy
from harness.gateway.record import Record

PUBLIC, PUBLIC_6 = "93.184.215.14", "2606:4700::1"


class Answers(Echo):
    def __init__(self, *addresses):
        super().__init__()
        self.addresses = addresses

    async def resolve(self, host):
        self.resolved.append(host)
        return list(map(ip_address, self.addresses))


def connect(browser, host="a.test", port=443):
    async def run():
        try:
            (await browser.gateway.connect(host, port)).close()
        except Refusal as refusal:
            browser.gateway.refuse(Record(), host, port, refusal)
            return f"{refusal.code}: {refusal.reason}"
        return "connected"

    return asyncio.run(run())


@pytest.mark.parametrize("mode", ["pages", "subresources"])
@pytest.mark.parametrize(
    ("host", "port", "answer", "settings"),
    [
        ("a.test", 8080, PUBLIC, {}),
        ("a.test", 443, "10.0.0.1", {}),
        ("a.test", 443, "10.0.0.1", {"private_ranges": ["10.0.0.0/8"]}),
        ("a.test", 443, "198.18.0.1", {"private_ranges": ["198.18.0.0/15"]}),
        ("a.test", 443, PUBLIC, {"resolve": ["a.test:443:10.0.0.1"]}),
        ("a.test", 80, PUBLIC, {"resolve": ["a.test:80:10.0.0.1"], "allow": ["https://a.test"]}),
        ("10.0.0.1", 80, PUBLIC, {"private_ranges": ["10.0.0.0/8"]}),
        *(
            (host, 80, PUBLIC, {})
            for host in ("localhost", "a.localhost", "intranet", "169.254.169.254", "[::1]")
        ),
    ],
)
def test_any_public_approves_nothing_else(mode, host, port, answer, settings):
    browser = Browser(any_public=mode, upstream=(web := Answers(answer)), **settings)
    assert "_not_allowed" in connect(browser, host, port) and web.dialled == []


def test_what_any_public_approves():
    browser = Browser(
        ["in.test"], any_public="pages", resolve=["in.test:80:10.0.0.1"], upstream=Echo()
    )
    wanted = [("a.test", 80), ("a.test", 443), (PUBLIC, 443), ("in.test", 80)]
    assert {connect(browser, *where) for where in wanted} == {"connected"}
    assert Allowlist(any_public="pages").check("https://a.test/")
    parts = Allowlist(["a.test"], any_public="subresources")
    assert parts.check("a.test") and parts.check("b.test").code == "subresource_only"


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ({"any_public": True}, '"pages" or "subresources"'),
        ({"any_public": "pages", "proxy": "p.test:1", "proxy_resolves": True}, "cannot be used"),
        ({"proxy_resolves": True}, "needs a proxy"),
        ({"proxy": "p.test:1", "proxy_resolves": "no"}, "true or false"),
        ({"proxy": "socks5://me:hunter22@p.test:1"}, "Only an http://"),
        ({"proxy": "http://me:hunter22/x@p.test:1"}, "Percent-encode"),
        ({"proxy": "http://me:22#hunter22@p.test:1"}, "Percent-encode"),
        ({"proxy": "http://p.test/proxy.pac"}, "must be like"),
        ({"proxy": ""}, "must be like"),
        ({"proxy": 3128}, "must be like"),
        ({"requests": "GET a.test/"}, "list"),
    ],
)
def test_bad_settings(settings, words):
    with pytest.raises(ConfigError, match=words) as raised:
        Browser(["a.test"], **settings)
    assert "hunter22" not in str(raised.value)


def test_a_silent_address_does_not_hold_up_the_next(monkeypatch):
    monkeypatch.setattr(happy_eyeballs, "HEAD_START", 0.001)
    given_up = []

    class NoIPv6(Answers):
        async def dial(self, address, port):
            pipe = await super().dial(address, port)
            if address.version == 6:
                try:
                    await asyncio.Event().wait()
                finally:
                    given_up.append(str(address))
            return pipe

    web = NoIPv6(PUBLIC_6, "2606:4700::2", PUBLIC)
    assert connect(Browser(["a.test"], upstream=web)) == "connected"
    assert (web.dialled[:2], given_up[0]) == ([(PUBLIC_6, 443), (PUBLIC, 443)], PUBLIC_6)


def test_the_loser_of_a_race_is_closed(monkeypatch):
    monkeypatch.setattr(happy_eyeballs, "HEAD_START", 0.001)

    async def run():
        both, closed = asyncio.Barrier(2), []

        async def dial(address):
            await both.wait()
            (pipe := EchoPipe()).close = lambda: closed.append(pipe)
            return pipe

        winner = await happy_eyeballs.race([ip_address(PUBLIC), ip_address(PUBLIC_6)], dial)
        await asyncio.sleep(0.01)
        assert len(closed) == 1 and winner not in closed

    asyncio.run(run())


def test_the_operator_is_told_once_of_a_vpn(caplog):
    browser = Browser(["a.test"], upstream=Answers("198.18.0.7"))
    assert connect(browser) == connect(browser) and "198.18" not in connect(browser)
    assert caplog.text.count("--private-range 198.18.0.0/15") == 1
    helped = Browser(["a.test"], upstream=Answers("198.18.0.7"), private_ranges=["198.18.0.0/15"])
    assert connect(helped) == "connected"


@pytest.fixture
def played():
    class Handler(socketserver.StreamRequestHandler):
        def handle(self):
            server.heads.append(b"".join(iter(self.rfile.readline, b"\r\n")).decode())
            self.wfile.write(server.answer)
            with contextlib.suppress(OSError):
                self.rfile.read()

    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), Handler) as server:
        server.heads, server.answer, server.daemon_threads = [], b"HTTP/1.0 200 OK\r\n\r\n", True
        server.where = f"127.0.0.1:{server.server_address[1]}"
        threading.Thread(target=server.serve_forever, args=(0.005,), daemon=True).start()
        yield server
        server.shutdown()


@pytest.mark.parametrize(
    ("host", "settings", "asked", "looked_up"),
    [
        ("a.test", {}, PUBLIC, True),
        ("a.test", {"proxy_resolves": True}, "a.test", False),
        ("a.test", {"resolve": ["a.test:443:[::1]"]}, "[::1]", False),
        ("a.test", {"resolve": ["a.test:443:10.0.0.1"], "proxy_resolves": True}, "10.0.0.1", False),
        (PUBLIC, {}, PUBLIC, False),
        ("localhost", {"proxy_resolves": True}, None, False),
        ("10.0.0.1", {"proxy_resolves": True}, None, False),
    ],
)
def test_what_the_proxy_is_asked_for(played, host, settings, asked, looked_up):
    browser = Browser([host], proxy=played.where, upstream=(web := Echo()), **settings)
    assert connect(browser, "b.test").startswith("host_not_allowed")
    assert connect(browser, host) == "connected"
    assert [head.split()[1] for head in played.heads] == ([f"{asked}:443"] if asked else [])
    assert (bool(web.resolved), bool(web.dialled)) == (looked_up, not asked)


def test_the_address_check_comes_before_the_proxy(played):
    browser = Browser(["a.test"], proxy=played.where, upstream=Answers("10.0.0.1"))
    assert connect(browser).startswith("address_not_allowed") and not played.heads


def test_a_preview_and_a_lab_never_go_to_the_proxy(played, tmp_path):
    app = Preview(tmp_path, command="true", port=3000, upstream=Echo())
    browser = app.browser(["a.test"], resolve=["a.test:443:127.0.0.1"], proxy=played.where)
    assert connect(browser).startswith("connection_failed")  # The app is not running.
    (lab := Echo()).plays_public = ["198.18.0.0/15"]
    browser = Browser(["a.test"], upstream=lab, proxy=played.where, proxy_resolves=True)
    assert connect(browser) == "connected" and lab.dialled and not played.heads


def test_a_proxy_variable_is_only_a_hint(played, monkeypatch, caplog):
    monkeypatch.setenv("HTTPS_PROXY", f"http://me:hunter22@{played.where}")
    browser = Browser(["*.a.test"], upstream=Echo())
    assert connect(browser, "b.a.test") == "connected" and not caplog.text
    assert connect(browser, "unknown.a.test").startswith("dns_failed") and not played.heads
    assert '--proxy "$HTTPS_PROXY"' in caplog.text and "hunter22" not in caplog.text
    connect(Browser(["*.a.test"], upstream=Echo(), proxy=played.where), "unknown.a.test")
    assert "--proxy-resolves" in caplog.text


@pytest.mark.parametrize(("login", "variable"), [("me:p%40ss%3A1", "other"), ("me", "p@ss:1\n")])
def test_the_password_goes_to_the_proxy(played, monkeypatch, login, variable):
    monkeypatch.setenv("HARNESS_PROXY_PASSWORD", variable)
    connect(Browser(["a.test"], upstream=Echo(), proxy=f"http://{login}@{played.where}/"))
    assert f"Basic {base64.b64encode(b'me:p@ss:1').decode()}\r\n" in played.heads[0]


@pytest.mark.parametrize(
    ("answer", "words"),
    [
        (b"HTTP/1.1 407 hunter22\r\n\r\n", "proxy_failed: The proxy did not accept"),
        (b"HTTP/1.1 403 hunter22\r\n\r\n", "proxy_failed: The proxy refused"),
        (b"HTTP/1.1 302 \r\nLocation: /hunter22\r\n\r\n", "proxy_failed: The proxy refused"),
        (b"HTTP/1.1 503 hunter22\r\n\r\n", "connection_failed: The proxy could not reach"),
        (b"SSH-2.0-hunter22\r\n\r\n", "proxy_failed: The proxy gave no HTTP answer"),
        (b"", "proxy_failed: The proxy did not answer"),
        (None, "proxy_failed: The proxy cannot be reached"),
    ],
)
def test_each_failure_of_a_proxy_has_its_message_and_none_goes_direct(
    played, monkeypatch, caplog, answer, words
):
    if answer == b"":
        monkeypatch.setattr(proxy, "ANSWER_SECONDS", 0.05)
    played.answer, events, web = answer, [], Echo()
    where = f"127.0.0.1:{free_port()}" if answer is None else played.where
    browser = Browser(["a.test"], upstream=web, proxy=f"me:hunter22@{where}", audit=events.append)
    assert (said := connect(browser)).startswith(words) and not web.dialled
    assert "hunter22" not in f"{said} {events} {caplog.text} {browser.gateway}"
