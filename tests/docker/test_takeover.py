"""A person's input in real Chromium, as the live view sends it. The page's address says what it got."""

import base64
import io

import pytest
from helpers import eventually
from PIL import Image

from harness import loop
from harness.browser import Task

TOP = """<meta charset=utf-8><style>#it { position: absolute; left: 0; top: 0; width: 200px; height: 40px; border: 0; padding: 0 }</style>
<script>heard = []; say = (x) => (heard.push(x), history.replaceState(0, '', '?' + heard.join('&')))</script>"""
UNDER = "<button style='position:absolute;inset:45px 0 0;width:100%' onmouseup='say(`deleted`)'>Delete account</button>"
CHANGE = "onchange='top.say(value)'"
SHADOW = f"""<div id=it></div><script>it.attachShadow({{ mode: 'closed' }}).innerHTML =
"<input type=date style='width:200px;height:40px;border:0;padding:0' {CHANGE}>"</script>"""
MENU = f"<select id=it {CHANGE}><option>a<option hidden>b<optgroup label=More><option disabled>c<option>d</select>"


class Person:
    def __init__(self, task, lab):
        self.task, self.lab = task, lab

    def open(self, page):
        self.task.hand_back()
        while "error" not in self.task.browser_tabs(close=1):
            pass
        self.task.browser_open(self.lab.serve("/p", TOP + page))
        self.task.take_control()

    def send(self, kind, **event):
        loop.run(self.task.takeover.send({"kind": kind, **event}))

    def click(self, x, y, **more):
        for kind in ("down", "up"):
            self.send(kind, x=x, y=y, **more)

    def sees(self):
        seen, picture = loop.run(self.task.takeover.frame())
        size = Image.open(io.BytesIO(picture)).size if picture else None
        return seen | {"size": size, "urls": [tab["url"] for tab in seen.get("tabs", [])]}

    def picker(self):
        eventually(lambda: "picker" in self.sees(), 30)
        return self.sees()["picker"]

    def is_at(self, *ends):
        def there():
            return [url.removeprefix("https://approved.test") for url in self.sees()["urls"]]

        eventually(lambda: there() == list(ends), 30)


@pytest.fixture(scope="module")
def person(running_lab):
    with running_lab.browser() as browser, Task(browser) as task:
        yield Person(task, running_lab)


@pytest.mark.parametrize(
    ("field", "kind", "choice", "heard"),
    [
        *(
            (f"<input id=it type={kind} {CHANGE}>", kind, value, value)
            for kind, value in {
                "date": "2030-02-03",
                "time": "13:45",
                "datetime-local": "2030-02-03T13:45",
                "month": "2030-02",
                "week": "2030-W07",
            }.items()
        ),
        ("<input id=it type=color onchange='say(value.slice(1))'>", "color", "#12ab34", "12ab34"),
        (MENU, "select", "3", "d"),
        (SHADOW, "date", "2030-02-03", "2030-02-03"),
        (
            f'<iframe id=it srcdoc="<body style=margin:0><select style=width:200px;height:40px {CHANGE}><option>a<option>b"></iframe>',
            "select",
            "1",
            "b",
        ),
        (
            f"<input id=day type=date style=opacity:0 {CHANGE}><button id=it onclick=day.showPicker()>Day</button>",
            "date",
            "2030-02-03",
            "2030-02-03",
        ),
    ],
)
def test_no_click_goes_through_a_picker_and_the_choice_reaches_its_field(
    person, field, kind, choice, heard
):
    person.open(field + UNDER + "<script>onkeydown = onkeyup = () => say('key')</script>")
    person.click(190, 20)
    assert person.picker()["type"] == kind
    person.click(60, 70)
    eventually(lambda: "picker" not in person.sees(), 30)
    person.click(190, 20)
    person.picker()
    person.send("accept", text=choice)
    person.is_at(f"/p?{heard}")
    eventually(lambda: "picker" not in person.sees(), 30)
    person.click(60, 70)
    person.is_at(f"/p?{heard}&deleted")


def test_a_menu_opened_by_a_key_is_told_with_its_rows_and_closed_on_handing_back(person):
    person.open(MENU)
    for key in ("Tab", "Space"):
        person.send("key", text=key)
    rows = [[0, "a", False], [-1, "More", True], [2, "c", True], [3, "d", False]]
    assert person.picker() == {"type": "select", "value": "0", "at": [0, 40], "rows": rows}
    person.task.hand_back()
    person.task.take_control()
    assert "picker" not in person.sees()


def test_buttons_and_modifier_keys_arrive(person):
    tell = "say([event.button, +event.shiftKey, +event.ctrlKey, +event.altKey].join(''))"
    person.open(f'<div id=it onmouseup="{tell}"></div>')
    for more in ({"button": 1}, {"keys": ["Shift"]}, {"keys": ["Control", "Alt"]}, {}):
        person.click(9, 9, **more)
    person.is_at("/p?1000&0100&0011&0000")
    person.open(f"<a id=it href={person.lab.serve('/next', 'Next')}>Next</a>")
    person.click(9, 9, button=1)
    person.is_at("/p", "/next")


def test_a_click_goes_to_the_tab_in_its_picture_or_to_none(person):
    person.lab.serve("/popup", "<body style=height:100vh onclick=window.close()>")
    opens = (
        "<button id=it onclick=\"window.open('/popup', 'p', 'width=480,height=600')\">Go</button>"
    )
    person.open(opens + UNDER)
    opener = person.sees()["shown"]
    person.click(9, 9, shown=opener)
    eventually(lambda: person.sees()["size"] == (480, 600), 30)
    popup = person.sees()["shown"]
    person.click(60, 70, shown=opener)
    person.is_at("/p?deleted", "/popup")
    person.click(60, 70, shown=popup)
    person.is_at("/p?deleted")
    person.click(60, 70, shown=popup)  # The second of a double click.
    person.send("key", text="Tab")
    assert person.sees()["urls"] == ["https://approved.test/p?deleted"]


def test_a_person_gives_files_and_the_agent_is_not_told_that_none_was_given(person):
    read = "onchange='[...files].forEach(async (file) => say(file.name + await file.text()))'"
    person.open(f"<input id=it type=file accept=.txt {read}>")
    person.click(20, 10)
    assert person.picker() == {"type": "file", "accept": ".txt", "rows": []}
    file = {"name": "a.txt", "type": "text/plain", "content": base64.b64encode(b"hi").decode()}
    person.send("accept", files=[file])
    person.is_at("/p?a.txthi")
    person.task.hand_back()
    assert "notices" not in person.task.browser_snapshot()


def test_back_forward_and_a_reload_that_asks_before_it_sends_a_form_again(person):
    count = "<script>say(sessionStorage[location.pathname] = +(sessionStorage[location.pathname] ?? 0) + 1)</script>"
    person.lab.serve("/order", TOP + count)
    person.open(f"<form method=post action=/order><button id=it>Buy</button></form>{count}")
    person.send("reload")
    person.is_at("/p?2")
    person.click(9, 9)
    person.is_at("/order?1")
    for answer, end in (("dismiss", "/order?1"), ("accept", "/order?2")):
        person.send("reload")
        assert person.picker()["type"] == "reload"
        person.send(answer)
        person.is_at(end)
    person.send("back")
    person.is_at("/p?3")
    person.send("forward")
    eventually(lambda: "/order" in person.sees()["urls"][0], 30)
