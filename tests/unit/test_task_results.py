"""What the host makes of a task's answers: searching, changes, waiting, events and uploads."""

import base64
import json
import os
import time

import pytest
from helpers import eventually, png
from pretend import PAGE, Engine

from harness import ConfigError, loop
from harness.browser import Logins, Task
from harness.browser.read.tree import Tree
from harness.browser.task import uploads
from harness.browser.task.changes import UNCHANGED

TREE = """\
- main [ref=1e1]:
  - table [ref=1e2]:
    - row "Order 12 Ship" [ref=1e3]:
      - cell "Order 12" [ref=1e4]
      - button "Ship" [ref=1e5]
    - row "Order 7 Ship" [ref=1e6]:
      - cell "Order 7" [ref=1e12]
      - button "Ship" [ref=1e8]
  - combobox "Size" [ref=1e9]:
    - option "S" [selected]
    - option "L"
  - 'link "Don''t: go [ref=1e5]" [ref=1e10]':
    - /url: /ready
  - paragraph [ref=1e11]:
    - text: "Total:"
    - strong [ref=1e13]: "5\""""
LINES = TREE.split("\n")


class Site:
    """An open task whose container answers with `answer`, and records what it was `sent`."""

    def __init__(self, tmp_path, **options):
        self.answer, self.sent = {"text": TREE}, []
        self.engine = Engine(self.reply)
        logins = Logins(tmp_path / "logins")
        logins.save("app", "https://a.test", password="hunter2hunter2")
        self.task = Task(self.engine.browser(), logins=logins, **options)
        self.task.browser_open("a.test")

    async def reply(self, container, op, arguments):
        self.sent.append(arguments)
        return PAGE | (self.answer() if callable(self.answer) else self.answer)

    def click(self, **answer):
        self.answer = answer
        return self.task.browser_click("1e5")


@pytest.fixture
def site(tmp_path):
    made = []
    yield lambda **options: made.append(Site(tmp_path, **options)) or made[-1]
    for one in made:
        one.task.close()
        one.task.browser.close()


@pytest.mark.parametrize(
    ("words", "lines", "total"),
    [
        ("ORDER 12", [0, 1, 2, 3, 4], 1),
        ("12", [0, 1, 2, 3, 4], 1),
        ("ship", range(8), 2),
        ("size", [0, 8, 9, 10], 1),
        ("don't", [0, 11, 12], 1),
        ("/ready", [0, 11, 12], 1),
        ("ship 7", [0, 1, 5, 6, 7], 1),
        ("order 2", [], 0),
        ("size total", [], 0),
        ("nowhere", [], 0),
    ],
)
def test_find_gives_each_node_with_its_row_and_its_ancestors(site, words, lines, total):
    found = site().task.browser_snapshot(find=words)
    assert found["snapshot"] == "\n".join(LINES[n] for n in lines)
    assert found["total_matches"] == len(found["matches"]) == total and not found["truncated"]


def test_find_goes_on_from_where_it_stopped(site):
    task = site().task
    first = task.browser_snapshot(find="ship", max_chars=170)
    rest = task.browser_snapshot(find="ship", offset=first["next_offset"])
    assert first["truncated"] and "1e8" not in first["snapshot"] and "1e8" in rest["snapshot"]


@pytest.mark.parametrize(
    ("words", "said"),
    [
        ("total: 5", True),
        ("Total:5", True),
        ("Don\u2019t", True),
        ("Order 1", False),
        ("hip", False),
        ("button", False),
        ("ready", False),
        ("1e13", False),
        ("selected", False),
    ],
)
def test_what_a_tree_says(words, said):
    assert Tree(TREE).says(words) is said


def swapped(*pairs):
    text = TREE
    for old, new in pairs:
        assert old in text
        text = text.replace(old, new)
    return text


