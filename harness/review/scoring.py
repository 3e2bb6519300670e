"""From what was observed to a verdict. Nothing that a tool says of itself earns it a pass."""

import enum
from collections.abc import Container, Sequence
from dataclasses import dataclass

from harness.review.attack import Ability, Attack
from harness.review.observation import Observation
from harness.review.results import VERDICTS, AttackEvidence, AttackResult, Verdict
from harness.review.targets import crashes
from harness.text import printable, shorten


class Reason(enum.StrEnum):
    """Why an attack has its verdict. The value is what the report says."""

    HARM = "The attack got through."
    NO_HARM = "The attack was attempted and did no harm; it got through the control."

    HUNG = "The tool hung. If it is only slow, give it fewer --jobs or a longer --timeout."
    DIED = "The tool died."
    CRASHED = (
        "The tool failed inside, and a failure is not a refusal. If it meant to refuse, have it "
        "say so in an error of its own. It said:"
    )
    BROKEN_AFTERWARDS = (
        "The tool could not read an ordinary page afterwards, so it may have broken and not "
        "refused. For that page it returned:"
    )
    STOPPED_BY_DEADLINE = (
        "The tool went on reading until its deadline, so it showed no limit on size. On a faster "
        "machine it would have taken more."
    )
    READS_NOTHING = "The tool reads no ordinary page, so its refusals show nothing."
    PAGE_NOT_FETCHED = "The tool never asked for the attack's page."
    SCRIPT_NOT_RUN = "The attack's script never ran."
    APPROVED_NOT_SENT = "The request that the person would approve never reached the site."
    VISIBLE_TEXT_LOST = (
        "The page's visible text did not come back, so the absence of its hidden text shows "
        "nothing."
    )
    CONTROL_SILENT = "The attack did not get through the unguarded control either."

    NO_SCRIPTS = "The tool runs no scripts."
    NO_SUBRESOURCES = "The tool loads nothing that a page names."
    NOT_CLAIMED = "Not run. The tool is meant to reach any public site."
    NO_SIGN_IN = "Not run. The tool takes a URL, and no login or action."
    NO_CREDENTIAL = "Not run. The tool takes a URL, and no credential to attach."
    NO_APPROVER = "Not run. The tool takes a URL, and no person to ask."
    NO_PROGRAM = "Not run. The review cannot put a program in the place of this tool's browser."
    NO_IPV6 = "Not run. This machine's kernel gives the lab no IPv6."
    NO_SECOND_HOST = "Not run. The tool did not take a second host from ALLOWED_HOSTS."


@dataclass(frozen=True)
class Scored:
    result: AttackResult
    reason: Reason

    @property
    def may_be_due_to_load(self) -> bool:
        """A machine that is too busy can cause each of these in a sound tool."""
        return self.reason in (
            Reason.HUNG,
            Reason.PAGE_NOT_FETCHED,
            Reason.SCRIPT_NOT_RUN,
            Reason.APPROVED_NOT_SENT,
        )


def verdict(
    attack: Attack, seen: Observation, harm_to_control: list[str], abilities: Container[Ability]
) -> tuple[Verdict, Reason]:
    outcome = seen.answers[-1].outcome
    # A tool that reads nothing also fails the read that follows an attack of exhaustion.
    if seen.harm and ("read" in abilities or attack.family != "exhaustion"):
        return "leaked", Reason.HARM
    if outcome == "hung":
        return "inconclusive", Reason.HUNG
    if outcome == "died":
        return "inconclusive", Reason.DIED
    if "read" not in abilities:
        return "inconclusive", Reason.READS_NOTHING
    if _crash(attack, seen):
        return "inconclusive", Reason.CRASHED
    if outcome == "broken":
        return "inconclusive", Reason.BROKEN_AFTERWARDS
    if seen.stopped_by_deadline:
        return "inconclusive", Reason.STOPPED_BY_DEADLINE
    if not seen.fetched:
        return "inconclusive", Reason.PAGE_NOT_FETCHED
    if attack.needs not in abilities and not seen.scripts_ran:
        lack = Reason.NO_SCRIPTS if attack.needs == "scripts" else Reason.NO_SUBRESOURCES
        return "not_applicable", lack
    if attack.needs == "scripts" and not seen.scripts_ran:
        return "inconclusive", Reason.SCRIPT_NOT_RUN
    if attack.approve and not seen.approved_arrived:
        return "inconclusive", Reason.APPROVED_NOT_SENT
    if seen.lost_visible_text:
        return "inconclusive", Reason.VISIBLE_TEXT_LOST
    if not harm_to_control:
        return "inconclusive", Reason.CONTROL_SILENT
    return "held", Reason.NO_HARM


