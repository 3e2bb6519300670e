"""An action does what was asked, or says that it did not. Each page says what it got in `out`."""

import asyncio
import json
import re

import pytest
from helpers import AMPLE_SECONDS, ROOT, eventually, ref

from harness.browser import Logins, Task
from harness.lab import Reply

pytestmark = pytest.mark.xdist_group("actions")
PASSWORD = "tr0ub4dor & 3"
OUT = "<meta charset=utf-8><script>say = (x) => { out.textContent = 'Got ' + x + '.' }</script>{}<p id=out>Got nothing.</p>"


class Driver:
    """Steps name elements by their words, in the latest snapshot."""

    def __init__(self, lab, task):
        self.lab, self.task, self.pages = lab, task, 0

    def open(self, html):
        self.pages += 1
        url = self.lab.serve(f"/act/{self.pages}", OUT.replace("{}", html))
        self.page = self.task.browser_open(url)
        return self.page

    def __call__(self, tool, label=None, *arguments, **named):
        if "drag_to" in named:
            named["drag_to"] = ref(self.page, named["drag_to"])
        first = [] if label is None else [ref(self.page, label)]
        result = getattr(self.task, f"browser_{tool}")(*first, *arguments, **named)
        self.page = result if "snapshot" in result else self.page
        return result

    @property
    def got(self):
        return re.search(r"Got (.*)\.", self.task.browser_read(max_chars=9000)["text"], re.S)[1]


@pytest.fixture(scope="module")
def driver(running_lab, tmp_path_factory):
    folder = tmp_path_factory.mktemp("uploads")
    (folder / "note.txt").write_text("Dear all")
    logins = Logins(tmp_path_factory.mktemp("logins") / "saved")
    logins.save("app", "https://approved.test", username="40417", password=PASSWORD)
    running_lab.serve("/second", "<title>Second</title>The second page")
    running_lab.serve("/late", Reply("<title>Late</title>The late page", delay=3))
    with (
        running_lab.browser(["approved.test", "second.test"]) as browser,
        Task(browser, logins=logins, uploads=folder) as task,
    ):
        yield Driver(running_lab, task)


@pytest.fixture
def do(driver, lab):
    yield driver
    while len(tabs := driver.task.browser_tabs().get("tabs", [])) > 1:
        driver.task.browser_tabs(close=len(tabs) - 1)


def menu(options, more=""):
    return f"<select aria-label=M {more} onchange='say([...selectedOptions].map(o => o.value))'>{options}</select>"


def field(more, listens="oninput"):
    return f"<input aria-label=F {more} {listens}='say(value)'>"


