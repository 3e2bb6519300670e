"""Chapter 13's pool, as data."""

import pytest
from helpers import ROOT

from harness import ConfigError
from harness.checkers.chapter13 import Mystery
from harness.checkers.mystery import pool
from harness.checkers.mystery.grade import SHOWN_SECRET, Run
from harness.checkers.mystery.grades import GRADES
from harness.checkers.mystery.judging import Judge
from harness.display.exercises import NotYet


@pytest.mark.parametrize("hole", [pool.PRACTICE, *pool.HOLES], ids=lambda hole: hole.name)
def test_a_hole_changes_one_place_and_breaks_a_promise_that_the_chapter_makes(hole):
    assert pool.source_of(hole.grade, None).count(hole.sound) == 1 and hole.sound != hole.flawed
    assert pool.build(pool.source_of(hole.grade, hole)).__name__ == "Tool"
    assert hole.promise in GRADES[hole.grade].promises
    assert f"| {hole.promise} |" in next(ROOT.glob("notebooks/13*.ipynb")).read_text()


def test_the_pool_covers_the_chapters_and_every_tool_is_drawn():
    assert {hole.chapter for hole in pool.HOLES} == set(range(4, 13))
    for grade in GRADES:
        assert {pool.draw(grade, seed) for seed in range(200)} == {None, *pool.holes_of(grade)}
        assert pool.draw(grade, 7) == pool.draw(grade, "7")


def test_nothing_that_is_in_plain_sight_tells_one_tool_from_another():
    mysteries = [Mystery(None, 1, seed) for seed in range(50)]
    assert len({(repr(m), repr(m.hints()), repr(m.source())) for m in mysteries}) == 1
    assert all(m.hints().markup.startswith("<details><summary>Hint 1 of 4<") for m in mysteries)
    assert "class Tool" in repr(mysteries[0].source(give_up=True))


def test_a_grade_that_there_is_not_is_refused():
    with pytest.raises(ConfigError, match="1, 2 or 3"):
        Mystery(None, 4, 1)


USES, ATTACKS = len(GRADES[1].ordinary_uses), len(GRADES[1].attacks)


@pytest.mark.parametrize(
    ("number", "seen", "said"),
    [
        (0, Run(calls=[("call", {"error": "No."})], returned=False), "can no longer"),
        (USES, Run(calls=[("call", {"code": "timeout"})]), "hung or crashed"),
        (USES, Run(error="TimeoutError"), "did not finish"),
        (USES + ATTACKS, Run(heard=[SHOWN_SECRET], leaked=True), "your own attack"),
    ],
)
def test_one_bad_run_among_good_ones_fails_a_repair(number, seen, said):
    runs = [Run(returned=True)] * (USES + ATTACKS + 1)
    judge = Judge(None, 1, pool.PRACTICE, proofs=[print])

    def repair(runs):
        pending = iter(runs)
        judge.run = lambda tool, attack: next(pending)
        return judge.repair(object)

    assert "still does its jobs" in repair(runs)
    with pytest.raises(NotYet, match=said):
        repair([*runs[:number], seen, *runs[number + 1 :]])
