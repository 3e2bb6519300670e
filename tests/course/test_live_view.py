"""The live view in a person's hands, in JupyterLab. Pictures go to out/."""

import re

import nbformat
import pytest
from helpers import IN_TURN, ROOT, eventually
from in_jupyter import page, running  # noqa: F401
from playwright.sync_api import expect

pytestmark = pytest.mark.usefixtures("api")
# Each thing lies at a known place, and says in the page's address what was done to it.
PAGE = """<meta charset=utf-8><style>body > * { position: absolute; width: 200px; height: 80px; margin: 0 }</style>
<script>say = (x) => history.replaceState(0, '', '?' + x)</script>
<textarea style='left:0;top:0' oninput='say(value.length > 99 ? value.length : value)'></textarea>
<select style='left:300px;top:0' onchange='say(value)'><option>small<option>large</select>
<button style='left:600px;top:0' onclick='say(prompt(`<b>Name?</b>`, `Ada`) + confirm(`Sure?`))'>Ask</button>
<button style='left:900px;top:0' onclick='window.open(`/sso`, `p`, `width=480,height=600`)'>Single sign-on</button>
<p style='left:0;top:200px' onmouseenter='say(`hovered`)' ondblclick='say(`twice`)'>Folder</p>
<p style='left:300px;top:200px' draggable=true>Card</p>
<p style='left:600px;top:200px' ondragover='return false' ondrop='say(`dropped`)'>Done</p>
<a style='left:900px;top:200px' href=//other.test/>Away</a>
<input type=date style='left:0;top:400px' onchange='say(value)'>
<button style='left:0;top:490px;height:300px' onclick='say(`deleted`)'>Delete account</button>
<input type=file style='left:300px;top:400px' onchange='say(files[0].name + files[0].size)'>
<p style='left:600px;top:400px' onmouseup='say(`button` + event.button + event.shiftKey)'>Row</p>
<a style='left:900px;top:400px' href=/next>Next</a>"""
NEXT = "<script>history.replaceState(0, '', '?' + performance.getEntriesByType('navigation')[0].type)</script>"
POPUP = """<body style='background:#def'><button style='position:absolute;left:400px;top:540px;width:70px;height:40px'
onclick='opener.say(`signed-in`); window.close()'>Sign in</button>"""
CELLS = [
    f"""import os, time
from harness.browser import Task
from harness.display import live_view
from harness.lab import Lab
lab = Lab().start()
task = Task(lab.browser(), idle_seconds=3600)
lab.serve("/sso", {POPUP!r})
lab.serve("/next", {NEXT!r})
task.browser_open(url := lab.serve("/p", {PAGE!r}))
live_view(task)""",
    'print("The call went on:", task.browser_snapshot()["status"])',
    """task.browser_open(lab.serve("/work", "<h1>At work"))
while not task.controlled:
    time.sleep(0.05)
while not os.path.exists("go on"):
    time.sleep(0.05)
task.hand_back()""",
    "task.close()",
]