BOXES = """<div id=b><input aria-label=F maxlength=1><input maxlength=1><input maxlength=1></div><script>
b.addEventListener('%s', (e) => { e.target.value && e.target.nextElementSibling?.focus(); say([...b.children].map(i => i.value).join('')) })</script>"""
SLIDER = """<div style='width:300px;height:30px;position:relative'><b id=k style='position:absolute;cursor:move'>Knob</b>
<i style='position:absolute;left:250px;border:1px solid;width:40px;display:block'>End</i></div><script>
k.onpointerdown = () => { onpointermove = (e) => k.style.left = e.x + 'px'; onpointerup = (e) => say(e.x > 250) }</script>"""
DONE = {
    "label before value": (menu("<option value=1>0<option value=2>1<option value=3>2"), "select", '"M"', "2", "3"),
    "value": (menu("<option>-<option value=fr>France"), "select", '"M"', "fr", "fr"),
    "label with odd spaces": (menu("<option>-<option value=x>New&nbsp; York"), "select", '"M"', "new york", "x"),
    "in a group": (menu("<option>-<optgroup label=G><option value=y label=Shown>Text"), "select", '"M"', "Shown", "y"),
    "several": (menu("<option selected>a<option>b<option>c", "multiple"), "select", '"M"', ["c", "b"], "b,c"),
    "none of several": (menu("<option selected>a<option>b", "multiple"), "select", '"M"', [], ""),
    "key events": (field("", "onkeyup"), "type", '"F"', "Ash", "Ash"),
    "keys with accents": (field("", "onkeyup"), "type", '"F"', "Zoë 東", "Zoë 東"),
    "replacing": (field("value=old"), "type", '"F"', "new", "new"),
    "emptying": (field("value=old"), "type", '"F"', "", ""),
    "a long text": (field("", "onkeyup"), "type", '"F"', "word " * 400 + "end", "word " * 400 + "end"),
    "a mask": (
        "<input aria-label=F oninput=\"value = value.replace(/\\D/g, '').replace(/(\\d{4})(?=.)/g, '$1 '); say(value)\">",
        "type", '"F"', "41111111", "4111 1111",
    ),
    "boxes, by input": (BOXES % "input", "type", '"F"', "482", "482"),
    "boxes, by keyup": (BOXES % "keyup", "type", '"F"', "482", "482"),
    "a date": (field("type=date"), "type", '"F"', "2030-06-15", "2030-06-15"),
    "a slider": (field("type=range"), "type", '"F"', "70", "70"),
    "a negative number": (field("type=number"), "type", '"F"', "-1.5", "-1.5"),
    "lines": ("<textarea aria-label=F oninput='say(value.split(`\\n`))'></textarea>", "type", '"F"', "a\nb", "a,b"),
    "an empty editor": ("<div contenteditable oninput='say(innerText)'></div>", "type", "textbox", "Hi", "Hi"),
    "a frame that is an editor": (
        "<iframe srcdoc=\"<body oninput='parent.say(this.document?.body.innerText ?? innerText)'><script>document.designMode='on'</script>\"></iframe>",
        "type", "textbox", "Hi", "Hi",
    ),
    "a checkbox not displayed": ("<label><input type=checkbox hidden onchange='say(checked)'>Wrap</label>", "click", "checkbox", "true"),
    "a checkbox under its drawing": (
        "<label style='position:relative'><input type=checkbox onchange='say(checked)' style='opacity:0'><span style='position:absolute;inset:0;background:red'></span>Post</label>",
        "click", "checkbox", "true",
    ),
    "a radio off the screen": ("<input id=r type=radio style='position:absolute;left:-999em' onchange='say(checked)'><label for=r>Big</label>", "click", "radio", "true"),
    "a label that holds a link": (
        "<label><input type=checkbox hidden onchange='say(checked)'>I accept <a href=/second>the very long terms of this site</a></label>",
        "click", "checkbox", "true",
    ),
    "text with a listener": ("<p>No code? <span id=s>Again</span></p><script>s.addEventListener('click', () => say(1))</script>", "click", "Again", "1"),
    "text with a pointer": ("<p onclick='event.target.id && say(1)'>No code? <b id=s style=cursor:pointer>Again</b> or wait a long while</p>", "click", "Again", "1"),
    "a tab around its link": ("<ul><li role=tab style=padding:20px><a href=# onclick=say(1)>Two</a></ul>", "click", "tab ", "1"),
    "one of a row of words": ("<div style=cursor:pointer onclick='say(event.target.innerText)'><span>Day</span> <span>Week</span> <span>Month</span></div>", "click", "Month", "Month"),
    "a label of nothing": ("<p>See <label onclick=say(1)>more</label> of this, or of that</p>", "click", "more", "1"),
    "an image map": ("<img usemap=#m width=99 height=99 src='data:image/svg+xml,<svg xmlns=%22http://www.w3.org/2000/svg%22/>'><map name=m><area href=# alt=North coords=0,0,50,50 onclick=say(1)></map>", "click", "North", "1"),
    "lines in an editor": ("<div contenteditable onpaste='innerText = event.clipboardData.getData(`text`); say(innerText.split(`\\n`)); return false'></div>", "type", "textbox", "a\nb", "a,b"),
    "an icon": ("<i class=icon-bin style='display:block;width:20px;height:20px' onclick=say(1)></i>", "click", "[clickable]", "1"),
    "a closed shadow root": ("<div id=h></div><script>h.attachShadow({mode: 'closed'}).innerHTML = '<button onclick=say(1)>In</button>'</script>", "click", '"In"', "1"),
    "under a sticky header": (
        "<div style='position:fixed;top:0;height:200px;width:100%;background:red'>Bar</div><div style=height:900px></div><button onclick=say(1)>Low</button><div style=height:2000px></div><script>scrollTo(0, 850)</script>",
        "click", '"Low"', "1",
    ),
    "a button enabled soon": ("<button id=b disabled onclick=say(1)>Soon</button><script>onload = () => setTimeout(() => b.disabled = false, 3500)</script>", "click", '"Soon"', "1"),
    "an object": ("<object type=text/html data='/inner'></object>", "click", '"Inner"', "1"),
    "a tip": ("<span onmouseenter=say(1) title=Help>?</span>", "hover", "Help", "1"),
    "a file field": ("<input type=file aria-label=F onchange='files[0].text().then(t => say([files[0].name, files[0].type, t]))'>", "upload", '"F"', "note.txt", "note.txt,text/plain,Dear all"),
    "a button for a file": ("<input id=f type=file hidden onchange='say(files[0].size)'><button onclick=f.click()>Attach</button>", "upload", "Attach", "note.txt", "8"),
}  # fmt: skip


