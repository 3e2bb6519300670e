"""Typing leaves exactly the text, or says what is there. tests/apps/test_editors.py has real editors."""

import asyncio

import pytest
from helpers import ref

from harness.browser import Task

pytestmark = pytest.mark.xdist_group("typing")
CODE = "if a:\n    b(\n\n    c"


@pytest.fixture(scope="module")
def task(running_lab):
    with running_lab.browser(["approved.test"]) as browser, Task(browser) as made:
        yield made


@pytest.fixture
def type_into(running_lab, task):
    """Gives what the tool said, and what the page's `held()` gives afterwards."""

    def run(html, text, **more):
        ask = "<button onclick='alert(held())'>Ask</button><script>held = () => f.value</script>"
        page = task.browser_open(running_lab.serve("/typing", f"<meta charset=utf-8>{ask}{html}"))
        result = task.browser_type(ref(page, '"F"'), text, **more)
        told = result.get("error") or " ".join(result.get("notices", []))
        return told, task.browser_click(ref(page, '"Ask"'))["dialogs"][0]["message"]

    return run


def code_editor(*more):
    """Its text is in `doc`. Its field is concealed, and emptied after each input. It draws one line."""
    return f"""<textarea id=f aria-label=F style=opacity:0></textarea><pre id=view>old</pre><script>
    let doc = "old", all = false;
    held = () => doc;
    function put(text) {{ doc = (all ? "" : doc) + text; all = false; view.textContent = doc.split("\\n").at(-1) }}
    f.onkeydown = (e) => {{ if (e.key == "Delete") put(""); else if (e.key != "Control") all = e.ctrlKey }};
    f.oninput = () => {{ put(f.value.replaceAll("\\n", "\\n  ")); f.value = "" }};
    f.onpaste = (e) => {{ put(e.clipboardData.getData("text")); return false }};
    f.oncopy = (e) => {{ e.clipboardData.setData("text", all ? doc : ""); return false }};
    {";".join(more)}</script>"""


def rich_editor(script=""):
    return f"<div id=f contenteditable aria-label=F><p>Old</p><p>words</p></div><script>held = () => [...f.children].map((p) => p.textContent).join('\\n'); {script}</script>"


def handle(script=""):
    """A slider of 0 to 1000 that takes its value when a drag or a key ends."""
    return f"""<div style=width:200px><div id=f role=slider aria-label=F tabindex=0 aria-valuemin=0 aria-valuemax=1000 aria-valuenow=0 style=width:10px;height:10px;position:relative></div></div>
    <script>let stored = 0, step = 1;
    held = () => stored;
    move = (to) => {{ f.ariaValueNow = Math.round(to / step) * step; f.style.left = to / 5 + "px" }};
    f.onkeydown = (e) => move(+f.ariaValueNow + ({{ ArrowRight: step, ArrowLeft: -step }}[e.key] ?? 0));
    f.onmousedown = () => {{ onmousemove = (e) => move((e.x - 13) * 5) }};
    f.onkeyup = onmouseup = () => {{ stored = f.ariaValueNow; onmousemove = null }};
    {script}</script>"""


def native_slider(event, more=""):
    return f"<input id=f aria-label=F type=range max=1000 value=0 {more} {event}='stored = value'><script>stored = 0; held = () => stored</script>"


PASTE_BIN = """f.onpaste = (e) => { const text = e.clipboardData.getData("text"), bin = f.appendChild(document.createElement("div"));
    bin.textContent = "?"; getSelection().selectAllChildren(bin);
    setTimeout(() => { bin.remove(); getSelection().selectAllChildren(f.firstChild); document.execCommand("insertText", false, text) }) }"""
EDIT_CONTEXT = """<div id=f role=textbox aria-label=F tabindex=0 style=white-space:pre>old</div><script>const c = f.editContext = new EditContext({ text: "old" });
    held = () => c.text; c.ontextupdate = () => f.textContent = c.text; f.onkeydown = (e) => e.ctrlKey && c.updateSelection(0, c.text.length)</script>"""
