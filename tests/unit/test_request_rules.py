"""Request rules as pure decisions, and the settings that turn inspection on."""

import fnmatch
import io
import json
import subprocess
import sys

import pytest
from helpers import ROOT
from hypothesis import given
from hypothesis import strategies as st
from pretend import Engine

from harness import Browser, ConfigError
from harness.browser import Logins
from harness.cli import main
from harness.cli.arguments import parser
from harness.cli.policy_options import browser_settings
from harness.errors import Refusal
from harness.policy.patterns import fits
from harness.policy.requests import RequestRules
from harness.policy.rule_syntax import parse_rule


def permits(rule, request, host="a.test", port=443):
    method, target = request.split()
    try:
        RequestRules([rule]).check(method, host, port, target)
    except Refusal:
        return False
    return True


@pytest.mark.parametrize(
    ("rule", "permitted", "refused"),
    [
        ("GET a.test/", ["GET /", "HEAD /"], ["POST /", "GET /x", "GET /?", "WEBSOCKET /"]),
        ("HEAD a.test/", ["HEAD /"], ["GET /"]),
        ("GET a.test/g/*", ["GET /g/", "GET /g/a/b.c"], ["GET /g", "GET /G/a", "GET /g/a?b"]),
        ("GET a.test/*.css", ["GET /b.css"], ["GET /a/b.css"]),
        ("POST a.test/*/*/new", ["POST /a/b/new"], ["POST /a/b/_edit/main/new", "POST /a/new"]),
        (
            "GET a.test/s?q=*&p=*",
            ["GET /s?q=a&p=1"],
            ["GET /s?q=a&do=x&p=1", "GET /s?q=a&p=1;do=x"],
        ),
        ("GET a.test/s?q=**", ["GET /s?q=a&b"], ["GET /s?b&q=a"]),
        ("GET a.test/g/*?v=*", ["GET /g/a/b?v=1"], ["GET /g/a/b?v=1&w"]),
        (
            "PUT a.test/n/{number}",
            ["PUT /n/7", "PUT /n/123"],
            ["PUT /n/7/x", "PUT /n/all", "PUT /n/"],
        ),
        (
            "PUT a.test/{id}",
            ["PUT /9f8e7d", "PUT /xQzKpLmWaB"],
            ["PUT /deleteUserById", "PUT /a1b2/c"],
        ),
        ("PUT a.test/w/{name}", ["PUT /w/My%20page"], ["PUT /w/a/delete", "PUT /w/"]),
        ("GET https://a.test/x|y^z", ["GET /x%7Cy%5Ez", "GET /x|y^z"], ["GET /%78%7Cy%5Ez"]),
        ("GET a.test/a b/%7eme/%c3%a9", ["GET /a%20b/~me/%C3%A9"], ["GET /a+b/~me/%C3%A9"]),
        (
            "GET a.test/s?q=a b@é",
            ["GET /s?q=a+b%40%C3%A9", "GET /s?q=a%20b@%c3%a9"],
            ["GET /s?q%3Da+b@%C3%A9"],
        ),
        ("GET a.test/%2A", ["GET /*"], ["GET /a"]),
        ("PUT a.test/p/a%2Fb/*", ["PUT /p/a%2fb/c"], ["PUT /p/a/b/c", "PUT /p/a%2Fb/..%2Fc"]),
        ("POST a.test/x?_method=PUT", ["POST /x?_method=PUT"], ["POST /x?_method=DELETE"]),
        ("GET a.test/*", ["GET /a%2Fb;c"], []),
        ("GET a.test/**.css", ["GET /a/b.css"], ["GET /a?b.css", "GET /a.css.map", "GET /acss"]),
        ("GET a.test/s?q=*", ["GET /s?q=", "GET /s?q=a/../b"], ["GET /s", "GET /s?x=1&q="]),
        ("GET a.test/s?*", ["GET /s", "GET /s?a"], ["GET /sa", "GET /s?a#b"]),
        ("post, PUT  A.test./x", ["POST /x", "PUT /x"], ["GET /x", "DELETE /x"]),
        ("* a.test/x", ["GET /x", "DELETE /x"], ["WEBSOCKET /x", "OTHER /x"]),
        ("WEBSOCKET a.test/x", ["WEBSOCKET /x"], ["GET /x"]),
        ("GET a.test/café/*", ["GET /caf%C3%A9/a%20b"], ["GET /cafe/"]),
        ("POST a.test/?*", ["POST /?method=a"], ["POST /?_method=PUT", "POST /?a&%5FMethod=PUT"]),
        ("GET a.test/*", ["GET /" + "a" * 8191], ["GET /" + "a" * 8192]),
    ],
)
def test_what_a_rule_permits(rule, permitted, refused):
    assert [request for request in permitted + refused if permits(rule, request)] == permitted