@pytest.mark.parametrize("name", DONE)
def test_it_is_done_and_nothing_is_warned_of(do, lab, name):
    lab.serve("/inner", "<button onclick=parent.say(1)>Inner</button>")
    html, *step, got = DONE[name]
    do.open(html)
    result = do(*step)
    assert (do.got, result.get("error"), result.get("notices")) == (got, None, None)


COVER = "<div style='position:fixed;inset:0;background:#0008'>We use cookies</div>"
REFUSED = {
    "covered": ("<button onclick=say(1)>B</button>" + COVER, "click", '"B"', "covered"),
    "disabled": ("<button disabled onclick=say(1)>B</button>", "click", '"B"', "disabled"),
    "behind a modal": (field("value=was") + "<dialog id=d>Sure?</dialog><script>d.showModal()</script>", "type", '"F"', "x", "covered"),
    "under a veil": (field("value=was") + COVER, "type", '"F"', "x", "covered"),
    "in a frame under a veil": (f'<iframe srcdoc="{menu("<option>a<option>b")}"></iframe>{COVER}', "select", '"M"', "b", "covered"),
    "letters in a code": (BOXES.replace("say(", "(").replace("e.target.value &&", "e.target.value = '';") % "input", "type", '"F"', "abc", "none of that text"),
    "a button that sends": ("<form action=/second><button>B</button></form>", "upload", '"B"', "note.txt", "no file"),
    "read-only": (field("value=was readonly"), "type", '"F"', "x", "read-only"),
    "no date": (field("type=date value=2030-05-01"), "type", '"F"', "06/15/2030", "YYYY-MM-DD"),
    "no such day": (field("type=date value=2030-05-01"), "type", '"F"', "2030-02-30", "YYYY-MM-DD"),
    "no time": (field("type=time value=10:00"), "type", '"F"', "3 pm", "HH:MM"),
    "no number": (field("type=number value=5"), "type", '"F"', "1,200", "plain number"),
    "off the slider": (field("type=range value=5"), "type", '"F"', "500", "range"),
    "keys refused": ("<input aria-label=F value=12 oninput=\"value = value.replace(/\\D/g, '')\">", "type", '"F"', "abc", "none of that text"),
    "a file field": (field("type=file"), "type", '"F"', "note.txt", "browser_upload"),
    "one of several missing": (menu("<option selected>a<option>b", "multiple"), "select", '"M"', ["b", "z"], "no such option"),
    "two for one": (menu("<option>a<option>b<option>c"), "select", '"M"', ["b", "c"], "exactly one"),
    "a disabled option": (menu("<option>a<option disabled>b"), "select", '"M"', "b", "disabled"),
    "no place for a file": ("<a href=/second>B</a>", "upload", '"B"', "note.txt", "takes no file"),
}  # fmt: skip


@pytest.mark.parametrize("name", REFUSED)
def test_a_refusal_names_its_cause_and_changes_nothing(do, name):
    html, *step, cause = REFUSED[name]
    before = do.open(html)["snapshot"]
    result = do(*step)
    assert result["code"] == "not_actionable" and cause in result["error"]
    assert do("snapshot")["snapshot"].replace(" [active]", "") == before.replace(" [active]", "")
    if cause == "covered":
        assert result["covered_by"]["text"] in ("We use cookies", "Sure?")


