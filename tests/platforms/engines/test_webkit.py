"""The screenshot service on WebKit. The first run builds its image."""

import json
import os
import shutil
import subprocess
import sys

import pytest
import trustme
from helpers import ROOT, Hello, containers, engine_environment, eventually, harness
from PIL import Image

from harness.browser import Shots
from harness.browser.preview.webkit import WebKit
from harness.lab import Reply, redirect
from harness.review.formats.notebook import execute

PAGE = """<!doctype html><title>Shop</title><nav aria-label=Main><a href=/cart>Cart <b>(2)</b></a></nav>
<h1>Tea</h1><p>Green and <em>black</em>, un<b>broken</b>.<p hidden>Unseen</p>
<label for=n>Name</label><input id=n value=Ada><input type=password aria-label=Secret value=hunter2>
<label><input type=checkbox checked>Gift</label><button disabled>Buy</button><img alt=Pot src="data:,">
<select aria-label=Size><option>S<option selected>M</select><div id=host></div>
<iframe src=https://second.test/inner title=Inner></iframe><p id=late></p>
<script>host.attachShadow({mode: "open"}).innerHTML = "<h2>Shadow</h2>"; alert("in the way");
setTimeout(() => fetch("/late").then((r) => r.text()).then((text) => late.append(text)), 1000)</script>"""


@pytest.fixture(scope="module")
def webkit(running_lab):
    settings = running_lab.browser_settings() | {"sandbox": None, "timeout_seconds": 60}
    made = WebKit(running_lab.hosts, **settings, wait_seconds=8)
    yield made
    made.close()


def test_the_tree(lab, webkit):
    lab.serve("/inner", "<button>Framed</button>")
    lab.serve("/late", Reply("Came late", delay=0.7))
    page = webkit.look(lab.serve("/shop", PAGE))
    print(tree := page.get("snapshot", page))
    assert (page["title"], page["status"], page["truncated"]) == ("Shop", 200, False)
    for line in (
        '- navigation "Main"\n  - link "Cart (2)" [url=/cart]\n- heading "Tea" [level=1]',
        "text: Green and black, unbroken.",
        'textbox "Name" [value=Ada]',
        'checkbox "Gift" [checked]',
        'button "Buy" [disabled]',
        '"Size" [value=M]',
        'heading "Shadow"',
        '- iframe "Inner"\n  - button "Framed"',
        "Came late",
    ):
        assert line in tree
    assert "Unseen" not in tree and "hunter2" not in tree and "incomplete" not in page


def test_it_is_webkit_at_chromiums_size(lab, webkit, tmp_path):
    script = "document.title = [navigator.vendor, innerWidth, innerHeight]"
    url = lab.serve("/red", f"<body style='background: #f00'><script>{script}</script>")
    shot = webkit.look(url, tmp_path)
    assert shot["title"] == "Apple Computer, Inc.,1280,800"
    with Image.open(shot["file"]) as image:
        assert (image.size, image.getpixel((1279, 799))) == ((1280, 800), (255, 0, 0))


def test_only_monospace_is_monospace(lab, webkit):
    spans = [
        f"<span style='font-family: {name}'>iiii</span>"
        for name in ("monospace", "serif", "sans-serif", "system-ui", "none")
    ]
    script = "document.title = [...document.querySelectorAll('span')].map((s) => s.offsetWidth)"
    page = webkit.look(lab.serve("/fonts", f"{''.join(spans)}<script>{script}</script>"))
    fixed, *others = map(int, page["title"].split(","))
    assert max(others) < fixed * 0.7


@pytest.mark.parametrize(
    ("reply", "code"),
    [
        (Reply(status=0), "connection_failed"),
        (redirect("/bad"), "too_many_redirects"),
        (redirect("https://other.test/"), "redirect_blocked"),
        (redirect("file:///etc/passwd"), "browser_crashed"),  # WebKit ends the page's process.
        (Reply("x", headers={"Content-Type": "application/zip"}), "download"),
        (Reply("x", headers={"Content-Disposition": "attachment"}), "download"),
        (Reply(status=204), "load_failed"),
        (
            "<script>a = []; for (;;) a.push(new Uint8Array(1 << 24).fill(1))</script>",
            "out_of_memory",
        ),
    ],
    ids=lambda value: value if isinstance(value, str) and len(value) < 30 else "",
)
def test_a_failure_is_never_shown_as_a_page(lab, webkit, tmp_path, reply, code):
    page = webkit.look(lab.serve("/bad", reply), tmp_path)
    assert (page.get("code"), list(tmp_path.iterdir()), lab.witnessed()) == (code, [], []), page


