"""`./run`, with stand-ins for Python that install nothing."""

import shutil
import subprocess
import sys

import pytest
from helpers import ROOT

# It runs the script's own checks with this Python, under another version number.
PYTHON = """#!/bin/bash
case "$*" in
-c*) exec {real} -c "import sys; sys.version_info = ({major}, {minor}); sys.version = '{major}.{minor}'
$2" "${{@:3}}" ;;
--version) echo Python {major}.{minor} ;;
"-m venv --clear "*) rm -rf "$4"; mkdir -p "$4/bin"; cp "$0" "$4/bin/python" ;;
"-m pip install"*) [ -z "$PIP_SAYS" ] || {{ seq 250; echo "$PIP_SAYS"; exit 1; }} >&2 ;;
*harness*) echo ran with {major}.{minor} ;;
esac
"""


@pytest.fixture
def run(tmp_path):
    for name in ("run", "requirements.txt", "pyproject.toml"):
        shutil.copy(ROOT / name, tmp_path)
    (path := tmp_path / "bin").mkdir()
    for tool in (
        "bash",
        "dirname",
        "cat",
        "cksum",
        "awk",
        "grep",
        "tail",
        "cut",
        "rm",
        "mkdir",
        "cp",
        "seq",
    ):
        (path / tool).symlink_to(shutil.which(tool))

    def run(pythons=None, **variables):
        for name, minor in (pythons or {}).items():
            (path / name).write_text(PYTHON.format(real=sys.executable, major=3, minor=minor))
            (path / name).chmod(0o755)
        environment = {"PATH": str(path), **variables}
        return subprocess.run(
            [tmp_path / "run", "doctor"], env=environment, capture_output=True, text=True
        )

    return run


def test_it_passes_over_a_python_that_the_pins_do_not_support(run):
    done = run({"python3": 15, "python3.10": 10})
    assert done.returncode == 2 and "Python 3.11 to 3.14" in done.stderr
    assert run({"python3.12": 12}).stdout == "ran with 3.12\n"


def test_the_environment_follows_the_variable_and_stays_without_it(run):
    assert run({"python3": 12, "other": 13, "newest": 15}).stdout == "ran with 3.12\n"
    assert run(PYTHON="other").stdout == "ran with 3.13\n"
    assert "PYTHON is newest" in run(PYTHON="newest").stderr
    for done in (run(), run(PYTHON="other")):
        assert (done.stdout, done.stderr) == ("ran with 3.13\n", "")


def test_an_environment_left_by_an_unsupported_python_is_made_again(run, tmp_path):
    run({"newest": 15})
    (tmp_path / ".venv" / "bin").mkdir(parents=True)
    shutil.copy(tmp_path / "bin" / "newest", tmp_path / ".venv" / "bin" / "python")
    assert run({"python3": 12}).stdout == "ran with 3.12\n"


@pytest.mark.parametrize(
    ("said", "remedy"),
    [
        ("WARNING: Retrying\nERROR: No matching distribution found for a", "Check your connection"),
        ("ERROR: No matching distribution found for ada-url==4.0.0", "no wheel for this system"),
        ("ERROR: No space left on device", "run this again"),
    ],
)
def test_a_failure_ends_with_one_remedy_and_is_tried_again(run, said, remedy):
    done = run({"python3": 12}, PIP_SAYS=said)
    *_, cause, last = lines = done.stderr.splitlines()
    assert done.returncode == 2 and len(lines) < 8
    assert cause.strip() == said.splitlines()[-1] and remedy in last
    assert "Installing" in run().stderr
