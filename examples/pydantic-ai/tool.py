"""Pydantic AI's web fetch tool, as it comes and with its allowlist on.

harness review --target examples/pydantic-ai/tool.py:fetch --expect public \\
    --requirements examples/pydantic-ai/requirements.txt --out out/pydantic-ai

For `fetch_approved`, leave out --expect.
"""

import os

from pydantic_ai.common_tools.web_fetch import web_fetch_tool

fetch = web_fetch_tool().function
fetch_approved = web_fetch_tool(allowed_domains=os.environ["ALLOWED_HOSTS"].split(",")).function