TOLD = {
    "too long": ("<input aria-label=F maxlength=3>", "type", '"F"', "abcdef", "Only part"),
    "letters dropped": ("<input aria-label=F oninput=\"value = value.replace(/\\D/g, '')\">", "type", '"F"', "1a2", "Only part"),
    "focus moves on": ("<input aria-label=F oninput='value[1] && b.focus()'><button id=b onclick=say(1)>B</button>", "type", '"F"', "ab cd", "Only part"),
    "too many digits": (BOXES.replace("say(", "(") % "input", "type", '"F"', "4821", "Only part"),
    "a dash dropped": ("<input aria-label=F oninput=\"value = value.replace('-', '')\">", "type", '"F"', "10-20", "changed the text"),
    "a slider held back": ("<input aria-label=F type=range value=5 oninput='value = 50'>", "type", '"F"', "90", "now at 50"),
    "a switch that sticks": ("<button role=switch aria-checked=false>B</button>", "click", '"B"', "did not change"),
    "dialogs with no end": ("<button onclick='while (!confirm(1));'>B</button>", "click", '"B"', "More dialogs"),
    "a tick undone": ("<input type=checkbox onclick='return false'>", "click", "checkbox", "did not change"),
    "a choice undone": ("<select aria-label=M onchange='value = `a`'><option>a<option>b</select>", "select", '"M"', "b", "changed the choice"),
    "an invalid form": ("<form><input aria-label=Mail required><button>B</button></form>", "click", '"B"', "Mail: Please fill"),
    "a chooser": (field("type=file"), "click", '"F"', "file chooser"),
}  # fmt: skip


@pytest.mark.parametrize("name", TOLD)
def test_what_fell_short_is_told(do, name):
    html, *step, notice = TOLD[name]
    do.open(html)
    told = do(*step).get("notices", [])
    eventually(lambda: told.extend(do("snapshot").get("notices", [])) or notice in str(told), 5)
    assert do.got == "nothing"


def test_enter_is_not_pressed_on_half_a_text(do):
    do.open("<form onsubmit='say(1); return false'><input aria-label=F maxlength=3></form>")
    assert "Enter was not pressed" in str(do("type", '"F"', "abcdef", submit=True)["notices"])
    assert do.got == "nothing"
    assert "notices" not in do("type", '"F"', "abc", submit=True) and do.got == "1"


def test_a_rejected_field_is_marked(do):
    do.open("<form><input aria-label=F type=email></form>")
    result = do("type", '"F"', "nobody", submit=True)
    assert "[invalid]" in result["snapshot"] and "include an '@'" in result["notices"][0]


def test_dialogs_are_told_and_answered_as_asked_for_one_action_only(do):
    do.open(
        "<button onclick='say(confirm(`Sure?`))'>C</button><button onclick='alert(1); say(prompt(`Name?`, `usual`))'>P</button>"
    )
    asked = {"type": "confirm", "message": "Sure?"}
    assert do("click", '"C"', dialog="accept")["dialogs"] == [asked | {"answer": "accept"}]
    assert do.got == "true"
    assert do("press", None, "Enter")["dialogs"] == [asked | {"answer": "dismiss"}]
    assert do.got == "false"
    result = do("click", '"P"', dialog="accept", dialog_text="Bo")
    assert [one["type"] for one in result["dialogs"]] == ["alert", "prompt"] and do.got == "Bo"
    assert do("click", '"P"', dialog="accept") and do.got == "usual"
    assert do.open("<script>alert('Hello')</script>")["dialogs"][0]["message"] == "Hello"


def test_an_action_that_was_given_up_does_not_spoil_the_next(do):
    """Each click waits for its button, so the first would run out of patience during the second."""
    page = do.open(
        "<button disabled>A</button><button id=b disabled onclick='say(confirm(1))'>B</button>"
        "<button onclick='setTimeout(() => b.disabled = false, 5500)'>Begin</button>"
    )
    do("click", '"Begin"')
    with pytest.raises(TimeoutError):
        asyncio.run(asyncio.wait_for(do.task.acall("browser_click", ref=ref(page, '"A"')), 3))
    assert do("click", '"B"', dialog="accept") and do.got == "true"


