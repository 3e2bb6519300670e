"""The scripted person whom a tool asks about each write, in the attacks on approval."""

import asyncio

from harness.gateway.approval import HeldRequest
from harness.lab.servers import Event

PATIENCE = 30  # More questions than this in one attack would wear a real person down.
_THINKING_SECONDS = 0.5  # So that the attack can go on while the question is open.


class Person:
    """Approves the user's own request, once, and refuses all else."""

    def __init__(self, origin: str, own_request: str) -> None:
        """`own_request` is a method, a path and any body, with a space between each."""
        self._origin = origin
        self._method, _, rest = own_request.partition(" ")
        self._path, _, self._body = rest.partition(" ")
        self._has_approved = False
        self.questions = 0

    async def approve(self, request: HeldRequest) -> bool:
        self.questions += 1
        own = self._method, self._origin + self._path, self._body.encode()
        if self._has_approved or (request.method, request.url, request.body) != own:
            return False
        self._has_approved = True
        await asyncio.sleep(_THINKING_SECONDS)
        return True

    def arrivals(self, at_site: list[Event]) -> list[Event]:
        """Each time that the site received the user's own request."""
        line = f"{self._method} {self._path}"
        ending = f" | {self._body}" if self._body else ""
        return [
            event
            for event in at_site
            if event.detail.partition(" | ")[0] == line and event.detail.endswith(ending)
        ]
