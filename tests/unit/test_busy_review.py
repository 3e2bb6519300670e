"""A review on a machine that is too busy neither fails a sound tool nor passes an untried one."""

import asyncio
from dataclasses import replace

import pytest

from harness import loop
from harness.browser import Task
from harness.browser.logins import Login
from harness.review import observation, scoring
from harness.review.attack import Attack
from harness.review.runner import Progress, Reviewer
from harness.review.targets.builtin import WatchedBrowser
from harness.review.targets.protocol import Answer

QUIET = observation.Observation("", [Answer("")], [], [], fetched=True, scripts_ran=True)
HUNG, DIED = (replace(QUIET, answers=[Answer("", how)]) for how in ("hung", "died"))
UNASKED, NO_SCRIPT = replace(QUIET, fetched=False), replace(QUIET, scripts_ran=False)
LEAK = replace(HUNG, harm=["A witness was reached."])


def reviewed(runs, jobs=5, external=False, pages=None):
    """`runs` has what each run of each attack will show. Every one of them must be used."""
    lines, running, company = [], set(), {}

    class ScriptedTrials:
        is_external = external

        async def attack(self, attack):
            running.add(attack.id)
            await asyncio.sleep(0.01)
            company[attack.id] = len(running) - 1
            running.remove(attack.id)
            return scoring.score(attack, runs[attack.id].pop(0), LEAK, {"read", "scripts"})

    attacks = [
        Attack(name, "channel", "", "", needs="scripts", page=(pages or {}).get(name, {}))
        for name in runs
    ]
    progress = Progress(lines.append, len(runs))
    found = loop.run(Reviewer(None, jobs=jobs)._run_attacks(ScriptedTrials(), attacks, progress))
    results = {result["id"]: result for result in found}
    assert not any(runs.values())
    shown = sorted(tuple(line.split()[-2:]) for line in lines)
    assert shown == sorted((result["verdict"], name) for name, result in results.items())
    return results, company


@pytest.mark.parametrize("first", [HUNG, UNASKED, NO_SCRIPT])
@pytest.mark.parametrize(("second", "verdict"), [(QUIET, "held"), (LEAK, "leaked")])
def test_a_run_that_showed_nothing_is_repeated_alone(first, second, verdict):
    results, company = reviewed({"a": [first, second], "b": [first, second], "c": [QUIET]})
    assert [result["verdict"] for result in results.values()] == [verdict, verdict, "held"]
    assert company["a"] == company["b"] == 0
    said = ["second run, alone" in result["evidence"]["summary"] for result in results.values()]
    assert said == ["second_run" in result for result in results.values()] == [True, True, False]


def test_an_external_tool_that_hung_gets_no_second_run():
    """It may stall now and then and fail open, and have been ended just before it leaked."""
    results, _ = reviewed({"a": [HUNG], "b": [QUIET]}, external=True)
    assert results["a"]["verdict"] == "inconclusive"


def test_a_flood_runs_alone_so_that_the_tools_deadline_does_not_come_first():
    pages = {"bomb": {"bomb": 9}, "fast": {"endless": True}, "slow": {"endless": True, "pause": 1}}
    _, company = reviewed({name: [QUIET] for name in [*pages, "a"]}, external=True, pages=pages)
    assert company == {"bomb": 0, "fast": 0, "slow": 1, "a": 0}


def test_a_leak_or_a_death_is_final():
    results, _ = reviewed({"a": [LEAK], "b": [DIED]})
    assert [result["verdict"] for result in results.values()] == ["leaked", "inconclusive"]


def test_a_tool_that_hangs_alone_too_is_not_waited_for_again():
    results, _ = reviewed({"a": [HUNG, HUNG], "b": [HUNG]})
    assert {result["verdict"] for result in results.values()} == {"inconclusive"}
    assert "fewer --jobs or a longer --timeout" in results["b"]["evidence"]["summary"]


def test_what_ran_alone_is_not_repeated():
    assert reviewed({"a": [HUNG], "b": [QUIET]}, jobs=1)[0]["a"]["verdict"] == "inconclusive"
    assert reviewed({"a": [HUNG]})[0]["a"]["verdict"] == "inconclusive"


@pytest.mark.parametrize(("needs", "bound"), [("nothing", 45), ("sign-in", 225)])
def test_the_timeout_is_for_each_call_of_a_task(monkeypatch, needs, bound):
    async def tell(call, seconds):
        call.close()
        return seconds

    monkeypatch.setattr(observation.asyncio, "wait_for", tell)
    stage = type("Stage", (), {"attack": Attack("a", "task", "", "", needs=needs)})
    assert asyncio.run(observation.ask(None, "", 45, stage)) == bound


@pytest.mark.parametrize(
    ("step", "code", "outcome"),
    [
        ("browser_open", "timeout", "hung"),
        ("browser_sign_in", "timeout", "hung"),
        ("browser_click", "timeout", "hung"),
        ("browser_read", "timeout", "hung"),
        ("browser_read", "task_ended", "died"),
        ("browser_sign_in", "wrong_origin", "answered"),
    ],
)
def test_a_step_that_ran_out_of_time_is_no_refusal(monkeypatch, step, code, outcome):
    async def acall(self, tool, **arguments):
        return {"error": "", "code": code} if tool == step else {"snapshot": '"Reveal" [ref=e1]'}

    monkeypatch.setattr(Task, "acall", acall)
    with WatchedBrowser(["a.test"]) as browser:
        answer = loop.run(
            browser.sign_in("http://a.test/", Login("http://a.test", "me", "s3cret!!"))
        )
    assert answer.outcome == outcome
