"""Files that a page downloads: listed, read and saved whole, or said not to be."""

import gzip
import json
import os
import time

import pytest
from helpers import AMPLE_SECONDS, eventually, ref
from raw_site import RawSite, chunk, head, reply, then_close

from harness import Browser, Logins, Task

pytestmark = pytest.mark.xdist_group("downloads")
PASSWORD = "tr0ub4dor-and-3"
CSV = "id,amount\n1,13\n"
PDF = (
    b"%PDF-1.4\n1 0 obj<</Type/Catalog/Pages 2 0 R>>endobj\n"
    b"2 0 obj<</Type/Pages/Kids[3 0 R]/Count 1>>endobj\n"
    b"3 0 obj<</Type/Page/Parent 2 0 R/MediaBox[0 0 300 100]/Contents 4 0 R"
    b"/Resources<</Font<</F<</Type/Font/Subtype/Type1/BaseFont/Helvetica>>>>>>>>endobj\n"
    b"4 0 obj<</Length 41>>stream\nBT /F 12 Tf 20 50 Td (Harbour fees) Tj ET\nendstream endobj\n"
    b"trailer<</Root 1 0 R>>\nstartxref\n0\n%%EOF"
)
BYTES = os.urandom(7 << 20)


def attached(name):
    return f'Content-Disposition: attachment; filename="{name}"'


def blob(content, name):
    made = f"window.URL.createObjectURL(new Blob([{content}]))"
    link = f"{{href: {made}, download: '{name}'}}"
    return f"""<button onclick="Object.assign(document.createElement('a'), {link}).click()">B</button>"""


def late(connection, request):
    time.sleep(1)
    return reply(CSV, "text/csv")


ROUTES = {
    "/csv": reply(CSV, "text/csv", attached("orders.csv")),
    "/japanese": reply("東京".encode("shift_jis"), "text/csv; charset=shift_jis", attached("j.csv")),
    "/fees.pdf": reply(PDF, "application/pdf"),
    "/packed": reply(gzip.compress(b"z" * 9), "text/csv", attached("z.csv"), "Content-Encoding: gzip"),
    "/late.csv": late,
    "/bytes": reply(BYTES, "application/octet-stream", attached("a.bin")),
    "/short": then_close(head("text/csv", attached("s.csv"), "Content-Length: 99") + b"id"),
    "/chunks": then_close(
        head("text/csv", attached("c.csv"), "Transfer-Encoding: chunked") + chunk(b"id")
    ),
    "/huge": then_close(head("text/csv", attached("h.csv"), "Content-Length: 99000000") + b"x" * 9000, pause=9),
}  # fmt: skip


@pytest.fixture(scope="module")
def shared(api, tmp_path_factory):
    folder = tmp_path_factory.mktemp("task")
    (folder / "up").mkdir()
    for name in "ab":
        (folder / "up" / f"{name}.txt").write_text(name * 2)
    with (
        RawSite(ROUTES) as site,
        Browser(**site.settings, timeout_seconds=AMPLE_SECONDS) as browser,
    ):
        logins = Logins(folder / "logins")
        logins.save("app", site.url, username="ada", password=PASSWORD)
        with Task(browser, logins=logins, downloads=folder / "down", uploads=folder / "up") as task:
            task.site, task.folder = site, folder / "down"
            yield task


@pytest.fixture
def task(shared):
    def show(html):
        shared.site.routes["/"] = reply(html)
        return shared.browser_open(shared.site.url)

    shared.show, shared.click = show, lambda html: shared.browser_click(ref(show(html), '"B"'))
    return shared


KEPT = {
    "a link": ("<a href=/csv>B</a>", CSV.encode(), "1,13"),
    "in a new tab": ("<a href=/csv target=_blank>B</a>", CSV.encode(), "1,13"),
    "a POST": ("<form method=post action=/csv><button>B</button></form>", CSV.encode(), "1,13"),
    "a blob": (blob("'id;7'", "b.csv"), b"id;7", "id;7"),
    "a slow link": ("<a download href=/late.csv>B</a>", CSV.encode(), "1,13"),
    "a PDF": ("<a download href=/fees.pdf>B</a>", PDF, "Harbour fees"),
    "packed": ("<a href=/packed>B</a>", b"z" * 9, "zzz"),
    "a charset": ("<a href=/japanese>B</a>", "東京".encode("shift_jis"), "東京"),
    "HTML": (blob("'<script>x</scr' + 'ipt>'", "p.html"), b"<script>x</script>", "<script>x"),
}


@pytest.mark.parametrize("name", KEPT)
def test_a_download_is_listed_once_saved_and_read(task, name):
    html, content, words = KEPT[name]
    result = task.click(html)
    (file,) = result["downloads"]
    assert not result.keys() & {"notices", "tabs"} and '"B"' in result["snapshot"]
    assert (task.folder / file["name"]).read_bytes() == content and file["bytes"] == len(content)
    assert words in task.browser_read(download=file["name"])["text"]
    assert not task.browser_snapshot().keys() & {"downloads", "tabs", "notices"}


