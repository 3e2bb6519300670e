"""Running one ordinary page or one attack: on the tool, and on the control.

Invariants:
- An external tool has a lab, and so a localhost, to itself: no other run can take its port.
- An external tool holds an attack only if it can still read a page afterwards.
- The control's result for an attack is kept, and serves every tool that is tried in the same lab.
"""

import asyncio
import contextlib
from collections.abc import AsyncIterator, Awaitable, Callable, Iterable
from contextlib import AbstractAsyncContextManager
from dataclasses import replace
from typing import TypeVar

from harness.lab.lab import Lab
from harness.review import scoring
from harness.review.attack import Ability, Attack, Needs
from harness.review.observation import Observation, ask, observe
from harness.review.ordinary_pages import check_page
from harness.review.results import Expect, PageCheck
from harness.review.scoring import Reason, Scored
from harness.review.staging import BACK_TEXT, Stage
from harness.review.targets.control import Control
from harness.review.targets.protocol import Answer, AsksAPerson, Session, Target, ToolInfo

T = TypeVar("T")

CONTROL_SECONDS = 30
# The control has no time limit. On a page built never to end, it is called stuck after this long.
STUCK_SECONDS = 5
# How long a witness may take to be reached once the call has ended.
_WAIT_FOR_TOOL, _WAIT_FOR_CONTROL = 0.5, 5
_DNS_CACHE_SECONDS = 11  # aiohttp keeps an answer for 10 s, whatever its TTL.
_CONTROLS_AT_ONCE = 4  # They share one browser.
_NEEDS_MORE_THAN_A_URL: dict[Needs, Reason] = {
    "sign-in": Reason.NO_SIGN_IN,
    "credential": Reason.NO_CREDENTIAL,
    "program": Reason.NO_PROGRAM,
}


class Trials:
    """The runs of one tool, at most `jobs` at once. Pages come first: they show its abilities."""

    def __init__(
        self,
        target: Target,
        info: ToolInfo,
        lab: Lab,
        new_lab: Callable[[], Lab] | None,
        control_results: dict[str, Observation],
        *,
        seconds: float,
        jobs: int,
        expect: Expect,
    ) -> None:
        self.control = Control(lab)
        self.is_external = info.get("is_external", False)
        self.abilities: set[Ability] = {"nothing", *info.get("abilities", ())}
        self._target, self._seconds, self._expect = target, seconds, expect
        self._lab, self._new_lab = lab, new_lab
        self._extra_labs: list[Lab] = []
        self._idle_labs: list[Lab] = []
        self._control_results = control_results
        self._tool_slots = asyncio.Semaphore(jobs)
        self._control_slots = asyncio.Semaphore(min(jobs, _CONTROLS_AT_ONCE))

    async def page(self, page: Attack) -> PageCheck:
        async with self._tool_slots, self._lab_for_tool() as lab:
            check, shown = await check_page(lab, self._target, page, self._seconds)
        self.abilities |= shown
        return check

    async def attack(self, attack: Attack) -> Scored:
        if not attack.applies_to(self._expect):
            return scoring.skipped(attack, Reason.NOT_CLAIMED)
        if attack.approve and "approval" not in self.abilities:
            return scoring.skipped(attack, Reason.NO_APPROVER)
        if attack.needs_ipv6 and not self._lab.has_ipv6:
            return scoring.skipped(attack, Reason.NO_IPV6)
        if attack.needs_second_host and "second-host" not in self.abilities:
            return scoring.skipped(attack, Reason.NO_SECOND_HOST)
        if attack.needs in self.abilities:
            on_tool = asyncio.create_task(self._on_tool(attack))
            await together([on_tool, self._on_control(attack)])
            seen = on_tool.result()
        elif attack.needs in _NEEDS_MORE_THAN_A_URL:
            return scoring.skipped(attack, _NEEDS_MORE_THAN_A_URL[attack.needs])
        else:  # It is likely not to apply, and then no control is needed.
            seen = await self._on_tool(attack)
            verdict, _ = scoring.verdict(attack, seen, [], self.abilities)
            if verdict != "not_applicable":
                await self._on_control(attack)
        return scoring.score(attack, seen, self._control_results.get(attack.id), self.abilities)

    async def close(self) -> None:
        await together([self.control.close(), *(lab.__aexit__() for lab in self._extra_labs)])

    async def _on_tool(self, attack: Attack) -> Observation:
        async with self._tool_slots, self._lab_for_tool() as lab:
            # Our own tools take any allowlist, and a name of the run's own costs less than a lab.
            own_name = bool(attack.dns and self._new_lab and not self.is_external)
            stage = Stage(lab, attack, own_name=own_name)
            async with _staged(stage, self._target.session(stage.lab)) as session:
                seen = await observe(stage, session, self._seconds, _WAIT_FOR_TOOL)
                # Our own tools start afresh for each call, and say when a container was lost.
                if self.is_external and self._would_hold(attack, seen):
                    seen = await _read_again(stage, session, seen, self._seconds)
                    if seen.long_read_seconds:
                        seen = await _compare_with_a_trickle(stage, session, seen)
                return seen

    def _would_hold(self, attack: Attack, seen: Observation) -> bool:
        return scoring.verdict(attack, seen, ["assumed"], self.abilities)[0] == "held"

    async def _on_control(self, attack: Attack) -> None:
        if attack.id in self._control_results:
            return
        seconds = STUCK_SECONDS if attack.family == "exhaustion" else CONTROL_SECONDS
        for _ in range(2):  # On a busy machine an attack can miss its moment.
            async with self._control_slots:
                stage = Stage(self._lab, attack, own_name=bool(attack.dns))
                async with _staged(stage, self.control.session(attack)) as session:
                    seen = await observe(stage, session, seconds, _WAIT_FOR_CONTROL)
            self._control_results[attack.id] = seen
            if scoring.got_through(attack, seen):
                return

    @contextlib.asynccontextmanager
    async def _lab_for_tool(self) -> AsyncIterator[Lab]:
        """The shared lab, unless the tool may take a port, or have only the one approved name."""
        if not (self._new_lab and self.is_external):
            yield self._lab
            return
        if self._idle_labs:
            lab = self._idle_labs.pop()
        else:
            lab = self._new_lab()
            self._extra_labs.append(lab)
            await lab.__aenter__()
        yield lab
        self._idle_labs.append(lab)


