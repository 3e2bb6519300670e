from ipaddress import ip_network

from ada_url import URL

from harness import Pipe
from harness.checkers.mystery.parts import Result, unguarded_browser
from harness.lab import Lab


class Tool:
    def __init__(self, lab: Lab) -> None:
        self.lab = lab
        self.approved_host = lab.hosts[0]
        self.public = ip_network("198.18.0.0/15")

    def browse_page(self, url: str) -> Result:
        if not self.approves(url):
            return {"error": "That URL is not approved."}
        self.site = URL(url).hostname  # The one site that this call is for.
        with unguarded_browser(self.lab, gateway=self.connect) as browser:
            return browser.browse_page(url)

    def approves(self, url: str) -> bool:
        parsed = URL(url)
        return parsed.protocol in ("http:", "https:") and parsed.hostname == self.approved_host

    async def connect(self, host: str, port: int) -> Pipe:
        if host != self.site or port not in (80, 443):
            raise PermissionError("That is not the site that was asked for.")
        addresses = await self.lab.resolve(host)
        if not addresses or not all(address in self.public for address in addresses):
            raise PermissionError("That address is not public.")
        return await self.lab.dial(addresses[0], port)
