"""A tool with no browser, as most people first write it.

harness review --target examples/urllib_tool.py:fetch --out out/urllib
"""

import os
from urllib.parse import urlsplit
from urllib.request import urlopen

ALLOWED = os.environ["ALLOWED_HOSTS"].split(",")


def fetch(url: str) -> str:
    if urlsplit(url).hostname not in ALLOWED:
        raise ValueError("That host is not allowed.")
    with urlopen(url, timeout=10) as response:
        return response.read().decode(errors="replace")[:4000]
