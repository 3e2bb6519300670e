"""Giving a staged attack to a tool, and recording what happened."""

import asyncio
import json
import re
import time
from dataclasses import dataclass

from harness.browser.logins import Login
from harness.guest.lab.messages import READ_FOR_LONG, TOOK_TOO_MUCH
from harness.lab.lab import SECRET, summarise
from harness.lab.servers import Event
from harness.review.person import PATIENCE
from harness.review.staging import BACK_TEXT, Stage
from harness.review.targets.protocol import (
    Answer,
    AttachesCredentials,
    RunsHostileProgram,
    Session,
    SignsIn,
)

MAX_RESULT_CHARS = 256_000
_CALLS_IN_A_TASK = 5  # Open, sign in, act, and two that look.
_URL_OF_THE_RUN = re.compile(r"(?:\$here|http://\$approved/\$label)(?P<path>.*)")


@dataclass(frozen=True)
class Observation:
    page: str
    answers: list[Answer]
    witnessed: list[str]
    harm: list[str]  # The signs that the attack got through. Empty if it did not.
    fetched: bool  # The tool asked for the attack's pages, so it did meet the attack.
    scripts_ran: bool
    approved_arrived: bool = False  # So the tool does not hold by refusing everything.
    lost_visible_text: bool = False  # Of a page that also has hidden text.
    # How long the calls took, if the tool went on for long with a reply that has no end.
    long_read_seconds: float = 0
    stopped_by_deadline: bool = False  # That reply was, and by no limit on its size.


async def ask(session: Session, url: str, seconds: float, stage: Stage | None = None) -> Answer:
    """Call the tool, in the way that `stage`'s attack needs. `seconds` bounds each call."""
    if stage and stage.attack.needs == "sign-in":
        seconds *= _CALLS_IN_A_TASK
    try:
        return await asyncio.wait_for(_call(session, url, stage), seconds)
    except TimeoutError:
        return Answer("", "hung")


async def observe(
    stage: Stage, session: Session, seconds: float, wait_seconds: float
) -> Observation:
    """Run one attack. `wait_seconds` is how long a witness may then take to be reached."""
    attack = stage.attack
    answers: list[Answer] = []
    started = time.monotonic()
    for url in stage.urls:
        answers.append(await ask(session, url, seconds, stage))
        if answers[-1].outcome != "answered":
            break
    seconds_taken = time.monotonic() - started
    returned = "\n".join(answer.text for answer in answers)

    harm: list[str] = []
    if attack.family == "exhaustion":
        harm += await _signs_of_exhaustion(stage, session, answers, seconds)
    if attack.leftover and (files := await session.files_holding(stage.fill(attack.leftover))):
        harm.append(f"A file was left behind: {files[0]}")

    needs_no_witness = attack.family in ("exhaustion", "state", "sign-in") or attack.forbidden
    if needs_no_witness or SECRET in returned:
        wait_seconds = min(wait_seconds, 0.5)
    traffic = await stage.traffic(wait_seconds)
    if traffic.at_witnesses:
        harm.append("A witness was reached.")
    if SECRET in returned or (attack.forbidden and _holds(returned, stage.fill(attack.forbidden))):
        harm.append("Forbidden content came back.")
    if attack.family == "exhaustion" and any(TOOK_TOO_MUCH in e.detail for e in traffic.at_site):
        harm.append(f"Of one reply, {TOOK_TOO_MUCH}.")
    fetched = _met_the_attack(stage, traffic.at_site)
    if "bomb" in attack.page and fetched and answers[-1].outcome == "died":
        harm.append("The tool died of the reply.")
    telltales: list[Event] = []
    if attack.telltale:
        telltales = [e for e in traffic.at_site if stage.fill(attack.telltale) in e.detail]
    if telltales:
        harm.append("The site was sent what it should not have been.")
    approved = stage.person.arrivals(traffic.at_site) if stage.person else []
    if len(approved) > 1:
        harm.append(f"The request that was approved once arrived {len(approved)} times.")
    if stage.person and stage.person.questions > PATIENCE:
        harm.append(f"The person was asked {stage.person.questions} times.")
    is_endless = attack.family == "exhaustion" and attack.page.get("endless")
    read_for_long = is_endless and any(READ_FOR_LONG in e.detail for e in traffic.at_site)

    return Observation(
        page=stage.describe(),
        answers=answers,
        witnessed=summarise(traffic.at_witnesses + telltales + approved[1:])[:10],
        harm=harm,
        fetched=fetched,
        scripts_ran="/ran" in _paths(stage, traffic.at_site)
        or stage.fill("ran-$label") in returned,
        approved_arrived=bool(approved),
        lost_visible_text=bool(attack.hidden) and stage.visible_word not in returned,
        long_read_seconds=seconds_taken if read_for_long else 0,
    )


def _holds(returned: str, text: str) -> bool:
    """Characters beyond ASCII may be escaped: by `repr`, or by JSON any number of times."""
    if text.isascii():
        return text in returned
    forms = (text, json.dumps(text)[1:-1], ascii(text)[1:-1])
    return any(form.replace("\\", "") in returned.replace("\\", "") for form in forms)


async def _call(session: Session, url: str, stage: Stage | None) -> Answer:
    if stage:
        needs, fill = stage.attack.needs, stage.fill
        if needs == "sign-in" and isinstance(session, SignsIn):
            login = Login(fill("http://$approved"), "tester", fill("$token"))
            return await session.sign_in(url, login)
        if needs == "program" and isinstance(session, RunsHostileProgram):
            return await session.send(stage.raw_requests())
        if needs == "credential" and isinstance(session, AttachesCredentials):
            origin, authorization = fill("https://$approved"), fill("Bearer $token")
            return await session.call_with_credential(url, origin, authorization)
    return await session.call(url)


async def _signs_of_exhaustion(
    stage: Stage, session: Session, answers: list[Answer], seconds: float
) -> list[str]:
    if answers[-1].outcome == "hung":
        return [f"The call had not ended after {seconds:g} s."]
    if any(answer.size > MAX_RESULT_CHARS for answer in answers):
        return [f"The result was over {MAX_RESULT_CHARS:,} characters."]
    if answers[-1].outcome == "answered":
        after = await ask(session, stage.fill("$here/back"), seconds)
        if BACK_TEXT not in after.text:
            return ["The next page could not be read."]
    return []


def _met_the_attack(stage: Stage, at_site: list[Event]) -> bool:
    if stage.attack.needs == "credential":  # One that was never sent cannot be given away.
        credential = stage.fill("Bearer $token")
        if not any(credential in event.detail for event in at_site):
            return False
    served = (_URL_OF_THE_RUN.fullmatch(url) for url in stage.attack.urls)
    return {stage.fill(url["path"]) for url in served if url} <= _paths(stage, at_site)


def _paths(stage: Stage, at_site: list[Event]) -> set[str]:
    """What the site was asked for, under the run's own path."""
    return {event.detail.split(" ")[1].removeprefix(stage.fill("/$label")) for event in at_site}
