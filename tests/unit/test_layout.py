"""The shape of the package: what imports what, and what a container is sent."""

import ast
import graphlib
import subprocess
import sys

import pytest
from helpers import ROOT

from harness.sandbox.link import guest_files

# A part may import from itself and from the layers before its own.
LAYERS = [
    {"errors", "loop", "moved", "resources", "text", "tunnel"},
    {"config", "files", "policy", "guest"},
    {"install", "gateway"},
    {"sandbox"},
    {"browser"},
    {"agent", "lab"},
    {"display"},
    {"checkers", "cli"},
    {"__main__"},
]
TREES = {
    ".".join(path.relative_to(ROOT).with_suffix("").parts).removesuffix(".__init__"): ast.parse(
        path.read_text()
    )
    for path in (ROOT / "harness").rglob("*.py")
}


def imports(module):
    """The modules of ours that it imports, inside functions too."""
    found = set()
    for node in ast.walk(TREES[module]):
        if isinstance(node, ast.ImportFrom):
            named = {f"{node.module}.{alias.name}" for alias in node.names}
            found |= {name if name in TREES else node.module for name in named}
        elif isinstance(node, ast.Import):
            found |= {alias.name for alias in node.names}
    return found & TREES.keys()


def test_imports_point_one_way():
    level = {part: number for number, parts in enumerate(LAYERS) for part in parts}
    only = {"guest": {"tunnel"}, "policy": {"errors"}}
    for module in TREES.keys() - {"harness"}:
        part = module.split(".")[1]
        for other in {name.split(".")[1] for name in imports(module)} - {part}:
            assert level[other] < level[part] and other in only.get(part, {other}), (module, other)


def test_no_import_makes_a_cycle():
    order = graphlib.TopologicalSorter({module: imports(module) for module in TREES})
    assert len(list(order.static_order())) == len(TREES)


@pytest.mark.parametrize(
    ("module", "parts"),
    [
        ("browser.launch", {"browser"}),
        ("task.driver", {"browser", "task"}),
        ("lab.servers", {"lab"}),
        ("app", {"app.py"}),
    ],
)
def test_a_container_is_sent_its_own_code_and_no_other(module, parts):
    sent = [path.split("/harness/")[1] for path in guest_files(module)]
    assert {p.split("/")[1] for p in sent if p.startswith("guest/")} == parts | {"runtime.py"}
    modules = {
        "harness." + p[:-3].replace("/", ".") for p in sent if p.endswith(".py")
    } & TREES.keys()
    assert set().union(*map(imports, modules)) <= modules


def test_every_import_of_a_released_chapter_example_or_doc_works():
    released = ROOT / "tests" / "formats" / "imports-1.txt"
    done = subprocess.run([sys.executable, released], capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, "")