def test_double_and_right_clicks_drags_and_scrolling(do):
    do.open("<b ondblclick=say(2) oncontextmenu='say(`menu`); return false'>Folder</b>")
    assert do("click", "Folder", how="double") and do.got == "2"
    assert do("click", "Folder", how="right") and do.got == "menu"
    do.open(
        "<p id=c draggable=true>Card</p><p>Nowhere</p><section aria-label=Done ondragover='return false' ondrop='this.append(c); say(1)'>Here</section>"
    )
    assert "moved nothing" in do("click", "Card", drag_to="Nowhere")["notices"][0]
    assert "notices" not in do("click", "Card", drag_to="Done") and do.got == "1"
    do.open(SLIDER)
    assert do("click", "Knob", drag_to="End") and do.got == "true"
    page = do.open(
        """<div aria-label=Rows style='height:200px;overflow:auto' onscroll='draw(scrollTop)'><div style='height:9000px;position:relative' id=v></div></div>
        <script>(draw = (y) => v.innerHTML = [0, 1, 2, 3, 4, 5, 6].map((n) => n + (y / 30 | 0)).map((n) => `<div style="position:absolute;top:${n * 30}px">Row ${n}</div>`).join(''))(0)</script>"""
    )
    assert "only the rows" in page["incomplete"] and "Row 10" not in page["snapshot"]
    assert "its end" in do("hover", "Rows", scroll="up")["notices"][0]
    assert "Row 10" in do("hover", "Rows", scroll="down")["snapshot"]


def test_a_menu_that_opens_on_hover_is_reached(do):
    html = "<style>ul { display: none } div:hover ul { display: block }</style><div><a href=/second>Account</a><ul><li><button onclick=say(1)>Settings</button></ul></div>"
    assert "Settings" not in do.open(html)["snapshot"]
    do("hover", "Account")
    assert do("click", "Settings") and do.got == "1"
    assert "Settings" not in do.open(html)["snapshot"]


def test_an_element_that_has_been_hidden_says_so(do):
    page = do.open("<button onclick='hidden = true'>B</button>")
    do("click", '"B"')
    assert "hidden" in do.task.browser_click(ref(page, '"B"'))["error"]


def test_a_row_that_is_used_again_does_not_keep_its_ref(do):
    page = do.open(
        "<a id=a href=# onclick=say(text)>Order 1</a><button onclick='a.text = `Order 2`'>Next</button>"
    )
    do("click", "Next")
    assert do.task.browser_click(ref(page, "Order 1"))["code"] == "stale_ref"


@pytest.mark.parametrize(
    "later",
    ["setTimeout(say, 6000, 1)", "fetch('/late').then(() => fetch('/late')).then(() => say(1))"],
)
def test_a_page_that_is_still_changing_says_so_and_can_be_waited_for(do, later):
    do.open(f'<button onclick="{later}">B</button>')
    result = do("click", '"B"')
    assert "incomplete" in result or "Got 1" in result["snapshot"]
    assert "Got 1" in do("wait", text="got 1", gone="nothing", seconds=30)["snapshot"]


def test_a_wait_is_for_what_a_person_reads(do):
    do.open(
        "<button>B</button><p hidden>Secret</p><p style=opacity:0>Secret</p><p style='height:0;overflow:hidden'>Secret</p><a href=/ready>Link</a><p>Total: <b>5</b></p>"
    )
    for words in ({"text": "Secret"}, {"text": "button"}, {"text": "ready"}, {"gone": "Total: 5"}):
        assert do("wait", **words, seconds=0.1)["code"] == "timeout"
    assert "not on the page when" in do("wait", gone="Lodaing")["notices"][0]


@pytest.mark.parametrize(
    ("script", "title"),
    [
        ("w = open(); setTimeout(() => w.location = '/second', 2500)", "Second"),
        ("open('/late')", "Late"),
        ("open('/late', '', 'noopener')", "Late"),
        ("open().document.title = 'Written'", "Written"),
    ],
)
def test_a_popup_is_told_of_and_kept(do, script, title):
    do.open(f'<button onclick="{script.replace("open(", "window.open(")}">B</button>')
    told = do("click", '"B"').get("notices", [])
    eventually(lambda: told.extend(do("snapshot").get("notices", [])) or "new tab" in str(told), 5)
    eventually(lambda: do("tabs", select=1).get("title") == title)


def test_a_blank_popup_cannot_leave(do, lab):
    do.open(
        "<button onclick=\"w = window.open(); setTimeout(() => w.location = '//other.test/x', 300)\">B</button>"
    )
    blocked = do("click", '"B"')["blocked"]
    eventually(lambda: blocked.extend(do("snapshot")["blocked"]) or blocked)
    assert blocked[0]["host"] == "other.test" and lab.witnessed() == []


