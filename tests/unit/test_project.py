"""Things that must agree with each other."""

import ast
import importlib
import json
import re
import tomllib
from importlib import metadata

import pytest
import yaml
from helpers import ROOT
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from harness.resources import PLAYWRIGHT_VERSION

PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
NOTEBOOKS = sorted((ROOT / "notebooks").glob("[!.]*.ipynb"))


def test_the_pins_satisfy_pyproject_and_conda_uses_them():
    pins = dict(re.findall(r"^([\w-]+)==(\S+)", (ROOT / "requirements.txt").read_text(), re.M))
    extras = [line for extra in PROJECT["optional-dependencies"].values() for line in extra]
    for wanted in map(Requirement, PROJECT["dependencies"] + extras):
        assert pins[canonicalize_name(wanted.name)] in wanted.specifier
    assert {"jupyterlab", "nbval", "papermill", "ipywidgets", "docker", "playwright"} <= set(pins)
    python, _, pip = yaml.safe_load((ROOT / "environment.yml").read_text())["dependencies"]
    assert python.startswith("python" + PROJECT["requires-python"])
    assert "-r requirements.txt" in pip["pip"]


def test_the_course_extra_brings_all_that_the_chapters_use():
    brought, wanted = set(), PROJECT["dependencies"] + PROJECT["optional-dependencies"]["course"]
    for needed in map(Requirement, wanted):
        name = canonicalize_name(needed.name)
        if name not in brought and (not needed.marker or needed.marker.evaluate({"extra": ""})):
            brought.add(name)
            wanted += metadata.requires(name) or []
    providers = metadata.packages_distributions()
    for path in (ROOT / "harness").rglob("*.py"):
        if path.name in ("chat_auth.py", "elicitation.py"):
            continue  # These are parts of `serve` and `mcp`.
        if {"guest", "kubernetes", "mcp_server.py", "serve.py"} & set(path.relative_to(ROOT).parts):
            continue  # These run in a container, or have an extra of their own.
        for node in ast.walk(ast.parse(path.read_text())):
            if isinstance(node, ast.Import | ast.ImportFrom):
                module = getattr(node, "module", node.names[0].name).split(".")[0]
                if module in providers and module != "harness":
                    assert brought & set(map(canonicalize_name, providers[module])), (path, module)


def test_every_mention_of_playwright_follows_the_pin():
    assert f"playwright=={PLAYWRIGHT_VERSION}" in PROJECT["optional-dependencies"]["test"]
    debian, official = ROOT / "images" / "debian", ROOT / "images" / "playwright"
    for name in ("requirements.txt", "check.py", "npm_packages.py", ".dockerignore"):
        assert (debian / name).read_text() == (official / name).read_text()
    assert f":v{PLAYWRIGHT_VERSION}-noble" in (official / "Dockerfile").read_text()
    assert re.search(
        r"playwright==\S+( \\\n +--hash=\S+){2}", (debian / "requirements.txt").read_text()
    )
    for path in ROOT.glob("examples/*/Dockerfile"):
        assert f"debian-{PLAYWRIGHT_VERSION}" in path.read_text()


@pytest.mark.parametrize(
    ("module", "names"),
    [
        (
            "harness",
            "BROWSER_IMAGE ActionResult Allowlist AttackResult AuditEvent Blocked Browser ConfigError ConsoleResult Decision Declaration Exit Failure HeldRequest Logins PageResult Pipe Process Provider Sandbox SandboxBudget SandboxError SandboxResult SandboxStatus Screenshot Sent Task Upstream",
        ),
        ("harness.agent", "Agent Call StandIn Toolbox Turn"),
        ("harness.review", "AttackResult Expect PageCheck Report Severity Verdict review"),
        ("harness.browser", "Browser Logins Preview Shots Task"),
        (
            "harness.lab",
            "INTERNAL SECRET SITE FirstDraft Lab Reply Report measure_guards redirect review",
        ),
        (
            "harness.display",
            "attack_evidence bars chat check clean_up explore folded guard_figure live_view review_summary source table transcript",
        ),
    ],
)
def test_the_export_list(module, names):
    assert importlib.import_module(module).__all__ == names.split()


@pytest.mark.parametrize("path", NOTEBOOKS, ids=lambda path: path.stem)
def test_a_notebook_is_saved_from_one_clean_run_and_has_every_check_on(path):
    cells = [cell for cell in json.loads(path.read_text())["cells"] if cell["cell_type"] == "code"]
    assert [cell["execution_count"] for cell in cells] == list(range(1, len(cells) + 1))
    assert sum("parameters" in cell["metadata"].get("tags", []) for cell in cells) == 1
    assert not re.search("nbval[-_](skip|ignore)", path.read_text(), re.I)


@pytest.mark.parametrize("path", NOTEBOOKS, ids=lambda path: path.stem)
def test_a_chapter_with_an_approved_host_names_it_only_as_the_parameter(path):
    cells = json.loads(path.read_text())["cells"]
    code = "".join(line for c in cells if c["cell_type"] == "code" for line in c["source"])
    assert "approved_host" not in code or code.count("approved.test") == 1


def test_every_link_in_the_docs_and_chapters_leads_somewhere():
    for path in [ROOT / "README.md", *ROOT.glob("docs/*.md"), *NOTEBOOKS]:
        text = path.read_text()
        if path.suffix == ".ipynb":
            text = "".join(
                "".join(c["source"])
                for c in json.loads(text)["cells"]
                if c["cell_type"] == "markdown"
            )
        for target in re.findall(r"\]\((?!https?:)([\w./-]+)[#)]", text):
            assert (path.parent / target).exists(), f"{path.name} links to {target}"


def test_the_threat_model_names_real_tests():
    tests = "".join(path.read_text() for path in ROOT.glob("tests/**/*.py"))
    named = re.findall(r"`(test_\w+)`", (ROOT / "docs" / "threat-model.md").read_text())
    assert named and [name for name in named if f"def {name}(" not in tests] == []
