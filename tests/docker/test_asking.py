"""A person is asked at the terminal and over MCP, about what real Chromium sends."""

import asyncio
import contextlib
import json
import os
import pty
import subprocess
import sys
from subprocess import PIPE

import pytest
from helpers import containers, engine_environment, eventually, ref
from mcp import Client, StdioServerParameters, types
from raw_site import RawSite, reply

POSTS = """<p>Hello<script>const call = new XMLHttpRequest(), form = new FormData();
form.append("note", "tea\\n\\x1b[2JSend it?"); form.append("f", new File([new Uint8Array(5000)], "a.bin"));
call.open("POST", "/send" + location.search, false); call.send(form)</script>"""
FORM = "<form method=post action=/send><input name=m value=tea><button>Order</button></form>"


@pytest.fixture
def site(tmp_path):
    with RawSite({"/": reply(POSTS), "/form": reply(FORM), "/send": reply("<p>Sent")}) as site:
        (policy := tmp_path / "policy.toml").write_text(
            f'version = 1\nallow = ["{site.host}"]\nresolve = ["{site.host}:127.0.0.1"]\n'
            "timeout_seconds = 60"
        )
        site.options = ["--policy", str(policy), "--writes", "ask"]
        yield site


def test_browse_asks_at_the_terminal(api, site):
    def shows(words, times):
        with contextlib.suppress(OSError):
            screen.extend(os.read(master, 1 << 16))
        return screen.count(words) >= times

    (master, slave), screen = pty.openpty(), bytearray()
    os.set_blocking(master, False)
    urls = [f"{site.url}/?n=1", f"{site.url}/?n=2"]
    command = [sys.executable, "-m", "harness", "browse", *site.options, *urls]
    streams = {"stdin": slave, "stdout": slave, "stderr": slave}
    os.write(master, b"y\ny\n")
    with subprocess.Popen(command, start_new_session=True, **streams) as process:
        try:
            for number, keys in ((1, b"y\n"), (2, b"\n")):
                eventually(lambda number=number: shows(b"[y/N/r]", number), 120)
                assert screen.count(b"The page wants to send") == number
                assert number == 2 or not site.writes
                os.write(master, keys)
            eventually(lambda: shows(b"sent: POST", 1) and shows(b"blocked: POST /send", 1), 120)
            process.wait(60)
        finally:
            process.terminate()
            os.close(master)
            os.close(slave)
    (write,) = site.writes
    assert f'"n" = "{write.target[-1]}"'.encode() in screen.partition(b"[y/N/r]")[0]
    assert b'file "a.bin", 5,000 bytes' in screen and b"\x1b" not in screen


def test_browse_takes_no_answer_from_a_pipe(api, site):
    command = [sys.executable, "-m", "harness", "browse", *site.options, site.url]
    done = subprocess.run(
        command, input="y\n" * 9, capture_output=True, text=True, start_new_session=True
    )
    assert "nobody to ask" in done.stderr and not site.writes


@pytest.mark.parametrize("mode", ["legacy", "auto"])
def test_an_mcp_client_asks_its_user(api, site, mode):
    async def person(context, form):
        assert '"m" = "tea"' in form.message and not site.writes
        return answers.pop(0)

    async def use():
        arguments = ["-m", "harness", "mcp", "--tools", "all", *site.options]
        server = StdioServerParameters(
            command=sys.executable, args=arguments, env=engine_environment(api)
        )
        async with Client(server, elicitation_callback=person, mode=mode) as client:
            for _ in range(2):
                page = await client.call_tool("browser_open", {"url": f"{site.url}/form"})
                button = {"ref": ref(page.structured_content, "Order")}
                results.append((await client.call_tool("browser_click", button)).structured_content)

    yes = types.ElicitResult(action="accept", content={"answer": "send"})
    answers, results = [types.ElicitResult(action="decline"), yes], []
    asyncio.run(use())
    assert "the person refused it" in str(results[0]) and "sent" not in results[0]
    assert results[1]["sent"][0]["status"] == 200 and [w.body for w in site.writes] == [b"m=tea"]


def test_an_mcp_client_that_goes_away_refuses_and_leaves_nothing(api, site):
    about = {"protocolVersion": "2026-07-28", "clientCapabilities": {"elicitation": {"form": {}}}}
    meta = {f"io.modelcontextprotocol/{name}": value for name, value in about.items()}
    call = {"name": "browse_page", "arguments": {"url": site.url}, "_meta": meta}
    message = {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": call}
    command = [sys.executable, "-m", "harness", "mcp", *site.options]
    with subprocess.Popen(command, stdin=PIPE, stdout=PIPE, text=True) as server:
        print(json.dumps(message), file=server.stdin, flush=True)
        assert json.loads(server.stdout.readline())["result"]["resultType"] == "input_required"
        assert containers(api, server.pid)
        server.stdin.close()
        assert server.wait(60) == 0
    assert not site.writes and not containers(api, server.pid)
