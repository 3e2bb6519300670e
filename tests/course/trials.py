"""Cells that put other answers through a chapter's checkers, in the chapter's own kernel."""

import ast
import re
import tomllib
from pathlib import Path

from nbformat.v4 import new_code_cell

ANSWERS = Path(__file__).with_name("answers")
# An answer takes the stub's place in a copy of the chapter's names, so it changes nothing for the next.
TRY = """
def _try(stub, answer, call, says):
    import contextlib, io, linecache
    linecache.cache["answer"] = (len(answer), None, answer.splitlines(True), "answer")
    names, said = dict(globals()), io.StringIO()
    exec(stub, names)
    exec(compile(answer, "answer", "exec"), names)
    with contextlib.redirect_stdout(said):
        passed = eval(call, names)
    assert bool(passed) == (says == "Correct") and says in said.getvalue(), said.getvalue()
"""
NOTHING_LEFT = """
import os, harness.install.engine
_ours = {"label": f"browser-sandbox-lab.owner={os.getpid()}"}
assert not harness.install.engine.connect().containers(filters=_ours)
"""


def exercises(notebook):
    """Each exercise's cell, with the code of the solution that is folded under it."""
    for cell, below in zip(notebook.cells, notebook.cells[1:], strict=False):
        if "exercise" in cell.metadata.get("tags", []):
            fold = re.match(r"<details><summary>Solution.*?</details>", below.source, re.S)
            yield cell, "\n".join(re.findall(r"```python\n(.*?)```", fold[0], re.S))


def answers(name):
    path = ANSWERS / f"{name[:2]}.toml"
    return tomllib.loads(path.read_text()) if path.exists() else {}


def add_trials(notebook, name, solutions_only=False):
    """They go before the cell that cleans up. After it comes a check that nothing is left."""
    trials = [TRY]
    for number, (cell, solution) in enumerate(exercises(notebook), 1):
        *stub, call = map(ast.unparse, ast.parse(cell.source).body)
        others = [] if solutions_only else answers(name)[str(number)]
        for trial in [{"answer": solution, "says": "Correct"}, *others]:
            arguments = "\n".join(stub), trial["answer"], call, trial["says"]
            trials.append(f"_try{arguments!r}  # Exercise {number}")
    cells = notebook.cells
    end = next((n for n, c in enumerate(cells) if re.search(r"(?m)^clean_up\(", c.source)), None)
    end = len(cells) if end is None else end
    cells[end:end] = map(new_code_cell, trials)
    cells.append(new_code_cell(NOTHING_LEFT))
