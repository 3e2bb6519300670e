"""A page that is blank without its scripts is read from its <noscript>, and no other page is."""

import pytest

from harness.browser import Task
from harness.browser.read.gaps import INCOMPLETE

THREAD = "<h1>Leak</h1>" + "<p>Wind the tape round the thread three times, and tighten." * 8
TRAPS = (
    "<p style=display:none>Unshown<p style=color:white>Unseen<p><img src=/none onerror=\"document.title='ran'\">"
    "<meta http-equiv=refresh content='0;/away'><script>document.title = 'ran'</script>"
)
REFUSED = "<script src=https://scripts.test/app.js></script>"


@pytest.fixture(scope="module")
def task(running_lab):
    with running_lab.browser(timeout_seconds=60) as browser, Task(browser) as task:
        yield task


def read(task, lab, markup, **options):
    url = lab.serve(f"/noscript/{abs(hash(markup))}", f"<title>Forum</title><body>{markup}")
    assert "error" not in task.browser_open(url)
    return task.browser_read(**options)


@pytest.mark.parametrize("main", [False, True])
def test_a_blank_page_is_read_without_scripts_and_says_so(running_lab, task, main):
    page = read(task, running_lab, f"{REFUSED}<noscript>{THREAD}{TRAPS}</noscript>", main=main)
    assert page["text"].count("Wind the tape") == 8 and "Uns" not in page["text"]
    assert INCOMPLETE["noscript"] in page["incomplete"]
    assert page["title"] == "Forum" and "/noscript/" in page["url"]
    assert "Wind the tape" not in str(task.browser_snapshot())


def test_the_refused_host_is_still_named(running_lab):
    url = running_lab.serve("/noscript/forum", f"<body>{REFUSED}<noscript>{THREAD}</noscript>")
    with running_lab.browser(timeout_seconds=60) as browser:
        page = browser.browse_page(url)
    assert "Wind the tape" in page["text"] and "scripts.test" in page["incomplete"]


@pytest.mark.parametrize(
    ("markup", "text"),
    [
        (f"{REFUSED}Hello<noscript>{THREAD}</noscript>", "Hello"),
        (f"<noscript>{THREAD}</noscript>", ""),
        (f"{REFUSED}<noscript>Turn JavaScript on.</noscript>", ""),
    ],
    ids=["not-blank", "nothing-failed", "only-a-plea"],
)
def test_other_pages_never_show_their_noscript(running_lab, task, markup, text):
    assert read(task, running_lab, markup)["text"] == text