@pytest.mark.parametrize(
    ("html", "words"),
    [
        ("<a href=/short>B</a>", "cut off"),
        ("<form method=post action=/chunks><button>B</button></form>", "cut off"),
        ("<a download href=/short>B</a>", "cut off"),
        ("<a download href=/missing>B</a>", "failed"),
        ("<a href=/huge>B</a>", "over 32 MiB"),
        (blob("new Uint8Array(33 << 20)", "big.bin"), "over 32 MiB"),
    ],
)
def test_what_did_not_come_whole_is_not_kept(task, html, words):
    before, writes = set(task.folder.glob("*")), len(task.site.writes)
    results = [task.click(html)]
    if "Blob" in html:  # On a busy machine, so large a one may begin after the click has ended.
        eventually(lambda: results.append(task.browser_snapshot()) or words in str(results))
    notices = [notice for result in results for notice in result.get("notices", [])]
    assert not any("downloads" in result for result in results) and words in " ".join(notices)
    assert set(task.folder.glob("*")) == before and len(task.site.writes) <= writes + 1


@pytest.mark.parametrize("method", ["get", "post"])
def test_a_cut_file_is_not_replaced_by_the_answer_to_a_second_request(task, method):
    start = head("text/csv", attached("once.csv"), "Transfer-Encoding: chunked") + chunk(b"id")
    answers = iter([then_close(start, pause=0.5)])
    task.site.routes["/once"] = lambda *given: next(answers, lambda *_: reply("Expired"))(*given)
    writes = len(task.site.writes)
    result = task.click(f"<form method={method} action=/once><button>B</button></form>")
    assert "downloads" not in result and "downloads" not in task.browser_wait(seconds=1)
    assert len(task.site.writes) == writes + (method == "post")


def test_a_slow_download_is_said_to_be_coming_and_a_later_call_lists_it(task):
    go = []

    def slow(connection, request):
        connection.sendall(
            head("text/csv", attached("slow.csv"), "Content-Length: 9001") + b"x" * 9000
        )
        return eventually(lambda: go) and b"y"

    task.site.routes["/slow"] = slow
    result = task.click("<a href=/slow>B</a>")
    assert "downloads" not in result and "still downloading" in result["notices"][0]
    go.append(True)
    files = eventually(lambda: task.browser_wait(seconds=0.2).get("downloads"))
    assert files == [{"name": "slow.csv", "bytes": 9001}]


def test_an_attachment_that_is_opened_is_shown_and_saved(task):
    named = "Content-Disposition: attachment; filename*=UTF-8''%C3%85r.csv"
    task.site.routes["/year"] = reply(CSV, "text/csv", named)
    result = task.browser_open(task.site.url + "/year")
    assert "1,13" in result["snapshot"] and result["downloads"] == [{"name": "År.csv", "bytes": 15}]
    assert (task.folder / "År.csv").read_text() == CSV
    assert "downloads" not in task.browser_open(task.site.url + "/short")


def test_a_url_that_is_a_file_is_kept_though_it_has_no_text(task):
    result = task.browser_open(task.site.url + "/bytes")
    assert result["code"] == "download" and "not kept" not in result["error"]
    (file,) = result["downloads"]
    assert (task.folder / file["name"]).read_bytes() == BYTES
    assert task.browser_read(download="a.bin")["code"] == "download"
    assert task.browser_read(download="../a.bin")["code"] == "no_such_download"


def test_a_long_file_is_paged_and_searched(task):
    task.click(blob("Array.from({length: 5000}, (_, n) => n + ',row\\n').join('')", "long.csv"))
    first = task.browser_read(download="long.csv", max_chars=6)
    assert first["text"] == "0,row\n"
    assert task.browser_read(download="long.csv", offset=6, max_chars=5)["text"] == "1,row"
    assert task.browser_read(download="long.csv", find="4321,row")["total_matches"] == 1


def test_a_pdf_that_a_page_opens_in_a_new_tab_is_read_there(task):
    script = "fetch('/fees.pdf').then(r => r.blob()).then(f => window.open(window.URL.createObjectURL(f)))"
    result = task.click(f'<button onclick="{script}">B</button>')
    assert "A new tab has opened" in result["notices"][0]
    assert "Harbour fees" in task.browser_tabs(select=1)["snapshot"]
    task.browser_tabs(select=0, close=1)


def test_a_password_is_masked_in_a_files_name_and_text(task):
    task.site.routes["/in"] = reply(f"pw,{PASSWORD}", "text/csv", attached(f"{PASSWORD}.csv"))
    task.site.routes["/home"] = reply("<a href=/in>B</a>")
    task.show(
        "<form method=post action=/home><input name=u><input name=p type=password><button>Go</button></form>"
    )
    result = task.browser_click(ref(task.browser_sign_in("app"), '"B"'))
    assert result["downloads"][0]["name"] == "[password].csv"
    read = task.browser_read(download="[password].csv")
    assert read["text"] == "pw,[password]" and PASSWORD not in json.dumps([result, read])


def test_a_field_that_takes_several_files_gets_several(task):
    told = "onchange='Promise.all([...files].map(f => f.text())).then(all => o.innerText = `Got ${all}.`)'"
    page = task.show(
        f"<input type=file aria-label=M multiple {told}><input type=file aria-label=S {told}><p id=o>"
    )
    several, single = ref(page, '"M"'), ref(page, '"S"')
    assert "Got bb,aa." in task.browser_upload(several, ["b.txt", "a.txt"])["snapshot"]
    assert "Got aa." in task.browser_upload(several, ["a.txt"])["snapshot"]
    assert "Got aa,bb." in task.browser_upload(several, "b.txt")["snapshot"]
    assert "one file" in task.browser_upload(single, ["b.txt", "a.txt"])["error"]
    task.browser_upload(single, "a.txt")
    assert "Got bb." in task.browser_upload(single, "b.txt")["snapshot"]