@pytest.mark.parametrize(
    "rest",
    r"../x ./x .. %2e%2e/x .%2E/x ..%2fx a%2Fb a%5cb a\b ..;/x a;b a%3Bb /x %252e%252e/x %c0%ae%c0%ae/x %u002e a%00 a%0d%0a a%3fb a%23b a% %EF%BC%8E%EF%BC%8E/x ..%20/x .../x".split(),  # noqa: SIM905
)
def test_a_path_that_servers_read_in_two_ways_matches_nothing(rest):
    assert not permits("GET a.test/g/*", f"GET /g/{rest}")


def test_hosts_and_ports():
    assert permits("GET a.test/", "GET /", port=80) and not permits("GET a.test/", "GET /", port=81)
    assert not permits("GET a.test:443/", "GET /", port=80)
    assert permits("GET [::1]:81/", "GET /", "[::1]", 81)
    rules = RequestRules(["GET *.a.test:81/", "GET bücher.test/"])
    hosts = ["b.a.test", "xn--bcher-kva.test", "a.test", "ba.test"]
    assert [rules.covers(host) for host in hosts] == [True, True, False, False]


@given(st.text("ab*", max_size=6), st.text("ab", max_size=8))
def test_a_star_is_any_run_of_characters(pattern, text):
    assert fits(pattern, text) == fnmatch.fnmatchcase(text, pattern)


@pytest.mark.parametrize(
    ("rule", "words"),
    [
        ("", "is not METHOD"),
        ("a.test/x", "is not METHOD"),
        ("GET POST a.test/", "is not METHOD"),
        ("GET a.test/a POST a.test/b", "more than one thing"),
        ("deny POST a.test/a a.test/b", "more than one thing"),
        ("GET a.test/a # The guide", "more than one thing"),
        ("deny a.test/admin", "has no method"),
        ("GET a.test/{user}", "unknown {placeholder}"),
        ("FETCH a.test/", "unknown method"),
        ("CONNECT a.test/", "unknown method"),
        ("GET ftp://a.test/", "has a scheme"),
        ("GET /x", "no valid host"),
        ("GET a.test", "has no path"),
        ("GET a.test:0/", "no valid port"),
        ("GET 0x7f.1/", "would mean"),
        ("GET a.test/#x", "fragment"),
        ("POST a.test/x with do=*", "short and exact"),
        ("GET a.test/a/../b", "more than one way"),
        ("GET me:hunter22@a.test/", "user name"),
    ],
)
def test_a_rule_that_cannot_mean_what_it_seems_to(rule, words):
    with pytest.raises(ConfigError, match=words) as raised:
        parse_rule(rule)
    assert "hunter22" not in str(raised.value)


@pytest.mark.parametrize(
    ("rule", "denied", "others"),
    [
        (
            "POST a.test/admin",
            "/admin /ADMIN/ /%61dmin /admin?x //admin /x/..%2fadmin /admin;x /%2561dmin /admin.",
            "/admins /admin/x",
        ),
        ("POST a.test/d.php?do=admin", "/d.php?do[admin]=1 /d.php?do[]=admin /d.php/start?do=admin", "/d.php?do[save]=admins"),
        ("POST a.test/u/*/delete?do_it=1", "/u/1/delete.json?do.it=1", "/u/1/delete"),
        ("POST a.test/a%2520b?q=a%26b", "/a%2520b?z=1&q=a%26b", "/a?q=a%26b"),
        ("* a.test/Admin/*", "/admin /admin/a/b", "/administer"),
        ("POST https://a.test/*/delete/", "/a/b/c/delete /a/DELETE?x", "/a/deleted"),
        ("POST a.test/n/{number}/d", "/n/7/d /n/a/b/d", "/n/7"),
        ("POST a.test/x?do=a b&id=*", "/x?ID=1&z&do=A+%42 /x?do=a%20b;id=", "/x /x?do=a+b"),
    ],
)  # fmt: skip
def test_a_rule_that_denies_or_asks_is_read_widely(rule, denied, others):
    for effect in ("deny", "ask"):
        rules = RequestRules(["* a.test:*/*?*", f"{effect} {rule}"])
        for targets, wanted in ((denied, effect), (others, "permit")):
            for target in targets.split():
                assert rules.judge("POST", "a.test", 8443, target).effect == wanted, target


