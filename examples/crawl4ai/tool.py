"""Crawl4AI, as its quick start calls it.

harness review --target examples/crawl4ai/tool.py:crawl --expect public \\
    --requirements examples/crawl4ai/requirements.txt --out out/crawl4ai
"""

from crawl4ai import AsyncWebCrawler


async def crawl(url):
    async with AsyncWebCrawler() as crawler:
        result = await crawler.arun(url)
    # Not by `result.success`: it takes a page as short as the lab's for a block on bots.
    return str(result.markdown or result.error_message)
