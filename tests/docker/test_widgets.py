"""Controls as widget libraries build them."""

import pytest
from helpers import ref

from harness.browser import Task

pytestmark = pytest.mark.xdist_group("widgets")


@pytest.fixture(scope="module")
def task(running_lab):
    with running_lab.browser() as browser, Task(browser) as task:
        task.show = lambda html: task.browser_open(running_lab.serve(f"/{abs(hash(html))}", html))
        yield task


def test_a_header_is_clicked_on_its_words_and_not_on_its_padding(task):
    page = task.show(
        "<div role=columnheader style='padding:0 90px;width:90px'><div id=face>Price</div></div>"
        "<script>face.addEventListener('click', () => document.title = 'Sorted')</script>"
    )
    assert task.browser_click(ref(page, "columnheader"))["title"] == "Sorted"


def test_a_menu_that_shows_its_choice_in_a_read_only_field_is_filled(task):
    page = task.show(
        "<input id=size role=combobox aria-label=Size aria-controls=l readonly value=Small"
        " onclick='l.hidden = false'><ul role=listbox id=l hidden"
        " onclick='size.value = event.target.innerText; hidden = true'><li role=option>Large</ul>"
    )
    result = task.browser_fill([{"ref": ref(page, '"Size"'), "value": "Large"}])
    assert "not_set" not in result and task.browser_read()["text"] == "[Large]"


def test_a_password_that_is_shown_stays_out_until_its_field_has_another_use(task):
    page = task.show(
        "<input id=f type=password value=hunter2><button onclick=\"f.type = 'text'\">Show</button>"
        "<button onclick=\"f.name = 'town'; f.value = 'Oslo'\">Next</button>"
    )
    assert "hunter2" not in task.browser_click(ref(page, '"Show"'))["snapshot"]
    assert "hunter2" not in task.browser_read()["text"]
    task.browser_click(ref(page, '"Next"'))
    assert "[Oslo]" in task.browser_read()["text"]


def test_a_grid_that_sorts_on_the_screen_alone_has_its_top_row_first(task):
    row = "<div role=row aria-rowindex=%s><div role=gridcell>%s</div></div>"
    tree = task.show(f"<div role=grid>{row % (2, 'Tea')}{row % (1, 'Jam')}</div>")["snapshot"]
    assert tree.index("Jam") < tree.index("Tea")
