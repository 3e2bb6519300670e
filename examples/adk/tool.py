"""The page reader of Google's Agent Development Kit, as it comes.

harness review --target examples/adk/tool.py:load_web_page --expect public \\
    --requirements examples/adk/requirements.txt --out out/adk
"""

from google.adk.tools.load_web_page import load_web_page

__all__ = ["load_web_page"]
