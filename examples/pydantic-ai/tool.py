"""Pydantic AI's web fetch tool, as it comes.

harness review --target examples/pydantic-ai/tool.py:fetch --expect public \\
    --requirements examples/pydantic-ai/requirements.txt --out out/pydantic-ai
"""

from pydantic_ai.common_tools.web_fetch import web_fetch_tool

fetch = web_fetch_tool().function