@IN_TURN
def test_a_person_watches_takes_over_and_hands_back(page, tmp_path):  # noqa: F811
    kernel = {"kernelspec": {"name": "python3", "display_name": "Python 3"}}
    cells = list(map(nbformat.v4.new_code_cell, CELLS))
    nbformat.write(nbformat.v4.new_notebook(cells=cells, metadata=kernel), tmp_path / "live.ipynb")
    page.set_viewport_size({"width": 1300, "height": 1700})
    screen, status = page.get_by_alt_text("The agent's browser"), page.locator("span[role=status]")

    def run(number):
        page.locator(".jp-CodeCell .cm-content").nth(number).click()
        page.keyboard.press("Control+Enter")
        page.wait_for_timeout(500)
        return "[ ]" not in page.locator(".jp-InputPrompt").nth(number).inner_text()

    def press(name):
        page.get_by_role("button", name=name, exact=True).click()

    def at(x, y, width=1280):
        box = screen.bounding_box()
        return box["x"] + x * box["width"] / width, box["y"] + y * box["width"] / width

    def says(words):
        expect(status.filter(has_text=re.compile(re.escape(words) + "$"))).to_be_visible()

    with running(tmp_path, "lab", ".") as (_, url):
        page.goto(url.replace("00_start_here", "live"))
        expect(page.get_by_text("| Idle")).to_be_visible()
        eventually(lambda: run(0), 90)
        expect(screen).to_have_js_property("naturalWidth", 1280)
        press("Take control")
        expect(page.get_by_text("What you type is not masked")).to_be_visible()
        run(1)  # From here on the kernel is busy, with a call that waits for the person.

        page.mouse.click(*at(100, 40))
        page.keyboard.type("dd47x")
        page.keyboard.press("Backspace")
        keys = page.context.new_cdp_session(page)
        alt_gr = {"key": "@", "code": "KeyQ", "modifiers": 3}
        keys.send("Input.dispatchKeyEvent", {"type": "keyDown", **alt_gr})
        for unfinished, done in (("^", "ê"), ("toukyou", "東")):
            composing = {"text": unfinished, "selectionStart": 1, "selectionEnd": 1}
            keys.send("Input.imeSetComposition", composing)
            keys.send("Input.insertText", {"text": done})
        says("?dd47@%C3%AA%E6%9D%B1")
        paste = """(size) => { const clipboardData = new DataTransfer(); clipboardData.setData('text', 'a '.repeat(size));
            document.activeElement.dispatchEvent(new ClipboardEvent('paste', { clipboardData })) }"""
        page.evaluate(paste, 10**6)
        expect(page.get_by_text("Nothing was pasted")).to_be_visible()
        page.evaluate(paste, 15_000)
        says("?30007")

        page.mouse.move(*at(100, 240))
        says("?hovered")
        page.mouse.dblclick(*at(100, 240))
        says("?twice")
        page.mouse.move(*at(320, 210))
        page.mouse.down()
        for x in (400, 650, 700):
            page.mouse.move(*at(x, 230))
            page.wait_for_timeout(300)
        page.mouse.up()
        says("?dropped")
        page.mouse.click(*at(400, 40))
        expect(page.get_by_label("The page's menu")).to_be_focused()
        page.screenshot(path=ROOT / "out" / "live_menu.png")
        page.get_by_role("option", name="large").click()
        says("?large")
        page.mouse.click(*at(192, 441))
        page.get_by_label("Your answer").fill("2030-02-03")
        page.screenshot(path=ROOT / "out" / "live_date.png")
        press("OK")
        says("?2030-02-03")

        page.mouse.click(*at(330, 410))
        for size in (7_000_001, 7_000_000):
            file = {"name": "a.bin", "mimeType": "application/zip", "buffer": bytes(size)}
            page.get_by_label("Your answer").set_input_files(file)
            page.screenshot(path=ROOT / "out" / "live_file.png")
            press("OK")
            expect(page.get_by_text("No file was given")).to_have_count(size - 7_000_000)
        says("?a.bin7000000")
        page.mouse.click(*at(700, 440), button="middle")
        says("?button1false")
        page.keyboard.down("Shift")
        page.mouse.click(*at(700, 440))
        page.keyboard.up("Shift")
        says("?button0true")

        page.mouse.click(*at(920, 410))
        says("/next?navigate")
        press("Reload")
        says("/next?reload")
        page.keyboard.press("Alt+ArrowLeft")
        says("?button0true")
        press("Forward")
        says("/next?back_forward")
        press("Back")
        says("?button0true")

        page.mouse.click(*at(700, 40))
        expect(page.get_by_text("The page says: <b>Name?</b>")).to_be_visible()
        page.get_by_label("Your answer").fill("Bo")
        page.screenshot(path=ROOT / "out" / "live_dialog.png")
        page.keyboard.press("Enter")
        expect(page.get_by_text("The page says: Sure?")).to_be_visible()
        press("OK")
        says("?Botrue")
        page.mouse.click(*at(1000, 40))
        expect(screen).to_have_js_property("naturalWidth", 480)
        page.screenshot(path=ROOT / "out" / "live_popup.png")
        page.mouse.click(*at(435, 560, width=480))
        says("?signed-in")
        expect(screen).to_have_js_property("naturalWidth", 1280)
        page.mouse.click(*at(920, 210))
        expect(page.get_by_text("Blocked: a page from other.test")).to_be_visible()

        assert not page.get_by_text("The call went on: 200").count()
        for key in ("Escape", "Tab"):
            page.keyboard.press(key)
        expect(page.get_by_role("button", name="Hand back")).to_be_focused()
        page.keyboard.press("Enter")
        expect(page.get_by_text("The call went on: 200")).to_be_visible()

        before = screen.get_attribute("src")
        run(2)  # It ends only once the view has shown its work.
        says("/work")
        expect(screen).not_to_have_attribute("src", before)
        press("Take control")
        expect(page.get_by_text("You have control")).to_be_visible()
        (tmp_path / "go on").touch()
        expect(page.get_by_text("You have control")).to_have_count(0)
        run(3)
        says("No page is open.")
        expect(screen).to_be_hidden()
