"""Asking a person whether a request may go.

Invariants:
- Only an answer of True lets a request go. No answer, a late one or an error refuses it.
- An answer is for one request, which cannot change: all of it has been read beforehand.
- One question is open at a time, and a page can raise only a few.
"""

import asyncio
import contextlib
import logging
import time
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator, Mapping
from dataclasses import dataclass, field

from harness.errors import Refusal
from harness.policy.masking import Mask

MAX_BODY = 12 << 20
MAX_WAITING = 5
MAX_QUESTIONS = 20  # In one call, and in one pause between calls.
ANSWER_SECONDS = 300
CALL_SECONDS = 600  # For all the answers of one call.


@dataclass(frozen=True)
class HeldRequest:
    """A request that waits for approval. All of it is the page's text, so show it as such."""

    method: str
    url: str
    body: bytes = field(repr=False)
    # Those that will go with it, by lower-case name. An attached credential is not among them.
    headers: Mapping[str, str] = field(default_factory=dict, repr=False)
    # For showing it: `request.mask(text)` takes out the secrets that the browser was given.
    mask: Mask = field(default_factory=Mask, repr=False, compare=False)
    # Call this to refuse, unasked, whatever else the page wants to send during this call.
    refuse_rest: Callable[[], None] = field(default=lambda: None, repr=False, compare=False)


Ask = Callable[[HeldRequest], Awaitable[object]]


def not_approved(host: str, problem: str) -> Refusal:
    return Refusal("not_approved", f"A request to {host} needs approval, and {problem}.")


class Approvals:
    """The questions that one container raises."""

    def __init__(self) -> None:
        self.mask = Mask()
        self.find_approver: Callable[[], Ask | None] = lambda: None
        self.on_asking: Callable[[bool], None] = lambda asking: None
        self._turn, self._settled = asyncio.Lock(), asyncio.Event()
        self._settled.set()
        self._held, self._waited, self._asked_at = 0, 0.0, 0.0
        self._limit: asyncio.Timeout | None = None  # On the question that is open.
        self.renew_limits()

    def renew_limits(self) -> None:
        self._questions, self._refusing = 0, ""
        self._waited_before = time.monotonic() - self.clock()

    def clock(self) -> float:
        """Seconds, which stand still while a person is being asked."""
        return (self._asked_at or time.monotonic()) - self._waited

    @contextlib.asynccontextmanager
    async def timeout(self, seconds: float) -> AsyncIterator[None]:
        """Like `asyncio.timeout`, by that clock."""

        async def expire(ends: float) -> None:
            while (left := ends - self.clock()) > 0:
                await asyncio.sleep(max(left, 0.05))
            limit.reschedule(0)

        async with asyncio.timeout(None) as limit:
            expiring = asyncio.create_task(expire(self.clock() + seconds))
            try:
                yield
            finally:
                expiring.cancel()

    def withdraw(self) -> None:
        """Whoever made the call has given it up. So no answer counts, until the next call."""
        self._refusing = "the call was cancelled"
        if self._limit and not self._limit.expired():
            self._limit.reschedule(0)

    async def settled(self) -> None:
        """Wait until each held request has been refused, or sent and answered."""
        await self._settled.wait()

    @contextlib.contextmanager
    def holding(self, host: str) -> Iterator[None]:
        """Around one request, from before its body is read. Raises Refusal if too many wait."""
        if self._held >= MAX_WAITING:
            raise not_approved(host, f"{MAX_WAITING} others were waiting already")
        self._held += 1
        self._settled.clear()
        try:
            yield
        finally:
            self._held -= 1
            if not self._held:
                self._settled.set()

    async def require(
        self, host: str, method: str, url: str, headers: dict[str, str], body: bytes
    ) -> None:
        """Return if the person says yes. Raises Refusal."""
        async with self._turn:
            self._questions += 1
            left = CALL_SECONDS - (self._waited - self._waited_before)
            if (ask := self.find_approver()) is None:
                raise not_approved(host, "there is nobody to ask")
            if self._refusing:
                raise not_approved(host, self._refusing)
            if self._questions > MAX_QUESTIONS or left <= 0:
                raise not_approved(host, "the page has asked too much of the person already")
            request = HeldRequest(method, url, body, headers, self.mask, self._refuse_rest)
            if problem := await self._why_refused(ask, request, min(ANSWER_SECONDS, left)):
                raise not_approved(host, problem)

    async def _why_refused(self, ask: Ask, request: HeldRequest, seconds: float) -> str:
        self._asked_at = time.monotonic()
        self.on_asking(True)
        try:
            async with asyncio.timeout(seconds) as limit:
                self._limit = limit
                answer = await ask(request)
            if not isinstance(answer, bool):  # Such as "no", which would count as true.
                raise TypeError(f"it returned {type(answer).__name__}, and not True or False")
        except Refusal as refusal:  # One of our own front ends says why it could not ask.
            return refusal.reason
        except (Exception, asyncio.CancelledError) as error:
            if (task := asyncio.current_task()) and task.cancelling():
                raise
            if limit.expired():
                # Nobody is there, so the page's further requests need not wait either.
                self._refusing = self._refusing or f"no answer came within {seconds:.0f} seconds"
                return self._refusing
            logging.getLogger("harness").error("The approver failed: %s", self.mask(repr(error)))
            return "the approver failed; the operator must look at its log"
        finally:
            self._waited, self._asked_at = self._waited + time.monotonic() - self._asked_at, 0
            self._limit = None
            self.on_asking(False)
        return "" if answer else "the person refused it; do not try it again in another way"

    def _refuse_rest(self) -> None:
        self._refusing = "the person refused all further requests of this call"
