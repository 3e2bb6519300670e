"""A snapshot says each thing once, and keeps a ref on all that can be used."""

import re

import pytest
from helpers import ref

from harness.agent import Toolbox
from harness.browser import Task

pytestmark = pytest.mark.xdist_group("tree")
LONG = "/a/long/address/that/says/what/the/name/says"
ROW = "<tr aria-rowindex=1><td aria-colindex=1>A<td aria-colindex=2>B"
# Each page, and its tree with `*` for a ref.
PAGES = {
    "wrappers": ("<div><div><p>One</p><p>Two</p></div><hr></div>", "paragraph *: One; paragraph *: Two; separator"),
    "only words": ("Hello", "generic [active] *: Hello"),
    "a card": ("<h1>T</h1><div style='border:1px solid'><p>Tea<p>Five</div>", 'heading "T" [level=1] *; generic *:;   paragraph *: Tea;   paragraph *: Five'),
    "stress": ("<p>Do <strong>not</strong> run <code>rm</code>.", "paragraph *: Do not run rm."),
    "a label": ("<label>Name <input></label><label for=a>Age</label><input id=a>", 'textbox "Name" *; textbox "Age" *'),
    "a label that says more": ("<label>Your name <input aria-label=Name></label><p>.", 'text: Your name; textbox "Name" *; paragraph *: .'),
    "a label of nothing seen": ("<label>Name <input hidden></label><p>.", "text: Name; paragraph *: ."),
    "a menu's stand-in": ("<p>10</p><input aria-hidden=true tabindex=-1 value=10 style=opacity:0;pointer-events:none><input style=opacity:0>", "paragraph *: \"10\"; textbox *"),
    "a menu": ("<ul><li><a href=#>A</a><ul><li><a href=/b>B</a></ul><li><a href=javascript:0>C</a></ul>", 'link "A" *; list:;   link "B" *:;     /url: /b; link "C" *'),
    "an item": ("<ul><li><p>Tea</p><button>Buy</button></ul>", 'list:;   listitem:;     paragraph *: Tea;     button "Buy" *'),
    "a link's parts": ("<a href=#><h2>Tea</h2><p>Green <svg width=9 height=9></svg></p></a>", 'link "Tea Green" *'),
    "a part with a use": ("<a href=#><p>Tea</p><p onclick=1>Hide</p></a>", 'link "Tea Hide" *:;   paragraph [clickable] *: Hide'),
    "a tab's icon": ("<div role=tab><p>Notes</p><svg width=9 height=9></svg></div>", 'tab "Notes" *:;   img *'),
    "part of a word": ("<button aria-label='Page 12'><p>1</p><p>Page</p></button>", 'button "Page 12" *:;   paragraph *: "1"'),
    "a table": ("<table><tr><td><div>Ada</div><td><a href=#>Edit</a></table>", 'table:;   row *:;     cell "Ada" *;     cell:;       link "Edit" *'),
    "a row's own name": ("<table><tr aria-label=Late><td>Ada</table>", 'table:;   row "Late" *:;     cell "Ada" *'),
    "a name that says more": ("<h2><a href=#>Tea</a><i aria-label=Sort style=visibility:hidden></i></h2>", 'heading "Tea Sort" [level=2] *:;   link "Tea" *'),
    "a short name": ("<div role=columnheader><p>Amount</p><button>Sort</button></div>", 'columnheader "Amount Sort" *:;   paragraph *: Amount;   button "Sort" *'),
    "a cell with a use": ("<div role=cell onclick=1><button>Sort</button></div>", 'cell "Sort" [clickable] *:;   button "Sort" *'),
    "a heading": ("<h2>Tea <a href=#>edit</a></h2>", 'heading "Tea edit" [level=2] *:;   link "edit" *'),
}  # fmt: skip
GRIDS = {
    f"<canvas><table role=grid aria-rowcount=201>{ROW}</table></canvas>": "1 of 201 rows",
    f"<table aria-rowcount=-1>{ROW}</table>": "1 of its rows",
    f"<table aria-rowcount=1 aria-colcount=9>{ROW}</table>": "2 of 9 columns",
    f"<table aria-rowcount=2 aria-colcount=2>{ROW}<tr><td>C</table>": None,
}


@pytest.fixture(scope="module")
def task(running_lab):
    with running_lab.browser() as browser, Task(browser) as task:
        yield task


@pytest.mark.parametrize("name", PAGES)
def test_the_tree_of(running_lab, task, name):
    html, tree = PAGES[name]
    snapshot = task.browser_open(running_lab.serve("/tree", html))["snapshot"]
    lines = [line.replace("- ", "", 1) for line in snapshot.split("\n")]
    assert re.sub(r"\[ref=\w+\]", "*", "; ".join(lines)) == tree


@pytest.mark.parametrize("html", GRIDS, ids=GRIDS.values())
def test_a_grid_that_draws_only_a_part_says_so(running_lab, task, html):
    page = task.browser_open(running_lab.serve("/tree", html))
    assert re.findall("/more: only (.*) are here", page["snapshot"]) == [
        *filter(None, [GRIDS[html]])
    ]
    assert ("in view" in page.get("incomplete", "")) == bool(GRIDS[html])


def test_a_link_whose_address_is_left_out_can_be_found_clicked_and_opened(running_lab, task):
    target = running_lab.serve(LONG, "Arrived")
    home = running_lab.serve("/tree", f"<a href={LONG}><b>trace.txt</b></a>")
    toolbox = Toolbox({"task": task}, offer=["browser_open"], known_urls=[home])
    assert toolbox.call("browser_open", {"url": target}).result["code"] == "url_not_known"
    page = toolbox.call("browser_open", {"url": home}).result
    assert LONG not in page["snapshot"]
    assert LONG in task.browser_snapshot(find="trace.txt")["snapshot"]
    assert task.browser_click(ref(page, "trace.txt"))["url"] == target
    assert "Arrived" in toolbox.call("browser_open", {"url": target}).result["snapshot"]