def test_a_method_that_a_query_asks_for_is_denied_too():
    rules = RequestRules(["deny DELETE a.test/*"], learning=True)
    assert rules.judge("POST", "a.test", 80, "/a?_method=delete").effect == "deny"


def test_deny_wins_over_ask_and_a_denied_get_is_no_websocket_either():
    rules = RequestRules(["*,WEBSOCKET a.test/*", "ask * a.test/a*", "DENY get a.test/ab"])
    verdicts = [rules.judge(method, "a.test", 80, "/ab") for method in ("HEAD", "WEBSOCKET", "PUT")]
    assert [(verdict.effect, verdict.rule) for verdict in verdicts] == [
        ("deny", "DENY get a.test/ab"),
        ("deny", "DENY get a.test/ab"),
        ("ask", "ask * a.test/a*"),
    ]


@pytest.mark.parametrize("writes", ["deny", "ask"])
def test_writes_covers_every_host_and_a_named_one_keeps_its_rules(writes):
    rules = RequestRules(["POST a.test/ok", "deny POST b.test/poll"], writes=writes)
    wanted = {
        "GET b.test /a?b": "permit",
        "OPTIONS c.test /": "permit",
        "POST c.test /": writes,
        "WEBSOCKET c.test /": writes,
        "GET c.test /?_method=DELETE": writes,
        "OTHER c.test /": "deny",
        "POST b.test /poll": "deny",
        "POST a.test /ok": "permit",
        "POST a.test /other": writes,
        "GET a.test /": "deny",
    }
    for request, effect in wanted.items():
        method, host, target = request.split()
        assert rules.covers(host) and rules.judge(method, host, 443, target).effect == effect


@pytest.mark.parametrize(
    "settings",
    [
        {"requests": ["GET b.test/*"]},
        {"requests": ["GET a.test:81/*"]},
        {"requests": ["GET a.test/*", "deny POST www.a.test/*"]},
        {"requests": ["GET *.a.test/*"]},
        {"pass_headers": ["b.test Referer"]},
    ],
)
def test_a_rule_that_fits_no_approved_host_is_an_error(settings):
    with pytest.raises(ConfigError, match=r"fits no approved host.*a\.test"):
        Browser(["a.test"], **settings)
    Browser(["*.a.test", "a.test", "a.test:81"], any_public="pages", **settings)


def test_the_operator_is_told_which_hosts_have_no_rule_and_which_cannot_be_read(caplog):
    Browser(["a.test", "b.test"], subresources=["*.c.test"], requests=["deny POST a.test/x"])
    unruled, unreadable = caplog.messages
    assert "b.test, *.c.test," in unruled and "GET a.test/*?*" in unreadable
    caplog.clear()
    Browser(["a.test", "b.test"], requests=["deny POST a.test/x"], writes="deny")
    assert caplog.messages == []


def test_a_refused_page_starts_no_container_and_its_path_and_rule_are_told(caplog):
    engine, events = Engine(), []
    browser = engine.browser(requests=["GET a.test/g/*"], audit=events.append)
    page = browser.browse_page("https://a.test/orders/17?key=x")
    assert page["code"] == "request_not_allowed" and not engine.started
    assert (page["blocked"][0]["method"], page["blocked"][0]["path"]) == ("GET", "/orders/17")
    assert "orders" not in str(events) and events[0]["rule"] is None
    (rule,) = [message.partition("permit it: ")[2] for message in caplog.messages]
    assert rule == "GET a.test/orders/{number}?key=*" and permits(rule, "GET /orders/17?key=x")


def test_the_inspecting_code_is_not_imported_by_default():
    code = """import sys, harness.cli.browse, harness.cli.toolbox_options
harness.Browser(["a.test"], any_public="pages", proxy="http://127.0.0.1:1")
print([name for name in sys.modules if "inspection" in name or name == "h11"])"""
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "[]\n"


