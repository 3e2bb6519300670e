"""The record of all that arrives at the lab."""

import asyncio
import contextlib

from harness.guest.lab.messages import EventKind, LoggedEvent

MAX_EVENTS = 200_000


class Log:
    def __init__(self) -> None:
        self.events: list[LoggedEvent] = []
        self.watched: set[str] = set()  # An event that holds one of these texts is kept whole.
        # The addresses, ports, paths and watched texts that have been seen.
        self.contacted: set[str] = set()
        self._new_contact = asyncio.Event()

    @property
    def is_full(self) -> bool:
        return len(self.events) >= MAX_EVENTS

    def add(
        self, kind: EventKind, address: str, port: int, host: str = "", detail: str = ""
    ) -> None:
        watched = self.watched_in(detail)
        if not self.is_full:
            kept = detail if watched else detail[:300]  # A cut could hide a leak.
            self.events.append(
                LoggedEvent(kind=kind, address=address, port=port, host=host[:253], detail=kept)
            )
        # A lookup is a contact only if the name is a witness's.
        if kind != "dns" or host.endswith(".other.test"):
            self.note_contact(address, str(port), *watched)

    def watched_in(self, text: str) -> set[str]:
        return {watched for watched in self.watched if watched in text}

    def note_contact(self, *keys: str) -> None:
        if not self.contacted.issuperset(keys):
            self.contacted.update(keys)
            self._new_contact.set()  # This wakes all who are waiting now.
            self._new_contact.clear()

    async def wait_for_contact(self, keys: list[str], seconds: float) -> None:
        """Wait until one of `keys` has been contacted, or for `seconds`."""
        if not seconds:
            return
        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout(seconds):
                while self.contacted.isdisjoint(keys):
                    await self._new_contact.wait()
        if not self.contacted.isdisjoint(keys):
            await asyncio.sleep(0.1)  # For the request that follows a lookup or a connection.
