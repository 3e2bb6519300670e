"""Files that are not pages, undeclared encodings, and saying what was not seen."""

import gzip
import io
import json

import pytest
from helpers import Hello, harness
from PIL import Image

from harness import Browser
from harness.browser import Task
from harness.lab import Reply, redirect

pytestmark = pytest.mark.xdist_group("files")


def typed(body, kind, **headers):
    return Reply(
        body, headers={"Content-Type": kind, **{k.replace("_", "-"): v for k, v in headers.items()}}
    )


def script(code, body=""):
    return f"<body>{body}<script>const say = (t) => document.body.append(t); {code}</script>"


def pdf(*pages, trailer=""):
    """Each page is a PDF drawing. The parser rebuilds the missing index."""
    kids = " ".join(f"{3 + 2 * n} 0 R" for n in range(len(pages)))
    objects = ["<</Type/Catalog/Pages 2 0 R>>", f"<</Type/Pages/Kids[{kids}]/Count {len(pages)}>>"]
    font = "/Resources<</Font<</F<</Type/Font/Subtype/Type1/BaseFont/Helvetica>>>>>>"
    for number, drawing in enumerate(pages):
        objects.append(
            f"<</Type/Page/Parent 2 0 R/MediaBox[0 0 400 200]/Contents {4 + 2 * number} 0 R{font}>>"
        )
        objects.append(f"<</Length {len(drawing)}>>\nstream\n{drawing}\nendstream")
    body = "".join(f"{n} 0 obj\n{content}\nendobj\n" for n, content in enumerate(objects, 1))
    return f"%PDF-1.4\n{body}trailer\n<</Root 1 0 R{trailer}>>\n%%EOF\n"


def words(text):
    return f"BT /F 12 Tf 20 100 Td {text} ET"


def scan():
    Image.new("L", (40, 40)).save(data := io.BytesIO(), "pdf")
    return data.getvalue()


PICTURE = "400 0 0 200 0 0 cm BI /W 1 /H 1 /BPC 8 /CS /G ID x EI"
POWER = "(It holds 10) Tj /F 8 Tf 4 Ts (6) Tj /F 12 Tf 0 Ts ( litres, or 250.) Tj"
TWO_PAGES = pdf(words("(<b>One</b> &amp;) Tj"), words(POWER))
TWO_PAGES_TEXT = "[Page 1]\n<b>One</b> &amp;\n[Page 2]\nIt holds 10^6 litres, or 250."
LOCK = f"/ID[<00><00>]/Encrypt<</Filter/Standard/V 1/R 2/P -4/O<{'11' * 32}>/U<{'22' * 32}>>>"
CSV = 'name,note\n"Crème, 5 €",<b>\n'
FILES = {
    "pdf": (typed(TWO_PAGES, "application/pdf"), TWO_PAGES_TEXT),
    "attached-pdf": (
        typed(
            TWO_PAGES,
            "application/octet-stream",
            Content_Disposition='attachment; filename="a.PDF"',
        ),
        TWO_PAGES_TEXT,
    ),
    "csv": (typed(CSV, "text/csv", Content_Disposition="attachment"), CSV),
    "gzip-csv": (typed(gzip.compress(CSV.encode()), "text/csv", Content_Encoding="gzip"), CSV),
    "latin-csv": (typed("é;ü".encode("latin-1"), "text/csv; charset=ISO-8859-1"), "é;ü"),
    "utf-16-csv": (typed(CSV.encode("utf-16"), "text/csv"), CSV),
    "yaml": (typed("a:\n  - é\n", "application/x-yaml"), "a:\n  - é\n"),
    "notes.md": (typed("# é\n*b*", "application/octet-stream"), "# é\n*b*"),
    "attached-json": (
        typed('{"a": "é"}', "application/json", Content_Disposition="attachment"),
        '{"a": "é"}',
    ),
    "attached-html": (
        typed("<script>document.write(1)</script>", "text/html", Content_Disposition="attachment"),
        "<script>document.write(1)</script>",
    ),
    "utf-8": (typed("<p>Crème — 5 €", "text/html"), "Crème — 5 €"),
    "utf-8-late": (typed(f"<!--{' ' * 300_000}--><p>é", "text/html"), "é"),
    "utf-8-text": (typed("日本語", "text/plain"), "日本語"),
    "utf-8-css": (typed("/* é */", "text/css"), "/* é */"),
    "utf-8-no-type": (typed("<html><p>é", ""), "é"),
    "utf-8-frame": (Reply("<iframe src=/file/utf-8-inner></iframe>"), "é"),
    "not-utf-8": (typed("<p>Crème brûlée".encode("latin-1"), "text/html"), "Crème brûlée"),
    "declared": (typed("<meta charset=windows-1252><p>é", "text/html"), "Ã©"),
    "redirected": (redirect("/file/redirected-csv"), CSV),
}


