"""The book, built once with no network and no engine."""

import functools
import http.server
import re
import shutil
import subprocess
import sys
from urllib.parse import unquote, urlsplit

import pytest
from bs4 import BeautifulSoup
from helpers import CHAPTERS, ROOT
from in_jupyter import page  # noqa: F401
from playwright.sync_api import expect

pytestmark = pytest.mark.xdist_group("book")
BUILD = """
import pathlib, sys
def offline(event, arguments):
    assert event not in ("socket.connect", "socket.getaddrinfo"), arguments
sys.addaudithook(offline)
import book
sys.exit(not book.build(*map(pathlib.Path, sys.argv[1:])))
"""


def build(root, book):
    command = [sys.executable, "-B", "-c", BUILD, root, book]
    return subprocess.run(command, cwd=ROOT / "tools", capture_output=True, text=True)


@pytest.fixture(scope="module")
def book(tmp_path_factory):
    done = build(ROOT, folder := tmp_path_factory.mktemp("out") / "book")
    assert done.returncode == 0, done.stderr
    return folder


@pytest.fixture(scope="module")
def pages(book):
    return {path: BeautifulSoup(path.read_text(), "html.parser") for path in book.rglob("*.html")}


def test_no_link_is_broken_and_nothing_is_loaded_from_outside(book, pages):
    ids = {path: {tag["id"] for tag in soup.select("[id]")} for path, soup in pages.items()}
    for path, soup in pages.items():
        for tag in soup.select("[href], [src]"):
            link = urlsplit(tag.get("href", tag.get("src")))
            if link.scheme or link.netloc:
                assert tag.name == "a" or link.scheme == "data", (path, tag)
                continue
            target = (path.parent / unquote(link.path)).resolve() if link.path else path
            assert target.is_file() and target.is_relative_to(book), (path, tag)
            assert not link.fragment or unquote(link.fragment) in ids[target], (path, tag)
    for sheet in book.rglob("*.css"):
        assert not re.search(r"""(url\(|@import)\s*["']?(https?:)?//""", sheet.read_text()), sheet


def test_every_chapter_and_doc_is_in_the_contents_and_in_the_search(book, pages):
    listed = {link["href"] for link in pages[book / "index.html"].select(".sidebar-tree a")}
    index = (book / "searchindex.js").read_text()
    for path in [*CHAPTERS, *ROOT.glob("docs/*.md"), ROOT / "notebooks/glossary.md"]:
        name = path.relative_to(ROOT).with_suffix("").as_posix()
        assert f"{name}.html" in listed and f'"{name}.html"' in index


def test_a_chapter_has_its_outputs_and_figure_and_its_answers_are_folded(book, pages):
    soup = pages[book / "notebooks/00_start_here.html"]
    assert "secret=42" in "".join(output.text for output in soup.select(".cell_output"))
    assert soup.select("article img[src$='threat-model.svg']")
    folds = [fold.text for fold in soup.select("details:not([open])")]
    for answer in "Three entries.", "www.example.com is not on", "[False, False]":
        assert any(answer in fold for fold in folds)


def test_a_broken_link_fails_the_build_and_the_last_book_is_kept(book, tmp_path):
    (tmp_path / "docs").mkdir()
    (tmp_path / "docs/a.md").write_text("# A")
    (tmp_path / "README.md").write_text("# Top\n\n[a](docs/a.md#no-heading) [b](docs/no-page.md)")
    done = build(tmp_path, shutil.copytree(book / "notebooks", tmp_path / "out"))
    assert done.returncode and "no-heading" in done.stderr and "no-page" in done.stderr
    assert (tmp_path / "out/glossary.html").exists()


def search(tab, site, query):
    tab.goto(f"{site}/index.html")
    tab.get_by_placeholder("Search").fill(query)
    tab.keyboard.press("Enter")
    expect(tab.locator(".search-summary")).to_be_visible()
    return tab.locator("ul.search li")


@pytest.mark.parametrize("served", [False, True], ids=["from files", "served"])
def test_the_search_quotes_a_passage_and_goes_to_it(book, page, serve, served):  # noqa: F811
    files = functools.partial(http.server.SimpleHTTPRequestHandler, directory=book)
    site = f"http://127.0.0.1:{serve(files)}" if served else book.as_uri()
    for query, chapter, quoted in [
        ("Measuring covert CHANNELS?", "11.", "is a covert channel"),  # Prose, in other forms.
        ("peer.createDataChannel", "05.", "peer.setLocalDescription"),  # A code cell.
        ("2130706433 0x7f.1", "04.", "2130706433"),
        ("route.fulfill(response=answer) urljoin", "05.", "route.fulfill"),
    ]:
        result = search(page, site, query).filter(has=page.get_by_role("link", name=chapter)).first
        expect(result.locator(".context")).to_contain_text(quoted)
        result.get_by_role("link").click()
        expect(page.locator(":target")).to_contain_text(quoted)
        expect(page.locator(":target .highlighted").first).to_be_in_viewport()

    result = search(page, site, "every kindness is a channel").first  # In a solution of chapter 11.
    expect(result.locator(".context")).to_have_text("Folded away, under “Solution”.")
    result.get_by_role("link").click()
    expect(page.locator("details:target:not([open])")).to_be_in_viewport()

    for query, said in [("oolong WebRTC", "No section"), (" ", "Type a"), ("[*\\", "No section")]:
        assert not search(page, site, query).count()
        expect(page.locator(".search-summary")).to_contain_text(said)


def test_the_search_shows_markup_as_text_and_finds_a_word_far_down_a_listing(page, tmp_path):  # noqa: F811
    markup, listing = "<img src=x onerror=alert(1)>", "line\n" * 200 + "needle"
    (tmp_path / "docs").mkdir()
    (tmp_path / "CHANGELOG.md").write_text("# Changes")
    (tmp_path / "docs/a.md").write_text(f"# A `{markup}`\n\n`{markup}`\n\n```\n{listing}\n```")
    (tmp_path / "README.md").write_text("# Top")
    done = build(tmp_path, site := tmp_path / "out")
    assert done.returncode == 0, done.stderr
    result = search(page, site.as_uri(), markup)
    expect(result).to_have_text(f"A {markup}{markup}")
    assert not page.locator("article img").count()
    search(page, site.as_uri(), "needle").get_by_role("link").click()
    expect(page.locator(":target .highlighted")).to_be_in_viewport()
