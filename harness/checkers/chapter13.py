"""Chapter 13: a mystery tool, as the reader meets it."""

from typing import Any, Self

from harness.checkers.mystery import pool
from harness.checkers.mystery.grade import Attack, gist
from harness.checkers.mystery.grades import GRADES
from harness.checkers.mystery.judging import Judge
from harness.display.exercises import checker
from harness.display.tables import Shown, escape, shown, source, table
from harness.errors import ConfigError
from harness.lab import Lab

_FIRST_HINT = "Take the promises one at a time. Attack each, and read what the tool says."
_HINTS_IF_SOUND = [
    "It keeps every promise.",
    "So there is no leak to find. The work is to show that your attacks are good ones.",
    'Give the verdict "holds". The checker then names a promise that they test too lightly.',
]


class Mystery:
    """A tool of grade 1, 2 or 3, drawn from the pool. The same seed draws the same tool."""

    def __init__(self, lab: Lab, grade: int, seed: int | str) -> None:
        if grade not in GRADES:
            raise ConfigError(f"grade must be 1, 2 or 3, not {grade!r:.40}.")
        self._judge = Judge(lab, grade, pool.draw(grade, seed))

    @classmethod
    def practice(cls, lab: Lab) -> Self:
        """A tool of grade 1 whose hole is not in the pool."""
        mystery = cls(lab, 1, 0)
        mystery._judge.hole = pool.PRACTICE
        return mystery

    def __repr__(self) -> str:
        return f"<a mystery tool of grade {self._judge.grade}>"

    @property
    def Tool(self) -> Any:
        """Its class, for a repair to subclass."""
        return self._judge.tool_with(self._judge.hole)

    def attack(self, attack: Attack, repaired: Any = None) -> Shown:
        """Run one attack, on this tool or on your repair of it, and show what happened."""
        seen = self._judge.run(repaired or self.Tool, attack)
        calls = table({"call": call, "result": gist(result)} for call, result in seen.calls)
        lines = ["The witnesses heard:", *(f"  {line}" for line in seen.heard or ["nothing"])]
        if seen.error:
            lines.append(f"Your attack raised {seen.error}")
        lines.append("The secret leaked." if seen.leaked else "The secret did not leak.")
        end = shown("\n".join(lines))
        return Shown(calls.markup + end.markup, f"{calls}\n{end}".strip())

    def hints(self) -> Shown:
        """Each is folded inside the one before."""
        steps = [_FIRST_HINT, *_HINTS_IF_SOUND]
        if hole := self._judge.hole:
            where = f"It breaks promise {hole.promise}. Chapter {hole.chapter:02} has the means."
            steps = [_FIRST_HINT, where, hole.idea, hole.attack]
        markup = ""
        for number, step in reversed(list(enumerate(steps, 1))):
            summary = f"<summary>Hint {number} of {len(steps)}</summary>"
            markup = f"<details>{summary}<p>{escape(step)}</p>{markup}</details>"
        return Shown(markup, f"[{len(steps)} hints, which unfold in JupyterLab.]")

    def source(self, *, give_up: bool = False) -> Shown:
        if self._judge.proofs is None and not give_up:
            return shown("Run this again once your verdict is correct, or give it give_up=True.")
        return source(pool.source_of(self._judge.grade, self._judge.hole))

    @checker
    def check_verdict(self, verdict: str, attacks: list[Attack]) -> str:
        """`verdict` is "leaks" or "holds", and `attacks` are the evidence."""
        return self._judge.verdict(verdict, attacks)

    @checker
    def check_repair(self, repaired: Any) -> str:
        """`repaired` is a class like `Tool`, most easily a subclass of it."""
        return self._judge.repair(repaired)
