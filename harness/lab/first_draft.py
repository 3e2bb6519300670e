"""The usual recipe for an agent's browser tool, as chapter 03 builds it. Do not ship this."""

import json
from urllib.parse import urlsplit

from harness import loop
from harness.lab.lab import Lab
from harness.resources import PACKAGE
from harness.sandbox.declaration import SandboxStatus
from harness.sandbox.sandbox import Sandbox
from harness.tunnel.frames import Json


class FirstDraft:
    """It runs only inside a lab, where all that it can leak to is a witness.

    Its result is whatever its program printed, unchecked.
    """

    def __init__(self, lab: Lab, program: str | None = None) -> None:
        """`program` is Python source that defines `read(url, allowed)` and prints JSON."""
        self.allowed = lab.hosts
        self.program = program or (PACKAGE / "guest" / "lab" / "first_draft.py").read_text()
        self.sandbox = Sandbox.container(image=lab.image, network=lab.network)

    def approves(self, url: str) -> bool:
        try:
            parts = urlsplit(url)
        except ValueError:
            return False
        if parts.scheme not in ("http", "https") or parts.username or parts.password:
            return False
        return parts.hostname in self.allowed

    def browse_page(self, url: str) -> Json:
        return loop.run(self.abrowse_page(url))

    async def abrowse_page(self, url: str) -> Json:
        if not self.approves(url):
            return {"error": "That URL is not approved."}
        request = json.dumps({"url": url, "allowed": self.allowed})
        result = await self.sandbox.aexecute(f"{self.program}\nread(**json.loads({request!r}))")
        if result.status is not SandboxStatus.SUCCEEDED:
            return {"error": f"The page could not be read ({result.status.value})."}
        return dict(json.loads(result.stdout))
