"""A provider whose containers are coroutines, for quick tests of the host's logic. It isolates nothing."""

import asyncio
import contextlib
import json
from ipaddress import ip_address

from harness import Browser, Exit, Sandbox
from harness.resources import PLAYWRIGHT_VERSION
from harness.tunnel.streams import Tunnel

PAGE = {
    "url": "https://a.test/",
    "status": 200,
    "title": "",
    "text": "A page.",
    "overflow": False,
    "tabs": [],
    "links": [],
    "headings": [],
}


async def a_page(container, op, arguments):
    return PAGE


class Container:
    """`answer(container, op, arguments)` gives each call's answer: a dict, or raw bytes."""

    about = {"playwright": PLAYWRIGHT_VERSION}  # noqa: RUF012

    def __init__(self, answer):
        self.answer, self.ops, self.booted = answer, [], False
        self.input, self.output, self.gone = asyncio.Queue(), asyncio.Queue(), asyncio.Event()
        self.tunnel = Tunnel(self.serve, host=False)
        self.running = asyncio.create_task(self.tunnel.run(self.input.get, self.output.put))

    async def serve(self, request, stream):
        arguments, answer = await stream.read_json(1 << 20), self.about
        if request["op"] != "start":
            self.ops.append(request["op"])
            answer = await self.answer(self, request["op"], arguments)
        await stream.write(answer if isinstance(answer, bytes) else json.dumps(answer).encode())

    async def may_load(self, url):
        with contextlib.suppress(OSError):
            return (await self.tunnel.call("document", {"url": url}))["go"]

    async def connect(self, host, port=443):
        with contextlib.suppress(OSError):
            return await self.tunnel.connect(host, port)

    async def write(self, data):
        if self.booted:
            await self.input.put(data)
        self.booted = True

    async def read(self):
        return 1, await self.output.get()

    async def wait(self):
        await self.gone.wait()
        return Exit(0)

    async def kill(self):
        self.running.cancel()
        self.output.put_nowait(b"")
        self.gone.set()


class Engine:
    def __init__(self, answer=a_page):
        self.answer, self.started = answer, []
        self.sandbox = Sandbox.provider(lambda: self, name="pretend")

    async def start(self, declaration, command):
        self.started.append(Container(self.answer))
        return self.started[-1]

    @property
    def alive(self):
        return [container for container in self.started if not container.gone.is_set()]

    def browser(self, allow=("a.test",), **settings):
        return Browser(allow, sandbox=self.sandbox, **{"upstream": Echo()} | settings)


class Echo:
    """An upstream that opens no socket. Each connection echoes, and never closes its half."""

    def __init__(self):
        self.resolved, self.dialled = [], []

    async def resolve(self, host):
        self.resolved.append(host)
        if host.startswith("slow."):
            await asyncio.Event().wait()
        return [] if host.startswith("unknown.") else [ip_address("93.184.215.14")]

    async def dial(self, address, port):
        self.dialled.append((str(address), port))
        return EchoPipe()


class EchoPipe:
    def __init__(self):
        self.queue = asyncio.Queue()
        self.read, self.write = self.queue.get, self.queue.put

    def end(self):
        pass

    close = end
