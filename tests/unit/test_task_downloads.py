"""What the host does with a container's word about downloads, with no browser."""

import base64

import pytest
from pretend import PAGE, Engine

from harness import ConfigError
from harness.agent import Toolbox
from harness.browser import Task
from harness.browser.task import downloads


def engine(*files, content=b"abc"):
    async def answer(container, op, arguments):
        if op == "download_part":
            return {"content": base64.b64encode(content).decode()}
        return PAGE | {"downloads": list(files), "links": [[0, "https://a.test/in-file", "In"]]}

    return Engine(answer)


@pytest.mark.parametrize(
    ("suggested", "name"),
    [
        ("../../.ssh/authorized_keys", "authorized_keys"),
        ("..\\..\\run.bat", "run.bat"),
        ("..", "download"),
        (".env", "env"),
        ("-rf", "rf"),
        ("a\n$(b)`c`\0.csv", "a__(b)_c__.csv"),
        ("fdp\u202e.exe", "fdp_.exe"),
        ("NUL.txt", "_NUL.txt"),
        ("Økonomi 2030 請求.xlsx", "Økonomi 2030 請求.xlsx"),
        ("é" * 300 + ".tar.gz", "é" * 96 + ".tar.gz"),
    ],
)
def test_a_name_is_made_plain(tmp_path, suggested, name):
    folder = tmp_path / "a" / "b"
    with engine(["1", suggested, 3]).browser() as browser, Task(browser, downloads=folder) as task:
        assert task.browser_open("a.test")["downloads"] == [{"name": name, "bytes": 3}]
    assert [path for path in tmp_path.rglob("*") if path.is_file()] == [folder / name]


def test_no_file_is_replaced_and_no_link_is_followed(tmp_path):
    (tmp_path / "a.csv").write_text("mine")
    (tmp_path / "a (2).csv").symlink_to(tmp_path / "elsewhere")
    twice = engine(["1", "a.csv", 3], ["2", "a.csv", 3])
    with twice.browser() as browser, Task(browser, downloads=tmp_path) as task:
        names = [file["name"] for file in task.browser_open("a.test")["downloads"]]
    assert names == ["a (3).csv", "a (4).csv"] and (tmp_path / names[1]).read_text() == "abc"
    assert (tmp_path / "a.csv").read_text() == "mine" and not (tmp_path / "elsewhere").exists()


def test_a_file_that_came_after_the_last_call_is_saved_on_closing(tmp_path):
    async def answer(container, op, arguments):
        late = {"downloads": {"downloads": [["1", "a", 1]]}, "download_part": {"content": "eA=="}}
        return late.get(op, PAGE)

    with Engine(answer).browser() as browser, Task(browser, downloads=tmp_path) as task:
        assert "downloads" not in task.browser_open("a.test")
    assert (tmp_path / "a").read_text() == "x"


def test_with_no_folder_the_bytes_stay_in_the_container():
    pretend = engine(["1", "a.csv", 3])
    with pretend.browser() as browser, Task(browser) as task:
        assert task.browser_open("a.test")["downloads"] and pretend.started[0].ops == ["act"]


@pytest.mark.parametrize("file", [["1", "a", 2], ["1", "a", -1], ["1", "a"], ["1", "a", "3"]])
def test_a_container_that_lies_about_a_file_is_destroyed(tmp_path, file):
    pretend = engine(file)
    with pretend.browser() as browser, Task(browser, downloads=tmp_path) as task:
        assert task.browser_open("a.test")["code"] == "protocol_error" and pretend.alive == []
    assert list(tmp_path.iterdir()) == []


def test_the_host_keeps_the_limits_itself(tmp_path, monkeypatch):
    with engine(["1", "a", 33 << 20]).browser() as browser, Task(browser) as task:
        assert task.browser_open("a.test")["code"] == "protocol_error"
    monkeypatch.setattr(downloads, "MAX_SAVED_BYTES", 3)
    pretend = engine(["1", "a", 3], ["2", "b", 3])
    with pretend.browser() as browser, Task(browser, downloads=tmp_path) as task:
        assert "b was not saved" in task.browser_open("a.test")["notices"][0]
    assert [path.name for path in tmp_path.iterdir()] == ["a"]


def test_a_folder_that_cannot_be_used_is_refused_at_once(tmp_path):
    (tmp_path / "file").touch()
    with Engine().browser() as browser:
        for folder in ("", tmp_path / "file", tmp_path / "file" / "in"):
            with pytest.raises(ConfigError, match="downloads must be a folder"):
                Task(browser, downloads=folder)


def test_rules_and_known_urls_cover_a_download():
    rules = """permit(principal, action, resource);
    forbid(principal, action, resource) when { context has download && context.download like "*.pdf" };"""
    pretend = engine(["1", "a.csv", 3], ["2", "B.PDF", 3])
    with pretend.browser() as browser, Task(browser) as task:
        offer, start = ["browser_open", "browser_read"], ["https://a.test/"]
        toolbox = Toolbox({"task": task}, offer=offer, rules=rules, known_urls=start)
        toolbox.call("browser_open", {"url": start[0]})
        assert toolbox.call("browser_read", {"download": "B.PDF"}).verdict == "denied"
        link = {"url": "https://a.test/in-file"}
        assert toolbox.call("browser_open", link).verdict == "denied"
        toolbox.call("browser_read", {"download": "a.csv", "links": True})
        assert toolbox.call("browser_open", link).verdict == "allowed"
