"""Each page of pages.py, through a real browser. They are still, so they share one."""

import html
import re

import pytest
from sample_pages import MAIN, MARKDOWN, TEXT, UNREAD

from harness.browser import Task
from harness.browser.read.gaps import INCOMPLETE

pytestmark = pytest.mark.xdist_group("facts")


@pytest.fixture(scope="module")
def read(running_lab):
    with running_lab.browser() as browser, Task(browser) as task:

        def open_and_read(markup, fragment="", **options):
            assert "error" not in task.browser_open(
                running_lab.serve(f"/facts/{abs(hash(markup))}", markup) + fragment
            )
            return task.browser_read(**{"max_chars": 100_000} | options)

        yield open_and_read


@pytest.mark.parametrize("name", TEXT)
def test_text(read, name):
    markup, text = TEXT[name]
    assert read(markup)["text"] == text


@pytest.mark.parametrize("name", MARKDOWN)
def test_markdown(read, name):
    markup, text = MARKDOWN[name]
    assert read(markup, format="markdown")["text"] == text


@pytest.mark.parametrize("name", MAIN)
def test_main(read, name):
    markup, found, wanted, unwanted = MAIN[name]
    page = read(markup, main=True)
    assert page["main"] == found
    assert [words for words in wanted + unwanted if words in page["text"]] == wanted


@pytest.mark.parametrize("name", UNREAD)
def test_what_was_not_read_is_said(read, name):
    markup, reasons = UNREAD[name]
    assert read(markup).get("incomplete", "") == " ".join(INCOMPLETE[reason] for reason in reasons)


@pytest.mark.parametrize("form", ["text", "markdown"])
def test_the_outline_and_the_fragment_point_at_their_headings(read, form):
    inner = html.escape("<p>😀<h3>Framed</h3>")
    markup = f'<p>😀😀<h1>Top</h1><iframe srcdoc="{inner}"></iframe><h2 id="é x">Limits</h2>{"<p>More." * 20}'
    whole, part = (
        read(markup, format=form)["text"],
        read(markup, "#%C3%A9%20x", format=form, max_chars=20),
    )
    at = [re.match(r"(#+ )?(\w+)", whole[heading["offset"] :])[2] for heading in part["outline"]]
    assert at == [heading["text"] for heading in part["outline"]] == ["Top", "Framed", "Limits"]
    assert (part["offset"], part["total_chars"]) == (part["outline"][2]["offset"], len(whole))