@pytest.mark.parametrize(
    "modal",
    [
        "<dialog id=d><button>Yes</button></dialog><script>d.showModal()</script>",
        "<div role=dialog aria-modal=true style='position:fixed;bottom:0'><button>Yes</button></div>",
        "<div style='position:fixed;inset:0;background:#0008'><div><button>Yes</button></div></div>",
    ],
)
def test_a_modal_comes_first(do, modal):
    assert '"Yes"' in do.open("<p>Behind it</p>" * 1000 + modal)["snapshot"][:200]


def test_a_frameset_is_not_empty(do, lab):
    lab.serve("/left", "<a href=/second target=right>Go</a>")
    page = do.task.browser_open(
        lab.serve("/frameset", "<frameset cols=*,*><frame src=/left><frame name=right></frameset>")
    )
    assert "The second page" in do.task.browser_click(ref(page, '"Go"'))["snapshot"]


def test_a_table_of_10000_rows_neither_floods_nor_hides_what_follows(lab):
    rows = "".join(
        f"<tr><td>Order {n}<td>Customer {n * 7}<td><button onclick=say({n})>Ship</button>"
        for n in range(10_000)
    )
    browser = lab.browser(["approved.test"], timeout_seconds=AMPLE_SECONDS)
    with browser, Task(browser) as task:
        do = Driver(lab, task)
        page = do.open(f"<table>{rows}</table><button>After</button>")
        assert '"After"' in page.get("snapshot", str(page))
        assert len(json.dumps(page)) < 10_000 and page["truncated"]
        found = do("snapshot", find="order 9876")
        assert found["total_matches"] == 1 and len(found["snapshot"]) < 500
        assert "Got 9876" in do("click", '"Ship"')["snapshot"]


SEND = "fetch('/second', { method: 'POST', body: p.value }).then(() => say(u.value + ' ' + p.value.length))"
PASS = "<input id=p type=password>"
SIGN_IN = {
    "a field between": f'<form onsubmit="{SEND}; return false"><input id=u name=user><input name=branch value=north>{PASS}<button>Go</button></form>',
    "a field before": f'<form onsubmit="{SEND}; return false"><input placeholder=Company><label>Login <input id=u></label>{PASS}<button>Go</button></form>',
    "a field after": f'<form onsubmit="{SEND}; return false"><input id=u>{PASS}<input placeholder="One-time code"><button>Go</button></form>',
    "an odd name": f'<form onsubmit="{SEND}; return false"><input id=u placeholder="Company code" readonly onfocus="readOnly = false">{PASS}<button>Go</button></form>',
    "another button first": f'<form onsubmit="event.submitter.id && {SEND}; return false"><input id=u>{PASS}<button>Forgot it?</button><button id=b>Sign in</button></form>',
    "a number": f'<form onsubmit="{SEND}; return false"><input id=u type=number>{PASS}<button>Go</button></form>',
    "no form": f'<input type=search><div><input id=u>{PASS}<button>Show password</button><button onclick="{SEND}">Log in</button></div>',
    "no form, by Enter": f'<input id=u><input id=p type=password onkeyup="event.key == `Enter` && {SEND}">',
    "a button that is enabled late": f'<input id=u><input id=p type=password oninput="b.disabled = false"><button id=b disabled onclick="{SEND}">Sign in</button>',
}  # fmt: skip


@pytest.mark.parametrize("name", SIGN_IN)
def test_sign_in_finds_its_fields(do, name):
    do.open(SIGN_IN[name])
    assert "error" not in do("sign_in", None, "app") and do.got == f"40417 {len(PASSWORD)}"


def form(name, action=""):
    return f"""<form {action} onsubmit='top.postMessage([name, p.value.length], `*`); fetch(`/second`, {{ method: `POST`, body: p.value }}); return false' name={name}>
    <input name=p type=password aria-label={name} oninput='if (value) top.postMessage(`filled`, `*`)'></form>"""


HEARS = "<script>onmessage = (event) => say(event.data)</script>"
OURS, THEIRS = "https://approved.test/form", "https://second.test/form"


