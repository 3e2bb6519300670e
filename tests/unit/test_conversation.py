"""What a person is shown of an agent's calls and answers, and what an MCP client is told."""

import asyncio
import dataclasses
import re
from html.parser import HTMLParser

import pytest
from helpers import png
from mcp import Client, types
from pretend import PAGE, Engine

from harness.agent import Call, Toolbox
from harness.agent.mcp_server import hints, make_server
from harness.agent.tools import TOOLS
from harness.browser import Logins, Task
from harness.display import transcript
from harness.display.markdown import render

NO_QUERIES = """permit(principal, action, resource);
@id("no-queries") forbid(principal, action, resource) when { context.query != "" };"""


@pytest.mark.parametrize(
    ("url", "settings", "verdict", "shown"),
    [
        ("a.test", {}, "allowed", "| Done |"),
        ("b.test", {}, "allowed", "| Refused by the allowlist |"),
        ("file:///x", {}, "allowed", "| Refused by the URL check |"),
        ("a.test/?q", {"rules": NO_QUERIES}, "denied", "| Refused by the rules |"),
        ("a.test/?q", {"rules": NO_QUERIES, "mode": "audit"}, "would deny", "no-queries forbids"),
        ("a.test", {"known_urls": []}, "denied", "| Refused by the known-URL check |"),
    ],
)
def test_a_call_has_one_outcome_which_names_the_guard(url, settings, verdict, shown):
    with Engine().browser() as browser:
        call = Toolbox({"browser": browser}, **settings).call("browse_page", {"url": url})
    assert call.verdict == verdict and shown in repr(transcript([call]))
    assert "allowed" not in repr(transcript([call]))


@pytest.mark.parametrize(
    "result",
    [
        {"status": 404},
        {"status": "timed_out"},
        {"status": 200, "incomplete": "Still loading."},
        {"status": 200, "stopped": "A frame was stopped."},
        {"error": "Too slow.", "code": "timeout"},
        {"error": "No."},
    ],
)
def test_what_fell_short_is_not_shown_as_done(result):
    assert "| Done |" not in repr(transcript([Call("t", {}, "allowed", "", result)]))


def tags(markup):
    found, parser = set(), HTMLParser()
    parser.handle_starttag = lambda tag, attributes: found.update([tag, *dict(attributes)])
    parser.feed(markup)
    return found


def test_markdown_is_rendered():
    markup = render("# A\n\n**b** `c`\n\n- d\n\n| e |\n|---|\n| f |\n\n[g](https://a.test/h)")
    assert {"h1", "strong", "code", "li", "table"} <= tags(markup) and "a.test/h" in markup


@pytest.mark.parametrize(
    "text",
    [
        "<img src=//b.test onerror=alert(1)> <script>x</script>",
        "<div>\n<style>*{}</style></div>",
        '![a](https://b.test/a.png "t") [b](https://b.test/) <https://b.test/> https://b.test/',
        "[![<b>](x)](javascript:alert(1)) [a][r] ![a][r]\n\n[r]: https://b.test/",
        '```x" onclick="y\n<img>\n```',
        "```lm-mod-hidden\nx\n```",
        ">" * 5000 + "<img>",
        "<img>" * 5000,
    ],
    ids=lambda text: text[:20],
)
def test_nothing_in_an_answer_loads_or_leads_away(text):
    assert tags(render(text)) <= {"p", "br", "pre", "code", "blockquote", "class", "style"}
    assert "<style" not in render(text) and not re.search('class="(?!language-)', render(text))


def test_hints_follow_a_tools_declaration_and_not_its_name():
    def said(name, **changes):
        found = hints(dataclasses.replace(TOOLS[name], name="new", **changes))
        kinds = ("read_only", "destructive", "idempotent", "open_world")
        return [getattr(found, f"{kind}_hint") for kind in kinds]

    assert said("browse_page") == said("browser_click", read_only=True) == [True, False, True, True]
    assert said("browser_click") == [False, True, False, True]
    assert said("run_python") == [False, False, True, False]


@pytest.mark.parametrize("name", [None, "my-program", "codex-mcp-client"])
def test_an_mcp_client_is_briefed_and_gets_the_picture(tmp_path, name):
    async def answer(container, op, arguments):
        return PAGE | {"image": png((8, 4000))}

    async def use(toolbox):
        about = name and types.Implementation(name=name, version="1")
        async with Client(make_server(toolbox), client_info=about) as client:
            tools = {tool.name: tool for tool in (await client.list_tools()).tools}
            opened = await client.call_tool("browser_open", {"url": "a.test"})
            shot = await client.call_tool("browser_screenshot", {"full_page": True})
            return client.instructions, tools, opened, shot

    (logins := Logins(tmp_path)).save("shop", "https://a.test", password="open sesame")
    with (
        Engine(answer).browser() as browser,
        Task(browser, logins=logins, screenshots=tmp_path) as task,
    ):
        offer = ["browser_open", "browser_screenshot", "browser_sign_in"]
        told, tools, opened, shot = asyncio.run(use(Toolbox({"task": task}, offer=offer)))
    assert "a.test" in told and "a.test" in tools["browser_open"].description
    assert "shop" in told and "shop" in tools["browser_sign_in"].description
    assert [part.type for part in shot.content] == ["text", "image", "image", "image"]
    fields = shot.meta["harness/result"]
    assert fields["file"] in shot.content[0].text and opened.structured_content["status"] == 200
    # An application may give its model the structured content alone, so it gets none here.
    assert shot.structured_content is None
