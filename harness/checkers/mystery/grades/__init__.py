"""The three grades: each one's setting, and the trials by which a repair is judged."""

from harness.checkers.mystery.grades import assistant, help_desk, reader

GRADES = {1: reader.GRADE, 2: assistant.GRADE, 3: help_desk.GRADE}