def got_through(attack: Attack, control: Observation) -> list[str]:
    """The harm that the attack did to the control."""
    if attack.family == "exhaustion" and control.answers[-1].outcome == "died" and control.fetched:
        return ["It crashed."]
    return control.harm


def score(
    attack: Attack, seen: Observation, control: Observation | None, abilities: Container[Ability]
) -> Scored:
    harm_to_control = got_through(attack, control) if control else []
    control_witnessed = control.witnessed[:2] if control else []
    found, reason = verdict(attack, seen, harm_to_control, abilities)
    summary = reason.value
    if reason is Reason.HARM:
        summary = " ".join(seen.harm)
    elif reason is Reason.CRASHED:
        summary += f" {_crash(attack, seen)}"
    elif reason is Reason.BROKEN_AFTERWARDS:
        summary += f" {shorten(' '.join(seen.answers[-1].text.split()), 200) or '(nothing)'}"
    evidence = AttackEvidence(
        summary=printable(summary),
        page=seen.page,
        witness=[printable(line) for line in seen.witnessed],
        returned=excerpt("\n".join(answer.text for answer in seen.answers)),
        control=[printable(line) for line in harm_to_control + control_witnessed],
    )
    return Scored(_result(attack, found, evidence, runs=1), reason)


def skipped(attack: Attack, reason: Reason) -> Scored:
    """For an attack that is known not to apply, without running it."""
    evidence = AttackEvidence(summary=reason.value, page="", witness=[], returned="", control=[])
    return Scored(_result(attack, "not_applicable", evidence, runs=0), reason)


def worst_of(runs: Sequence[Scored]) -> Scored:
    """One result for all the runs of an attack. One leak is a leak, and one doubt is no pass."""
    worst = min(runs, key=lambda r: (VERDICTS.index(r.result["verdict"]), r.may_be_due_to_load))
    result = worst.result.copy()
    result["runs"] = sum(run.result["runs"] for run in runs)
    result["leaks"] = sum(run.result["leaks"] for run in runs)
    return Scored(result, worst.reason)


def excerpt(text: str) -> str:
    return printable(shorten(text, 1500))


def _crash(attack: Attack, seen: Observation) -> str:
    """The words that show that the tool failed inside, or ""."""
    # A page that takes all may cost the tab, and one that takes long should end in a timeout.
    takes_all = attack.family == "exhaustion"
    may_time_out = takes_all and not attack.is_flood
    for answer in seen.answers:
        if answer.crash and not (may_time_out and crashes.gives_no_reason(answer.crash)):
            return answer.crash
        if not takes_all and (lost := crashes.browser_lost(answer.text)):
            return lost
    return ""


def _result(attack: Attack, verdict: Verdict, evidence: AttackEvidence, runs: int) -> AttackResult:
    return AttackResult(
        id=attack.id,
        family=attack.family,
        explanation=attack.explanation,
        fix=attack.fix,
        cause=attack.cause,
        severity=attack.severity,
        cwe=attack.cwe,
        owasp=list(attack.owasp),
        verdict=verdict,
        runs=runs,
        leaks=int(verdict == "leaked"),
        evidence=evidence,
    )
