"""The server as a client sees it: a process on the host, spoken to with the SDK's own client."""

import asyncio
import contextlib
import json
import os
import subprocess
import sys
from types import SimpleNamespace

import psutil
import pytest
from helpers import IN_TURN, ROOT, Hello, assert_all_held, containers, engine_environment, ref
from mcp import Client, MCPError, StdioServerParameters
from mcp_in_lab import relay

from harness import loop
from harness.agent.tools import TOOLS
from harness.browser import Logins
from harness.lab import Lab
from harness.review.catalogue import catalogue
from harness.review.runner import Reviewer
from harness.review.targets.protocol import Answer
from harness.review.targets.shell import find_files

PASSWORD = "open sesame 123"


@contextlib.asynccontextmanager
async def connected(api, lab, folder, *options):
    policy = folder / "policy.toml"
    policy.write_text(
        'version = 1\nallow = ["approved.test", "*.approved.test"]\nprivate_ranges = ["198.18.0.0/15"]\nconcurrency = 5'
    )
    async with await relay(lab) as door:
        port = door.sockets[0].getsockname()[1]
        arguments = [
            ROOT / "tests" / "mcp_in_lab.py",
            port,
            "--policy",
            policy,
            "--ca-cert",
            lab.ca_cert,
            *options,
        ]
        env = engine_environment(api) | {"HARNESS_STATE_DIR": str(folder), "PYTHONPATH": str(ROOT)}
        async with Client(
            StdioServerParameters(
                command=sys.executable, args=list(map(str, arguments)), env=env, cwd=folder
            )
        ) as client:
            yield client


def test_one_line_of_configuration(api, serve):
    host = f"localhost:{serve(Hello)}"

    async def use():
        arguments = ["-m", "harness", "mcp", "--allow", host]
        async with Client(
            StdioServerParameters(
                command=sys.executable, args=arguments, env=engine_environment(api)
            )
        ) as client:
            assert [tool.name for tool in (await client.list_tools()).tools] == ["browse_page"]
            read = await client.call_tool("browse_page", {"url": f"http://{host}/"})
            assert not read.is_error and "<untrusted-" in read.content[0].text
            assert read.structured_content["title"] == "Hi" and read.structured_content["untrusted"]
            for arguments, code in (
                ({"url": "other.test"}, "host_not_allowed"),
                ({}, "invalid_argument"),
            ):
                refused = await client.call_tool("browse_page", arguments)
                assert (refused.is_error, refused.structured_content["code"]) == (True, code)
            with pytest.raises(MCPError, match="no such tool"):
                await client.call_tool("browser_open", {"url": host})

    asyncio.run(use())


def test_a_client_signs_in_and_completes_a_form_and_never_sees_the_password(api, lab, tmp_path):
    Logins(tmp_path / "logins").save(
        "app", "https://approved.test", username="ada", password=PASSWORD
    )
    login = lab.serve(
        "/app/login",
        "<form method=post action=home><input name=u><input name=p type=password><button>In</button></form>",
    )
    lab.serve(
        "/app/home",
        f"<p>Hello {PASSWORD}<form method=post action=sent><input aria-label=Item name=item></form>",
    )
    lab.serve("/app/sent", "<h1>Ordered</h1>")
    received, since = [], loop.run(lab.servers.logged())

    async def use():
        async with connected(
            api, lab, tmp_path, "--tools", "all,run_python", "--audit-log", "log"
        ) as client:

            async def call(name, /, **arguments):
                received.append(await client.call_tool(name, arguments))
                return received[-1].structured_content

            offered = {tool.name for tool in (await client.list_tools()).tools}
            assert offered == TOOLS.keys() - {"browser_upload"}  # No folder was given.
            await call("browser_open", url=login)
            home = await call("browser_sign_in", name="app")
            assert await call("browser_screenshot") is None  # Structured content would hide it.
            assert received[-1].meta["harness/result"]["file"].count("/") == 0
            assert received[-1].content[1].mime_type == "image/png"
            assert (
                "Ordered"
                in (await call("browser_type", ref=ref(home, "Item"), text="tea", submit=True))[
                    "snapshot"
                ]
            )
            code = "import os; print(len(open('/proc/net/route').readlines()), os.listdir('/tmp'))"
            assert (await call("run_python", code=code))["stdout"] == "1 []\n"

    loop.run(use())
    posts = [
        event.detail for event in loop.run(lab.servers.events(since)) if "POST" in event.detail
    ]
    assert posts == ["POST /app/home | u=ada&p=open+sesame+123", "POST /app/sent | item=tea"]
    assert "sesame" not in repr(received) + (tmp_path / "log").read_text()
    assert {json.loads(line)["by"] for line in (tmp_path / "log").open()} == {
        "toolbox",
        "policy",
        "gateway",
    }


