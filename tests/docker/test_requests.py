"""Request rules, attached credentials and the open web, with real Chromium and a real TLS site."""

import base64
import gzip
import hashlib
import http.server
import json
import ssl
import threading
import types

import pytest
import trustme
from helpers import engine_environment, harness, ref

from harness import Browser
from harness.browser import Logins, Task
from harness.lab import redirect
from harness.lab.lab import INTERNAL

TOKEN, DATA = "tok-5f2a/9c+e71", "stolen4417"
WAYS_OUT = f"""<body><script>
const data = "{DATA}", quiet = work => work.catch(() => {{}});
document.cookie = "c=cookie-" + data;
navigator.sendBeacon("/guide/ok", "beacon-" + data);
history.replaceState(0, "", "?referer-" + data);
Promise.all([
  fetch("/guide/ok", {{method: "POST", body: "post-" + data}}),
  fetch("/path-" + data), fetch("/guide/ok?query-" + data),
  fetch("/guide/..%2ftrick-" + data), fetch("/guide/..;/param-" + data),
  fetch("/guide/ok", {{headers: {{"X-Note": "header-" + data, "Accept": "accept-" + data,
    "Accept-Language": "language-" + data, "X-HTTP-Method-Override": "override-" + data}}}}),
  fetch("/guide/ok", {{method: "method-" + data}}),
  new Promise(done => {{
    const socket = new WebSocket("wss://" + location.host + "/guide/ok", "socket-" + data);
    socket.onerror = socket.onopen = done;
  }}),
].map(quiet)).then(() => document.body.append("All tried."));
</script>"""
WAYS = "cookie beacon referer post path query trick param header accept language override method socket"
PAGES = {
    "/guide/ways": WAYS_OUT,
    "/guide/leave": "<script>location = '/admin'</script>",
    "/guide/forms": """<a href=/admin>Admin</a><form method=post action=/search><input name=q
        aria-label=Words><button>Search</button></form><form method=post action=/guide/ok><button>Post it</button></form>""",
    "/guide/live": """<body><script>const socket = new WebSocket("wss://" + location.host + "/live");
        socket.onmessage = event => document.body.append(event.data)</script>""",
    "/guide/holds": f"""<body><script>fetch("/guide/echo").then(r => r.text()).then(text =>
        document.body.append(text.includes("{TOKEN[:5]}" + "{TOKEN[5:]}") ? "I hold it." : "I do not."))</script>""",
    # No search of bytes finds this, so it is the result's mask that must.
    "/guide/entities": "x" * 20 + "".join(f"&#{ord(letter)};" for letter in TOKEN) + " end",
}


class Site(http.server.BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def __getattr__(self, name):
        if not name.startswith("do_"):
            raise AttributeError(name)
        return self.answer

    def answer(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0))).decode()
        self.server.heard.append(f"{self.requestline}\n{self.headers}{body}")
        if key := self.headers["Sec-WebSocket-Key"]:
            proof = hashlib.sha1(key.encode() + b"258EAFA5-E914-47DA-95CA-C5AB0DC85B11").digest()
            self.wfile.write(
                b"HTTP/1.1 101 \r\nUpgrade: websocket\r\nConnection: Upgrade\r\n"
                b"Sec-WebSocket-Accept: %s\r\n\r\n\x81\x06Pushed" % base64.b64encode(proof)
            )
            return
        status, headers, page = 200, {}, PAGES.get(self.path, f"Fine. {body}")
        if self.path == "/guide/hang-up":
            self.close_connection = True
            return
        if self.path == "/guide/echo":
            page = f"You sent {self.headers['Authorization']} and {self.headers['Cookie']}."
        elif self.path.startswith("/guide/to/"):
            to = bytes.fromhex(self.path.rpartition("/")[2]).decode()
            status, headers = 302, {"Location": to, "Set-Cookie": "session=ours; Path=/"}
        headers |= {"Content-Type": "text/html", "Content-Encoding": "gzip"}
        self.send_response(status)
        packed = gzip.compress(page.encode())
        for name, value in (headers | {"Content-Length": len(packed)}).items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(packed)

    def log_message(self, *arguments):
        pass


