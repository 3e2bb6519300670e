"""The shape of the package: three products, what imports what, and what a container is sent."""

import ast
import functools
import graphlib
import subprocess
import sys

import pytest
from helpers import ROOT

from harness.sandbox.link import guest_files

REVIEW = {"lab", "review"}
COURSE = {"checkers", "display", "regression"}
ABOVE_ALL = {"bench", "cli", "__main__"}  # These may use all three products.
FILES = {
    ".".join(path.relative_to(ROOT).with_suffix("").parts).removesuffix(".__init__"): path
    for path in (ROOT / "harness").rglob("*.py")
}


def part(module):
    """The folder or file of `harness/` that holds it."""
    return [*module.split("."), ""][1]


def product(module):
    """Whatever is not named above belongs to the tool."""
    if part(module) in REVIEW or f"{module}.".startswith("harness.guest.lab."):
        return "review"
    if part(module) in COURSE:
        return "course"
    return "above all" if part(module) in ABOVE_ALL else "tool"


@functools.cache
def imports(module):
    """The modules of ours that it imports, inside functions too.

    A package's `__init__.py` may export a name lazily from anywhere. It then imports that name
    under `if TYPE_CHECKING`, which does not count.
    """
    statements = ast.parse(FILES[module].read_text()).body
    if FILES[module].name == "__init__.py":
        statements = [one for one in statements if not is_for_type_checkers(one)]
    found = set()
    for node in (node for statement in statements for node in ast.walk(statement)):
        if isinstance(node, ast.ImportFrom):
            assert not node.level, f"{module} has a relative import, which this test cannot follow"
            named = {f"{node.module}.{alias.name}" for alias in node.names}
            found |= {name if name in FILES else node.module for name in named}
        elif isinstance(node, ast.Import):
            found |= {alias.name for alias in node.names}
    return found & FILES.keys()


def is_for_type_checkers(statement):
    return isinstance(statement, ast.If) and ast.unparse(statement.test) == "TYPE_CHECKING"


def every_import():
    return [(module, other) for module in sorted(FILES) for other in sorted(imports(module))]


@pytest.mark.parametrize(
    ("importer", "may_use"),
    [("tool", {"tool"}), ("review", {"tool", "review"}), ("course", {"tool", "review", "course"})],
)
def test_the_tool_imports_neither_of_the_others_and_the_review_not_the_course(importer, may_use):
    own = [(module, other) for module, other in every_import() if product(module) == importer]
    assert own and [pair for pair in own if product(pair[1]) not in may_use] == []


@pytest.mark.parametrize(("folder", "may_use"), [("guest", {"tunnel"}), ("policy", {"errors"})])
def test_the_guest_and_the_policy_stand_almost_alone(folder, may_use):
    used = {part(other) for module, other in every_import() if part(module) == folder}
    assert used - {folder} == may_use


def test_no_import_makes_a_cycle():
    graphlib.TopologicalSorter({module: imports(module) for module in FILES}).prepare()


def test_no_two_folders_import_each_other():
    folders = graphlib.TopologicalSorter()
    for module, other in every_import():
        if part(module) != part(other) and "harness" not in (module, other):
            folders.add(part(module), part(other))
    folders.prepare()


@pytest.mark.parametrize(
    ("statement", "may_load"),
    [
        ("import harness", {"tool"}),
        ("import harness.agent", {"tool"}),
        ("from harness.display import table", {"tool", "course"}),
        ("from harness.review import review", {"tool", "review"}),
    ],
)
def test_an_import_loads_no_other_product(statement, may_load):
    program = f"{statement}\nimport sys\nprint(*sys.modules)"
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    loaded = sorted(FILES.keys() & done.stdout.split())
    assert loaded and [module for module in loaded if product(module) not in may_load] == []


@pytest.mark.parametrize(
    ("module", "parts"),
    [
        ("browser.launch", {"browser", "formats"}),
        ("task.driver", {"browser", "formats", "task"}),
        ("lab.servers", {"lab"}),
        ("app", {"app.py"}),
    ],
)
def test_a_container_is_sent_its_own_code_and_no_other(module, parts):
    sent = [path.split("/harness/")[1] for path in guest_files(module)]
    assert {p.split("/")[1] for p in sent if p.startswith("guest/")} == parts | {
        "clock.py",
        "runtime.py",
    }
    modules = {
        "harness." + p[:-3].replace("/", ".") for p in sent if p.endswith(".py")
    } & FILES.keys()
    assert set().union(*map(imports, modules)) <= modules


def test_every_import_of_a_released_chapter_example_or_doc_works():
    released = ROOT / "tests" / "formats" / "imports.txt"
    done = subprocess.run([sys.executable, released], capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, "")
