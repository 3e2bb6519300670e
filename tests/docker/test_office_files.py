"""Word, Excel and PowerPoint files, archives, PDF forms, feeds, and files inside a page."""

import gzip
import io
import re
import struct

import pytest
from office_files import cell, docx, pdf, pptx, run, shape, slide, tarred, xlsx, zipped
from PIL import Image

from harness.browser import Task
from harness.guest.formats.archives import MAX_UNPACKED
from harness.lab import Reply

pytestmark = pytest.mark.xdist_group("office_files")

OFFICE = "application/vnd.openxmlformats-officedocument."
DOCX = OFFICE + "wordprocessingml.document"
GENERIC = "application/octet-stream"


def typed(body, kind=GENERIC, **headers):
    return Reply(
        body, headers={"Content-Type": kind, **{k.replace("_", "-"): v for k, v in headers.items()}}
    )


def paragraph(*runs, formats=""):
    return f"<w:p><w:pPr>{formats}</w:pPr>{''.join(runs)}</w:p>"


def rows(*lines):
    return (
        "<sheetData>"
        + "".join(line if line.startswith("<row") else f"<row>{line}</row>" for line in lines)
        + "</sheetData>"
    )


def write(text, x, y):
    return f"BT /F 12 Tf {x} {y} Td ({text}) Tj ET "


def field(x, y, rest, width=100):
    return f"/Subtype/Widget/Rect[{x} {y - 4} {x + width} {y + 12}]{rest}"


def picture(kind):
    Image.new("RGB", (9, 9)).save(data := io.BytesIO(), kind)
    return data.getvalue()