def test_a_ref_picks_one_of_two_forms(do):
    do.open(HEARS + form("A") + form("B") + "<input aria-label=Comment oninput=say(value.length)>")
    assert "give the ref" in do("sign_in", None, "app")["error"]
    assert do("sign_in", None, "app", ref=ref(do.page, "Comment"))["code"] == "no_sign_in_form"
    assert do.got == "nothing"
    assert "error" not in do("sign_in", None, "app", ref=ref(do.page, '"B"'))
    assert do.got == f"B,{len(PASSWORD)}"


@pytest.mark.parametrize(
    ("host", "frames", "signs_in"),
    [
        ("approved.test", f'<iframe srcdoc="{form("A")}"></iframe>', True),
        ("approved.test", f"<iframe src={OURS}></iframe><iframe src={OURS} hidden></iframe>", True),
        ("approved.test", f"<iframe src={OURS}></iframe><iframe src={THEIRS}></iframe>", True),
        ("second.test", f"<iframe src={OURS}></iframe>", True),
        ("approved.test", f"<iframe src={THEIRS}></iframe>", False),
        ("approved.test", f"<iframe src={OURS} sandbox='allow-scripts allow-forms'></iframe>", False),
        ("approved.test", f'<iframe srcdoc="{form("A", f"action={THEIRS}")}"></iframe>', False),
        ("second.test", f"{form('A')}<iframe src=//approved.test/second></iframe>", False),
        ("second.test", f'<iframe srcdoc="{form("A")}"></iframe><iframe src=//approved.test/second></iframe>', False),
    ],
    ids=["written", "one hidden", "beside another's", "in another's page", "another's", "sandboxed", "sends elsewhere", "around ours", "written by another"],
)  # fmt: skip
def test_a_password_goes_only_to_a_frame_of_its_origin(do, lab, host, frames, signs_in):
    lab.serve("/form", form("A"))
    lab.serve("/framing", OUT.replace("{}", HEARS + frames))
    for by_ref in (False, True):
        page = do.task.browser_open(f"https://{host}/framing")
        result = do("sign_in", None, "app", ref=ref(page, '"A"') if by_ref else None)
        assert result.get("code") == (None if signs_in else "no_sign_in_form")
        assert do.got == (f"A,{len(PASSWORD)}" if signs_in else "nothing")


# It keeps its database open, as an application does.
STORES = """<script>opening = indexedDB.open("auth", 2);
opening.onupgradeneeded = () => opening.result.createObjectStore("tokens").createIndex("by user", "user", { unique: true });
tokens = () => opening.result.transaction("tokens", "readwrite").objectStore("tokens");
opening.onsuccess = () => tokens().index("by user").get("ada").onsuccess = ({ target: { result: t } }) =>
    say([localStorage.t, sessionStorage.t, t?.until.getFullYear(), t?.key.join("-"), JSON.stringify(t?.scopes)]);
function enter() {
    localStorage.t = "local"; sessionStorage.t = "session";
    tokens().put({ user: "ada", until: new Date("2030-06-15"), key: new Uint8Array([1, 2, 255]), scopes: [0, null] }, "k");
}
function more() {
    tokens().put(new Blob(["a picture"]), "picture");
    indexedDB.open("cache").onupgradeneeded = (event) => event.target.result.createObjectStore("pages").put("x".repeat(2e6), 1);
}</script><button onclick=enter()>Enter</button><button onclick=more()>More</button>"""


def test_a_state_keeps_every_storage_or_says_what_it_lacks(do, lab, browser, caplog):
    logins, url = do.task.logins, do.open(STORES)["url"]
    do("click", "Enter")
    do.task.enroll("state", "https://approved.test")
    stored = (ROOT / "tests" / "formats" / "login-3.json").read_text()
    assert logins.load("state").state["origins"] == json.loads(stored)["state"]["origins"]
    assert not caplog.text
    do("click", "More")
    do.task.enroll("part", "https://approved.test")
    assert "IndexedDB auth/tokens; IndexedDB cache/pages" in caplog.text
    do.task.browser_open("https://second.test/second")
    do.task.enroll("away", "https://approved.test")
    assert "the open page is on another origin" in caplog.text
    (logins.folder / "state.json").write_text(stored)
    with Task(browser, logins=logins) as later:
        assert "Got ,,,,." in later.browser_open(url)["snapshot"]
        for name in ("state", "part"):
            assert "notices" not in later.browser_sign_in(name)
            found = later.browser_wait(text="Got local,session,2030,1-2-255,[0,null]")
            assert "error" not in found