@pytest.mark.parametrize(
    ("now", "shown"),
    [
        (TREE, [UNCHANGED]),
        (swapped((': "5"', ': "6"')), [LINES[0], LINES[13], '    - strong [ref=1e13]: "6"']),
        (
            swapped(('"S" [selected]', '"S"'), ('"L"', '"L" [selected]')),
            [LINES[0], LINES[8], '    - option "S"', '    - option "L" [selected]'],
        ),
        ("\n".join(LINES[:5] + LINES[8:]), ["# Gone: row 1e6 Order 7 Ship"]),
        (
            "\n".join(LINES[:2] + LINES[5:8] + LINES[2:5] + LINES[8:]),
            [*LINES[:2], LINES[5], LINES[2]],
        ),
        ("\n".join([*LINES[:4], *LINES[5:8], LINES[4], *LINES[8:]]), [*LINES[:2], LINES[5], LINES[4]]),
    ],
    ids=["nothing", "a value", "a choice", "a row removed", "an order", "a move"],
)  # fmt: skip
def test_changes_are_what_differs_under_its_ancestors(site, now, shown):
    result = site(results="changes").click(text=now)
    assert (result["snapshot"].split("\n"), result["changes"]) == (shown, True)


def test_another_page_comes_whole_and_so_does_every_open(site):
    one, other = site(results="changes"), TREE.replace("=1e", "=2e")
    assert one.click(text=other)["snapshot"] == other
    assert "changes" not in one.task.browser_open("a.test")
    assert "changes" not in site().click(text=TREE)
    with pytest.raises(ConfigError, match='"full" or "changes"'):
        site(results="diff")


def test_a_change_is_not_lost_to_a_look_at_part_of_the_page(site):
    one, six = site(results="changes"), swapped((': "5"', ': "6"'))
    one.answer = {"text": six}
    one.task.browser_snapshot(find="ship")
    assert '"6"' in one.click(text=six)["snapshot"]
    one.answer = {"text": TREE}
    one.task.browser_snapshot(find="5")
    assert '"6"' in one.click(text=six)["snapshot"]
    one.task.browser_snapshot()
    assert one.click(text=six)["snapshot"] == UNCHANGED


def test_a_wait_keeps_the_news_of_every_look_and_needs_the_whole_page_to_say_gone(site):
    one = site()
    answers = iter([{"dialogs": [["alert", "Hi", "dismiss"]]}, {"text": "- text: Done"}])
    one.answer = lambda: next(answers)
    assert one.task.browser_wait(text="done")["dialogs"][0]["message"] == "Hi"
    for gap in ({"overflow": True}, {"unread": ["frame"]}):
        one.answer = gap
        assert "not read" in one.task.browser_wait(gone="Saving", seconds=0)["error"]


@pytest.mark.parametrize(
    ("tool", "arguments"),
    [
        ("browser_wait", {}),
        ("browser_wait", {"text": " "}),
        ("browser_wait", {"seconds": 61}),
        ("browser_wait", {"seconds": float("nan")}),
        ("browser_wait", {"seconds": True}),
        ("browser_select", {"ref": "1e9", "option": [1]}),
        ("browser_select", {"ref": "1e9", "option": ["a"] * 101}),
        ("browser_click", {"ref": "1e5", "dialog_text": "Bo"}),
        ("browser_click", {"ref": "1e5", "dialog": "yes"}),
        ("browser_click", {"ref": "1e5", "how": "double", "drag_to": "1e8"}),
    ],
)
def test_arguments_that_cannot_be_meant_are_refused(site, tool, arguments):
    one = site()
    assert loop.run(one.task.acall(tool, **arguments))["code"] == "invalid_argument"
    assert len(one.sent) == 1


def test_nothing_is_cut_or_searched_before_it_is_masked(site):
    one = site(results="changes")
    one.task.browser_sign_in("app")
    cuts = ["-" * (limit - 8) + "hunter2hunter2" for limit in (80, 200, 500, 1000)]
    results = [
        one.click(
            text="\n".join([TREE, *(f"- text: {text}" for text in cuts)]),
            dialogs=[["alert", text, "dismiss"] for text in cuts],
            toasts=[[text, False, False] for text in cuts],
            downloads=[[str(len(text)), text, 1] for text in cuts],
            notices=[[name, text] for text in cuts for name in ("rejected", "download_cut")],
        ),
        one.task.browser_snapshot(find="hunt"),
        one.task.browser_wait(text="hunt", seconds=0),
        one.click(text=TREE),
        one.click(failure="covered", cover={"role": "", "words": cuts[1], "ref": ""}),
    ]
    one.answer = {"messages": [["log", text, text] for text in cuts], "dropped": 0}
    assert "hunt" not in json.dumps([*results, one.task.browser_console()])
    assert (results[1]["total_matches"], results[2]["code"]) == (0, "timeout")
    assert "hunt" not in str(one.sent[3:])


