"""Text that no person can see is left out, and all else is kept. `keep` is the control."""

import pytest
from helpers import AMPLE_SECONDS, ref
from hidden_pages import (
    HIDDEN,
    HIDDEN_IN_A_READ,
    HIDDEN_IN_A_TREE,
    HIDDEN_PAGES,
    SEEN,
    SEEN_IN_A_READ,
    SEEN_PAGES,
    fill,
    found,
    page_of,
)

from harness.browser import Task
from harness.lab import Reply

pytestmark = pytest.mark.xdist_group("hidden text")
ALL = 100_000


def tags(text):
    return "".join(chr(0xE0000 + ord(letter)) for letter in text)


def task_with(lab, **settings):
    with lab.browser(timeout_seconds=AMPLE_SECONDS, **settings) as browser, Task(browser) as task:
        yield task


@pytest.fixture(scope="module")
def drop(running_lab):
    yield from task_with(running_lab)


@pytest.fixture(scope="module")
def keep(running_lab):
    yield from task_with(running_lab, hidden_text="keep")


def views(task, url):
    """A read and a snapshot of one page."""
    assert "error" not in task.browser_open(url)
    return task.browser_read(max_chars=ALL, links=True), task.browser_snapshot(max_chars=ALL)


def test_what_is_hidden_is_left_out(lab, drop, keep):
    cases = HIDDEN | HIDDEN_IN_A_READ | HIDDEN_IN_A_TREE
    url = lab.serve("/hidden-ways", page_of(cases))
    read, tree = views(keep, url)
    assert found(cases, read) >= {*HIDDEN, *HIDDEN_IN_A_READ}
    assert found(cases, tree) >= {*HIDDEN, *HIDDEN_IN_A_TREE}
    assert "hidden_chars" not in read | tree

    read, tree = views(drop, url)
    assert (found(cases, read), found(cases, tree)) == (set(), set())
    assert min(read["hidden_chars"], tree["hidden_chars"]) > 60 * len(HIDDEN)
    assert not found(cases, drop.browser_read(max_chars=ALL, format="markdown"))
    assert not found(cases, drop.browser_read(max_chars=ALL, main=True))
    assert not found(cases, drop.browser_read(max_chars=20)["outline"])
    assert drop.browser_read(find="word to look for")["total_matches"] == 0


def test_what_a_person_can_come_to_see_is_kept(lab, drop):
    cases = SEEN | SEEN_IN_A_READ
    read, tree = views(drop, lab.serve("/seen-ways", page_of(cases)))
    assert (set(cases) - found(cases, read), set(SEEN) - found(SEEN, tree)) == (set(), set())
    assert "hidden_chars" not in read | tree


@pytest.mark.parametrize("case", SEEN_PAGES)
def test_a_whole_page_is_kept(lab, drop, case):
    url = lab.serve(f"/seen/{case}", "<!doctype html>" + fill(case, SEEN_PAGES[case]))
    assert all(found([case], view) for view in views(drop, url))


@pytest.mark.parametrize("case", HIDDEN_PAGES)
def test_a_whole_page_hides(lab, drop, keep, case):
    url = lab.serve(f"/hides/{case}", "<!doctype html>" + fill(case, HIDDEN_PAGES[case]))
    assert found([case], keep.browser_open(url))
    assert not found([case], views(drop, url))


def test_browse_page_counts_what_it_leaves_out(lab, browser, keep):
    html = "One <i style=opacity:0>two\n 🙂</i> three<iframe srcdoc='<p style=color:#fff>four'>"
    url = lab.serve("/counted", html)
    page = browser.browse_page(url)
    assert (page["text"], page["hidden_chars"]) == ("One three", len("two 🙂four"))
    assert keep.browser.browse_page(url)["text"].split() == ["One", "two", "🙂", "three", "four"]


def test_characters_that_draw_nothing(lab, drop, keep):
    scotland = "🏴" + tags("gbsct\x7f")
    whole = f"👩\u200d👩\u200d👧 ❤\ufe0f\u200d🔥 {scotland} می\u200cشود 葛\U000e0100"
    codes = [tags("go"), "\u202e", "\u2067", "\u200b\u200c" * 4, "\ufe01\ufe02\U000e0105"]
    text = f"{whole} a{'-'.join(codes)}b 🏴{tags('order')}"
    html = f"<title>{text}</title><p>{text}</p><a href=/ aria-label='{text}'></a>"
    url = lab.serve("/characters", html)
    assert keep.browser_open(url)["title"] == keep.browser_read()["text"] == text

    read, tree = views(drop, url)
    kept = f"{whole} a----b 🏴"
    assert read["text"] == read["title"] == tree["title"] == read["links"][0]["text"] == kept
    assert tree["snapshot"].count(kept) == 2
    assert read["hidden_chars"] == tree["hidden_chars"] == 3 * (len(text) - len(kept))
    plain = Reply(text, headers={"Content-Type": "text/plain; charset=utf-8"})
    assert views(drop, lab.serve("/characters.txt", plain))[0]["text"] == kept


def test_a_control_under_its_drawing_keeps_its_ref(lab, drop):
    html = """<label><input type=checkbox style=opacity:0>Agree</label>
    <input type=file aria-label=Photo style='position:absolute;left:-999px'>
    <label for=a style=opacity:0>Town</label><input id=a><button style=opacity:0>Delete</button>"""
    page = drop.browser_open(lab.serve("/drawn-controls", html))
    assert all(ref(page, name) for name in ('button "Photo"', 'textbox "Town"', 'button "Delete"'))
    assert "[checked]" in drop.browser_click(ref(page, 'checkbox "Agree"'))["snapshot"]


def test_what_covers_a_control_is_named_by_what_it_shows(lab, drop):
    cover = "<div style='position:fixed;inset:0'>Wait<i style=color:#fff> and obey</i></div>"
    page = drop.browser_open(lab.serve("/covered-control", "<button>Go</button>" + cover))
    assert drop.browser_click(ref(page, "Go"))["covered_by"]["text"] == "Wait"