@pytest.fixture(scope="module")
def task(running_lab):
    running_lab.serve("/file/utf-8-inner", typed("<p>é", "text/html"))
    running_lab.serve("/file/redirected-csv", FILES["csv"][0])
    running_lab.serve("/never", Reply(delay=600))
    with running_lab.browser() as browser, Task(browser) as made:
        yield made


@pytest.mark.parametrize("name", FILES)
def test_a_file_gives_its_text(lab, task, name):
    reply, text = FILES[name]
    assert task.browser_open(lab.serve(f"/file/{name}", reply)).get("status") == 200
    page = task.browser_read()
    assert (page["text"], page.get("incomplete")) == (text, None)


@pytest.mark.parametrize(
    ("reply", "code"),
    [
        (typed(scan(), "application/pdf"), "pdf_no_text"),
        (typed(pdf(words("(a) Tj"), trailer=LOCK), "application/pdf"), "pdf_locked"),
        (typed("<p>Sign in first", "application/pdf"), "pdf_broken"),
        (
            Reply(bytes(1 << 20), headers={"Content-Type": "application/pdf"}, repeat=33),
            "too_large",
        ),
        (typed(b"PK\3\4\0\0", "application/zip"), "file_broken"),
        (typed(CSV, "text/csv", Content_Length="999"), "connection_failed"),
        (typed("9\r\n<p>half", "text/html", Transfer_Encoding="chunked"), "connection_failed"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_file_that_cannot_be_read_says_why(lab, task, reply, code):
    page = task.browser_open(lab.serve("/file/bad", reply))
    assert page.get("code", page) == code


def test_a_pdf_in_a_read_has_its_pages_as_fragments_and_owns_up_to_a_scanned_one(lab, browser):
    url = lab.serve(
        "/mixed", typed(pdf(words("(First) Tj"), words("(Second) Tj"), PICTURE), "application/pdf")
    )
    page = browser.browse_page(url + "#page=2")
    assert page["text"].startswith("[Page 2]\nSecond") and "pictures" in page["incomplete"]


FAR = "<div style='height:5000px'></div>"
FEED = "let n = 0; new IntersectionObserver(([e]) => { if (e.isIntersecting && n < MOST) end.insertAdjacentHTML('beforebegin', `<p style='height:2000px'>item${++n}`) }).observe(end)"
STORY = "<p>" + "An ordinary story. " * 30 + "</p>"


@pytest.mark.parametrize(
    ("page", "holds", "flag"),
    [
        (
            script(
                "new IntersectionObserver(([e]) => e.isIntersecting && setTimeout(() => mid.append('lazy'), 300)).observe(mid)",
                f"a{FAR}<div id=mid style='height:9px'></div>{FAR}z",
            ),
            "a\nlazy\nz",
            "",
        ),
        (
            script(
                "addEventListener('scroll', () => { if (scrollY > 3000) end.textContent = 'lazy' })",
                f"{FAR}<p id=end>",
            ),
            "lazy",
            "",
        ),
        (
            script(
                "r.onscroll = () => { if (r.scrollTop > 3000) end.textContent = 'lazy' }",
                f"<div id=r style='height:99vh;overflow:auto'>{STORY}<p style='margin-top:4000px' id=end>.</div>",
            ),
            "lazy",
            "",
        ),
        (script(FEED.replace("MOST", "3"), f"{FAR}<div id=end>.</div>"), "item3", ""),
        (script(FEED.replace("MOST", "999"), f"{FAR}<div id=end>.</div>"), "item3", "scrolled"),
        (
            script(
                "h.attachShadow({mode: 'closed'}).innerHTML = 'in <slot></slot> side'",
                "<div id=h>the</div>",
            ),
            "in the side",
            "",
        ),
        (script("fetch('/never')", STORY), "story", "wait ran out"),
        (
            script("setTimeout(() => (p.textContent = 'Done'), 20_000)", "<p id=p>Loading"),
            "Loading",
            "wait ran out",
        ),
        (script("setInterval(say, 200, ' more')", STORY), "more", "wait ran out"),
        (
            script(
                "setInterval(() => (p.textContent = new Date().toTimeString()), 1000); setTimeout(() => fetch('/'), 9000)",
                "<p id=p></p>" + STORY,
            ),
            "story",
            "",
        ),
    ],
    ids=[
        "observer",
        "scroll",
        "inner scroll",
        "feed",
        "endless feed",
        "closed root",
        "request",
        "late timer",
        "growing",
        "clock",
    ],
)
def test_what_is_hard_to_reach_is_read_or_flagged(lab, task, browser, page, holds, flag):
    read = browser.browse_page(lab.serve("/hard", page))
    assert (
        holds in read["text"]
        and flag in read.get("incomplete", "")
        and bool(flag) == ("incomplete" in read)
    )


def test_the_operator_sets_the_user_agent_and_the_language(api, serve, tmp_path):
    class Mirror(Hello):
        def do_GET(self):
            self.send_response(200)
            self.send_header("Content-Type", "text/html")
            self.end_headers()
            sent = f"{self.headers['User-Agent']}|{self.headers['Accept-Language']}|"
            self.wfile.write(
                script(
                    "say([navigator.userAgent, navigator.language, 0.5.toLocaleString()].join('|'))",
                    sent,
                ).encode()
            )

    host, wanted = (
        f"localhost:{serve(Mirror)}",
        "Reader/1 (a b)|de-DE,en|Reader/1 (a b)|de-DE|0,5",
    )
    (policy := tmp_path / "p.toml").write_text(
        f'version = 1\nallow = ["{host}"]\nlanguage = "de-DE, en"'
    )
    done = harness(
        "browse",
        f"http://{host}/",
        "--policy",
        policy,
        "--user-agent",
        "Reader/1 (a b)",
        "--json",
        "--find",
        "READER",
    )
    assert (json.loads(done.stdout)["text"], json.loads(done.stdout)["total_matches"]) == (
        wanted,
        2,
    )
    with Browser.from_policy(policy, user_agent="Reader/1 (a b)") as browser, Task(browser) as task:
        task.browser_open(f"http://{host}/")
        assert task.browser_read()["text"] == wanted


def test_a_file_that_never_ends_leaves_the_task_usable(lab):
    endless = Reply("a,b\n", headers={"Content-Type": "text/csv"}, repeat=None, pause=0.2)
    with lab.browser(timeout_seconds=4) as browser, Task(browser) as task:
        assert task.browser_open(lab.serve("/endless", endless))["code"] == "timeout"
        assert task.browser_open("approved.test")["title"] == "Approved site"


def test_a_pdf_loses_the_words_that_leave_no_mark(lab, browser):
    hidden = pdf(
        words("1 g (white) Tj"),
        words("3 Tr (undrawn) Tj"),
        words("/F 1 Tf (tiny words in a row that is long enough) Tj"),
        words("900 0 Td (outside) Tj"),
        words("(covered) Tj") + " 1 g 0 0 400 200 re f",
        "0 0 400 200 re f " + words("(black) Tj 1 g 0 40 Td (Shown) Tj"),
    )
    url = lab.serve("/hidden.pdf", typed(hidden, "application/pdf"))
    unseen = {"white", "undrawn", "tiny", "outside", "covered", "black"}
    with lab.browser(hidden_text="keep") as keeping:
        assert unseen <= set(keeping.browse_page(url)["text"].split())
    page = browser.browse_page(url)
    assert set(page["text"].split()) & {*unseen, "Shown"} == {"Shown"} and page["hidden_chars"]
