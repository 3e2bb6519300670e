"""An inspected site works as it does uninspected, and a result tells the truth about writes."""

import ssl
import zlib

import pytest
import trustme
from helpers import ref
from raw_site import HTML, RawSite, chunk, head, reply

from harness import Browser, Logins, Task

ISSUE = """<input id=words aria-label=Title><form id=onward method=post action=/redirect></form>
<button onclick="fetch('/wiki/' + words.value.replace(' ', '-') + '/new', {method: 'POST'})
    .then(() => onward.submit())">Create</button>"""


@pytest.fixture
def site(api, tmp_path):
    with RawSite(tls_folder=tmp_path) as site:
        site.settings["timeout_seconds"] = 60
        yield site


def create(site, browser, title):
    site.routes |= {"/": reply(ISSUE), "/redirect": reply("<p>Created")}
    site.routes[f"/wiki/{title.replace(' ', '-')}/new"] = reply("", status="201 ")
    with Task(browser) as task:
        page = task.browser_open(site.url)
        task.browser_type(ref(page, "Title"), title)
        return task.browser_click(ref(page, "Create"))


def test_a_job_is_learnt_and_repeated_and_a_half_done_one_says_both_things(site, tmp_path):
    with Browser(**site.settings, learn=(file := tmp_path / "policy.toml")) as browser:
        create(site, browser, "Green tea")
    assert "Green" not in file.read_text()
    with Browser.from_policy(file) as browser:
        again = create(site, browser, "Black coffee")
    first = {"method": "POST", "url": f"{site.url}/wiki/Black-coffee/new", "status": 201}
    assert again["sent"] == [
        first,
        {"method": "POST", "url": f"{site.url}/redirect", "status": 200},
    ]
    with Browser(**site.settings) as uninspected:
        assert create(site, uninspected, "Black coffee")["sent"] == again["sent"]
    with Browser.from_policy(
        file, requests=[f"*  {site.host}/", f"POST {site.host}/wiki/*/new"]
    ) as browser:
        half = create(site, browser, "Black coffee")
    assert (half["sent"], half["blocked"][0]["path"]) == ([first], "/redirect")
    assert "reached the site" in half["notices"][0]


def test_overlapping_requests_keep_a_session_that_each_answer_rewrites(site):
    def api(connection, request):
        who = request.headers.get("cookie", "s=nobody.")[2:].partition(".")[0]
        return reply(who, HTML, f"Set-Cookie: s={who}.{len(site.heard)}; Path=/")

    script = """Promise.all([...Array(12)].map((_, n) => fetch("/api?" + n).then((r) => r.text())))
        .then((all) => document.body.append(new Set(all).size + all[0]))"""
    site.routes |= {
        "/api": api,
        "/": reply(f"<body><script>{script}</script>", HTML, "Set-Cookie: s=ada.0"),
    }
    with Browser(**site.settings, requests=[f"GET {site.host}/*?*"]) as browser:
        assert browser.browse_page(site.url)["text"] == "1ada"


def test_a_sloppy_answer_reads_as_it_does_in_chromium(site, tmp_path):
    raw = zlib.compressobj(wbits=-15)
    site.routes |= {
        "/space": reply("Fine", HTML, "X-Frame-Options : DENY", "X Odd Name: 1", "X-No-Colon"),
        "/twice": head(HTML, *["Transfer-Encoding: chunked"] * 2) + chunk(b"Fine") + chunk(b""),
        "/raw": reply(raw.compress(b"Fine") + raw.flush(), HTML, "Content-Encoding: deflate"),
        "/nonsense": reply("Fine", HTML, "Content-Encoding: UTF-8"),
    }
    (logins := Logins(tmp_path)).save("key", site.url, header="X-Key", value="s3cr3t-0001")
    with Browser(**site.settings, attach=["key"], logins=logins) as browser, Task(browser) as task:
        for path in site.routes:
            assert "Fine" in task.browser_open(site.url + path).get("snapshot", ""), path


def test_an_older_cipher_and_an_underscore_work_and_a_failed_handshake_is_named(api, tmp_path):
    with (
        RawSite({"/": reply("Fine")}, tls_folder=tmp_path, name="a.site.test") as site,
        RawSite() as plain,
    ):
        authority, site.tls = trustme.CA(), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        authority.issue_cert("*.site.test", key_type=trustme.KeyType.RSA).configure_cert(site.tls)
        authority.cert_pem.write_to_path(tmp_path / "ca.pem")
        site.tls.maximum_version = ssl.TLSVersion.TLSv1_2
        site.tls.set_ciphers("AES128-SHA")
        plain.process_request_thread = lambda connection, _: connection.sendall(
            reply("No TLS here")
        )
        hosts = [site.host.replace("a.", name, 1) for name in ("a_b.", "a.b.", "")] + [plain.host]
        pins = [f"{host}:127.0.0.1" for host in hosts]
        with Browser(hosts, resolve=pins, ca_cert=tmp_path / "ca.pem", writes="deny") as browser:
            pages = [browser.browse_page(f"https://{host}/") for host in hosts]
    outcomes = [page.get("text") or page["code"] for page in pages]
    assert outcomes == ["Fine", "bad_certificate", "bad_certificate", "connection_failed"]


def test_a_sibling_under_a_wildcard_keeps_its_origin_and_its_accept(api):
    with RawSite(name="www.site.test") as site:
        sibling, port = site.host.replace("www", "api"), site.server_address[1]
        ask = f"fetch('http://{sibling}/me', {{headers: {{Accept: 'application/json'}}}})"
        site.routes["/"] = reply(f"<script>{ask}</script>")
        pins = [f"{host}:127.0.0.1" for host in (site.host, sibling)]
        rules = [f"GET *.site.test:{port}/*"]
        with Browser([f"*.site.test:{port}"], resolve=pins, requests=rules) as browser:
            browser.browse_page(site.url)
    headers = site.heard[-1].headers
    assert (headers["origin"], headers["accept"]) == (site.url, "application/json")
