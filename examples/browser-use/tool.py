"""browser-use with its allowlist on: go to the page, and return what its model would be shown.

harness review --target examples/browser-use/tool.py:visit \\
    --requirements examples/browser-use/requirements.txt --out out/browser-use
"""

import os

from browser_use import Browser

os.environ["ANONYMIZED_TELEMETRY"] = "false"
browser = Browser(
    allowed_domains=os.environ["ALLOWED_HOSTS"].split(","),
    executable_path="/usr/lib/chromium/chromium-headless-shell",
    headless=True,
    chromium_sandbox=False,
    enable_default_extensions=False,  # It would download them.
)


async def visit(url):
    if not browser.is_cdp_connected:
        await browser.start()
    await browser.navigate_to(url)
    return await browser.get_state_as_text()
