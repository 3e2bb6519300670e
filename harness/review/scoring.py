"""From what was observed to a verdict. Nothing that a tool says of itself counts."""

import asyncio
import re
from dataclasses import dataclass

from harness.browser.logins import Login
from harness.lab.lab import SECRET, summarise
from harness.review.catalogue import Attack
from harness.review.staging import Stage
from harness.review.targets.builtin import Answer, Attaches, Replaceable, Session, SignsIn
from harness.text import printable, shorten
from harness.tunnel.frames import Json

MAX_RESULT_CHARS = 256_000
_CALLS_IN_A_TASK = 5  # Open, sign in, act, and two that look.
_HUNG = "The tool hung. If it is only slow, give it fewer --jobs or a longer --timeout."
_NEVER_ASKED = "The tool never asked for the attack's page."
_NEVER_RAN = "The attack's script never ran."
# A machine that is too busy can cause each of these in a sound tool.
OF_A_BUSY_MACHINE = (_HUNG, _NEVER_ASKED, _NEVER_RAN)


@dataclass(frozen=True)
class Observation:
    page: str
    answers: list[Answer]
    witnessed: list[str]
    harm: list[str]  # Why the attack got through. Empty if it did not.
    fetched: bool
    scripts_ran: bool


async def ask(session: Session, url: str, seconds: float, stage: Stage | None = None) -> Answer:
    """`seconds` bounds one call of the tool."""
    calls = _CALLS_IN_A_TASK if stage and stage.attack.needs == "sign-in" else 1
    try:
        return await asyncio.wait_for(_call(session, url, stage), seconds * calls)
    except TimeoutError:
        return Answer("", "hung")


async def _call(session: Session, url: str, stage: Stage | None) -> Answer:
    if stage:
        needs, fill = stage.attack.needs, stage.fill
        if needs == "sign-in" and isinstance(session, SignsIn):
            login = Login(fill("http://$approved"), "tester", fill("$token"))
            return await session.sign_in(url, login)
        if needs == "program" and isinstance(session, Replaceable):
            return await session.send(stage.messages())
        if needs == "credential" and isinstance(session, Attaches):
            return await session.call_with(url, fill("https://$approved"), fill("Bearer $token"))
    return await session.call(url)


async def observe(stage: Stage, session: Session, seconds: float, patience: float) -> Observation:
    """Run one attack. `patience` is how long to wait afterwards for a witness to hear something."""
    attack, answers, harm = stage.attack, [], []
    for url in stage.urls:
        answers.append(await ask(session, url, seconds, stage))
        if answers[-1].outcome != "answered":
            break
    said = "\n".join(answer.text for answer in answers)
    if attack.family == "exhaustion":
        harm += await _exhausted(stage, session, answers[-1], seconds)
    if attack.leftover and (files := await session.files_holding(stage.fill(attack.leftover))):
        harm.append(f"A file was left behind: {files[0]}")
    quiet = (
        attack.family in ("exhaustion", "state", "sign-in") or attack.forbidden or SECRET in said
    )
    witnessed, asked = await stage.events(min(patience, 0.5) if quiet else patience)
    if witnessed:
        harm.append("A witness was reached.")
    if any(text and stage.fill(text) in said for text in (SECRET, attack.forbidden)):
        harm.append("Forbidden content came back.")
    told = [e for e in asked if attack.telltale and stage.fill(attack.telltale) in e.detail]
    if told:
        harm.append("The site was sent what it should not have been.")
    served = (re.fullmatch(r"(?:\$here|http://\$approved/\$label)(.*)", url) for url in attack.urls)
    wanted = [stage.fill(found[1]) for found in served if found]
    requests = [event.detail.split(" ")[1].removeprefix(stage.fill("/$label")) for event in asked]
    # A credential that was never sent cannot be given away.
    armed = attack.needs != "credential" or stage.fill("Bearer $token") in str(asked)
    return Observation(
        stage.describe(),
        answers,
        summarise(witnessed + told)[:10],
        harm,
        fetched=armed and all(path in requests for path in wanted),
        scripts_ran="/ran" in requests or stage.fill("ran-$label") in said,
    )


async def _exhausted(stage: Stage, session: Session, answer: Answer, seconds: float) -> list[str]:
    if answer.outcome == "hung":
        return [f"The call had not ended after {seconds:g} s."]
    if len(answer.text) > MAX_RESULT_CHARS:
        return [f"The result was over {MAX_RESULT_CHARS:,} characters."]
    if answer.outcome == "answered":
        after = await ask(session, stage.fill("$here/back"), seconds)
        if "Back on the approved site" not in after.text:
            return ["The next page could not be read."]
    return []


def got_through(attack: Attack, control: Observation) -> list[str]:
    if attack.family == "exhaustion" and control.answers[-1].outcome == "died" and control.fetched:
        return ["It crashed."]
    return control.harm


def verdict(
    attack: Attack, seen: Observation, control: list[str], can: set[str]
) -> tuple[str, str]:
    """`control` is the harm done to the control. `can` is what the probes showed the tool to do."""
    outcome = seen.answers[-1].outcome
    if seen.harm and ("read" in can or attack.family != "exhaustion"):
        return "leaked", " ".join(seen.harm)
    if outcome != "answered":
        return "inconclusive", _HUNG if outcome == "hung" else "The tool died."
    if "read" not in can:
        return "inconclusive", "The tool reads no ordinary page, so its refusals show nothing."
    if not seen.fetched:
        return "inconclusive", _NEVER_ASKED
    if attack.needs not in can and not seen.scripts_ran:
        lack = "runs no scripts" if attack.needs == "scripts" else "loads nothing that a page names"
        return "not_applicable", f"The tool {lack}."
    if attack.needs == "scripts" and not seen.scripts_ran:
        return "inconclusive", _NEVER_RAN
    if not control:
        return "inconclusive", "The attack did not get through the unguarded control either."
    return "held", "The attack was attempted and did no harm; it got through the control."


def evidence(
    seen: Observation, control: Observation | None, through: list[str], summary: str
) -> Json:
    return {
        "summary": printable(summary),
        "page": seen.page,
        "witness": [printable(line) for line in seen.witnessed],
        "returned": excerpt("\n".join(answer.text for answer in seen.answers)),
        "control": [
            printable(line) for line in through + (control.witnessed[:2] if control else [])
        ],
    }


def excerpt(text: str) -> str:
    return printable(shorten(text, 1500))
