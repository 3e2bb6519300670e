"""The last step of a build: launch the browser, and record what was built."""

import json
import os
import re
import sys
from importlib.metadata import version
from pathlib import Path

import anydoc
import lxml.etree
import pypdfium2
from playwright.sync_api import Error, sync_playwright

# The native libraries load.
pypdfium2.PdfDocument.new().close()
anydoc.format_from_bytes(b"")
lxml.etree.fromstring("<a/>")

with sync_playwright() as playwright:
    try:
        browser = playwright.chromium.launch()
    except Error as error:
        wanted = re.search(r"Executable doesn't exist at (\S+)", error.message)
        if not wanted:
            raise
        if sys.argv[1:2] != ["--link"]:
            found = sorted(p.name for p in Path(os.environ["PLAYWRIGHT_BROWSERS_PATH"]).iterdir())
            sys.exit(
                f"Playwright {version('playwright')} needs {wanted[1]}, but the base has {found}. "
                "Give the base and requirements.txt the same version."
            )
        Path(wanted[1]).parent.mkdir(parents=True)
        Path(wanted[1]).symlink_to(sys.argv[2])
        browser = playwright.chromium.launch()
    page = browser.new_page()
    page.set_content("<title>launched</title>")
    assert page.title() == "launched"
    versions = {"playwright": version("playwright"), "chromium": browser.version}

Path("/opt/lab/versions.json").write_text(json.dumps(versions))
print(f"Chromium {versions['chromium']} launched under Playwright {versions['playwright']}.")
