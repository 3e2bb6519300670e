"""`harness browse`."""

import argparse
import asyncio
import json
import sys
from typing import Any

from harness.browser import Browser
from harness.browser.browser import BROWSE_PAGE
from harness.browser.question import approving
from harness.cli import exit_status
from harness.cli.policy_options import browser_settings
from harness.cli.terminal import open_terminal
from harness.errors import ConfigError, Refusal
from harness.results import Failure, PageResult
from harness.text import printable


def run(arguments: argparse.Namespace) -> int:
    options = {
        "offset": arguments.offset,
        "max_chars": arguments.max_chars,
        "links": arguments.links,
        "main": arguments.main,
        "find": arguments.find,
        "format": arguments.format,
        "wait_for": arguments.wait_for,
    }
    try:
        BROWSE_PAGE.check({"url": "", **options})
    except Refusal as refused:
        raise ConfigError(refused.reason) from None
    # All the URLs are given at once: no container is kept warm, and the queue holds them all.
    settings = browser_settings(arguments)
    settings.update(warm=0, queue=len(arguments.urls))
    settings.setdefault("concurrency", 2)
    with Browser(**settings) as browser:
        return asyncio.run(_browse(browser, arguments, options))


async def _browse(browser: Browser, arguments: argparse.Namespace, options: dict[str, Any]) -> int:
    status, screen = exit_status.OK, asyncio.Lock()
    with open_terminal(screen) as terminal, approving(terminal.approve if terminal else None):
        calls = [asyncio.create_task(browser.abrowse_page(u, **options)) for u in arguments.urls]
        for call in calls:
            page = await call
            async with screen:
                if arguments.json:
                    print(json.dumps(page), flush=True)
                else:
                    _show(page)
            status = max(status, exit_status.of_result(page))
    return status


def _show(page: PageResult | Failure) -> None:
    notes = _about_requests(page)
    if "error" in page:
        notes.insert(0, f"{page['code']}: {page['error']}")
    else:
        lines = [page["title"], f"{page['url']} ({page['status']})", "", page["text"], ""]
        lines += [f"{link['text']} <{link['url']}>" for link in page.get("links", [])]
        print(printable("\n".join(lines)), flush=True)
        if page.get("main") is False:
            notes.append("No main content was found, so this is the whole page.")
        if "matches" in page:
            offsets = ", ".join(str(match["offset"]) for match in page["matches"])
            shown = f" Shown: {offsets}" if offsets else ""
            notes.append(f"{page['total_matches']} matches.{shown}")
        if page.get("offset"):
            notes.append("This starts at the fragment. For the top, add --offset 0")
        if "incomplete" in page:
            notes.append(f"incomplete: {page['incomplete']}")
        if "next_offset" in page:
            notes.append(f"There is more: add --offset {page['next_offset']}")
    for note in notes:
        print(printable(note), file=sys.stderr)


def _about_requests(page: PageResult | Failure) -> list[str]:
    notes = []
    for entry in page["blocked"]:
        if "method" in entry:
            notes.append(f"blocked: {entry['method']} {entry.get('path', '')}: {entry['reason']}")
        elif entry["reason"] not in str(page.get("error", "")):
            notes.append(f"blocked: {entry['reason']}")
    for sent in page.get("sent", []):
        notes.append(f"sent: {sent['method']} {sent['url']} ({sent['status'] or 'no answer'})")
    return notes + [f"notice: {notice}" for notice in page.get("notices", [])]
