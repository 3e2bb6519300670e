"""`harness browse`."""

import argparse
import asyncio
import json
import sys
from typing import Any

from harness.browser import Browser
from harness.browser.browser import BROWSE_PAGE
from harness.browser.read.page import Window
from harness.cli.policy_options import browser_settings
from harness.errors import ConfigError, Refusal
from harness.text import printable
from harness.tunnel.frames import Json


def run(arguments: argparse.Namespace) -> int:
    window = Window(**{name: getattr(arguments, name) for name in vars(Window())})
    try:
        BROWSE_PAGE.check({"url": "", **vars(window)})
    except Refusal as refused:
        raise ConfigError(refused.reason) from None
    # Every URL is known already, so there is nothing to keep warm for and nothing to turn away.
    settings = browser_settings(arguments)
    settings.update(warm=0, queue=len(arguments.urls))
    settings.setdefault("concurrency", 2)
    with Browser(**settings) as browser:
        return asyncio.run(_browse(browser, arguments, vars(window)))


async def _browse(browser: Browser, arguments: argparse.Namespace, window: dict[str, Any]) -> int:
    status = 0
    for call in [asyncio.create_task(browser.abrowse_page(u, **window)) for u in arguments.urls]:
        page = await call
        if arguments.json:
            print(json.dumps(page), flush=True)
        else:
            _show(page)
        status = max(status, 3 if page.get("code") == "no_sandbox" else int("error" in page))
    return status


def _show(page: Json) -> None:
    notes = [
        f"blocked: {b['reason']}"
        for b in page["blocked"]
        if b["reason"] not in page.get("error", "")
    ]
    if "error" in page:
        notes.insert(0, f"{page['code']}: {page['error']}")
    else:
        lines = [page["title"], f"{page['url']} ({page['status']})", "", page["text"], ""]
        lines += [f"{link['text']} <{link['url']}>" for link in page.get("links", [])]
        print(printable("\n".join(lines)), flush=True)
        if page.get("main") is False:
            notes.append("No main content was found, so this is the whole page.")
        if "matches" in page:
            where = ", ".join(str(match["offset"]) for match in page["matches"])
            notes.append(f"{page['total_matches']} matches." + f" Shown: {where}" * bool(where))
        if page.get("offset"):
            notes.append("This starts at the fragment. For the top, add --offset 0")
        if "incomplete" in page:
            notes.append(f"incomplete: {page['incomplete']}")
        if "next_offset" in page:
            notes.append(f"There is more: add --offset {page['next_offset']}")
    for note in notes:
        print(printable(note), file=sys.stderr)
