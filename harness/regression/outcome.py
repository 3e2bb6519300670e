"""What came of running one notebook."""

from dataclasses import dataclass, field
from typing import Literal

from nbformat import NotebookNode

Grade = Literal["passed", "not yet", "not reached"]


@dataclass(frozen=True)
class Failure:
    error: str  # One line.
    detail: str = ""
    cell: int | None = None  # Counted from 1, text cells included, as JupyterLab's status bar does.

    def __str__(self) -> str:
        return self.error if self.cell is None else f"cell {self.cell}: {self.error}"


@dataclass
class Exercise:
    cell: int
    grade: Grade = "not reached"
    said: str = ""  # By its checker, or its error.


@dataclass
class Outcome:
    name: str  # Its path, from the folder that is tested.
    executed: NotebookNode | None = None  # None if the file is no notebook.
    failure: Failure | None = None
    exercises: list[Exercise] = field(default_factory=list)  # Only if they are graded.
    cells_run: int = 0
    cells_skipped: int = 0
    cells_compared: int = 0
    seconds: float = 0

    @property
    def exercises_passed(self) -> int:
        return sum(exercise.grade == "passed" for exercise in self.exercises)

    @property
    def passed(self) -> bool:
        return self.failure is None and self.exercises_passed == len(self.exercises)
