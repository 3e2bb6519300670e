import json
import threading

import pytest
from helpers import containers, eventually, ref
from PIL import Image

from harness import ConfigError
from harness.browser import Logins, Task
from harness.lab import Reply

PASSWORD = "tr0ub4dor & 3"
FORM = """<form action=/done><input aria-label=Name name=name><select aria-label=Size name=size>
<option>S<option>L</select><button>Send</button></form><a href=//other.test/>Leave</a>
<a target=_blank href=//other.test/>Leave by popup</a><a target=_blank href=/done>Popup</a>
<iframe srcdoc="<button onclick=this.append('ed')>Press</button>"></iframe>"""


@pytest.fixture
def task(lab, browser, tmp_path):
    lab.serve("/done", "<title>Done</title><button>First</button><button>Second</button>")
    logins = Logins(tmp_path / "logins")
    logins.save("app", "https://approved.test", username="ada", password=PASSWORD)
    with Task(browser, logins=logins, screenshots=tmp_path / "shots") as made:
        yield made


def test_a_form_history_and_stale_refs(lab, task):
    assert task.browser_snapshot()["code"] == "no_page"
    page = task.browser_open(lab.serve("/form", FORM))
    assert task.browser_back()["code"] == "no_history"
    assert '"Pressed"' in task.browser_click(ref(page, '"Press"'))["snapshot"]
    task.browser_type(ref(page, "Name"), "Ada")
    task.browser_select(ref(page, "Size"), "L")
    assert task.browser_type(ref(page, "Send"), "x")["code"] == "not_actionable"
    assert task.browser_press("Nope")["code"] == "unknown_key"
    assert (
        task.browser_click(ref(page, "Send"))["url"] == "https://approved.test/done?name=Ada&size=L"
    )
    for stale in (ref(page, "Name"), "css=button", "2e999"):
        assert task.browser_click(stale)["code"] == "stale_ref"
    assert task.browser_read()["text"] == "First Second"
    whole, part = task.browser_snapshot(), task.browser_snapshot(offset=5, max_chars=9)
    assert (part["snapshot"], part["next_offset"]) == (whole["snapshot"][5:14], 14)
    page = task.browser_back()
    task.browser_type(ref(page, "Name"), "Bo")
    assert "name=Bo" in task.browser_press("Enter")["url"]


def test_a_frame_with_no_body_does_not_hold_up_the_snapshot(lab, task):
    drawing = "<svg xmlns='http://www.w3.org/2000/svg'><text y='20'>Drawn</text></svg>"
    lab.serve("/drawing", Reply(drawing, headers={"Content-Type": "image/svg+xml"}))
    page = task.browser_open(lab.serve("/framed", "<p>Around</p><iframe src=/drawing></iframe>"))
    assert "Around" in page["snapshot"] and "Drawn" in page["snapshot"]


def test_clicks_and_popups_to_unapproved_hosts_are_stopped_and_reported(lab, task):
    page = task.browser_open(url := lab.serve("/form", FORM))
    for label in ('"Leave"', "Leave by popup"):
        after = task.browser_click(ref(page, label))
        assert (after["url"], after["blocked"][0]["host"]) == (url, "other.test")
        assert "other.test" in after["stopped"]
    assert lab.witnessed() == []
    task.browser_click(ref(page, '"Popup"'))
    eventually(lambda: [tab["url"][-4:] for tab in task.browser_tabs()["tabs"]] == ["form", "done"])
    assert task.browser_tabs(select=1)["title"] == "Done"
    assert task.browser_tabs(close=1)["url"] == url
    assert task.browser_tabs(close=0)["code"] == "no_such_tab"


def test_a_password_cannot_be_read_back_whole_or_in_pieces(lab, task):
    lab.serve(
        "/echo",
        "<body><script>document.body.append(new URL(location).searchParams.get('p'))</script>",
    )
    task.browser_open(
        lab.serve(
            "/login",
            "<form action=/echo><input name=u><input name=p type=password><button>Go</button></form>",
        )
    )
    assert task.browser_sign_in("nobody")["code"] == "not_enrolled"
    page = task.browser_sign_in("app")
    assert page["url"] == "https://approved.test/echo?u=ada&p=[password]"
    assert (
        "".join(task.browser_read(offset=n, max_chars=4)["text"] for n in (0, 4, 8)) == "[password]"
    )
    with Image.open(task.browser_screenshot()["file"]) as shot:
        assert shot.size == (1280, 800) and shot.getpixel((30, 16)) == (255, 0, 255)  # Covered.


def test_a_button_cannot_send_the_password_elsewhere(lab, task):
    form = "<form><input type=password name=p><input type=image formaction=//second.test/></form>"
    task.browser_open(lab.serve("/image-button", form))
    assert task.browser_sign_in("app")["code"] == "no_sign_in_form"
    with pytest.raises(ConfigError, match="holds a password"):
        task.enroll("app", "https://approved.test")


def test_a_typed_password_is_not_in_the_tree(lab, task):
    page = task.browser_open(
        lab.serve(
            "/typed",
            "<input aria-label=A type=password><input aria-label=B type=password placeholder=x>",
        )
    )
    task.browser_type(ref(page, '"A"'), "hunter2: #1")
    assert "hunter2" not in json.dumps(task.browser_type(ref(page, '"B"'), "hunter2"))


def test_only_stored_state_carries_over(lab, browser, task):
    shows = lab.serve(
        "/me", "<body><script>document.body.append(`${document.cookie}|${localStorage.t}`)</script>"
    )
    task.browser_open(
        lab.serve(
            "/set", Reply("<script>localStorage.t = 2</script>", headers={"Set-Cookie": "s=1"})
        )
    )
    task.logins.save("site", "https://approved.test")
    with Task(browser, logins=task.logins) as later:
        later.browser_open(shows)
        assert later.browser_sign_in("site")["code"] == "not_enrolled"
        assert later.browser_read()["text"] == "|undefined"
        task.enroll("site", "https://approved.test")
        assert "s=1|2" in later.browser_sign_in("site")["snapshot"]
        later.browser_open("https://second.test/me")
        assert later.browser_sign_in("site")["code"] == "wrong_origin"


def test_the_agent_waits_while_a_person_has_control(task):
    task.browser_open("approved.test")
    task.take_control()
    pages = []
    call = threading.Thread(target=lambda: pages.append(task.browser_read()))
    call.start()
    call.join(1.5)
    assert pages == []
    task.hand_back()
    call.join()
    assert "Welcome" in pages[0]["text"]


@pytest.mark.parametrize("deadline", ["idle_seconds", "total_seconds"])
def test_a_task_ends_at_its_deadline(api, browser, deadline):
    before = containers(api)
    with Task(browser, **{deadline: 4}) as task:
        assert (
            task.browser_open("other.test")["code"] == "host_not_allowed"
            and containers(api) <= before
        )
        old = ref(task.browser_open("approved.test"), "Welcome")
        eventually(lambda: containers(api) <= before)
        assert task.browser_read()["code"] == "task_ended"
        assert ref(task.browser_open("approved.test"), "Welcome") != old


def test_a_full_page_screenshot(lab, task):
    task.browser_open(lab.serve("/tall", "<body style='margin:0;height:2000px'>x"))
    shot = task.browser_screenshot(format="webp", full_page=True)
    assert (shot["height"], shot["file"].parent.name, Image.open(shot["file"]).format) == (
        2000,
        "shots",
        "WEBP",
    )
