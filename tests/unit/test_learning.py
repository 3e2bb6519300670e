"""What `learn` writes for the requests that it saw, and what that file then permits."""

import asyncio
import tomllib

import pytest
from in_memory import End, Web

from harness import Browser, ConfigError, Logins, Sandbox, loop
from harness.policy.generalising import Generaliser
from harness.policy.masking import Mask
from harness.policy.requests import RequestRules


class Waiting(End):
    """A browser that stays a moment for its answer."""

    async def read(self):
        return await super().read() or await asyncio.sleep(0.05, b"")


def send(browser, line, *headers, body="", host="a.test"):
    """What the site heard of a request."""
    browser.gateway.upstream.site = End([b"HTTP/1.1 204 \r\n\r\n"])
    length = [f"Content-Length: {len(body)}"] if body else []
    request = "\r\n".join([f"{line} HTTP/1.1", f"Host: {host}", *headers, *length, "", body])
    connect = {"op": "connect", "host": host, "port": 80}
    pieces = [request[at : at + 50_000].encode() for at in range(0, len(request), 50_000)]
    loop.run(browser.new_visit().serve(connect, Waiting(pieces)))
    return browser.gateway.upstream.site.written.decode()


@pytest.mark.parametrize(
    ("seen", "again", "harmful"),
    [
        ("/boss/billing/issues/new", [], ["/boss/payroll/issues/new", "/boss/billing/issues/new/x"]),
        ("/notes/7", ["/notes/1234"], ["/notes/7/delete", "/notes/all", "/notes/7?force=1"]),
        ("/api/v2/t/PROJ-12.json", ["/api/v2/t/PROJ-345.json"], ["/api/v3/t/PROJ-12.json"]),
        ("/d/550e8400-e29b-41d4-a716-446655440000", ["/d/0a1b2c3d-0000-4000-8000-00000000abcd"], ["/d/purge"]),
        ("/wiki/my-first-title/edit", ["/wiki/another/edit"], ["/wiki/another/delete"]),
        ("/wiki/My%20first%20title", ["/wiki/Other"], ["/wiki/Other/delete"]),
        ("/p/7-an-older-post/like", ["/p/8-news/like"], ["/p/8-news/drop"]),
        ("/i.php?action=edit&id=7&csrf=abcdef", ["/i.php?action=edit&id=8&csrf=zz"], ["/i.php?action=delete&id=7&csrf=a", "/i.php?action=edit&id=7&csrf=a&action=delete"]),
        ("/?r=post%2F7%2Fsave", ["/?r=post%2F8%2Fsave"], ["/?r=post%2F7%2Fdrop"]),
        ("/login?next=/home", ["/login", "/login?next=%2Fa"], ["/login?admin=1"]),
        ("/rpc/getUserById", [], ["/rpc/deleteUserById"]),
        ("/c/550e8400e29b41d4", ["/c/abcdefg1", "/c/cus_9f8e7d"], ["/c/delete-all-v2", "/c/purge2"]),
        ("/api/searchstring/ListPDFs/s3-upload-v2", [], ["/api/x1y2z3/ListPDFs/s3-upload-v2", "/api/searchstring/x1y2z3/s3-upload-v2", "/api/searchstring/ListPDFs/x1y2z3"]),
        ("/r/1234567/x", ["/r/123/x"], ["/r/a1b2c3/x"]),
        ("/d.php?id=minutes&do=edit", ["/d.php?id=agenda&do=edit"], ["/d.php?id=minutes&do=admin"]),
        ("/?method_name=make&backup=on&q=node/add", [], ["/?method_name=drop&backup=on&q=node/add", "/?method_name=make&backup=no&q=node/add", "/?method_name=make&backup=on&q=admin"]),
        ("/s?x=kXq%2BZGVm%2FZ2hp9a8s%2FQw%3D%3D&authkey=abcdef&pwd=first", ["/s?x=a%2Fb&authkey=b&pwd=c"], ["/t"]),
        ("/in/hunter2hunter2/go", ["/in/another-one/go"], ["/in/x/y/go"]),
    ],
)  # fmt: skip
def test_a_write_is_generalised_as_little_as_it_can_be(seen, again, harmful):
    (generaliser := Generaliser(Mask(["hunter2hunter2"]))).note_typed("My first title")
    patterns = generaliser.targets(seen)
    rules = RequestRules([f"POST a.test{pattern}" for pattern in patterns])
    tried = [seen, *again, *harmful]
    permitted = [t for t in tried if rules.judge("POST", "a.test", 80, t).effect == "permit"]
    assert permitted == [seen, *again], patterns
    assert not [word for word in ("first", "hunter2", "abcdef", "550e") if word in str(patterns)]