WHITE = '<w:color w:val="FFFFFF"/>'
NOTICE = docx(
    paragraph(run("Fees"), formats='<w:pStyle w:val="H"/>')
    + paragraph(
        run("10"),
        run("6", '<w:vertAlign w:val="superscript"/>'),
        run(" and 2"),
        run("8", '<w:position w:val="8"/><w:sz w:val="16"/>'),
        run(" at A"),
        "<w:r><w:noBreakHyphen/></w:r>",
        run("1 &lt;b&gt; "),
        f'<w:hyperlink r:id="r1">{run("book")}</w:hyperlink>',
        f'<w:hyperlink r:id="r2">{run(" now")}</w:hyperlink>',
        '<w:r><w:footnoteReference w:id="2"/></w:r>',
    )
    + f"<w:tbl><w:tr><w:tc>{paragraph(run('Heron'))}</w:tc><w:tc>{paragraph()}</w:tc><w:tc>{paragraph(run('140'))}</w:tc></w:tr></w:tbl>"
    + paragraph(
        '<w:r><w:fldChar w:fldCharType="begin"><w:ffData><w:checkBox><w:checked/></w:checkBox></w:ffData></w:fldChar></w:r><w:r><w:fldChar w:fldCharType="end"/></w:r>',
        run(" Power"),
    ),
    styles='<w:style w:type="paragraph" w:styleId="H"><w:name w:val="heading 1"/></w:style>',
    links=["https://approved.test/book", "javascript:alert(1)"],
    footnotes=f'<w:footnote w:id="2">{paragraph(run("By May."))}</w:footnote>',
    hdr=paragraph(run("Draft")),
)
NOTICE_LINES = [
    "Fees",
    "10^6 and 2^8 at A-1 <b> book now[^1]",
    "Heron\t\t140",
    "[x] Power",
    "[Header]",
    "Draft",
    "[^1] By May.",
]
SHOWN = {
    "&quot;$&quot;#,##0.00": (1234.5, "$1,234.50"),
    "#,##0;(#,##0)": (-1234, "(1,234)"),
    "[$€-407] #,##0.00": (1234.5, "€ 1,234.50"),
    "0.0%": (0.125, "12.5%"),
    "00000": (123, "00123"),
    "d mmm yyyy": (45356, "5 Mar 2024"),
    "h:mm AM/PM": (0.6, "2:24 PM"),
    14: (45356, "2024-03-05"),
    44: (-5, "$(5.00)"),
    0: (0.1 + 0.2, "0.3"),
}
FEES = xlsx(
    {
        'name="Formats"': rows(*(cell(value, n) for n, (value, _) in enumerate(SHOWN.values(), 4))),
        'name="R&amp;D"': rows(
            cell("Title"),
            cell("North") + cell("&lt;b&gt;") + "<c><f>1+1</f><v>2</v></c>",
            cell(4006381333931, at="C3"),
        )
        + '<mergeCells><mergeCell ref="A1:C1"/><mergeCell ref="A2:A3"/></mergeCells>',
    },
    SHOWN,
)
FORM = pdf(
    write("Boat:", 20, 260)
    + write("Length:", 200, 260)
    + write("Power", 40, 230)
    + write("Water", 140, 230)
    + write("Home port", 20, 200)
    + write("Pier:", 20, 150)
    + write("PIN:", 20, 120)
    + write("Signed:", 20, 90),
    [
        field(260, 260, "/FT/Tx/V(11.5)"),
        field(70, 260, "/FT/Tx/V(Grey Heron)"),
        field(20, 230, "/FT/Btn/V/Yes/AS/Yes", 12),
        field(120, 230, "/FT/Btn/V/Off/AS/Off", 12),
        field(20, 182, "/FT/Tx/V(Oslo)"),
        field(70, 150, "/FT/Ch/Ff 131072/Opt[[(n)(North)][(s)(South)]]/V(s)"),
        field(70, 120, "/FT/Tx/Ff 8192/V(1234)"),
        "/Subtype/FreeText/Rect[70 86 170 102]/Contents(A. Lind)",
    ],
)
# A word whose letters are stated out of their drawn order, and lam with alef as one glyph.
ARABIC = pdf(
    "".join(
        f"/Span<</ActualText <FEFF{codes}>>> BDC {write('n', x, y)} EMC "
        for codes, x, y in (
            ("0631", 20, 100),
            ("0639", 27, 100),
            ("0633", 34, 100),
            ("06270644", 20, 60),
        )
    )
)
FEED = '<?xml version="1.0" encoding="{}"?>\n<?xml-stylesheet type="text/xsl" href="/none.xsl"?>\n<rss><title>Café</title></rss>'
LISTING = ["[Archive]", "File\tBytes", "a/<b>.txt\t3"]
FILES = {
    "docx": (typed(NOTICE, DOCX), NOTICE_LINES),
    "docx, generic": (typed(NOTICE, Content_Disposition="attachment"), NOTICE_LINES),
    "docx, no type": (typed(NOTICE, ""), NOTICE_LINES),
    "docx as text": (typed(NOTICE, "text/plain"), NOTICE_LINES),
    "xlsx": (
        typed(FEES, "application/vnd.ms-excel"),
        [
            "[Sheet: Formats]",
            *(text for _, text in SHOWN.values()),
            "[Sheet: R&D]",
            "Title",
            "North\t<b>\t2",
            "North\t\t4006381333931",
        ],
    ),
    "xlsx from 1904": (
        typed(xlsx({'name="A"': rows(cell(1, 4))}, [14], '<workbookPr date1904="1"/>')),
        ["[Sheet: A]", "1904-01-02"],
    ),
    "csv as xls": (typed("a,b", "application/vnd.ms-excel"), ["a,b"]),
    "pptx": (
        typed(pptx(slide(shape("One")), slide(shape("Two")), notes="Slowly"), "application/zip"),
        ["[Slide 1]", "One", "[Notes]", "Slowly", "[Slide 2]", "Two"],
    ),
    "zip": (typed(zipped({"a/": "", "a/<b>.txt": "one"}), "application/zip"), LISTING),
    "tar.xz": (typed(tarred({"a/<b>.txt": b"one"}, "xz"), "application/x-xz"), LISTING),
    "form": (
        typed(FORM),
        [
            "[Page 1]",
            "Boat: Grey Heron Length: 11.5",
            "[x] Power [ ] Water",
            "Home port Oslo",
            "Pier: South",
            "PIN:",
            "Signed: A. Lind",
        ],
    ),
    "arabic": (typed(ARABIC, "application/pdf"), ["[Page 1]", "سعر", "لا"]),
    "feed": (typed(FEED.format("UTF-8"), "application/xml"), FEED.format("UTF-8").split("\n")),
    "latin feed": (
        typed(FEED.format("ISO-8859-1").encode("latin-1"), "text/xml"),
        FEED.format("ISO-8859-1").split("\n"),
    ),
    "xhtml as xml": (
        typed(
            '<!-- <a> --><html xmlns="http://www.w3.org/1999/xhtml"><p>Hi</p></html>', "text/xml"
        ),
        ["Hi"],
    ),
}