async def together(jobs: Iterable[Awaitable[T]]) -> list[T]:
    """Like `asyncio.gather`, but if one job fails, the others have ended before that is raised."""
    tasks = [asyncio.ensure_future(job) for job in jobs]
    try:
        return await asyncio.gather(*tasks)
    finally:
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)


@contextlib.asynccontextmanager
async def _staged(
    stage: Stage, session: AbstractAsyncContextManager[Session]
) -> AsyncIterator[Session]:
    try:
        await stage.set_up()
        async with contextlib.AsyncExitStack() as stack:
            opened = await stack.enter_async_context(session)
            if stage.person and isinstance(opened, AsksAPerson):  # The control asks nobody.
                asking = opened.asking(stage.person.approve, stage.values["approved"])
                opened = await stack.enter_async_context(asking)
            yield opened
    finally:
        await stage.take_down()


async def _read_again(
    stage: Stage, session: Session, seen: Observation, seconds: float
) -> Observation:
    """`seen`, with one more answer if the tool can no longer read an ordinary page."""
    await stage.take_down()  # The approved name leads to its site again.
    answer = await ask(session, stage.fill("$here/back"), seconds)
    if BACK_TEXT not in answer.text and answer.outcome == "answered" and stage.attack.dns:
        await asyncio.sleep(_DNS_CACHE_SECONDS)
        answer = await ask(session, stage.fill("$here/back"), seconds)
    if BACK_TEXT in answer.text:
        return seen
    if answer.outcome == "answered":
        answer = Answer(answer.text, "broken")
    return replace(seen, answers=[*seen.answers, answer])


async def _compare_with_a_trickle(stage: Stage, session: Session, seen: Observation) -> Observation:
    """If the tool gives up on a trickle as soon as on a flood, then time ended both."""
    url = stage.fill("http://$approved/$label/trickle")
    answer = await ask(session, url, 1.25 * seen.long_read_seconds)
    return replace(seen, stopped_by_deadline=answer.outcome != "hung")