BLOCKS = """<div id=all><p contenteditable>Kept</p><p id=f contenteditable aria-label=F></p></div><script>held = () => all.textContent;
    f.onkeydown = (e) => { if (e.ctrlKey && e.key == "a" && !f.textContent) all.firstChild.remove() }</script>"""
LATE_MASK = """<input id=f aria-label=F><script>f.oninput = () => { const text = f.value; f.value = f.was ?? "";
    setTimeout(() => f.value = f.was = text) }</script>"""
SUGGESTS = "<input id=f aria-label=F onmousedown='shown = true' oninput='held = () => shown && value'><script>shown = false</script>"
EXACT = {
    "a code editor": (code_editor(), CODE),
    "a code editor, emptied": (code_editor(), ""),
    "one that only draws its text": (code_editor("f.oncopy = null"), "x = 5"),
    "one whose field is in sight": (code_editor("f.oncopy = null; f.style = ''"), "x = 5"),
    "an edit context": (EDIT_CONTEXT, CODE),
    "a rich editor": (rich_editor(), "One\n\nTwo"),
    "a paste that falls into a bin": (rich_editor(PASTE_BIN), "One\nTwo"),
    "an area under a tip": ("<textarea id=f aria-label=F rows=5>old</textarea><p style='position:absolute;top:0;width:300px;height:70px;left:70px'>Tip</p>", ""),
    "pasting forbidden": ("<textarea id=f aria-label=F onpaste='return false'>old</textarea>", CODE),
    "brackets that close themselves": ("<textarea id=f aria-label=F onkeydown=\"event.key == '(' && setRangeText(')')\"></textarea>", "f(x"),
    "a dialog halfway": ("<input id=f aria-label=F oninput='value == `on` && alert(1)'>", "one by one"),
    "a value that is set late": (LATE_MASK, "one by one"),
    "suggestions on a press": (SUGGESTS, "New"),
    "suggestions in a frame": (f"<iframe srcdoc=\"{SUGGESTS.replace('held', 'parent.held')}\"></iframe>", "New"),
    "a slider that waits for a key": (native_slider("onkeyup"), "500"),
    "a slider that waits for the mouse": (native_slider("onmouseup"), "1000"),
    "a slider that forbids keys": (native_slider("onchange", "onkeydown='return false'"), "500"),
    "a slider with no steps": (native_slider("onkeyup", "step=any"), "3.14"),
    "a drawn slider": (handle(), "733"),
    "one with no mouse": (handle("f.onmousedown = null"), "7"),
}  # fmt: skip


@pytest.mark.parametrize("name", EXACT)
def test_the_page_has_exactly_the_text(type_into, name):
    html, text = EXACT[name]
    assert type_into(html, text) == ("", text)