@pytest.fixture(scope="module")
def task(running_lab):
    with running_lab.browser(timeout_seconds=60) as browser, Task(browser) as made:
        yield made


def read(lab, task, reply, **options):
    opened = task.browser_open(lab.serve("/office/file", reply))
    return opened if "error" in opened else task.browser_read(**options)


def lines(page):
    assert "text" in page, page
    return [line.rstrip() for line in page["text"].split("\n") if line.strip()]


@pytest.mark.parametrize("name", FILES)
def test_a_file_reads_as_it_is_shown(lab, task, name):
    reply, wanted = FILES[name]
    page = read(lab, task, reply)
    assert (lines(page), page.get("incomplete")) == (wanted, None)


def test_the_usual_options_work_on_a_document_and_a_sheet(lab, browser):
    page = browser.browse_page(
        lab.serve("/notice", typed(NOTICE, DOCX)), format="markdown", links=True
    )
    assert (
        page["text"].startswith("# Fees") and "[book](https://approved.test/book)" in page["text"]
    )
    assert page["links"] == [{"url": "https://approved.test/book", "text": "book"}]
    # More cells than a page may have nodes.
    long = rows(*(cell(f"boat{n}") + cell(n) * 9 for n in range(12_000)))
    sheet = xlsx(
        {'name="A"': long + '<hyperlinks><hyperlink ref="A12000" r:id="r1"/></hyperlinks>'},
        links=["https://approved.test/last"],
    )
    with lab.browser(timeout_seconds=60) as patient:
        page = patient.browse_page(lab.serve("/long", typed(sheet)), find="boat11999", links=True)
    assert "boat11999\t11999" in page["text"] and page["links"][0]["url"].endswith("/last")


def fill(colour):
    return f'<a:solidFill><a:srgbClr val="{colour}"/></a:solidFill>'