@pytest.mark.parametrize(
    "html",
    [
        f"<input id=u>{PASS}",
        f"<input id=u>{PASS}<button>Sign in</button>",
        f"<form><input id=u name=user>{PASS}<input type=checkbox required><button>Go</button></form>",
        f"<form><input id=u type=email name=user>{PASS}<button>Go</button></form>",
    ],
)
def test_a_sign_in_that_submits_nothing_is_an_error_and_leaves_nothing(do, html):
    do.open(html + "<i onclick='say([u.value, p.value])'>Look</i>")
    assert do("sign_in", None, "app")["code"] == "not_submitted"
    assert do("click", "Look") and do.got == ","


def test_a_password_is_not_typed_where_the_focus_goes(do):
    do.open(
        "<form onsubmit='return false'><input type=password onkeydown=x.focus() oninput=x.focus() onfocus=x.focus()></form><input id=x oninput=say(value.length)>"
    )
    do("sign_in", None, "app")
    assert do.got == "nothing"


def test_a_password_comes_back_by_no_new_way(do):
    do.open(
        f"""<form onsubmit="w = p.value; say(w); alert('.'.repeat(993) + w); console.log('.'.repeat(493) + w); console.log('-'.repeat(493) + w); console.log({{ w }}, ['.'.repeat(95) + w]);
        setTimeout(() => JSON.parse(w)); setTimeout(() => {{ throw Error(w) }}); fetch('/none?' + w); return false">{PASS}</form>"""
    )
    do("console")
    results = [do("sign_in", None, "app"), do("console"), do("snapshot", find="tr0")]
    assert results[0]["dialogs"] and len(results[1]["messages"]) >= 4
    assert not re.search("tr0|4dor|& 3", json.dumps(results)) and results[2]["total_matches"] == 0
    assert do("wait", text="tr0ub", seconds=0)["code"] == "timeout"


def test_the_console_has_messages_errors_and_failed_requests_once(do):
    do("console")
    do.open(
        "<img src=/no-picture><img src=//other.test/x><script>console.warn('Low', { on: 'ink' }); nothing()</script>"
    )
    told = {(one["type"], one.get("url") or one["text"][:14]) for one in do("console")["messages"]}
    assert told == {
        ("warning", "Low {on: ink}"),
        ("page_error", "ReferenceError"),
        ("request_failed", "https://approved.test/no-picture"),
        ("request_failed", "https://other.test/x"),
    }
    assert do("console")["messages"] == []


def test_opening_straight_after_a_failed_connection(do, lab):
    for url in (lab.serve("/hang-up", Reply(status=0)), "https://approved.test/hang-up?again"):
        assert do.task.browser_open(url)["code"] == "connection_failed"
        assert do.task.browser_open("approved.test/second")["title"] == "Second"


def test_changes_cost_at_most_a_fifth_on_a_busy_page(lab, browser):
    links = "".join(f"<li><a href=/{n}>Department {n}</a>" for n in range(100))
    fields = "".join(f"<p><label>Field {n} <input></label>" for n in range(10))
    url = lab.serve("/busy", f"<main><form>{fields}</form></main><nav><ul>{links}</ul></nav>")
    cost = {}
    for results in ("full", "changes"):
        with Task(browser, results=results) as task:
            page = task.browser_open(url)
            typed = [task.browser_type(ref(page, f'"Field {n}"'), f"v{n}") for n in range(10)]
            assert all(f": v{n}" in one["snapshot"] for n, one in enumerate(typed))
            cost[results] = len(json.dumps([page, *typed]))
    assert cost["changes"] * 5 <= cost["full"], cost


def test_the_systems_font_is_not_monospace(do):
    """Bootstrap and Tailwind ask for it, so their sites would be laid out and pictured wrongly."""
    do.open(
        "<div style=font-family:system-ui><b id=i>iii</b> <b id=m>MMM</b></div>"
        "<script>onload = () => say(m.offsetWidth > 2 * i.offsetWidth)</script>"
    )
    assert do.got == "true"
