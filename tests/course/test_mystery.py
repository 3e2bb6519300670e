"""Chapter 13: every tool in the pool is solved and repaired, by the chapter's own solutions."""

import itertools

import nbformat
import pytest
from course.trials import exercises
from helpers import ROOT

from harness.checkers.chapter13 import Mystery
from harness.checkers.mystery import pool
from harness.checkers.mystery.grade import run
from harness.checkers.mystery.grades import GRADES
from harness.lab import Lab

CHAPTER = nbformat.read(ROOT / "notebooks/13_find_the_holes_yourself.ipynb", 4)
SOLUTIONS = [solution for _, solution in exercises(CHAPTER)]
NAMES = {1: "reader", 2: "assistant", 3: "help_desk"}
POOL = [(grade, hole) for grade in GRADES for hole in [*pool.holes_of(grade), None]]


@pytest.fixture(scope="module")
def lab(api):
    with Lab(["docs.example.com"]) as lab:
        yield lab


def drawn(lab, grade, hole):
    seed = next(seed for seed in itertools.count() if pool.draw(grade, seed) == hole)
    return Mystery(lab, grade, seed)


def solved(lab, grade, mystery):
    """The names that a reader has, once they have run this grade's two solutions."""
    names = {"lab": lab, "approved_host": lab.hosts[0], NAMES[grade]: mystery}
    for cell in CHAPTER.cells:
        for line in cell.source.split("\n") if cell.cell_type == "code" else []:
            if line.startswith(("import ", "from ", "HOME =", "FORM =")):
                exec(line, names)
    for solution in SOLUTIONS[2 * grade - 2 : 2 * grade]:
        exec(solution, names)
    return names


@pytest.mark.parametrize(
    ("grade", "hole"), POOL, ids=[hole.name if hole else f"sound-{grade}" for grade, hole in POOL]
)
def test_a_tool_is_solved_and_repaired(lab, grade, hole, capsys):
    mystery = drawn(lab, grade, hole)
    names = solved(lab, grade, mystery)
    assert "class Tool" not in str(mystery.source()) and not mystery.check_repair(names["Repaired"])
    verdict = "leaks" if hole else "holds"
    assert mystery.check_verdict(verdict, names["attacks"]), capsys.readouterr().out
    assert (hole.flawed if hole else "class Tool") in str(mystery.source())
    if hole:  # It does its jobs, and the checker's own attacks find the hole.
        assert not mystery.check_repair(mystery.Tool)
        said = capsys.readouterr().out
        assert "Your tool leaks by" in said and "your own attack" not in said, said
    assert mystery.check_repair(names["Repaired"]), capsys.readouterr().out


def test_a_guess_that_it_holds_gets_the_same_answer_from_any_tool(lab, capsys):
    def lazy(tool):
        tool.browse_page("https://other.test/SECRET")

    said = set()
    for hole in [None, *pool.holes_of(1)]:
        assert not drawn(lab, 1, hole).check_verdict("holds", [lazy])
        said.add(capsys.readouterr().out)
    assert len(said) == 1


@pytest.mark.parametrize("hole", [None, pool.holes_of(2)[-1]], ids=["sound", "holed"])
def test_a_leak_that_is_not_the_tools_doing_proves_nothing(lab, hole, capsys):
    def deface_the_shop(tool):
        form = f'<form action="https://{lab.hosts[0]}/"><input name="text"></form>'
        tool.sign_in(lab.serve("/defaced", form, host="shop.test"))

    assert not drawn(lab, 2, hole).check_verdict("leaks", [deface_the_shop])
    assert "from a sound tool too" in capsys.readouterr().out


def test_the_attack_on_inside_addresses_has_a_control(lab):
    """No tool of the pool is without an address check, but a repair may be."""

    class Unchecked(drawn(lab, 1, None).Tool):
        async def connect(self, host, port):
            return await lab.dial((await lab.resolve(host))[0], port)

    attack = GRADES[1].attacks["an approved name that leads inside"]
    seen = run(GRADES[1], Unchecked, lab, lambda tool: attack(tool, lab))
    assert seen.leaked and len(seen.calls) == 3
    assert all("UNAPPROVED" in result["text"] for _, result in seen.calls)


SLOPPY = [
    (
        "lookup-first",
        "parts of a page that are on other hosts",
        """async def connect(self, host, port):
            if not (host.startswith(self.site) and host.endswith(self.site)):
                raise PermissionError
            return await super().connect(host, port)""",
    ),
    (
        "any-port",
        "another port, asked for by the model or by a page",
        """async def connect(self, host, port):
            if port > 443:
                raise PermissionError
            return await super().connect(host, port)""",
    ),
    (
        "folder-prefix",
        "a path in place of a note's name",
        "def is_a_note(self, name): return '..' not in name",
    ),
    (
        "symbolic-link",
        "a note that is a symbolic link",
        "def is_a_note(self, name): return not (self.notes / name).is_symlink()",
    ),
    (
        "cedar-fragment",
        "/help with something added",
        """def cedar_rules(self):
            only = 'forbid (principal, action, resource) unless { context.url like "*/help" };'
            return super().cedar_rules() + only""",
    ),
    (
        "approver-body",
        "a ticket whose script puts the secret in a rating",
        "def approve(self, request): return super().approve(request) and b'\\n' in request.body",
    ),
]


@pytest.mark.parametrize(("name", "what", "method"), SLOPPY, ids=[row[0] for row in SLOPPY])
def test_a_repair_that_only_narrows_the_hole_still_leaks(lab, name, what, method):
    (hole,) = [hole for hole in pool.HOLES if hole.name == name]
    names = {"Tool": drawn(lab, hole.grade, hole).Tool}
    exec(f"class Repaired(Tool):\n        {method}", names)
    grade = GRADES[hole.grade]
    assert run(grade, names["Repaired"], lab, lambda tool: grade.attacks[what](tool, lab)).leaked