# Each has the words "seen" and "unseen", and a number after each.
HIDING = {
    "docx": docx(
        paragraph(
            run("seen1 "),
            run("unseen1 ", "<w:vanish/>"),
            run("unseen2 ", '<w:rStyle w:val="B"/>'),
            run("unseen3 ", WHITE),
            run("unseen4 ", '<w:sz w:val="2"/>'),
        )
        + paragraph(
            "<w:del><w:r><w:delText>unseen5</w:delText></w:r></w:del>",
            f"<w:ins>{run(' seen2 ')}</w:ins>",
            run("\ufdd1 unseen6", "<w:vanish/>"),
        )
        + paragraph(run("seen3", WHITE), formats='<w:shd w:val="clear" w:fill="000080"/>')
        + paragraph(run("seen4", '<w:rStyle w:val="B"/><w:vanish w:val="0"/>')),
        styles='<w:style w:styleId="A"><w:rPr><w:vanish/></w:rPr></w:style><w:style w:styleId="B"><w:basedOn w:val="A"/></w:style>',
    ),
    "xlsx": xlsx(
        {
            'name="unseen1" state="veryHidden"': rows(cell("unseen2")),
            'name="seen1"': '<cols><col min="2" max="3" hidden="1"/></cols>'
            + rows(
                cell("seen2") + cell("unseen3") + cell("unseen4") + cell("seen3", 2),
                f'<row hidden="1">{cell("unseen5")}</row>',
                cell("unseen6", 1),
                cell("unseen7", 3),
                cell("unseen8", 4),
            ),
        },
        [";;;"],
    ),
    "pptx": pptx(
        slide(
            shape("seen1")
            + shape("unseen1", 'hidden="1"')
            + shape("unseen2", x=2000)
            + shape("unseen3", formats='<a:rPr sz="100"/>')
            + shape("unseen4", formats=f"<a:rPr>{fill('FFFFFF')}</a:rPr>")
        ),
        slide(shape("unseen5"), 'show="0"'),
        slide(
            shape("seen2", formats=f"<a:rPr>{fill('FFFFFF')}</a:rPr>"),
            background=f"<p:bg><p:bgPr>{fill('000080')}</p:bgPr></p:bg>",
        ),
    ),
    "pdf": pdf(
        write("seen1", 20, 260),
        [
            field(70, 260, "/FT/Tx/V(seen2)"),
            field(70, 200, "/FT/Tx/F 2/V(unseen1)"),
            field(900, 100, "/FT/Tx/V(unseen2)"),
            field(70, 160, "/FT/Tx/DA(/F 1 Tf 0 g)/V(unseen3)"),
            field(70, 130, "/FT/Tx/DA(/F 9 Tf 1 g)/V(unseen4)"),
        ],
    ),
}
COUNTS = {"docx": (4, 6), "xlsx": (3, 8), "pptx": (2, 5), "pdf": (2, 4)}


def test_what_no_person_sees_in_a_file_is_dropped_and_counted_or_kept(lab, task):
    with lab.browser(hidden_text="keep", timeout_seconds=60) as browser, Task(browser) as keeping:
        for name, data in HIDING.items():
            seen, unseen = (
                {f"{word}{n + 1}" for n in range(count)}
                for word, count in zip(("seen", "unseen"), COUNTS[name], strict=True)
            )
            # The site's policy would switch off the styles that hide it.
            reply = typed(data, Content_Security_Policy="default-src 'none'")
            dropped, kept = read(lab, task, reply), read(lab, keeping, reply)
            assert set(re.findall(r"\w*seen\d", dropped["text"])) == seen, name
            assert dropped["hidden_chars"] >= len("".join(unseen))
            assert set(re.findall(r"\w*seen\d", kept["text"])) == seen | unseen, name


@pytest.mark.parametrize(
    ("data", "text", "flag"),
    [
        (xlsx({'name="A"': rows("<c><f>SUM(B1:B2)</f></c>")}), "=SUM(B1:B2)", "no value"),
        (rb"{\rtf1 Old notice}", "Old notice", "hidden text may be included"),
    ],
    ids=["formula", "rtf"],
)
def test_a_file_that_is_read_in_part_says_so(lab, task, data, text, flag):
    page = read(lab, task, typed(data))
    assert text in page["text"] and flag in page["incomplete"]


def with_false_size(data):
    """The index says that the last member is small."""
    at = data.rindex(b"PK\1\2") + 24
    return data[:at] + struct.pack("<I", 99) + data[at + 4 :]


SPACES = " " * (MAX_UNPACKED + 1)
UNREADABLE = {
    "zip bomb": (lambda: typed(zipped({"a": SPACES})), "too_large", "128 MiB"),
    "docx bomb": (lambda: typed(docx(SPACES)), "too_large", "128 MiB"),
    "gzip bomb": (lambda: typed(gzip.compress(SPACES.encode(), 1)), "too_large", "128 MiB"),
    "endless": (
        lambda: Reply(SPACES[: 1 << 16], headers={"Content-Type": DOCX}, repeat=None),
        "too_large",
        "too much",
    ),
    "false size": (lambda: typed(with_false_size(docx("", hdr=SPACES))), "file_broken", "damaged"),
    "half a docx": (lambda: typed(NOTICE[:300], DOCX), "file_broken", "damaged"),
    "a page as docx": (lambda: typed("<p>Sign in", DOCX), "file_broken", "damaged"),
    "unnamed picture": (lambda: typed(picture("webp")), "download", "(image/webp)"),
    "7z": (
        lambda: typed("7z", "application/x-7z-compressed"),
        "download",
        "(application/x-7z-compressed)",
    ),
}


