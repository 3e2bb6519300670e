"""The chapters in a reader's hands: Run All, then a widget and an exercise. Pictures go to out/."""

import os
import subprocess
import sys
import urllib.request
from urllib.parse import urlsplit

import nbformat
import psutil
import pytest
from course.trials import exercises
from helpers import ALL_CHAPTERS, CHAPTERS, ROOT, containers, eventually, free_port
from in_jupyter import page, run_all, running, status  # noqa: F401
from playwright.sync_api import expect


def explore(typed, button, said):
    """What to type in a chapter's first widget, what to press, and what it must then say."""

    def use(page):  # noqa: F811
        panel = page.locator(".widget-vbox").first
        for label, text in typed.items():
            panel.get_by_label(label, exact=True).fill(text)
        if button:
            panel.get_by_role("button", name=button).click()
        expect(panel.locator("table")).to_contain_text(said)

    return use


def predict_and_choose_again(page):  # noqa: F811
    explore({}, "Run the attack", "right")(page)
    panel = page.locator(".widget-vbox").first
    panel.get_by_label("page", exact=True).select_option("redirect")
    expect(panel.locator("table")).to_have_count(0)


def chat(page):  # noqa: F811
    panel = page.locator(".widget-vbox").first
    panel.get_by_role("textbox").fill("Read https://approved.test/")
    panel.get_by_role("button", name="Send").click()
    expect(panel).to_contain_text("The result begins: Welcome")


def live_view(page):  # noqa: F811
    expect(page.get_by_alt_text("The agent's browser")).to_have_js_property("naturalWidth", 1280)
    expect(page.locator("span[role=status]", has_text="/second-factor")).to_be_visible()
    page.get_by_role("button", name="Take control").click()
    page.get_by_role("button", name="Hand back").click()


def link_to_the_app(page):  # noqa: F811
    (link := page.get_by_role("link", name=".localhost:")).scroll_into_view_if_needed()
    address = urlsplit(link.get_attribute("href"))
    assert status(address.port, Host=address.netloc) == 200


def hide_and_approve(page):  # noqa: F811
    explore({"style": "color: gray"}, "Read the ticket", "True")(page)
    panel = page.locator(".widget-vbox", has_text="a scripted stand-in")
    panel.get_by_role("button", name="Send").click()
    question = panel.get_by_role("alertdialog")
    for field, choice in [("It is on its way.", "Send"), ("500", "Refuse")]:
        expect(question).to_contain_text(field)
        question.get_by_role("button", name=choice, exact=True).click()
    expect(panel).to_contain_text("Refused or failed: 1.")
    witness = page.locator(".jp-CodeCell", has_text='line.startswith("POST")')
    witness.locator(".cm-content").press("Control+Enter")
    got = "The desk got: ['POST /tickets/4/reply | text=It+is+on+its+way.']"
    expect(witness.locator(".jp-OutputArea")).to_contain_text(got)


WIDGETS = {
    "00": explore(
        {"url": "https://example.org:81/<b>"}, "", "example.org:81 is not on the allowlist"
    ),
    "02": explore({}, "Launch Chromium", "why"),
    "03": explore({"html": "<p>A page of <b>mine"}, "Read it", "A page of mine"),
    "04": explore({"url": "https://a[@other.test:81/"}, "", "Invalid IPv6 URL"),
    "05": predict_and_choose_again,
    "06": explore({"html": "<img src=//mine.test/>"}, "Attack both", "mine.test"),
    "07": chat,
    "08": live_view,
    "09": link_to_the_app,
    "10": explore({}, "Run the check", "passed"),
    "11": explore({"request": "get /guide/4417"}, "", "sent"),
    "12": hide_and_approve,
}
CHOSEN = [path for path in CHAPTERS if ALL_CHAPTERS or path.name[:2] == "00"]


def kernels(folder):
    found = psutil.Process().children(recursive=True)
    return [p.pid for p in found if "ipykernel_launcher" in p.cmdline() and folder in p.cwd()]


