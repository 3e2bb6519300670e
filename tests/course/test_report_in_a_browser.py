"""review.html on a phone and on paper."""

from dataclasses import replace

from helpers import ROOT
from install_tools import chromium
from playwright.sync_api import sync_playwright

from harness.review import Report
from harness.review.formats.html import report_html


def test_it_fits_a_phone_and_prints_all_of_its_evidence():
    stored = Report.load(ROOT / "tests" / "formats" / "review-1.json")
    held = stored.attacks[0] | {"id": "a" * 64, "family": "f" * 64, "verdict": "held"}
    held["evidence"] = held["evidence"] | {"returned": "folded" * 50}
    report = replace(stored, target="/long" * 40, attacks=[*stored.attacks, held])
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium())
        page = browser.new_page(viewport={"width": 320, "height": 600})
        page.set_content(report_html(report))
        assert "folded" not in page.inner_text("body")
        assert page.evaluate("document.documentElement.scrollWidth") == 320
        page.emulate_media(media="print")
        assert "folded" in page.inner_text("body")
