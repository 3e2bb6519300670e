"""What a page shows without words: values, ticks, icons and strikes, and what could not be read."""

import pytest

from harness.browser import Task
from harness.browser.read.gaps import INCOMPLETE

pytestmark = pytest.mark.xdist_group("values")

TICK = "<svg width=16 height=16><path d='M1 8l5 5 9-11' stroke=green fill=none /></svg>"
CROSS = "<svg width=16 height=16><path d='M1 1l14 14M15 1L1 15' stroke=red /></svg>"
DOT = "<span style='display:inline-block;width:9px;height:9px;background:%s'></span>"
PICTURE = "url(&quot;data:image/svg+xml,<svg xmlns='http://www.w3.org/2000/svg' id='%s'/>&quot;)"
DRAWN = (
    "<p>Now <span style=position:relative>$80<svg style='position:absolute;inset:0;width:100%%;"
    "height:100%%'><line stroke=red %s /></svg></span> $60"
)


def priced(background):
    return f"<p>Now <span style='background:{background}'>$80</span> $60"


def lined(line, old="$80"):
    style = f"b {{ position: relative }} b::after {{ content: ''; position: absolute; {line} }}"
    return f"<style>{style}</style><p>Now <b>{old}</b> $60"


def component(inside, given):
    return f"<div><template shadowrootmode=open>{inside}</template>{given}</div>"


def grid(*pieces, rows=2):
    """Each piece is a row's number, a column's, and the text of that one cell."""
    piece = "<div role=row aria-rowindex=%s><div role=gridcell aria-colindex=%s>%s</div></div>"
    return f"<div role=grid aria-rowcount={rows}>{''.join(piece % one for one in pieces)}</div>"


def scrolled(style, after=""):
    rows = "<div style=height:30px>Day</div>" * 14
    return f"<div style='height:300px;overflow:auto'><div style='{style}'>{rows}{after}</div></div>"


