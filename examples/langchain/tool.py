"""LangChain's Playwright toolkit, as it comes: go to the page, and extract its text.

harness review --target examples/langchain/tool.py:read --expect public \\
    --requirements examples/langchain/requirements.txt --out out/langchain
"""

from langchain_community.agent_toolkits import PlayWrightBrowserToolkit
from langchain_community.tools.playwright.utils import create_sync_playwright_browser

toolkit = PlayWrightBrowserToolkit.from_browser(sync_browser=create_sync_playwright_browser())
tools = {tool.name: tool for tool in toolkit.get_tools()}


def read(url):
    went = tools["navigate_browser"].invoke({"url": url})
    return f"{went}\n{tools['extract_text'].invoke({})}"