def test_a_typed_word_does_not_open_up_a_path_that_is_the_sites_own():
    (generaliser := Generaliser(Mask())).note_target("/boss/login?tab=wiki")
    for text in (
        "boss",
        "wiki",
        "comment",
        "Edit the new issues page",
        "New notes from the meeting",
    ):
        generaliser.note_typed(text)
    for target in ("/boss/issues/new/edit?tab=wiki", "/add-comment", "/new_note"):
        assert generaliser.targets(target) == [target]


@pytest.mark.parametrize(
    ("typed", "target", "pattern"),
    [
        ("The divorce", "/wiki/divorce/save", "/wiki/{name}/save"),
        ("Grüße aus München", "/w/gruesse-aus-muenchen", "/w/{name}"),
        ("urgent", "/add-urgent", "/add-{name}"),
        ("Add milk", "/w/add-milk", "/w/{name}"),
    ],
)
@pytest.mark.parametrize("is_finished", [True, False])
def test_what_was_typed_is_not_kept(typed, target, pattern, is_finished):
    (generaliser := Generaliser(Mask())).note_typed(typed, is_finished)
    assert generaliser.targets(target) == [pattern]


@pytest.mark.parametrize(
    ("kind", "spelt"),
    [
        ("application/x-www-form-urlencoded", "a=1&do={}"),
        ("application/x-www-form-urlencoded", "do%5B{}%5D=1&a=1"),
        ("application/x-www-form-urlencoded", "a=" + "x" * 200_000 + "&do={}"),
        ("application/json", '{{"a": [1], "do": "{}"}}'),
        ("multipart/form-data; boundary=b", '--b\r\nContent-Disposition: form-data; name="do"\r\n\r\n{}\r\n--b--'),
    ],
    ids=["form", "key", "late", "json", "multipart"],
)  # fmt: skip
def test_an_action_that_a_body_names_is_learnt_and_no_other_passes(tmp_path, kind, spelt):
    def arrives(browser, action, target="/doku.php"):
        body = spelt.format(action)
        return send(browser, f"POST {target}", f"Content-Type: {kind}", body=body).endswith(body)

    with Browser(["a.test"], learn=(file := tmp_path / "p.toml"), upstream=Web()) as learning:
        assert arrives(learning, "login") and arrives(learning, "save")
        assert send(learning, "POST /wiki?do=edit")
    assert '"POST a.test/doku.php with do=login&do=save"' in file.read_text()
    browser = Browser.from_policy(file, upstream=Web())
    tried = ["login", "save", "admin", "save" + "x" * 500]
    assert [action for action in tried if arrives(browser, action)] == ["login", "save"]
    assert not arrives(browser, "delete", "/wiki?do=edit")
    rules = ["* a.test/*?*", "deny POST a.test/* with do=admin"]
    browser = Browser(["a.test"], requests=rules, upstream=Web())
    assert arrives(browser, "save") and not arrives(browser, "ADMIN")
    assert not arrives(browser, "save", "/?do=admin")


