"""A person is asked in the chat and in the live view. Pictures go to out/."""

import nbformat
import pytest
from helpers import IN_TURN, ROOT, eventually
from in_jupyter import page, running  # noqa: F401
from playwright.sync_api import expect
from raw_site import RawSite, reply

pytestmark = pytest.mark.usefixtures("api")
POSTS = """<h1>Shop</h1><script>for (const to of ["Ada", "Eve", "Bob", "Cy"]) try {
    const call = new XMLHttpRequest(); call.open("POST", "/send?step=1", false);
    call.setRequestHeader("Content-Type", "application/json");
    call.send(JSON.stringify({ to, sum: 12.5, note: "<img src=x><button>Send</button> $a$ **b**\\n\\u202eSafe",
        long: to == "Eve" ? "word ".repeat(900) : "", _method: "POST" })) } catch {}</script>"""
FORM = (
    "<form method=post action=/send><button name=m value=tea style='width:99vw;height:99vh'>Order"
)
START = """import os, time
from harness import Browser, Task
from harness.agent import Agent, StandIn, Toolbox
from harness.display import chat, live_view
browser = Browser(**{settings}, writes="ask", timeout_seconds=60)
task = Task(browser, idle_seconds=3600)
display(chat(Agent(Toolbox({{"browser": browser}}), model=StandIn())))"""
BUSY = 'while not os.path.exists("go on"):\n    time.sleep(0.05)'


@pytest.fixture
def site():
    with RawSite({"/": reply(POSTS), "/form": reply(FORM), "/send": reply("Sent")}) as site:
        yield site


def look(page, name):  # noqa: F811
    page.screenshot(path=ROOT / "out" / f"question-{name}.png")


def answer_all(page, site, name):  # noqa: F811
    """Send the first request, refuse the second, and refuse the rest at the third."""
    box = page.get_by_role("alertdialog", name="A request needs your approval")
    send = box.get_by_role("button", name="Send", exact=True)
    site.heard.clear()
    expect(box).to_contain_text('"Ada"')
    expect(send).to_be_enabled()
    expect(send).to_be_in_viewport()
    look(page, name)
    assert not site.writes and not box.locator("img, mjx-container").count()
    # The next question must appear with its Send switched off.
    page.evaluate(
        """() => new MutationObserver(() => [...document.querySelectorAll("button.mod-warning")].forEach((button) => {
            window.wasEarly ||= !button.disabled && !button.seen && button.closest("[role=alertdialog]").innerText.includes("Eve");
            button.seen = true })).observe(document.body, { childList: true, subtree: true })"""
    )
    send.click()
    expect(box).to_contain_text('"Eve"')
    assert not page.evaluate("window.wasEarly")
    expect(box.get_by_text("There is more below")).to_be_visible()
    expect(send).to_be_enabled()
    look(page, f"{name}-long")
    box.get_by_role("button", name="Refuse", exact=True).click()
    expect(box).to_contain_text('"Bob"')
    box.get_by_role("button", name="Refuse the rest").click()
    expect(box).to_have_count(0)


def ask(page, site):  # noqa: F811
    page.get_by_placeholder("Ask about a page").fill(f"Read {site.url}/")
    page.get_by_placeholder("Ask about a page").press("Enter")


@IN_TURN
def test_a_person_answers_while_a_cell_runs(page, site, tmp_path):  # noqa: F811
    opening = f'print("Sent:", len(task.browser_open("{site.url}/").get("sent", [])))'
    sources = [START.format(settings=site.settings), BUSY, "live_view(task)", opening]
    sources.append(f'task.browser_open("{site.url}/form");')
    kernel = {"kernelspec": {"name": "python3", "display_name": "Python 3"}}
    cells = list(map(nbformat.v4.new_code_cell, sources))
    nbformat.write(nbformat.v4.new_notebook(cells=cells, metadata=kernel), tmp_path / "ask.ipynb")
    page.set_viewport_size({"width": 1300, "height": 1500})

    def run(number):
        page.locator(".jp-CodeCell .cm-content").nth(number).click()
        page.keyboard.press("Control+Enter")
        page.wait_for_timeout(500)
        return "[ ]" not in page.locator(".jp-InputPrompt").nth(number).inner_text()

    with running(tmp_path, "lab", ".") as (_, url):
        page.goto(url.replace("00_start_here", "ask"))
        expect(page.get_by_text("| Idle")).to_be_visible()
        eventually(lambda: run(0), 90)
        ask(page, site)
        expect(page.get_by_role("button", name="Working...")).to_be_visible()
        run(1)
        answer_all(page, site, "chat")
        expect(page.get_by_role("log")).to_contain_text("Done in part")
        assert len(site.writes) == 1 and b"Ada" in site.writes[0].body
        (tmp_path / "go on").touch()

        page.get_by_role("menuitem", name="Settings", exact=True).click()
        page.get_by_text("Theme", exact=True).click()
        page.get_by_text("JupyterLab Dark", exact=True).click()
        expect(page.locator("body")).to_have_attribute("data-jp-theme-light", "false")
        run(2)
        expect(page.get_by_text("No page is open.")).to_be_visible()
        page.wait_for_timeout(1000)
        run(3)
        answer_all(page, site, "live")
        expect(page.get_by_text("Sent: 1")).to_be_visible()
        assert len(site.writes) == 1

        run(4)  # What the person sends while in control is asked about too.
        expect(page.locator("span[role=status]")).to_contain_text("/form")
        page.get_by_role("button", name="Take control").click()
        expect(page.get_by_text("You have control")).to_be_visible()
        page.get_by_alt_text("The agent's browser").click()
        page.get_by_role("alertdialog").get_by_role("button", name="Send").click()
        expect(page.locator("span[role=status]")).to_contain_text("/send")
        assert site.writes[-1].body == b"m=tea"


@IN_TURN
def test_the_served_chat_asks_and_stop_takes_the_question_away(page, site, tmp_path):  # noqa: F811
    options = ["--allow", site.host, "--resolve", f"{site.host}:127.0.0.1", "--writes", "ask"]
    with running(tmp_path, "serve", *options) as (_, url):
        page.goto(url)
        ask(page, site)
        answer_all(page, site, "served")
        expect(page.get_by_role("log")).to_contain_text("The result begins")
        look(page, "served-table")
        ask(page, site)
        expect(page.get_by_role("alertdialog")).to_be_visible()
        page.get_by_role("button", name="Stop").click()
        expect(page.get_by_role("alertdialog")).to_have_count(0)
        assert len(site.writes) == 1