ONLY_NEW_KEYS = "f.onkeydown = f.onpaste = f.oncopy = null; f.oninput = () => view.textContent = doc = f.value + 'old'"
TOLD = {
    "the old text stays": (code_editor("put = (text) => view.textContent = doc += text"), "new", 'holds: "oldnew"', "oldnew"),
    "and cannot be read": (code_editor(ONLY_NEW_KEYS), "new", "does not tell", "newold"),
    "nor seen": (code_editor(ONLY_NEW_KEYS, "view = {}"), "new", "does not tell", "newold"),
    "a line that is not drawn differs": (code_editor("f.onpaste = null"), "a\nb", 'holds: "…\n  b"', "a\n  b"),
    "a read-only editor": (code_editor("put = () => {}"), "new", "is as it was", "old"),
    "emptied, and nothing taken": (rich_editor("f.onbeforeinput = (e) => /delete/.test(e.inputType)"), "a\nb", 'holds: ""', ""),
    "an area that takes no letters": ("<textarea id=f aria-label=F oninput=\"value = value.replace(/\\D/g, '')\">12</textarea>", "abc", "is as it was", "12"),
    "the old text cannot be put back": ("<input id=f aria-label=F value=old oninput='value = ``'>", "new", 'holds: ""', ""),
    "keys that go beside the field": ("<input id=f aria-label=F oninput='o.append(value); value = ``'><p id=o>old</p><script>held = () => o.textContent</script>", "new", "does not tell", "oldnew"),
    "capitals": ("<input id=f aria-label=F oninput='value = value.toUpperCase()'>", "abc", 'holds: "ABC"', "ABC"),
    "a value put back later": ("<input id=f aria-label=F oninput='value == `new` && setTimeout(() => value = `old`, 900)'>", "new", 'holds: "old"', "old"),
    "a space dropped": ("<input id=f aria-label=F oninput='value = value.trim()'>", "New York", 'holds: "NewYork"', "NewYork"),
    "an area that is full": ("<textarea id=f aria-label=F maxlength=3></textarea>", "abcdef", "Only part", "abc"),
    "a button takes the focus": ("<input id=f aria-label=F oninput='value[1] && b.focus()'><button id=b onkeydown='f.value = `heard`'>B</button>", "ab cd ef", "Only part", "ab"),
    "a password": ("<input id=f aria-label=F type=password maxlength=6>", "hunter22", 'holds: "[password]"', "hunter"),
    "a slider between steps": (handle("step = 100"), "530", "now at 500", "500"),
    "a slider that is stuck": (handle("move = () => {}"), "530", "is as it was", "0"),
    "past a slider's end": (handle(), "1001", "within its range", "0"),
}  # fmt: skip


@pytest.mark.parametrize("name", TOLD)
def test_anything_else_is_told(type_into, name):
    html, text, words, held = TOLD[name]
    told, value = type_into(html, text)
    assert words in told and value == held


def test_a_frame_that_takes_the_focus_does_not_get_the_rest_of_the_text(type_into):
    thief = """<input id=f aria-label=F oninput='value[1] && frames[0].i.focus()'><iframe srcdoc='<input id=i>'></iframe>
    <script>held = () => frames[0].i.value</script>"""
    told, stolen = type_into(thief, "a long text that is meant for the page alone")
    assert "Only part" in told and len(stolen) < 3


def test_keys_are_those_of_a_keyboard(type_into):
    logs = "<input id=f aria-label=F onkeydown='keys.push(event.code, event.keyCode)'><script>keys = []; held = () => keys.join(' ')</script>"
    assert type_into(logs, "aZ 1(-é") == (
        "",
        "KeyA 65 KeyZ 90 Space 32 Digit1 49 Digit9 57 Minus 189  0",
    )


def test_a_slow_page_gets_no_more_keys_after_a_cancel(running_lab, task):
    stalls = "if (value == `a`) for (end = Date.now() + 5000; Date.now() < end; );"
    page = task.browser_open(
        running_lab.serve("/typing", f"<input aria-label=F oninput='{stalls}'>")
    )
    with pytest.raises(TimeoutError):
        asyncio.run(
            asyncio.wait_for(task.acall("browser_type", ref=ref(page, '"F"'), text="abcdefgh"), 3)
        )
    assert task.browser_wait(seconds=3)["snapshot"].endswith(": a")
    assert task.browser_press("z")["snapshot"].endswith(": az")


def test_an_empty_block_is_not_cleared(type_into):
    assert type_into(BLOCKS, "New") == ("", "KeptNew")


def test_enter_is_not_pressed_on_old_and_new_text_joined(type_into):
    joins = "put = (text) => view.textContent = doc += text; onkeyup = (e) => e.key == 'Enter' && put('!')"
    told, value = type_into(code_editor(joins), "new", submit=True)
    assert "Enter was not pressed" in told and value == "oldnew"
