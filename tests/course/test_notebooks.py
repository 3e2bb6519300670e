"""The chapters as regression tests."""

import shutil

import nbformat
import pytest
from course.trials import add_trials
from helpers import ALL_CHAPTERS, CHAPTERS, ROOT, harness
from papermill import PapermillExecutionError

from harness.review.formats.notebook import execute

pytestmark = pytest.mark.usefixtures("api")
NOTEBOOKS = ROOT / "notebooks"
# A chapter that has an approved host is run with another. These others get what suits them.
OTHER_PARAMETERS = {
    "02": {"memory_mib": 96, "scratch_mib": 8},
    "09": {"port": 4100},
    "10": {"calls_per_second": 20},
}
OTHER_HOST = {"approved_host": "docs.example.com"}
# The short chapters keep the default run short. ALL_CHAPTERS=1 runs every one a second time.
TWICE = [path for path in CHAPTERS if ALL_CHAPTERS or path.name[:2] in ("00", "04", "08")]


@pytest.fixture
def course(tmp_path):
    return shutil.copytree(NOTEBOOKS, tmp_path / "my course")


def other_parameters(path):
    if "approved_host = " in path.read_text():
        return OTHER_HOST
    return OTHER_PARAMETERS.get(path.name[:2])


@pytest.mark.parametrize("name", sorted(path.name for path in NOTEBOOKS.glob("[!.]*.ipynb")))
def test_a_run_gives_the_saved_outputs_and_the_checkers_judge_rightly(course, name):
    add_trials(notebook := nbformat.read(course / name, 4), name)
    nbformat.write(notebook, course / name)
    done = harness("test", course / name, "--compare")
    assert done.returncode == 0, done.stdout + done.stderr


@pytest.mark.parametrize("name", [path.name for path in TWICE if other_parameters(path)])
def test_a_chapter_runs_with_other_parameters_and_any_kernel_name(course, name):
    notebook = nbformat.read(path := course / name, 4)
    notebook.metadata.kernelspec.name = "no-such-kernel"
    add_trials(notebook, name, solutions_only=True)
    nbformat.write(notebook, path)
    execute(path, course / "out.ipynb", other_parameters(path))
    assert "injected-parameters" in (course / "out.ipynb").read_text()


def test_chapter_06_fails_at_its_leak_assertion_without_the_gateways_check(
    course, tmp_path, monkeypatch
):
    for folder in ("harness", "images"):
        shutil.copytree(ROOT / folder, tmp_path / folder)
    gateway, line = tmp_path / "harness/gateway/gateway.py", "        self.check_host(host, port)\n"
    assert line in gateway.read_text()
    gateway.write_text(gateway.read_text().replace(line, ""))
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    # One attack is proof enough, and the gateways that the reader builds first play no part.
    notebook = nbformat.read(path := course / "06_close_the_network.ipynb", 4)
    first, third = (
        next(n for n, cell in enumerate(notebook.cells) if f"## Gateway {number}" in cell.source)
        for number in (1, 3)
    )
    del notebook.cells[first:third]
    notebook.cells = [cell for cell in notebook.cells if "cut_off" not in cell.source]
    staging = next(cell for cell in notebook.cells if "ATTACKS = {" in cell.source)
    staging.source += '\nATTACKS = {"websocket": ATTACKS["websocket"]}'
    nbformat.write(notebook, path)
    with pytest.raises(PapermillExecutionError, match=r"hardened tool leaked: \['websocket'\]"):
        execute(path, course / "out.ipynb", OTHER_HOST)