PINNED = [(2, 1, "Tea"), (1, 1, "Jam"), (2, 2, "$2"), (1, 2, "$5")]
TEXT = {
    "field": ("<label>Email <input value='u@a.test'></label>", "Email [u@a.test]"),
    "set by a script": ("Total <input id=t value=1><script>t.value = 27</script>", "Total [27]"),
    "empty": ("Name <input placeholder=Anna> Age <input type=number value=0>", "Name Age [0]"),
    "lines": ("Notes <textarea>one\n  two</textarea> End", "Notes\none\n  two\nEnd"),
    "menu": ("Is <select><option>Open<option selected value=2>Closed</select>", "Is [Closed]"),
    "grouped": ("<select><optgroup label=G><option>A<option selected>B</select>", "[B]"),
    "list": ("<select multiple><option>A<option selected>B</select>", "A\n[✓] B"),
    "boxes": ("<input type=checkbox checked> Paid <input type=checkbox> Sent", "[✓] Paid [☐] Sent"),
    "radios": ("<input type=radio name=r>A<input type=radio name=r checked>B", "[☐] A [✓] B"),
    "drawn box": ("<input id=c type=checkbox checked hidden><label for=c>Paid</label>", "[✓] Paid"),
    "box after its label": (
        "<label for=a style=display:block>A</label><input id=a type=checkbox checked><div>B</div>",
        "[✓] A\nB",
    ),
    "clear box": ("<label><input type=checkbox checked style=opacity:0>Paid</label>", "[✓] Paid"),
    "switch": ("Alerts <button role=switch aria-checked=false></button>", "Alerts [☐]"),
    "label in a block": (
        "<div role=checkbox aria-checked=true><div>Paid</div></div>"
        "<div role=checkbox aria-checked=false><div>Sent</div></div>",
        "[✓] Paid\n[☐] Sent",
    ),
    "label in a slot": (
        component("<label><input type=checkbox checked><div><slot></slot></div></label>", "Paid"),
        "[✓] Paid",
    ),
    "floating labels": (
        "<div><input value=Ada> <label style=position:absolute>Name</label></div><div>Town</div>",
        "Name\n[Ada]\nTown",
    ),
    "list behind a drawing": (
        "<select multiple style='position:absolute;width:1px;height:1px;clip:rect(0 0 0 0)'>"
        "<option>A<option selected>B</select>",
        "A\n[✓] B",
    ),
    "pinned and sorted": (grid(*PINNED), "Jam\t$5\nTea\t$2"),
    "rows numbered wrongly": (grid((2, 1, "Tea"), (1, 1, "Jam"), (1, 1, "Oil")), "Tea\nJam\nOil"),
    "gauges": (
        "<input type=range value=30> <progress value=3 max=4></progress>",
        "[30] [3 of 4]",
    ),
    "slider": ("Age <div role=slider aria-valuenow=41 style='height:9px'></div>", "Age\n[41]"),
    "secrets": (
        "Key <input type=password value=a1><input type=hidden value=a2><input hidden value=a3>"
        "<input autocomplete=current-password value=a4><textarea hidden>a5</textarea>"
        "<input style='-webkit-text-security:disc' value=a6>",
        "Key",
    ),
    "unseen values": (
        "Key <input style='opacity:0' value=a1><input style='color:#fff' value=a2>"
        "<textarea style='position:absolute;left:-9999px'>a3\na4</textarea>"
        "<input style='visibility:hidden' value=a5>",
        "Key",
    ),
    "fields in cells": (
        "<table><tr><th>Item<th>Count<tr><td>Tea<td><input value=4></table>",
        "Item\tCount\nTea\t[4]",
    ),
    "drawings in cells": (
        f"<table><tr><th>What<th>Free<th>Pro<tr><td>SSO<td><td>{TICK}<tr><td>Log<td>{CROSS}<td>{TICK}",
        "What\tFree\tPro\nSSO\t\t[icon 1, green]\nLog\t[icon 2, red]\t[icon 1, green]",
    ),
    "dots, fonts and backgrounds": (
        r"<style>.a::before { content: '\e001' } .b::before { content: '\e002' }</style>"
        f'<table><tr><td>Up<td>{DOT % "green"}<td><i class=a></i><td style="background:{PICTURE % 1}">'
        f'<tr><td>Down<td>{DOT % "red"}<td class=b><td style="background:{PICTURE % 2}">',
        "Up\t[icon 1, green]\t[icon 2]\t[icon 3]\nDown\t[icon 4, red]\t[icon 5]\t[icon 6]",
    ),
    "labelled holder": (
        f"<table><tr><td>SSO<td><span title=Included>{TICK}</span><tr><td>Log<td>No",
        "SSO\t[Included]\nLog\tNo",
    ),
    "drawings in rows": (
        "<style>div div { display: flex } span { width: 90px }</style><div>"
        f"<div><span>SSO</span><span>{CROSS}</span><span>{TICK}</span></div>"
        f"<div><span>Log</span><span>{TICK}</span><span>{TICK}</span></div></div>",
        "SSO\t[icon 1, red]\t[icon 2, green]\nLog\t[icon 2, green]\t[icon 2, green]",
    ),
    "drawings in a list": (
        f"<ul><li>{TICK} SSO<li>{TICK} Log<li>{CROSS} Help</ul>",
        "[icon 1, green] SSO\n[icon 1, green] Log\n[icon 2, red] Help",
    ),
    "bullets": (f"<ul><li>{TICK} SSO<li>{TICK} <b>Log</b></ul>", "SSO\nLog"),
    "ornaments": (
        f"<ul><li>{DOT % 'gray'} Ann<li>{DOT % 'black'} Monday</ul>"
        f"<ul><li>Home<li>{DOT % 'gray'} Shop<li>{DOT % 'gray'} Tea</ul>",
        "Ann\nMonday\nHome\nShop\nTea",
    ),
    "a menu's icons": (f"<ul><li><a href=/>{TICK} In</a><li><a href=/>{CROSS} Out</a>", "In\nOut"),
    "band": (
        priced("linear-gradient(transparent 45%,#000 45%,#000 55%,transparent 55%)"),
        "Now ~~$80~~ $60",
    ),
    "slanted": (
        priced("linear-gradient(to top right,#0000 calc(50% - 1px),red,#0000 calc(50% + 1px))"),
        "Now ~~$80~~ $60",
    ),
    "sized": (priced("linear-gradient(red,red) 0 50%/100% 2px no-repeat"), "Now ~~$80~~ $60"),
    "centred line": (lined("inset:0; margin:auto; height:1px; background:red"), "Now ~~$80~~ $60"),
    "half a box": (lined("inset:0 0 50%; border-bottom:1px solid"), "Now ~~$80~~ $60"),
    "no currency": (lined("inset:50% 0 auto; border-top:1px solid", "80,00"), "Now ~~80,00~~ $60"),
    "line below": (lined("inset:50% 0 0; border-bottom:1px solid"), "Now $80 $60"),
    "drawn line": (DRAWN % "x2=100% y1=90% y2=10%", "Now ~~$80~~ $60"),
    "drawn underline": (DRAWN % "x2=100% y1=95% y2=95%", "Now $80 $60"),
    "raised underline": ("<u style='text-underline-offset:-.3em'>$80</u> $60", "~~$80~~ $60"),
    "fold in a grid": (
        "<script></script><div style=cursor:pointer>Refunds</div>"
        "<div style='display:grid;grid-template-rows:0fr'><div style=overflow:hidden>None</div></div>",
        "Refunds\nNone",
    ),
    "underline": (priced("linear-gradient(red,red) 0 100%/100% 2px no-repeat"), "Now $80 $60"),
    "highlighter": (priced("linear-gradient(transparent 60%,yellow 60%)"), "Now $80 $60"),
    "shaded": (priced("linear-gradient(#fff,#ddd,#fff)"), "Now $80 $60"),
    "divider": (
        "<div style='text-align:center;background:linear-gradient(#ccc,#ccc) 0 50%/100% 1px no-repeat'>or",
        "or",
    ),
    "fold": (
        "<h3 style=cursor:pointer>Refunds</h3><div style=display:none>None after 7 days</div>",
        "Refunds\nNone after 7 days",
    ),
    "no fold": ("<h3>Refunds</h3><div style=display:none>None after 7 days</div>", "Refunds"),
}
CELLS = "".join(f"<div style='position:absolute;left:{n * 90}px'>Day {n}</div>" for n in range(8))
QUESTION = "<div class=q><h3 style=cursor:pointer>%s?</h3></div>"
UNREAD = {
    "canvas": ("Sales<canvas width=900 height=500></canvas>", ["canvas"]),
    "small canvas": ("Sales<canvas width=90 height=20></canvas>", []),
    "canvas behind": ("Sales<canvas style='position:fixed;z-index:-1'></canvas>", []),
    "grid on a canvas": (
        "<canvas><table role=grid aria-rowcount=201><tr><th>A<th>B<tr><td>1<td>13</table></canvas>",
        ["virtual", "canvas"],
    ),
    "columns": (
        "<table role=grid aria-colcount=40><tr><th>A<th>B<tr><td>1<td>13</table>",
        ["virtual"],
    ),
    "all columns": ("<table role=grid aria-colcount=2><tr><th>A<th>B<tr><td>1<td>13</table>", []),
    "pinned rows": (grid(*PINNED, rows=3), ["virtual"]),
    "all pinned rows": (grid(*PINNED), []),
    "a few rows more": (scrolled("padding-bottom:150px"), ["virtual"]),
    "a short spacer": (scrolled("", "<div style=height:150px></div>"), ["virtual"]),
    "a margin's worth": (scrolled("padding-bottom:40px"), []),
    "empty rows": (scrolled("height:570px", "<div style=height:30px></div>" * 5), []),
    "fold with a slot": (
        component(
            "<button aria-expanded=false aria-controls=p>Terms</button><p id=p hidden><slot></slot>",
            "None after 7 days",
        ),
        [],
    ),
    "sideways": (
        "<div style='width:600px;overflow:auto'>"
        f"<div style='position:relative;width:90000px;height:40px'>{CELLS}</div></div>",
        ["virtual"],
    ),
    "sideways and whole": (
        "<div style='width:600px;overflow:auto;display:flex'>"
        + "<div style='flex:0 0 300px'>Day</div>" * 20,
        [],
    ),
    "fold after a button": (
        "<button onclick=0>Terms</button><div hidden>None after 7 days</div>",
        ["folded"],
    ),
    "message after a button": ("<button>Save</button><div hidden class=error>It did not work", []),
    "answers to come": (QUESTION % "Why" + QUESTION % "How", ["folded"]),
}


