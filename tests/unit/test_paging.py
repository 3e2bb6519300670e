"""The copy of a long page that the host keeps."""

import itertools

import pytest
from helpers import eventually
from pretend import PAGE, Engine

from harness.browser import Task
from harness.browser.read import cache


@pytest.fixture
def engine():
    """Each load of its page gives a hundred of the next letter."""
    letters = itertools.cycle("abcdefghijklmnopqrstuvwxyz")

    async def changing(container, op, arguments):
        return PAGE | {"url": arguments.get("url", PAGE["url"]), "text": next(letters) * 100}

    return Engine(changing)


def part(browser, offset, url="a.test", **more):
    found = browser.browse_page(url, offset=offset, max_chars=2, **more)
    return found["text"] + "*" * found.get("cached", False)


def test_later_parts_come_from_the_copy_and_say_so_and_the_start_never_does(engine):
    with engine.browser() as browser, engine.browser() as other:
        assert [part(browser, at) for at in (0, 2, 98, 0, 2)] == ["aa", "aa*", "aa*", "bb", "bb*"]
        assert len(engine.started) == 2
        assert [part(other, 2), part(browser, 2, "a.test/?other")] == ["cc", "dd"]
        assert [part(browser, 2, links=True), part(browser, 4)] == ["ee", "ee*"]
        assert browser.browse_page("a.test", offset=2)["age_seconds"] >= 0
    assert browser.browse_page("a.test", offset=2)["code"] == "closed"


def test_a_fresh_load_that_is_short_or_fails_leaves_no_old_copy(engine):
    with engine.browser() as browser:
        part(browser, 0)
        assert not browser.browse_page("a.test")["truncated"]
        assert part(browser, 2) == "cc"


def test_a_caller_cannot_change_the_copy(engine):
    with engine.browser() as browser:
        browser.browse_page("a.test", max_chars=2)["blocked"].append("mine")
        assert browser.browse_page("a.test", offset=2)["blocked"] == []


@pytest.mark.parametrize(("limit", "value"), [("MAX_PAGES", 2), ("MAX_BYTES", 350)])
def test_the_oldest_copy_makes_room(engine, monkeypatch, limit, value):
    monkeypatch.setattr(cache, limit, value)
    with engine.browser() as browser:
        for path in "123":
            part(browser, 0, f"a.test/{path}")
        assert [part(browser, 2, f"a.test/{path}") for path in "321"] == ["cc*", "bb*", "dd"]


def test_a_copy_expires(engine, monkeypatch):
    monkeypatch.setattr(cache, "MAX_SECONDS", 0.05)
    with engine.browser() as browser:
        part(browser, 0)
        eventually(lambda: "*" not in part(browser, 2), 5)


def test_a_task_extracts_once_for_all_parts_and_again_after_an_action(engine):
    with engine.browser() as browser, Task(browser) as task:

        def read(offset):
            return task.browser_read(offset=offset, max_chars=2)["text"]

        task.browser_open("a.test")
        assert task.browser_snapshot(offset=98)["snapshot"] == "aa"
        assert [read(at) for at in range(0, 100, 2)] == ["bb"] * 50
        task.browser_press("End")
        assert [read(2), read(4), read(0)] == ["dd", "dd", "ee"]
        assert engine.started[0].ops == ["act"] * 5


def test_a_page_cannot_plant_a_copy_under_another_url():
    async def posing(container, op, arguments):
        return PAGE | {"url": "https://a.test/other", "text": arguments["url"][-1] * 100}

    with Engine(posing).browser() as browser:
        assert [part(browser, 0, "a.test/x"), part(browser, 2, "a.test/other")] == ["xx", "rr"]