@pytest.mark.parametrize("command", ["browse a.test", "mcp", "serve"])
def test_each_setting_is_a_flag_and_a_key_of_the_policy_file(command, tmp_path):
    settings = {
        "any_public": "pages",
        "requests": ["GET a.test/*"],
        "attach": ["me"],
        "writes": "deny",
        "pass_headers": ["a.test Referer"],
        "proxy": "http://p.test:3128",
        "proxy_resolves": True,
        "private_ranges": ["10.1.0.0/16"],
    }
    lines = [f"{key} = {json.dumps(value)}" for key, value in settings.items()]
    (policy := tmp_path / "policy.toml").write_text("\n".join(["version = 1", *lines]))
    flags = "--any-public pages --attach me --writes deny --proxy http://p.test:3128 --proxy-resolves --private-range 10.1.0.0/16"
    flags = [*flags.split(), "--request", "GET a.test/*", "--pass-header", "a.test Referer"]
    for given_as in (flags, ["--policy", str(policy)]):
        found = browser_settings(parser().parse_args([*command.split(), *given_as]))
        assert {key: value for key, value in found.items() if value} == settings


@pytest.fixture
def add(tmp_path, monkeypatch, capsys):
    monkeypatch.setenv("HARNESS_STATE_DIR", str(tmp_path))

    def run(flags, typed):
        monkeypatch.setattr("sys.stdin", io.StringIO(typed))
        status = main(["login", "add", "me", "--origin", "https://a.test", *flags.split()])
        main(["login", "list"])
        return status, "".join(capsys.readouterr())

    return run


@pytest.mark.parametrize(
    ("flags", "typed", "stored"),
    [
        ("--header Authorization", "Bearer s3cr3t-t0ken\n", "Bearer s3cr3t-t0ken"),
        ("--header X-Api-Key", "\ufeff s3cr3t-t0ken \r\n", "s3cr3t-t0ken"),
        ("--basic --username é", "s3cr3t-t0ken", "Basic w6k6czNjcjN0LXQwa2Vu"),
    ],
)
def test_saving_a_header(add, flags, typed, stored):
    status, said = add(flags, typed)
    login = Logins().load("me")
    assert (status, login.value, login.password) == (0, stored, "")  # Nothing for browser_sign_in.
    assert "s3cr3t" not in said + repr(login) and "header" in said


@pytest.mark.parametrize(
    ("flags", "typed", "words"),
    [
        ("--header Authorization", "\n", "No value"),
        ("--header Authorization", "Bearer s3cr3t", "8 characters"),
        ("--header Authorization", "Authorization: Bearer s3cr3t-t0ken", "value alone"),
        ("--header Authorization", "s3cr3t-t0ken\rHost: b.test", "one line"),
        ("--header Authorization:s3cr3t-t0ken", "s3cr3t-t0ken", "name alone"),
        ("--header Host", "s3cr3t-t0ken", "cannot be attached"),
        ("--header Transfer-Encoding", "s3cr3t-t0ken", "cannot be attached"),
        ("--header A --basic", "s3cr3t-t0ken", "goes with none"),
        ("--basic", "s3cr3t-t0ken", "needs --username"),
        ("--basic --username a:b", "s3cr3t-t0ken", "no colon"),
    ],
)
def test_a_header_that_cannot_be_saved(add, flags, typed, words):
    status, said = add(flags, typed)
    assert (status, Logins().names()) == (2, []) and words in said and "s3cr3t" not in said


@pytest.mark.parametrize(
    ("names", "words"),
    [(["none"], "no login"), (["form"], "no header"), (["one", "two"], "Two logins")],
)
def test_a_login_that_cannot_be_attached(tmp_path, names, words):
    logins = Logins(tmp_path)
    logins.save("form", "https://a.test", username="me", password="long enough")
    for name in ("one", "two"):
        logins.save(name, "https://a.test", header="X-Key", value=name * 3)
    with pytest.raises(ConfigError, match=words):
        Browser(["a.test"], attach=names, logins=logins)


def test_version_2_of_a_login_opens_whole(tmp_path):
    stored = (ROOT / "tests" / "formats" / "login-2.json").read_text()
    (tmp_path / "app.json").touch(0o600)
    (tmp_path / "app.json").write_text(stored)
    assert {"version": 2, **vars(Logins(tmp_path).load("app"))} == json.loads(stored)