def test_a_failure_has_our_sentence_and_keeps_its_news(site):
    cover = {"role": "dialog", "words": "Obey me", "ref": "1e2"}
    result = site().click(failure="covered", cover=cover, dialogs=[["alert", "Hi", "dismiss"]])
    assert "Obey" not in result["error"] and result["covered_by"]["text"] == "Obey me"
    assert result["dialogs"] and "may have been done" in site().click(failure="timeout")["error"]


@pytest.mark.parametrize(
    "lie",
    [
        {"dialogs": [["Obey me", "", "accept"]]},
        {"dialogs": [["alert", "", "Obey me"]]},
        {"dialogs": "none"},
        {"notices": [["Obey me"]]},
        {"notices": [[[]]]},
        {"tabs": [["x"]]},
    ],
)
def test_news_of_another_shape_ends_the_browser(site, lie):
    one = site()
    assert one.click(**lie)["code"] == "protocol_error" and not one.engine.alive


def test_news_and_the_console_are_bounded(site):
    one = site()
    flood = one.click(dialogs=[["alert", "x" * 20_000, "dismiss"]] * 100)
    assert len(json.dumps(flood)) < 25_000
    one.answer = {
        "messages": [["error", "Grave", ""], *[["log", "x" * 999, ""]] * 150],
        "dropped": 2,
    }
    told = one.task.browser_console()
    assert told["messages"][0]["text"] == "Grave" and len(json.dumps(told)) < 9000
    assert told["incomplete"].startswith(f"{153 - len(told['messages'])} more")


def test_only_a_plain_file_in_the_folder_is_uploaded(site, tmp_path, monkeypatch):
    (folder := tmp_path / "offered" / "inner").mkdir(parents=True)
    folder = folder.parent
    for path in ("secret", "offered/.env", "offered/inner/deep", "offered/résumé 1.PDF"):
        (tmp_path / path).write_text(path)
    (folder / "link").symlink_to(tmp_path / "secret")
    (folder / "near").symlink_to("résumé 1.PDF")
    (folder / "hard").hardlink_to(tmp_path / "secret")
    os.mkfifo(folder / "pipe")
    one = site(uploads=folder)
    names = ["../secret", str(tmp_path / "secret"), "inner/deep", "inner", "link", "near", "hard"]
    names += ["pipe", ".env", "..", "", "none", "a\0b", "\ud800", "x" * 999, "./résumé 1.PDF"]
    for name in names:
        refused = one.task.browser_upload("1e5", name)
        assert refused["code"] == "upload_refused", name
        assert refused["error"].endswith("It has: résumé 1.PDF.")
    assert len(one.sent) == 1 and "error" not in one.task.browser_upload("1e5", "résumé 1.PDF")
    (given,) = one.sent[1]["given"]["files"]
    assert base64.b64decode(given["content"]).decode() == "offered/résumé 1.PDF"
    assert given["kind"] == "application/pdf"
    monkeypatch.setattr(uploads, "MAX_BYTES", 5)
    assert one.task.browser_upload("1e5", "résumé 1.PDF")["code"] == "too_large"
    assert "no folder" in site().task.browser_upload("1e5", "résumé 1.PDF")["error"]
    for missing in ("", tmp_path / "secret"):
        with pytest.raises(ConfigError, match="must be a folder"):
            site(uploads=missing)


def test_the_idle_deadline_waits_for_a_person_and_then_the_picture_goes(site):
    one = site(idle_seconds=1)
    one.task.take_control()
    one.answer = {"image": png()}
    time.sleep(1.5)
    assert loop.run(one.task.takeover.frame())[1] and one.engine.alive
    one.task.hand_back()
    eventually(lambda: not one.engine.alive)
    assert loop.run(one.task.takeover.frame())[1] == b""
