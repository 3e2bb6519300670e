"""The book, built once with no network and no engine."""

import re
import shutil
import subprocess
import sys
from urllib.parse import unquote, urlsplit

import pytest
from bs4 import BeautifulSoup
from helpers import CHAPTERS, ROOT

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
    ids = {path: {tag["id"] for tag in page.select("[id]")} for path, page in pages.items()}
    for path, page in pages.items():
        for tag in page.select("[href], [src]"):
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
        assert f"{name}.html" in listed and f'"{name}"' in index


def test_a_chapter_has_its_outputs_and_figure_and_its_answers_are_folded(book, pages):
    page = pages[book / "notebooks/00_start_here.html"]
    assert "secret=42" in "".join(output.text for output in page.select(".cell_output"))
    assert page.select("article img[src$='threat-model.svg']")
    folds = [fold.text for fold in page.select("details:not([open])")]
    for answer in "Three entries.", "www.example.com is not on", "[False, False]":
        assert any(answer in fold for fold in folds)


def test_a_broken_link_fails_the_build_and_the_last_book_is_kept(book, tmp_path):
    (tmp_path / "docs").mkdir()
    (tmp_path / "docs/a.md").write_text("# A")
    (tmp_path / "README.md").write_text("# Top\n\n[a](docs/a.md#no-heading) [b](docs/no-page.md)")
    done = build(tmp_path, shutil.copytree(book / "notebooks", tmp_path / "out"))
    assert done.returncode and "no-heading" in done.stderr and "no-page" in done.stderr
    assert (tmp_path / "out/glossary.html").exists()
