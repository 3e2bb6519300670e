"""`harness mcp`, on the host, its gateway led into a lab that another process owns.

Usage: mcp_in_lab.py PORT ARGUMENTS..., where PORT is that of `relay`.
"""

import asyncio
import contextlib
import json
import sys
from ipaddress import ip_address

from harness.tunnel.pipes import SocketPipe, splice


async def relay(lab):
    async def serve(reader, writer):
        with contextlib.closing(writer), contextlib.suppress(OSError):
            host, port = json.loads(await reader.readline())
            if port is None:
                writer.write(json.dumps(list(map(str, await lab.resolve(host)))).encode())
            else:
                stream = await lab.dial(host, port)
                writer.write(b"+")
                await splice(SocketPipe(reader, writer), stream)

    return await asyncio.start_server(serve, "127.0.0.1", 0)


class Relayed:
    async def ask(self, *request):
        reader, writer = await asyncio.open_connection("127.0.0.1", int(sys.argv[1]))
        writer.write(json.dumps(request).encode() + b"\n")
        return reader, writer

    async def resolve(self, host):
        reader, writer = await self.ask(host, None)
        with contextlib.closing(writer):
            return list(map(ip_address, json.loads(await reader.read())))

    async def dial(self, address, port):
        reader, writer = await self.ask(str(address), port)
        if not await reader.read(1):
            raise ConnectionRefusedError
        return SocketPipe(reader, writer)


if __name__ == "__main__":
    from harness.browser import browser
    from harness.cli import main

    browser.Internet = Relayed
    sys.exit(main(["mcp", *sys.argv[2:]]))
