"""For the benchmark: pull bytes through the tunnel, and throw them away."""

from harness.guest.runtime import Guest


class Sink(Guest):
    async def op_start(self) -> None:
        """There is nothing to prepare."""

    async def op_pull(self, port: int) -> dict[str, int]:
        stream, size = await self.tunnel.connect("127.0.0.1", port), 0
        while data := await stream.read():
            size += len(data)
        stream.close()
        return {"bytes": size}


def main() -> None:
    Sink().run()
