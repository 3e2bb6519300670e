"""`harness test`, on small notebooks that need no engine."""

import json
import signal
import subprocess
import sys
import xml.etree.ElementTree as ElementTree

import nbformat
import psutil
import pytest
from helpers import containers, eventually, harness
from nbformat.v4 import new_code_cell, new_markdown_cell, new_notebook, new_output

CHECK = "from harness.display import check\ncheck(lambda n: n * {}, [(2, 4, 'Double it.')])"
DAEMON = """import pathlib, subprocess
started = subprocess.run("setsid sleep 600 >/dev/null 2>&1 & echo $!", shell=True, stdout=-1)
pathlib.Path("pid").write_bytes(started.stdout)"""


def cell(source, *tags, printed=None):
    made = new_code_cell(source, metadata={"tags": list(tags)})
    if printed is not None:
        made.execution_count, made.outputs = 1, [new_output("stream", text=printed)]
    return made


def write(path, *cells):
    path.parent.mkdir(parents=True, exist_ok=True)
    cells = [cell(one) if isinstance(one, str) else one for one in cells]
    nbformat.write(new_notebook(cells=[new_markdown_cell("# Title"), *cells]), path)
    return path


def is_gone(pid_file):
    try:
        return psutil.Process(int(pid_file.read_text())).status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def failures(out):
    cases = ElementTree.parse(out / "junit.xml").iter("testcase")
    return {case.get("name"): [f.get("message") for f in case.iter("failure")] for case in cases}


def test_each_notebook_is_run_and_a_failure_is_named_and_stops_no_other(tmp_path):
    folder, out = tmp_path / "my notebooks", tmp_path / "my notebooks/out"
    write(
        folder / "a bad.ipynb", "x = 1", r"raise ValueError('<b>\n::error::\x1b]0;x')", "print(2)"
    )
    write(
        folder / "part/good é.ipynb", "print(open('data').read())", cell("1/0", "raises-exception")
    )
    (folder / "part/data").write_text("beside it")
    (folder / "torn.ipynb").write_text("<<<<<<< HEAD\n{}")
    for ignored in (".ipynb_checkpoints/a.ipynb", "env/lib/a.ipynb", "._a.ipynb"):
        write(folder / ignored, "1/0")
    (folder / "env/pyvenv.cfg").touch()
    before = {path: path.read_bytes() for path in folder.rglob("*.ipynb")}

    done = harness("test", "--out", out, cwd=folder)
    assert done.returncode == 1 and "[3/3] torn.ipynb" in done.stderr
    assert "FAILED  a bad.ipynb: cell 3: ValueError: <b>" in done.stdout
    assert "torn.ipynb: It is not a notebook" in done.stdout
    assert done.stdout.endswith("Notebooks: 1 passed, 2 failed\n")
    assert "\x1b" not in done.stdout and "\n::" not in done.stdout
    assert {name: len(found) for name, found in failures(out).items()} == {
        "a bad.ipynb": 1,
        "part/good é.ipynb": 0,
        "torn.ipynb": 1,
    }
    assert nbformat.read(out / "part/good é.ipynb", 4).cells[1].outputs[0].text == "beside it\n"
    assert nbformat.read(out / "a bad.ipynb", 4).cells[3].outputs == []
    assert before == {path: path.read_bytes() for path in before}

    # The copies are no tests, but one that is taken for a notebook is.
    (out / "part/good é.ipynb").replace(folder / "part/good é.ipynb")
    for name in ("a bad.ipynb", "torn.ipynb"):
        (folder / name).unlink()
    moved = folder.rename(tmp_path / "moved")
    done = harness("test", moved, "--out", out := moved / "out", "--compare")
    assert done.returncode == 0 and list(failures(out)) == ["part/good é.ipynb"], done.stdout


def test_a_cell_of_no_known_type_is_not_passed_over(tmp_path):
    path = write(tmp_path / "a.ipynb", "1/0")
    path.write_text(path.read_text().replace('"code"', '"Code"'))
    done = harness("test", path)
    assert done.returncode == 1 and "the type 'Code'" in done.stdout


@pytest.mark.parametrize("given", ["empty", "missing"])
def test_no_notebook_is_an_error(tmp_path, given):
    write(tmp_path / "empty/.ipynb_checkpoints/a.ipynb", "1")
    done = harness("test", tmp_path / given)
    assert done.returncode == 2 and given in done.stderr and "Give a folder" in done.stderr


@pytest.mark.parametrize("mine", ["in/a.ipynb", "out/a.ipynb", "out/junit.xml"])
def test_out_overwrites_nothing_of_the_users(tmp_path, mine):
    write(tmp_path / "in/a.ipynb", "1")
    before = write(tmp_path / mine, "2").read_bytes()
    done = harness("test", "in", "--out", mine.split("/")[0], cwd=tmp_path)
    assert done.returncode == 2 and "would be overwritten" in done.stderr
    assert (tmp_path / mine).read_bytes() == before


