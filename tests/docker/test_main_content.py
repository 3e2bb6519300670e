"""What `main=True` keeps whatever its network thinks. Each fact here is one that the network alone drops."""

import pytest
from sample_pages import ARTICLE, links, prose, site

from harness.browser import Task

pytestmark = pytest.mark.xdist_group("main-content")

BUTTONS = "<div class=actions><a href=/q>Quote</a> <button>Like</button></div>"


def page(after, head=""):
    """A long text, which is what the network looks for, with something else beside it."""
    text = f"<div class=description><h1>Stoves</h1>{prose('stoves', 30)}</div>"
    return site(f"<main>{text}<ul class=tags>{links('Tagged', 80)}</ul>{after}</main>", head)


def cards(name, count=6):
    return "".join(
        f"<div class=tile><a href=/{n}>{name} {n}</a><div>${n}9.50</div><button>Add</button></div>"
        for n in range(count)
    )


def replies(*said):
    return "".join(
        f"<div class=entry><div><a href=/u>user{n}</a></div><div class=reply>{words}</div>{BUTTONS}</div>"
        for n, words in enumerate(said)
    )


def form(**fields):
    rows = (
        f"<div><label>{name}</label><div><input value='{fields[name]}'></div></div>"
        for name in fields
    )
    return f"<form>{''.join(rows)}</form>"


SIZES = "<div class=share><table><tr><td>S<td>40<tr><td>M<td>44</table></div>"

# name: (page, what the text must hold, what it must not)
CASES = {
    "a-shop's-cards": (
        page(f"<div>{cards('Stove')}</div><div class=related>{cards('Kettle')}</div>"),
        ["Stove 0\n$09.50", "Stove 5\n$59.50"],
        ["Kettle"],
    ),
    "a-table": (page(SIZES), ["S\t40\nM\t44"], []),
    "a-table-in-a-story": (
        page(SIZES, head=ARTICLE),
        ["S\t40"],
        [],
    ),
    "a-command": (
        page("<div class=share><pre>stove -v</pre></div>"),
        ["stove -v"],
        [],
    ),
    "short-replies": (
        page(f"<div>{replies('Same here.', '+1', 'Danke', '直りました')}</div>"),
        ["user0\nSame here.", "user1\n+1", "user2\nDanke", "user3\n直りました"],
        [],
    ),
    "a-thread-called-an-article": (
        "<title>Stoves | Camping Forum</title>" + page(replies(*["Use tape."] * 3), head=ARTICLE),
        ["user2\nUse tape."],
        [],
    ),
    "a-record": (
        page(form(Owner="Kim", Phone="", Town="Oban")),
        ["Owner\n[Kim]\nPhone\nTown\n[Oban]"],
        [],
    ),
    "an-application": (
        site(
            f"<main><div class=menu>{links('Label')}</div>{prose('a build')}<button>Run</button></main>"
        ),
        ["Label 0", "Label 7", "Run"],
        [],
    ),
    "an-application-with-no-landmark": (
        site(
            f"<h1>Builds</h1>{prose('builds', 1)}<ul>{links('Build', 30)}</ul><button>Run</button>"
        ),
        ["Build 0", "Build 29", "Run"],
        [],
    ),
    "very-long": (
        site(
            "<div><div>Row</div>" * 3
            + "<p>An entry.</p>" * 5100
            + f"<h2>Filters</h2>{prose('the end', 1)}"
        ),
        ["Row", "An entry.", "Filters", "about the end"],
        [],
    ),
    "a-banner-is-not-the-page": (
        f"<header><ul>{links('Tea')}</ul></header><p>Save $26</p><footer>{links('Jam')}</footer>",
        ["Tea 0", "Save $26", "Jam 7"],
        [],
    ),
    "a-frame": (
        page("<iframe srcdoc=Framed></iframe><nav><iframe srcdoc=Advert></iframe></nav>"),
        ["Framed"],
        ["Advert"],
    ),
}


@pytest.fixture(scope="module")
def task(running_lab):
    with running_lab.browser(timeout_seconds=60) as browser, Task(browser) as task:
        yield task


@pytest.mark.parametrize("name", CASES)
def test_facts_are_kept(running_lab, task, name):
    markup, wanted, unwanted = CASES[name]
    url = running_lab.serve(f"/main/{abs(hash(markup))}", "<meta charset=utf-8>" + markup)
    assert "error" not in task.browser_open(url)
    text = task.browser_read(main=True, max_chars=100_000)["text"]
    assert [
        words for words in [*wanted, *unwanted, "Aisle", "rights reserved"] if words in text
    ] == wanted