@pytest.mark.parametrize("status", [401, 500])
def test_an_error_page_has_its_status(lab, webkit, status):
    reply = Reply("<h1>No</h1>", status, {"WWW-Authenticate": "Basic realm=x"})
    page = webkit.look(lab.serve("/error", reply))
    assert (page["status"], page["snapshot"]) == (status, '- heading "No" [level=1]')


def test_what_is_partial_says_so(lab, webkit):
    lab.serve("/never", Reply(delay=50))
    slow = webkit.look(lab.serve("/slow", "<h1>Early</h1><img src=/never>"))
    assert "Early" in slow["snapshot"] and "still loading" in slow["incomplete"]
    long = webkit.look(lab.serve("/long", "<p>Some words that go on for a while." * 20_000))
    assert long["truncated"] and 7000 < len(long["snapshot"]) <= 8000


def test_a_page_that_moves_is_followed_and_a_refused_frame_is_listed(lab, webkit):
    there = lab.serve("/there", "<h1>There</h1><iframe src=https://other.test/></iframe>")
    page = webkit.look(
        lab.serve("/here", f"<script>setTimeout(() => location = '{there}', 400)</script>")
    )
    assert page["url"] == there and "There" in page["snapshot"]
    assert [entry["host"] for entry in page["blocked"]] == ["other.test"]


def test_a_redirect_keeps_its_cookie_and_the_fragment(lab, webkit):
    end = lab.serve("/end", "<script>document.title = document.cookie</script>")
    start = lab.serve("/start", Reply(status=302, headers={"Location": end, "Set-Cookie": "a=1"}))
    page = webkit.look(f"{start}#part")
    assert (page["url"], page["title"]) == (f"{end}#part", "a=1")


def test_a_spinning_page_and_an_unknown_root(api, lab, tmp_path):
    trustme.CA().cert_pem.write_to_path(tmp_path / "other.pem")
    before, settings = containers(api), lab.browser_settings() | {"sandbox": None}
    for changed, code in (
        ({"timeout_seconds": 5}, "timeout"),
        ({"ca_cert": tmp_path / "other.pem"}, "bad_certificate"),
    ):
        webkit = WebKit(lab.hosts, **settings | changed)
        assert webkit.look(lab.serve("/spin", "<script>for (;;);</script>"))["code"] == code
        webkit.close()
    assert containers(api) <= before


def test_only_the_listed_port_of_this_machine_is_reached(serve):
    reached = []

    class Unlisted(Hello):
        def do_GET(self):
            reached.append(self.path)
            super().do_GET()

    class App(Hello):
        def do_GET(self):
            super().do_GET()
            for host in ("localhost", "127.0.0.1"):
                self.wfile.write(f"<img src=http://{host}:{other}/{host}>".encode())

    other, port = serve(Unlisted), serve(App)
    with Shots([port], browser="webkit") as service:
        page = service.look(f"http://localhost:{port}/", False)
    assert reached == [] and {entry["port"] for entry in page["blocked"]} == {other}
    with Shots([port, other], browser="webkit") as service:
        service.look(f"http://127.0.0.1:{port}/", False)
    assert sorted(reached) == ["/127.0.0.1", "/localhost"]


def test_the_commands(api, serve, tmp_path):
    port, env = serve(Hello), {"HARNESS_STATE_DIR": str(tmp_path), **engine_environment(api)}
    command = [sys.executable, "-m", "harness", "shots", "serve", "--browser", "webkit"]
    with subprocess.Popen(
        [*command, f"--port={port}"], env=os.environ | env, cwd=tmp_path
    ) as service:
        try:
            eventually((tmp_path / "shots.json").exists, 600)
            tree, pixels = (
                harness("shots", "get", f"http://localhost:{port}/", *more, env=env)
                for more in ([], ["--pixels"])
            )
            card = json.loads((tmp_path / "shots.json").read_text())
            (tmp_path / "shots.json").write_text(json.dumps(card | {"token": "wrong"}))
            assert "forbidden" in harness("shots", "get", f"localhost:{port}", env=env).stderr
        finally:
            service.terminate()
    assert "- paragraph\n  - text: Hello from loopback" in tree.stdout and "\x1b" not in tree.stdout
    assert [str(file) for file in tmp_path.glob("screenshots/*.png")] == [pixels.stdout.strip()]


def test_chapter_09_with_its_webkit_section_on(api, tmp_path):
    course = shutil.copytree(ROOT / "notebooks", tmp_path / "course")
    execute(course / "09_inspect_a_local_app.ipynb", course / "out.ipynb", {"webkit": True})
    assert (course / "out.ipynb").read_text().count('"image/png"') >= 3