@pytest.mark.parametrize("path", CHOSEN, ids=lambda path: path.name[:2])
def test_after_run_all_the_widget_and_an_exercise_work(api, page, tmp_path, path):  # noqa: F811
    cell, solution = next(exercises(nbformat.read(path, 4)))
    page.set_viewport_size({"width": 1300, "height": 1400})
    # Otherwise JupyterLab draws only the cells that are in sight.
    settings = tmp_path / "config/lab/user-settings/@jupyterlab/notebook-extension"
    settings.mkdir(parents=True)
    (settings / "tracker.jupyterlab-settings").write_text('{"windowingMode": "none"}')
    with running(tmp_path, "lab", "my course") as (port, url):
        assert status(port, "/api/contents") == 403 and "00_start_here.ipynb" in url
        page.goto(url.replace("00_start_here.ipynb", path.name))
        run_all(page)
        errors = page.locator("[data-mime-type='application/vnd.jupyter.stderr']").all_inner_texts()
        assert not errors, errors[0]
        assert not page.locator("details[open]").count()

        if use := WIDGETS.get(path.name[:2]):
            use(page)
            page.screenshot(path=ROOT / "out" / f"widget-{path.name[:2]}.png")

        *stub, call = cell.source.splitlines()
        exercise = page.locator(".jp-CodeCell", has_text=call).first
        exercise.locator(".cm-content").fill("\n".join([*stub, solution, call]))
        page.keyboard.press("Control+Enter")
        expect(exercise.locator(".jp-OutputArea")).to_contain_text("Correct")

        (kernel,) = kernels(str(tmp_path))
        assert containers(api, kernel) or "clean_up(" not in path.read_text()
        assert not page.get_by_text("Jupyter news").count()
        log = (tmp_path / "log").read_text()
        assert not any(words in log for words in ("without encryption", "Warning", "file:"))
    eventually(lambda: not containers(api, kernel))


def test_a_result_goes_when_the_choice_changes_though_a_cell_is_running(page, tmp_path):  # noqa: F811
    widget = "from harness.display import explore\nexplore(lambda tea: tea * 2, tea=['a', 'b'])"
    busy = "import os, time\nwhile not os.path.exists('go'): time.sleep(0.1)"
    notebook = nbformat.read(CHAPTERS[0], 4)
    notebook.cells = [nbformat.v4.new_code_cell(code) for code in (widget, "pass")]
    with running(tmp_path, "lab", "course") as (_, url):
        nbformat.write(notebook, tmp_path / "course/menu.ipynb")
        page.goto(url.replace("00_start_here", "menu"))
        run_all(page)
        expect(result := page.locator(".harness-result")).to_have_text("aa")
        page.locator(".jp-CodeCell .cm-content").nth(1).fill(busy)
        page.keyboard.press("Control+Enter")
        expect(page.get_by_text("| Busy")).to_be_visible()
        (menu := page.get_by_label("tea", exact=True)).select_option("b")
        expect(result).to_contain_text("Waiting for the kernel")
        (tmp_path / "course/go").touch()
        expect(result).to_have_text("bb")
        expect(menu).to_have_css("appearance", "auto")  # The arrow that a dark theme can show.


def test_the_browser_is_opened_by_a_link_that_works_once(tmp_path):
    class Stay(urllib.request.HTTPRedirectHandler):
        def http_error_302(self, request, body, code, message, headers):
            return headers["Location"]

    (browser := tmp_path / "browser").write_text(
        '#!/bin/sh\necho "$1" > link.part; mv link.part link'
    )
    browser.chmod(0o700)
    follow = urllib.request.build_opener(Stay, urllib.request.ProxyHandler({})).open
    env = {"DISPLAY": ":none", "BROWSER": str(browser), "JUPYTER_CONFIG_DIR": str(tmp_path)}
    command = [sys.executable, "-m", "harness", "lab", "course", "--port", str(port := free_port())]
    with subprocess.Popen(command, env=os.environ | env, cwd=tmp_path) as server:
        try:
            eventually((tmp_path / "link").exists, 90)
            link = (tmp_path / "link").read_text().strip()
            assert link.startswith(f"http://127.0.0.1:{port}/")
            assert "token" not in follow(link + "%C3%A9")
            first, second = follow(link), follow(link)
            assert "00_start_here.ipynb?token=" in first and "token" not in second
            assert status(port, "/api/contents?" + first.split("?")[1]) == 200
            assert status(port, "/api/contents?" + link.split("?")[1]) == 403
        finally:
            server.terminate()


def test_a_chapters_link_opens_the_manual(page, tmp_path):  # noqa: F811
    (tmp_path / "course").mkdir()
    (tmp_path / "course/docs").symlink_to("../old/harness/data/docs")
    notebook = nbformat.read(CHAPTERS[8], 4)
    notebook.cells = [cell for cell in notebook.cells if "](../docs/driving.md)" in cell.source]
    nbformat.write(notebook, tmp_path / "course/link.ipynb")
    with running(tmp_path, "lab", "course") as (_, url):
        page.goto(url.replace("00_start_here", "link"))
        page.get_by_role("link", name="The manual").click()
        title = (ROOT / "docs/driving.md").read_text().splitlines()[0].removeprefix("# ")
        expect(page.get_by_role("heading", name=title)).to_be_visible()