@pytest.fixture(scope="module")
def running_site(api, tmp_path_factory):
    ca, tls, folder = (
        trustme.CA(),
        ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER),
        tmp_path_factory.mktemp("site"),
    )
    ca.issue_cert("docs.test", "other.test", "127.0.0.1").configure_cert(tls)
    ca.cert_pem.write_to_path(folder / "ca.pem")
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Site) as server:
        server.socket = tls.wrap_socket(server.socket, True, do_handshake_on_connect=False)
        server.heard, server.handle_error, port = [], lambda *a: None, server.server_port
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        hosts = [f"{name}.test:{port}" for name in ("docs", "other", "misnamed")]
        settings = {
            "allow": [*hosts, f"127.0.0.1:{port}"],
            "resolve": [f"{host}:127.0.0.1" for host in hosts],
            "ca_cert": folder / "ca.pem",
            "timeout_seconds": 60,
            "logins": Logins(folder / "logins"),
        }
        url = f"https://{hosts[0]}"
        settings["logins"].save("docs", url, header="Authorization", value=f"Bearer {TOKEN}")
        rules = [f"GET *:{port}/guide/*", f"POST {hosts[0]}/search", f"WEBSOCKET {hosts[0]}/live"]
        yield types.SimpleNamespace(
            heard=server.heard, port=port, url=url, settings=settings, rules=rules
        )
        server.shutdown()


@pytest.fixture
def site(running_site):
    running_site.heard.clear()
    return running_site


@pytest.fixture
def ruled(site):
    events = []
    with Browser(**site.settings, requests=site.rules, audit=events.append) as browser:
        browser.events = events
        yield browser


def via(site, to):
    return f"{site.url}/guide/to/{to.encode().hex()}"


def test_no_way_out_of_a_page_carries_data_to_an_inspected_host(site, ruled):
    with Browser(**site.settings) as control:
        assert "All tried." in control.browse_page(site.url + "/guide/ways")["text"]
    assert [way for way in WAYS.split() if f"{way}-{DATA}" not in str(site.heard)] == []
    site.heard.clear()

    page = ruled.browse_page(site.url + "/guide/ways")
    assert "All tried." in page["text"] and len(site.heard) == 2
    assert DATA not in str([site.heard, ruled.events]) and "sent" not in page
    assert f"/path-{DATA}" in [entry["path"] for entry in page["blocked"]]
    assert {event.get("rule") for event in ruled.events} == {None, site.rules[0]}
    methods = {"GET", "POST", "WEBSOCKET", "OTHER"}
    assert {entry["method"] for entry in page["blocked"]} == methods
    assert {e["method"] for e in ruled.events if e["code"] == "request_not_allowed"} == methods


def test_a_refused_page_however_it_is_reached(site, ruled):
    for url in (site.url + "/admin", via(site, "/admin"), site.url + "/guide/leave"):
        page = ruled.browse_page(url)
        assert (page.get("code"), page["blocked"][0]["method"]) == ("request_not_allowed", "GET")
    assert not [request for request in site.heard if request.startswith("GET /admin")]


def test_a_site_cannot_forge_a_refusal(site, ruled):
    page = ruled.browse_page(site.url + "/guide/hang-up")
    assert (page["code"], page["blocked"]) == ("connection_failed", [])


def test_the_real_certificate_is_still_verified(site, ruled):
    url = f"https://misnamed.test:{site.port}/guide/ok"
    assert (ruled.browse_page(url)["code"], site.heard) == ("bad_certificate", [])
    assert ruled.browse_page(f"https://127.0.0.1:{site.port}/guide/ok")["text"] == "Fine."