def test_the_file_permits_the_job_and_leaves_no_host_open(tmp_path):
    file, hosts = tmp_path / "policy.toml", ["a.test", "b.test", "unused.test"]
    with Browser(hosts, learn=file, upstream=Web(), proxy=None, language="de") as learning:
        assert "Bearer abc" in send(learning, "GET /app.9f8e7d.js", "Authorization: Bearer abc")
        assert send(learning, "POST /notes/7", body="_method=patch&title=x")
        assert send(learning, "GET /logo.png", host="b.test")
        assert not send(learning, "GET /", host="tracker.test")
    text = file.read_text()
    assert tomllib.loads(text) == {
        "version": 1,
        "requests": ["POST,PATCH a.test/notes/{number}", "GET a.test/*?*", "GET b.test/*?*"],
        "writes": "deny",
        "pass_headers": ["a.test Authorization"],
        "allow": hosts,
        "language": "de",
    }
    assert "Changes something, with the fields _method, title\n" in text
    assert "#   tracker.test\n" in text and "abc" not in text.partition("Checksum")[0]
    with Browser.from_policy(file, upstream=Web()) as browser:
        assert "Bearer xyz" in send(browser, "GET /app.1a2b3c.js?v", "Authorization: Bearer xyz")
        assert send(browser, "POST /notes/8", body="title=y&_method=patch")
        assert not send(browser, "POST /notes/8", body="title=y&_method=delete")
        assert not [host for host in hosts if send(browser, "POST /other", host=host)]


@pytest.mark.parametrize(
    ("kind", "body"),
    [
        ("application/x-www-form-urlencoded", "a=1&%5Fmethod=DELETE"),
        ("application/x-www-form-urlencoded; x=json", "_method=DELETE"),
        ("", "_method=DELETE"),
        ("application/json", '{"_method" : "delete"}'),
        ("application/json", r'{"\u005fmethod":"d\u0065lete"}'),
        ("multipart/form-data; boundary=b", '--b\r\nContent-Disposition: form-data; name="_method"\r\n\r\ndelete\r\n--b--'),
        ("application/x-www-form-urlencoded", "a=" + "x" * 200_000 + "&_method=delete&b=1"),
    ],
    ids=["form", "two types", "no type", "json", "escaped json", "multipart", "late"],
)  # fmt: skip
def test_a_form_that_asks_for_another_method_is_judged_as_that_too(kind, body):
    def arrives(body, methods="POST"):
        browser = Browser(["a.test"], requests=[f"GET,{methods} a.test/*"], upstream=Web())
        return send(browser, "POST /x", f"Content-Type: {kind}", body=body).endswith(body)

    assert not arrives(body) and arrives(body, "POST,DELETE")
    assert arrives("text=use+%26_method%3Ddelete+here")


def test_a_file_that_a_person_has_edited_is_never_replaced(tmp_path, caplog):
    def learn(path, meanwhile=lambda: None):
        with Browser(["a.test"], learn=file, upstream=Web()) as browser:
            if path:
                send(browser, f"POST {path}")
            meanwhile()

    def edit():
        file.write_text(file.read_text().replace("/second", "/edited"))

    file = tmp_path / "policy.toml"
    for path in ("/first", "/second", ""):
        learn(path)
    assert "/second" in file.read_text() and "/first" not in file.read_text()
    learn("/third", edit)
    assert "/edited" in file.read_text() and "/third" in (tmp_path / "policy-2.toml").read_text()
    assert "policy-2.toml" in caplog.text
    with pytest.raises(ConfigError, match="edited by a person"):
        learn("/fourth")


def test_the_file_keeps_the_sandbox_and_the_given_rules_and_no_password(tmp_path):
    (logins := Logins(tmp_path)).save("k", "https://a.test", header="X-Key", value="s3cr3t-0001")
    Browser(
        ["a.test"],
        learn=(file := tmp_path / "policy.toml"),
        requests=["deny * a.test/admin*"],
        attach=["k"],
        logins=logins,
        proxy="http://me:pass@word@proxy.test:3128",
        sandbox=Sandbox.kubernetes(namespace="agents", runtime="gvisor"),
    ).close()
    policy = tomllib.loads(file.read_text())
    assert (policy["proxy"], policy["attach"]) == ("http://me@proxy.test:3128", ["k"])
    assert policy["requests"] == ["deny * a.test/admin*"]
    assert policy["sandbox"] == {
        "provider": "kubernetes",
        "namespace": "agents",
        "runtime": "gvisor",
    }


