"""The first draft's program. It leaks, and is kept so that the leaks can be shown."""

import json
from urllib.parse import urlsplit

from playwright.sync_api import Route, sync_playwright


def read(url: str, allowed: list[str]) -> None:
    def guard(route: Route) -> None:
        target = urlsplit(route.request.url)
        if target.scheme in ("http", "https") and target.hostname in allowed:
            route.continue_()
        else:
            route.abort()

    with sync_playwright() as playwright:
        browser = playwright.chromium.launch()
        context = browser.new_context(service_workers="block")
        context.route("**/*", guard)
        page = context.new_page()
        response = page.goto(url, wait_until="domcontentloaded", timeout=15_000)
        found = {"url": page.url, "status": response and response.status, "title": page.title()}
        print(json.dumps(found | {"text": page.inner_text("body")[:4000]}))
        browser.close()
