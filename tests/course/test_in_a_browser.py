"""What a person sees: JupyterLab and the served chat, in real Chromium. Pictures go to out/."""

import http.client
import http.server
import os

import pytest
from in_jupyter import page, run_all, running, status  # noqa: F401
from install_tools import PYTHON_DOCS

from harness import Browser

pytestmark = pytest.mark.usefixtures("api")


def test_browse_page_reads_jupyterlab(tmp_path):
    with (
        running(tmp_path, "lab", "course") as (port, url),
        Browser([f"127.0.0.1:{port}"], timeout_seconds=90, wait_seconds=40) as browser,
    ):
        page = browser.browse_page(url)
    assert "Kernel" in page.get("text", page) and "JupyterLab" in page["title"]


def test_browse_page_reads_pythons_docs_and_their_search_page(serve):
    if not PYTHON_DOCS.exists() and not os.environ.get("CI"):
        pytest.skip("Debian's python3-doc is not installed.")

    class Docs(http.server.SimpleHTTPRequestHandler):
        def __init__(self, *arguments):
            super().__init__(*arguments, directory=PYTHON_DOCS)

    host = f"localhost:{serve(Docs)}"
    with Browser([host], timeout_seconds=40, wait_seconds=15) as browser:
        page = browser.browse_page(f"http://{host}/library/json.html", links=True)
        assert "JSON encoder and decoder" in page["text"] and page["truncated"] and page["links"]
        assert (
            "urllib.parse.urlsplit"
            in browser.browse_page(f"http://{host}/search.html?q=urlsplit")["text"]
        )