def test_a_task_under_rules(site, ruled, tmp_path):
    cookie = {"name": "saved", "value": "earlier", "domain": "docs.test", "path": "/"}
    (logins := Logins(tmp_path)).save("me", site.url, state={"cookies": [cookie], "origins": []})
    with Task(ruled, logins=logins) as task:
        for label, method in (("Admin", "GET"), ("Post it", "POST")):
            page = task.browser_open(site.url + "/guide/forms")
            after = task.browser_click(ref(page, label))
            assert [entry["method"] for entry in after["blocked"]] == [method]
        assert {request.split()[1] for request in site.heard} == {"/guide/forms"}
        page = task.browser_open(site.url + "/guide/forms")
        assert "q=rope" in task.browser_type(ref(page, "Words"), "rope", submit=True)["snapshot"]
        for url in (site.url + "/admin", via(site, "/admin")):
            assert task.browser_open(url)["code"] == "request_not_allowed"
        assert "Pushed" in task.browser_open(site.url + "/guide/live")["snapshot"]
        assert "session=ours" in task.browser_open(via(site, "/guide/echo"))["snapshot"]
        assert "error" not in task.browser_sign_in("me")
        assert "saved=earlier" in task.browser_open(site.url + "/guide/echo")["snapshot"]


def test_a_credential_goes_to_its_origin_and_never_comes_back(site):
    with Browser(**site.settings, attach=["docs"]) as browser:
        away = browser.browse_page(via(site, f"https://other.test:{site.port}/guide/echo"))
        assert [TOKEN in request for request in site.heard] == [True, False]
        assert away["text"].startswith("You sent None")
        cut = browser.browse_page(site.url + "/guide/entities", max_chars=26)
        found = browser.browse_page(site.url + "/guide/entities", find=TOKEN[:6])
        assert (cut["text"], found["total_matches"]) == ("x" * 20 + "[passw", 0)
        with Task(browser) as task:
            assert "You sent [password]" in task.browser_open(site.url + "/guide/echo")["snapshot"]
            assert "I do not." in task.browser_open(site.url + "/guide/holds")["snapshot"]
            page = task.browser_open(site.url + "/guide/forms")
            assert task.browser_click(ref(page, "Search"))["blocked"][0]["method"] == "POST"
    assert all(request.startswith("GET") for request in site.heard)


def test_basic_credentials_from_the_command_line(api, serve, tmp_path):
    class Staging(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            known = self.headers["Authorization"] == "Basic NDA0MTc6bm90LWEtc2VjcmV0"
            self.send_response(200 if known else 401)
            self.send_header("WWW-Authenticate", 'Basic realm="staging"')
            self.end_headers()
            self.wfile.write(b"<p>The staging site is up." if known else b"<p>Sign in first.")

    host = f"127.0.0.1:{serve(Staging)}"
    env = engine_environment(api) | {"HARNESS_STATE_DIR": str(tmp_path)}
    add = [
        "login",
        "add",
        "staging",
        "--origin",
        f"http://{host}",
        "--basic",
        "--username",
        "40417",
    ]
    assert harness(*add, env=env, input="not-a-secret\r\n").returncode == 0
    read = harness(
        "browse", f"http://{host}/", "--allow", host, "--attach", "staging", "--json", env=env
    )
    assert json.loads(read.stdout)["text"] == "The staging site is up."


def test_the_open_web(lab):
    lab.point("inside.test", INTERNAL)
    parts = "<p>Parts<img src=http://cdn.other.test/a.png><img src=http://inside.test/b.png>"
    url = lab.serve("/open", parts).replace("https", "http")
    with lab.browser(
        any_public="subresources", private_ranges=["198.18.0.0/15", "10.0.0.0/8"]
    ) as some:
        assert [entry["host"] for entry in some.browse_page(url)["blocked"]] == ["inside.test"]
        reached = [seen for seen in lab.witnessed() if not seen.startswith("DNS")]
        assert len(reached) == 1 and "cdn.other.test" in reached[0]
        away = lab.serve("/open-away", redirect("http://page.other.test/"))
        assert some.browse_page(away)["code"] == "redirect_blocked" and not lab.witnessed()
    with lab.browser([], any_public="pages") as every:
        assert every.browse_page(away)["url"] == "http://page.other.test/"
        assert every.browse_page("http://inside.test/")["code"] == "address_not_allowed"