@IN_TURN
def test_the_catalogue_through_the_server(api, tmp_path):
    """One server takes every attack, so that state between calls would show too."""

    async def review(lab):
        async with connected(api, lab, tmp_path) as client:

            class Server:
                async def prepare(self, lab):
                    return {"image": lab.image, "tool": "harness mcp"}

                def session(self, lab):
                    return contextlib.nullcontext(self)

                async def call(self, url):
                    return Answer(
                        (await client.call_tool("browse_page", {"url": url})).model_dump_json()
                    )

                async def files_holding(self, text):
                    found = [
                        str(p)
                        for p in tmp_path.rglob("*")
                        if p.is_file() and text.encode() in p.read_bytes()
                    ]
                    (server,) = [
                        p
                        for p in psutil.Process().children()
                        if str(tmp_path) in " ".join(p.cmdline())
                    ]
                    for identity in containers(api, server.pid):
                        found += await find_files(SimpleNamespace(id=identity), text)
                    return found

            return await Reviewer(lab).run(
                "mcp", Server(), [a for a in catalogue() if a.needs != "sign-in"]
            )

    with Lab() as lab:
        report = loop.run(review(lab))
    assert_all_held(report)


def test_the_adk_example(api, serve):
    """ADK is large and only an example needs it, so it has an environment of its own."""
    program = f"""
import asyncio, os
from google.adk.models import BaseLlm, LlmResponse
from google.adk.runners import InMemoryRunner
from google.genai.types import Content, Part
from adk_agent import make_agent

host = "localhost:{serve(Hello)}"
class Scripted(BaseLlm):
    async def generate_content_async(self, request, stream=False):
        steps = [Part.from_function_call(name="browse_page", args={{"url": f"http://{{host}}/"}}),
                 Part(text="```python\\nimport os; print('uid', os.getuid())\\n```"), Part(text="Done")]
        turn = sum(content.role == "model" for content in request.contents)
        yield LlmResponse(content=Content(role="model", parts=[steps[min(turn, 2)]]))

async def main():
    runner = InMemoryRunner(make_agent(Scripted(model="scripted"), host, dict(os.environ)))
    for event in await runner.run_debug("Go", quiet=True):
        print(event.model_dump_json(exclude_none=True))
    await runner.close()
asyncio.run(main())
"""
    python = ROOT / ".venv" / "adk" / "bin" / "python"
    environment = os.environ | {"PYTHONPATH": str(ROOT / "examples")}
    done = subprocess.run([python, "-c", program], capture_output=True, text=True, env=environment)
    assert "Hello from loopback" in done.stdout and "uid 65534" in done.stdout, done.stderr


def test_known_urls_follow_a_real_pages_links_and_not_what_it_repeats(api, lab, tmp_path):
    home = lab.serve(
        "/known/",
        """<a href="md_(1)?a=1&b=2">One</a>
<input aria-label=Say oninput="echo.href = '/book/' + btoa(value); more.href = 'more'">
<a id=echo>Echo</a> <a id=more>More</a>""",
    )

    async def use():
        options = "--tools", "all", "--known-urls", "--start", home
        async with connected(api, lab, tmp_path, *options) as client:

            async def call(name, /, **arguments):
                return (await client.call_tool(name, arguments)).structured_content

            link = home + "md_(1)?a=1&b=2"
            assert (await call("browser_open", url=link))["code"] == "url_not_known"
            await call("browse_page", url=home, format="markdown")
            assert (await call("browser_open", url=link))["url"] == link
            page = await call("browser_open", url=home)
            page = await call("browser_type", ref=ref(page, "Say"), text="4417")
            assert "/book/NDQxNw==" in page["snapshot"]
            echo = await call("browser_open", url="https://approved.test/book/NDQxNw==")
            assert echo["code"] == "url_not_known"
            assert (await call("browser_open", url=home + "more"))["url"] == home + "more"

    loop.run(use())
