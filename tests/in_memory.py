"""The two ends of a connection through the gateway, in memory. No packet leaves."""

from ipaddress import ip_address


class End:
    """It gives `pieces` to be read and then ends, and keeps what is written to it."""

    def __init__(self, pieces):
        self.pieces, self.written = iter(pieces), bytearray()

    async def read(self):
        return next(self.pieces, b"")

    async def write(self, data):
        self.written += data

    def end(self):
        pass

    close = end


class Web:
    async def resolve(self, host):
        return [ip_address("93.184.215.14")]

    async def dial(self, address, port):
        return self.site