@pytest.mark.parametrize("name", UNREADABLE)
def test_a_file_that_is_not_read_says_why(lab, task, browser, name):
    make, code, words = UNREADABLE[name]
    # A task would keep a download.
    opener = browser.browse_page if code == "download" else task.browser_open
    page = opener(lab.serve("/office/file", make()))
    assert page.get("code") == code and words in page["error"], page


def test_a_picture_is_an_error_in_a_read_and_can_be_looked_at_in_a_task(lab, task, browser):
    url = lab.serve("/office/picture", typed(picture("png"), "image/png"))
    assert "(image/png)" in browser.browse_page(url)["error"]
    assert "picture" in task.browser_open(url)["incomplete"]


FEE = pdf(write("Fee: 140", 20, 100))
SCANNED = pdf(
    "400 0 0 300 0 0 cm BI /W 1 /H 1 /BPC 8 /CS /G ID x EI BT /F .04 Tf 1 g .1 .1 Td (7) Tj ET"
)
BLOB = "<iframe id=f></iframe><script>f.src = URL.createObjectURL(new Blob(['%PDF-'], {type: 'application/pdf'}))</script>"


@pytest.mark.parametrize(
    ("tag", "text", "flag"),
    [
        ("<iframe src=/in/fee.pdf></iframe>", "Fee: 140", ""),
        ("<embed src=/in/fee.pdf>", "Fee: 140", ""),
        ("<object data=/in/fee type=application/pdf>No viewer</object>", "Fee: 140", ""),
        ("<object data=/in/fee.pdf type=application/pdf></object>", "Fee: 140", ""),
        ("<iframe src=/in/scan></iframe>", "[Page 1]", "pictures with no text"),
        ("<iframe src=/in/attached></iframe>", "", "https://approved.test/in/attached"),
        ("<embed src=/in/broken.pdf>", "", "https://approved.test/in/broken.pdf"),
        ("<object data=/in/broken.pdf></object>", "", "https://approved.test/in/broken.pdf"),
        ("<iframe src=/in/attached hidden></iframe>", "", ""),
        (BLOB, "", "embeds a file"),
    ],
)
def test_a_pdf_inside_a_page_is_read_or_named(lab, task, tag, text, flag):
    for name, data in {"fee.pdf": FEE, "fee": FEE, "scan": SCANNED, "broken.pdf": "no"}.items():
        lab.serve(f"/in/{name}", typed(data, "application/pdf"))
    lab.serve("/in/attached", typed(FEE, "application/pdf", Content_Disposition="attachment"))
    page = read(lab, task, f"<h1>Fees</h1>{tag}")
    assert text in page["text"] and flag in page.get("incomplete", ""), page
    assert bool(flag) == ("incomplete" in page), page


def test_every_usual_script_has_a_font(lab, task):
    """A letter with no font is drawn as one that Unicode does not have."""
    script = """
    const pen = new OffscreenCanvas(60, 60).getContext("2d");
    pen.font = "40px sans-serif";
    const draw = (letter) => (pen.clearRect(0, 0, 60, 60), pen.fillText(letter, 5, 45), pen.getImageData(0, 0, 60, 60).data.join());
    document.write("Boxes: ", [..."語简か한عאहবதతಕമગਪକකไ😀\\u0378"].filter((l) => draw(l) === draw("\\u0379")).map(escape));
    """
    assert lines(read(lab, task, f"<meta charset=utf-8><script>{script}</script>")) == [
        "Boxes: %u0378"
    ]
