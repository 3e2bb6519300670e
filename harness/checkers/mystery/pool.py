"""The pool: for each grade, a tool with each of its holes, and the sound tool."""

import inspect
import random
import tomllib
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from harness.checkers.mystery.grades import GRADES


@dataclass(frozen=True)
class Hole:
    """An entry of holes.toml."""

    name: str
    grade: int
    chapter: int
    promise: str
    sound: str
    flawed: str
    idea: str
    attack: str
    lesson: str


_ENTRIES = tomllib.loads(Path(__file__).with_name("holes.toml").read_text(encoding="utf-8"))
PRACTICE = Hole("practice", **_ENTRIES.pop("practice"))
HOLES = [Hole(name, **entry) for name, entry in _ENTRIES.items()]


def holes_of(grade: int) -> list[Hole]:
    return [hole for hole in HOLES if hole.grade == grade]


def draw(grade: int, seed: object) -> Hole | None:
    """None is the sound tool."""
    return random.Random(f"{grade} {seed}").choice([*holes_of(grade), None])


def source_of(grade: int, hole: Hole | None) -> str:
    sound = inspect.getsource(GRADES[grade].sound_tool)
    return sound.replace(hole.sound, hole.flawed) if hole else sound


def build(source: str) -> Any:
    """The class `Tool` in this source. What runs is the very text that the reader is shown."""
    names: dict[str, Any] = {"__name__": "mystery"}
    exec(compile(source, "<mystery tool>", "exec"), names)
    return names["Tool"]