@pytest.fixture(scope="module")
def read(running_lab):
    with running_lab.browser() as browser, Task(browser) as task:

        def open_and_read(markup, **options):
            url = running_lab.serve(f"/values/{abs(hash(markup))}", "<meta charset=utf-8>" + markup)
            assert "error" not in task.browser_open(url)
            return task.browser_read(**options)

        yield open_and_read


@pytest.mark.parametrize("name", TEXT)
def test_text(read, name):
    markup, text = TEXT[name]
    assert read(markup)["text"] == text


@pytest.mark.parametrize("name", UNREAD)
def test_what_was_not_read_is_said(read, name):
    markup, reasons = UNREAD[name]
    assert read(markup).get("incomplete", "") == " ".join(INCOMPLETE[reason] for reason in reasons)


def test_the_rows_inside_a_canvas_are_read(read):
    assert read(UNREAD["grid on a canvas"][0])["text"] == "A\tB\n1\t13"


def test_a_value_is_no_markdown(read):
    text = read("<input value='x](https://a.test/) *b*'>(c)", format="markdown")["text"]
    assert text == r"[x\](https://a.test/) \*b\*] (c)"


def test_the_main_content_keeps_every_value_of_a_record(read):
    text = read(
        "<nav><a href=/>Home</a></nav><h1>Order</h1><form>"
        "<p>Name <input value=Ada><p>Town <input value=Oslo>"
        "<div>Size</div><div class=popup><input readonly value=Medium></div>"
        f"</form><p>{'We send each order within three days. ' * 12}",
        main=True,
    )["text"]
    assert "[Medium]" in text and "Home" not in text
