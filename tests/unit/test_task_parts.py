"""Masking, logins, screenshots, project copies and the screenshot service's door."""

import base64
import html
import http.client
import io
import json
import tarfile
from urllib.parse import quote, quote_plus

import pytest
from helpers import ROOT, png
from PIL import Image

from harness import ConfigError
from harness.browser import Logins, Preview, Shots
from harness.browser.preview import project
from harness.browser.task import screenshots
from harness.cli import main
from harness.errors import Refusal
from harness.policy.masking import Mask
from harness.tunnel.frames import ProtocolError

PASSWORD = "c0rrect \"h<rse'/é"


@pytest.mark.parametrize(
    "spell",
    [
        str,
        str.upper,
        quote,
        quote_plus,
        html.escape,
        lambda p: quote(quote(p)),
        lambda p: json.dumps(p)[1:-1],
        lambda p: base64.b64encode(p.encode()).decode().rstrip("="),
    ],
)
def test_masking(spell):
    (mask := Mask()).add(PASSWORD)
    assert mask({"a": [f"x {spell(PASSWORD)} y"]}) == {"a": ["x [password] y"]}


@pytest.mark.parametrize("user", ["a", "ab", "abc"])
def test_masking_within_base64(user):
    (mask := Mask()).add(PASSWORD)
    shown = mask(base64.b64encode(f"{user}:{PASSWORD}!".encode()).decode())
    assert "[password]" in shown and len(shown) < 22


def test_logins_are_private_and_never_printed(tmp_path, monkeypatch, capsys):
    monkeypatch.setenv("HARNESS_STATE_DIR", str(tmp_path))
    monkeypatch.setattr("sys.stdin", io.StringIO(PASSWORD + "\r\n"))
    add = ["login", "add", "app", "--origin", "App.test/", "--username", "ada"]
    assert [main(add), main(add), main(["login", "list"])] == [0, 2, 0]
    assert capsys.readouterr().out == "app\thttps://app.test\tpassword\tada\n"
    logins, path = Logins(), tmp_path / "logins" / "app.json"
    assert logins.load("app").password == PASSWORD and "rse" not in repr(logins.load("app"))
    assert (path.stat().st_mode & 0o777, path.parent.stat().st_mode & 0o777) == (0o600, 0o700)
    assert logins.load("../logins/app") is None
    path.chmod(0o644)
    with pytest.raises(ConfigError, match="chmod 600"):
        logins.load("app")


def test_only_the_origins_own_state_is_stored(tmp_path):
    cookies = [
        {"domain": domain} for domain in ("a.app.test", ".app.test", "pp.test", "b.app.test")
    ]
    Logins(tmp_path).save(
        "s",
        "https://a.app.test",
        state={"cookies": cookies, "origins": [{"origin": "https://b.app.test"}]},
    )
    assert Logins(tmp_path).load("s").state == {"cookies": cookies[:1] * 2, "origins": []}


def test_version_1_of_a_login_opens_whole(tmp_path):
    stored = (ROOT / "tests" / "formats" / "login-1.json").read_text()
    (tmp_path / "app.json").touch(0o600)
    (tmp_path / "app.json").write_text(stored)
    loaded = {"version": 1, **vars(Logins(tmp_path).load("app"))}
    assert loaded == json.loads(stored) | {"header": "", "value": ""}


def test_screenshots_are_checked_redrawn_and_counted(tmp_path, monkeypatch):
    shots = screenshots.Screenshots(tmp_path)
    with pytest.raises(ProtocolError):
        shots.save("", base64.b64encode(b"<svg onload=x>").decode(), "png")
    for kind in ("png", "jpeg", "webp") * 10:
        shots.check_room()
        file = shots.save("", png(extra=b"#!/bin/sh"), kind)["file"]
        assert Image.open(file).format == kind.upper() and b"/bin/sh" not in file.read_bytes()
    with pytest.raises(Refusal, match="has 30"):
        shots.check_room()
    for limit in ("MAX_BYTES", "MAX_PIXELS"):
        with monkeypatch.context() as patch, pytest.raises(Refusal, match="too large"):
            patch.setattr(screenshots, limit, 9)
            screenshots.redraw(png(), "png")


def test_what_of_a_project_is_copied(tmp_path):
    app = tmp_path / "app"
    for name in (
        "a.js",
        ".env",
        "src/.env.local",
        ".git/config",
        ".npmrc",
        "src/b.js",
        "../outside",
    ):
        (app / name).parent.mkdir(parents=True, exist_ok=True)
        (app / name).write_text(name)
    for name, target in {
        "in": app / "a.js",
        "out": "../outside",
        "up": "..",
        "env": ".env",
    }.items():
        (app / name).symlink_to(target)
    with tarfile.open(fileobj=io.BytesIO(project.pack(app))) as tar:
        assert sorted(tar.getnames()) == [".", "./a.js", "./in", "./src", "./src/b.js"]
        assert tar.getmember("./in").linkname == "a.js"


@pytest.mark.parametrize(
    ("uses", "command", "port"),
    [
        ("vite", "npx vite --port 5173 --strictPort", 5173),
        ("next", "npx next dev --port 3000", 3000),
        ("nuxt vite", "npx nuxt dev --port 3000", 3000),
        ("express @remix-run/dev vite", "npx remix vite:dev --port 5173", 5173),
        ("express", "node .", 3000),
    ],
)
def test_suggestions(tmp_path, uses, command, port):
    (tmp_path / "package.json").write_text(
        json.dumps({"devDependencies": dict.fromkeys(uses.split(), "1")})
    )
    found = Preview.suggest(tmp_path)
    assert (found["command"], found["port"]) == (command, port)


@pytest.mark.parametrize(
    ("headers", "body", "status", "code"),
    [
        ({"Authorization": "Bearer guess"}, {}, 403, "forbidden"),
        ({"Host": "rebound.test"}, {}, 403, "forbidden"),
        ({"Origin": "https://other.test"}, {}, 403, "forbidden"),
        ({}, {"path": "/etc/x"}, 400, "invalid_argument"),
        ({}, {"url": "http://localhost:2/"}, 422, "host_not_allowed"),
        ({}, {"url": "http://other.test:1/"}, 422, "host_not_allowed"),
        ({}, {"url": "file:///etc/passwd"}, 422, "scheme_not_allowed"),
    ],
)
def test_the_screenshot_service_refuses(headers, body, status, code):
    def no_container():
        raise AssertionError("it got as far as a container")

    from harness import Sandbox

    with Shots([1], sandbox=Sandbox.provider(no_container, name="none")) as service:
        connection = http.client.HTTPConnection(service.address)
        sent = {"Authorization": f"Bearer {service.token}"} | headers
        connection.request("POST", "/shot", json.dumps({"url": "http://localhost:1/"} | body), sent)
        response = connection.getresponse()
        assert (response.status, json.load(response)["code"]) == (status, code)