def test_compare_goes_by_nbvals_rules_and_needs_saved_outputs(tmp_path):
    shown = {"text/plain": "'hi'", "application/vnd.google.colaboratory.intrinsic+json": {}}
    from_colab = new_code_cell("'hi'", outputs=[new_output("execute_result", shown)])
    write(tmp_path / "changed.ipynb", cell("print('new')", printed="old\n"))
    write(tmp_path / "silent.ipynb", cell("pass", printed="old\n"))
    write(tmp_path / "stripped.ipynb", "print(1)")
    write(
        tmp_path / "same.ipynb",
        cell("print('a', flush=True); print('port 2')", printed="a\nport 1\n"),
        cell("# NBVAL_IGNORE_OUTPUT\nprint(2)", printed="1\n"),
        cell("1/0", "nbval-skip", printed="1\n"),
        cell("import shutil, sys; assert shutil.which('python').startswith(sys.prefix)"),
        from_colab,
    )
    (tmp_path / "sanitize.cfg").write_bytes(b"\xef\xbb\xbfregex: port \\d\r\nreplace: PORT\r\n")
    done = harness("test", tmp_path, "--compare", "--out", tmp_path / "out")
    assert done.returncode == 1 and "| -old\n  | +new" in done.stdout
    differs = ["cell 2: Its output differs from the saved one."]
    assert failures(tmp_path / "out") == {
        "changed.ipynb": differs,
        "same.ipynb": [],
        "silent.ipynb": differs,
        "stripped.ipynb": [
            "It has no saved outputs to compare. Run it in JupyterLab, and save it."
        ],
    }
    assert harness("test", tmp_path / "changed.ipynb").returncode == 0


@pytest.mark.parametrize(
    "text", ["regex: (\nreplace: x", "regex: a\n\nreplace: x", "regex=a", "regex: a \nreplace: x"]
)
def test_a_pattern_that_would_not_work_is_refused(tmp_path, text):
    write(tmp_path / "a.ipynb", "1")
    (tmp_path / "sanitize.cfg").write_text(text)
    done = harness("test", tmp_path, "--compare")
    assert done.returncode == 2 and "sanitize.cfg" in done.stderr


def test_graded_counts_only_a_checker_that_passes_in_the_exercises_own_cell(tmp_path):
    write(
        tmp_path / "01.ipynb",
        cell(CHECK.format(3), "exercise"),
        new_markdown_cell(f"```python\n{CHECK.format(2)}\n```"),
        cell(CHECK.format(2), "solution"),
        cell("print('Correct: 1 of 1 cases.')", "exercise"),
        cell("def (", "exercise"),
        cell(CHECK.format(2), "exercise"),
        "1/0",
        cell(CHECK.format(2), "exercise"),
    )
    done = harness("test", tmp_path, "--graded")
    grades = [line.split(": ")[1] for line in done.stdout.split("\n") if "  Exercise " in line]
    assert grades == ["not yet", "not yet", "not yet", "passed", "not reached"]
    assert done.returncode == 1 and "1 of 5 01.ipynb" in done.stdout and "Double it." in done.stdout
    for factor, status in (2, 0), (3, 1):
        path = write(tmp_path / "02.ipynb", cell(CHECK.format(factor), "exercise"))
        assert harness("test", path, "--graded").returncode == status


@pytest.mark.parametrize(
    ("last", "said"),
    [
        ("pass", "1 passed"),
        ("import os; os._exit(0)", "cell 3: The kernel died."),
        ("while True: pass", "cell 3: It was still running after 10 s."),
        ("# Time it.\n%%time\nassert False", "cell 3: UsageError"),
        ("import ipywidgets\nwith ipywidgets.Output(): 1/0", "cell 3: ZeroDivisionError"),
        ("exit(1)", "cell 3: SystemExit"),
        ("input()", "cell 3: StdinNotImplementedError"),
        ("class A:\n  def _repr_html_(self): 1/0\nA()", "cell 3: ZeroDivisionError"),
    ],
)
def test_however_a_notebook_ends_it_leaves_nothing_running(tmp_path, last, said):
    done = harness("test", write(tmp_path / "a.ipynb", DAEMON, last), "--timeout=10")
    assert said in done.stdout and done.returncode == (last != "pass")
    assert is_gone(tmp_path / "pid")


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM])
def test_an_interrupt_ends_the_whole_run(tmp_path, stop):
    write(tmp_path / "a.ipynb", DAEMON, "open('waiting', 'w'); import time; time.sleep(600)")
    write(tmp_path / "b.ipynb", "open('second', 'w')")
    with subprocess.Popen(
        [sys.executable, "-m", "harness", "test", tmp_path, "--out", tmp_path / "out"],
        stderr=subprocess.PIPE,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as running:
        eventually((tmp_path / "waiting").exists, 120)
        running.send_signal(stop)
        assert b"Traceback" not in running.communicate()[1] and running.returncode == 130
    assert is_gone(tmp_path / "pid") and not (tmp_path / "second").exists()
    assert failures(tmp_path / "out")["b.ipynb"] == ["The run was stopped before its end."]


def test_a_lab_that_a_failing_notebook_left_open_is_gone(api, tmp_path):
    start = "import os; from harness.lab import Lab\nlab = Lab().start(); print(os.getpid())"
    done = harness("test", write(tmp_path / "a.ipynb", start, "1/0"), "--out", tmp_path / "out")
    printed = json.loads((tmp_path / "out/a.ipynb").read_text())["cells"][1]["outputs"][0]["text"]
    assert done.returncode == 1 and not containers(api, int(printed[0]))