def test_which_of_a_pages_own_headers_pass(tmp_path, caplog):
    own = [
        "Authorization: Bearer abc",
        "Referer: http://a.test/x",
        "Range: bytes=0-1",
        "Cookie: a=1",
    ]
    never = ["X-Original-URL: /admin", "X_HTTP_Method_Override: DELETE", "X-Forwarded-Host: b.test"]

    def passed(**settings):
        heard = send(Browser(["a.test"], upstream=Web(), **settings), "GET /", *own, *never)
        return [header for header in own + never if header.lower() in heard.lower()]

    rules = ["GET a.test/*"]
    assert passed(requests=rules) == passed(requests=rules, writes="deny") == []
    for name in ("Authorization", "Referer", "Range", "Cookie"):
        assert f"--pass-header 'a.test {name}'" in caplog.text
    assert passed(requests=rules, pass_headers=["A.test authorization, Referer"]) == own[:2]
    assert passed(writes="deny") == passed(requests=rules, pass_headers=["a.test *"]) == own
    (logins := Logins(tmp_path)).save("k", "http://a.test", header="X-Key", value="s3cr3t-0001")
    assert own[2] not in passed(writes="deny", attach=["k"], logins=logins)
    for entry in ("a.test Host", "a.test", "a.test Authorization: Bearer s3cr3t"):
        with pytest.raises(ConfigError, match="pass_headers") as raised:
            passed(pass_headers=[entry])
        assert "s3cr3t" not in str(raised.value)


def test_a_rule_that_permits_a_request_permits_its_preflight_and_no_other():
    browser = Browser(["a.test"], requests=["GET,PUT a.test/x"], upstream=Web())
    asked = {
        (method, path): send(browser, f"OPTIONS {path}", f"Access-Control-Request-Method: {method}")
        for method, path in [("PUT", "/x"), ("DELETE", "/x"), ("PUT", "/y")]
    }
    assert [key for key, heard in asked.items() if heard] == [("PUT", "/x")]
    assert not send(browser, "OPTIONS /x")


def test_a_preflight_carries_no_url_unasked_that_could_not_be_read():
    rules = RequestRules(["GET a.test/open"], writes="ask")
    verdicts = [rules.judge_preflight("PUT", "a.test", 80, path) for path in ("/open", "/secret")]
    assert [verdict.effect for verdict in verdicts] == ["permit", "ask"]


def test_a_body_is_judged_to_its_end_and_in_bounded_memory():
    def arrives(path, body):
        return send(browser, f"POST {path}", body=body).endswith(body)

    rules = [
        "* a.test/*",
        "ask * a.test/held",
        "ask * a.test/* with do=pay",
        "deny DELETE a.test/*",
    ]
    browser = Browser(["a.test"], requests=rules, approve=lambda request: True, upstream=Web())
    long = "a=" + "x" * 200_000
    assert arrives("/", long) and not arrives("/", long + "&do=pay")
    assert arrives("/held", long) and not arrives("/held", long + "&_method=delete")
    assert not arrives("/", "&".join(f"do={number}" for number in range(200)))


def test_a_page_cannot_write_what_was_typed_into_the_file(tmp_path):
    with Browser(["a.test"], learn=(file := tmp_path / "p.toml"), upstream=Web()) as browser:
        browser.observer.note_typed("zebra")
        send(browser, "POST /x", "X-Zebra: 1", body="zebra=1&plain=1&do=zebra")
        send(browser, "GET /", host="zebra.tracker.test")
    assert "plain" in file.read_text() and "zebra" not in file.read_text().lower()
