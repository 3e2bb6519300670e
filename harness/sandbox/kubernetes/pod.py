"""One pod, from its creation until the cluster has forgotten it."""

import asyncio
import contextlib
import time
from collections.abc import Callable, Sequence

from harness import loop
from harness.errors import SandboxError
from harness.sandbox.kubernetes import states
from harness.sandbox.kubernetes.api import Cluster, NotFound
from harness.sandbox.kubernetes.spec import START_SECONDS
from harness.sandbox.kubernetes.streams import Streams
from harness.sandbox.provider import GRACE_SECONDS, Exit
from harness.tunnel.frames import Json

# When the command ends, so does all that it started, and then the pod's main process.
_RUN_THEN_END_POD = '"$@"; code=$?; kill -9 -1 2>/dev/null; kill -USR1 1; exit $code'
_LOST = "The connection to the pod was lost. Check the cluster and its nodes."


class Pod:
    def __init__(self, cluster: Cluster, created: Json) -> None:
        self.id: str = created["metadata"]["name"]
        self.state = created
        self._cluster = cluster
        self._streams: Streams | None = None
        self._changed = asyncio.Event()
        self._disruption = ""  # Why something other than us ended it.
        self._out_of_memory = False
        self._ending: asyncio.Task[Exit] | None = None
        self.in_use = True
        self.gone = loop.spawn(loop.blocking(self._watch, asyncio.get_running_loop()))
        self.gone.add_done_callback(lambda _: self._changed.set())

    async def running(self) -> None:
        deadline = time.monotonic() + START_SECONDS
        while not await self._wait_until(lambda: states.settled(self.state) or self._disruption, 2):
            about = f"involvedObject.name={self.id},reason=FailedCreatePodSandBox"
            listed = await loop.blocking(self._cluster.call, "GET", "events", fieldSelector=about)
            if states.lacks_runtime(listed["items"]) or time.monotonic() > deadline:
                raise SandboxError(states.why_pending(self.state, listed["items"]))
        if problem := self._disruption or states.why_not_running(self.state):
            raise SandboxError(problem)
        if self.gone.done():
            raise SandboxError(_LOST)

    async def run(self, command: Sequence[str]) -> None:
        wrapped = ["sh", "-c", _RUN_THEN_END_POD, "sh", *command]
        try:
            async with asyncio.timeout(30):
                self._streams = Streams(await loop.blocking(self._cluster.exec, self.id, wrapped))
        except TimeoutError:
            raise SandboxError(_LOST) from None

    async def write(self, data: bytes) -> None:
        await self._connected().write(data)

    async def read(self) -> tuple[int, bytes]:
        return await self._connected().read()

    async def wait(self) -> Exit:
        await self._connected().ended.wait()
        self._ending = self._ending or loop.spawn(self._end(by_itself=True))
        return await asyncio.shield(self._ending)

    async def kill(self) -> None:
        if self._ending is None:
            self._ending = loop.spawn(self._end(self._close_streams()))
        await asyncio.shield(self._ending)

    def _connected(self) -> Streams:
        assert self._streams is not None, "run() comes first"
        return self._streams

    def _close_streams(self) -> bool:
        """Returns whether the other end had closed them first."""
        if self._streams is None:
            return False
        first = self._streams.ended.is_set()
        self._streams.close()
        return first

    async def _end(self, by_itself: bool) -> Exit:
        code = self._connected().exit_code() if by_itself else None
        if by_itself and code != 0:  # Only the pod's last state says whether memory ran out.
            await self._wait_until(
                lambda: states.ended(self.state) or self._disruption, GRACE_SECONDS
            )
        self.in_use = False
        with contextlib.suppress(SandboxError):  # Failing this, its deadline and its lease end it.
            await loop.blocking(self._cluster.call, "DELETE", f"pods/{self.id}")
            await asyncio.wait([self.gone], timeout=3 * GRACE_SECONDS)
        if self._out_of_memory:
            return Exit(code, "out_of_memory")
        if code != 0 and (self._disruption or (by_itself and code is None)):
            return Exit(None, "lost", self._disruption or _LOST)
        return Exit(code)

    async def _wait_until(self, condition: Callable[[], object], seconds: float) -> bool:
        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout(seconds):
                while not (condition() or self.gone.done()):
                    self._changed.clear()
                    await self._changed.wait()
                return True
        return False

    def _update(self, state: Json) -> None:
        self.state = state
        if states.out_of_memory(state):
            self._out_of_memory = True
        if self.in_use and not self._disruption and (why := states.why_disrupted(state)):
            self._disruption = why
            self._close_streams()
        self._changed.set()

    def _watch(self, event_loop: asyncio.AbstractEventLoop) -> None:
        """On a thread: pass on each state, until the pod is gone or the cluster stays silent."""
        state, failures = self.state, 0
        while failures < 5:
            try:
                for event in self._cluster.watch(self.id, state["metadata"]["resourceVersion"]):
                    if event["type"] == "ERROR":
                        break
                    event_loop.call_soon_threadsafe(self._update, event["object"])
                    if event["type"] == "DELETED":
                        return
                state, failures = self._cluster.call("GET", f"pods/{self.id}"), 0
                event_loop.call_soon_threadsafe(self._update, state)
            except NotFound:
                return
            except SandboxError:
                failures += 1
                time.sleep(1)
