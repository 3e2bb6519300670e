"""The tools that a review can attack. protocol.py says what one is, and parsing.py chooses one."""
