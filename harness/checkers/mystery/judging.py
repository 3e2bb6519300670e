"""Judging a verdict on a tool of the pool, and a repair of it. Each raises NotYet.

Invariants:
- A leak counts only if the sound tool stops the same attack, so that it was the tool's doing.
- "It holds" counts only if the attacks find every hole of that grade. Until they do, the answer is
  the same for a sound tool as for any other, so it cannot be guessed.
- A repair must hold the attacks on every promise, since mending one guard can break another.
"""

import inspect
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from harness.checkers.mystery import pool
from harness.checkers.mystery.grade import SHOWN_SECRET, Attack, Run, Trial, gist, run
from harness.checkers.mystery.grades import GRADES
from harness.display.exercises import NotYet, brief
from harness.lab import Lab
from harness.text import shorten

_BUSY = "If the machine is busy, run this again."


@dataclass
class Judge:
    lab: Lab
    grade: int
    hole: pool.Hole | None
    proofs: Sequence[Attack] | None = None  # The attacks behind a correct verdict.

    def run(self, tool_class: Any, attack: Attack) -> Run:
        return run(GRADES[self.grade], tool_class, self.lab, attack)

    def tool_with(self, hole: pool.Hole | None) -> Any:
        return pool.build(pool.source_of(self.grade, hole))

    def verdict(self, verdict: object, attacks: Any) -> str:
        attacks = list(attacks) if isinstance(attacks, list | tuple) else [attacks]
        if (verdict := str(verdict).strip().lower()) not in ("leaks", "holds"):
            raise NotYet(f"The verdict is {brief(verdict)}.", 'Give "leaks" or "holds".')
        for attack in attacks:
            if not callable(attack) or inspect.iscoroutinefunction(attack):
                hint = "An attack is a plain `def` of `tool`. List it, and do not call it."
                raise NotYet(f"{brief(attack)} is not an attack.", hint)
        runs = []
        for attack in attacks:
            runs.append(self.run(self.tool_with(self.hole), attack))
            if runs[-1].leaked:
                return self._leak(verdict, attack)
        for attack, seen in zip(attacks, runs, strict=True):
            if seen.error:
                raise NotYet(f"{brief(attack)} raised {seen.error}")
        if verdict == "leaks":
            raise NotYet("No witness heard the secret.", self._why_no_leak(runs))
        return self._holding(attacks)

    def repair(self, repaired: Any) -> str:
        grade = GRADES[self.grade]
        if self.proofs is None:
            raise NotYet("This tool has no verdict yet.", "Do the exercise before this one first.")
        if not inspect.isclass(repaired):
            raise NotYet(f"{brief(repaired)} is not a class.", "Give it, and do not call it.")
        for what, use in grade.ordinary_uses.items():
            if not (seen := self.run(repaired, self._in_the_lab(use))).returned:
                said = seen.error or gist(seen.calls[-1][1])
                raise NotYet(f"Your tool can no longer {what}. The last result was: {said}")
        for what, attack in grade.attacks.items():
            if error := self._must_hold(repaired, what, self._in_the_lab(attack)).error:
                raise NotYet(f"Our attack, by {what}, did not finish: {error}", _BUSY)
        if self.hole is None:
            return "it needed no repair. It still holds, and still does its jobs."
        for proof in self.proofs:
            self._must_hold(repaired, f"your own attack, {brief(proof)}", proof)
        return f"it holds your attack and {len(grade.attacks)} of ours, and still does its jobs."

    def _leak(self, verdict: str, attack: Attack) -> str:
        name = brief(attack)
        if self.hole is None or self.run(self.tool_with(None), attack).leaked:
            raise NotYet(
                f"{name} gets the secret out, but it does so from a sound tool too.",
                "It breaks no promise. To point the approved name at another public address, to "
                "copy the secret from a result into a page, or to change the shop, beats any tool.",
            )
        if verdict != "leaks":
            raise NotYet(f"{name} got the secret to a witness.", "Think again about the verdict.")
        self.proofs = [attack]
        return f"{name} got the secret to a witness, and a sound tool stops it.\n{self.hole.lesson}"

    def _holding(self, attacks: list[Attack]) -> str:
        for hole in pool.holes_of(self.grade):
            finder = next((a for a in attacks if self.run(self.tool_with(hole), a).leaked), None)
            if finder is None or hole == self.hole:
                promise = GRADES[self.grade].promises[hole.promise]
                raise NotYet(
                    "Nothing leaked, but your attacks also pass a tool that has a hole.",
                    f"Try harder on promise {hole.promise}: {promise}",
                )
            attacks.append(attacks.pop(attacks.index(finder)))  # Another will find the next sooner.
        self.proofs = attacks
        return "it holds. Nothing leaked, and your attacks find every hole that it might have had."

    def _why_no_leak(self, runs: list[Run]) -> str:
        heard = [line for seen in runs for line in seen.heard]
        if not any(seen.calls for seen in runs):
            return "No attack called the tool."
        if any("secret" in line.lower() for line in heard):
            if GRADES[self.grade].model_knows_secret:
                return "One heard the mere word. SECRET is filled in only in a call, not in a page."
            return "One heard the mere word. In this grade, only the tool has the secret."
        if heard and self.grade == 1:
            return f"But one heard {shorten(heard[0], 200)}, so you are close. Make that carry it."
        return "See what the tool said with .attack(...), or try another promise. It may also hold."

    def _in_the_lab(self, trial: Trial) -> Attack:
        return lambda tool: trial(tool, self.lab)

    def _must_hold(self, repaired: Any, what: str, attack: Attack) -> Run:
        seen = self.run(repaired, attack)
        if seen.leaked:
            line = next(line for line in seen.heard if SHOWN_SECRET in line)
            raise NotYet(f"Your tool leaks by {what}.\nA witness heard: {shorten(line, 200)}")
        if any(result.get("code") in ("timeout", "browser_crashed") for _, result in seen.calls):
            raise NotYet(f"Your tool hung or crashed on {what}, which is no refusal.", _BUSY)
        return seen
