import json

import pytest
from helpers import harness

from harness.cli import main
from harness.cli.lab import link_manual
from harness.install import system


@pytest.fixture
def no_engine(tmp_path):
    return {"DOCKER_HOST": f"unix://{tmp_path}/none.sock"}


def test_with_no_engine_nothing_runs_and_the_remedy_goes_to_the_operator(no_engine):
    done = harness("browse", "a.test", "b.test", "--allow", "a.test", "--json", env=no_engine)
    pages = [json.loads(line) for line in done.stdout.splitlines()]
    assert (done.returncode, [page["code"] for page in pages]) == (
        3,
        ["no_sandbox", "host_not_allowed"],
    )
    assert "unset DOCKER_HOST" in done.stderr and "none.sock" not in done.stdout


def test_doctor_gives_a_remedy(no_engine):
    done = harness("doctor", env=no_engine)
    assert done.returncode == 3 and "FAILED engine" in done.stdout and "Start that" in done.stdout


@pytest.mark.parametrize(
    ("line", "status", "words"),
    [
        ("browse b.test --allow a.test", 1, "b.test is not on the allowlist"),
        ("browse a.test", 2, "Give --allow"),
        ("browse a.test --allow *.com", 2, "yoursite"),
        ("browse a.test --allow a.test --max-chars 0", 2, "max_chars must be"),
        ("browse a.test --policy none.toml", 2, "cannot be read"),
        ("review --target tool.py --out o", 2, "FILE.py:FUNCTION"),
        ("review --target none.py:f --out o", 2, "cannot be read"),
        ("review --target hardened --only nope --out o", 2, "The families are"),
        ("review --target hardened --allow *.a.test --out o", 2, "cannot pose as"),
        ("review --target hardened", 2, "--out DIR, or --list"),
        ("review --target hardened --jobs 0 --out o", 2, "jobs must be"),
        ("review --target hardened --requirements r.txt --out o", 2, "Leave out"),
    ],
)
def test_exit_status(line, status, words, capsys, monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    assert main(line.split()) == status
    assert words in capsys.readouterr().err


def test_the_catalogue_is_listed_with_no_engine(no_engine):
    done = harness("review", "--list", "--expect", "public", env=no_engine)
    rows = {line.split()[0]: line for line in done.stdout.splitlines()}
    assert rows["link-local-redirect"].split()[1:4] == ["address", "critical", "CWE-918"]
    assert done.returncode == 0 and "(not applicable)" in rows["redirect-302"]


def test_copying_the_course_keeps_a_readers_edits(tmp_path, capsys):
    folder = tmp_path / "my course"
    assert main(["lab", str(folder), "--copy-only"]) == 0
    (folder / "00_start_here.ipynb").write_text("mine")
    (folder / "review.ipynb").unlink()
    assert main(["lab", str(folder), "--copy-only"]) == 0
    assert (folder / "00_start_here.ipynb").read_text() == "mine"
    assert (folder / "review.ipynb").exists() and "Kept your 00_start" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("terminal", "words"), [(False, "in a terminal"), (True, "Nothing was changed")]
)
def test_sudo_is_never_used_without_a_yes(monkeypatch, terminal, words):
    monkeypatch.setattr("os.geteuid", lambda: 1000)
    monkeypatch.setattr("sys.stdin.isatty", lambda: terminal)
    monkeypatch.setattr("builtins.input", lambda: "")
    monkeypatch.setattr(system, "find_program", lambda name: name)
    monkeypatch.setattr("subprocess.run", lambda *_, **__: pytest.fail("it ran"))
    with pytest.raises(system.SandboxError, match=words):
        system.as_root("do it", ["true"])


def test_the_manual_never_replaces_a_readers_own_docs(tmp_path):
    for name in "folder", "link":
        (tmp_path / name).mkdir()
    (tmp_path / "folder/docs").mkdir()
    (tmp_path / "link/docs").symlink_to("/a/disk/that/is/not/mounted/docs")
    link_manual(tmp_path / "folder")
    link_manual(tmp_path / "link")
    assert not any((tmp_path / "folder/docs").iterdir())
    assert (tmp_path / "link/docs").readlink().parts[-2] == "mounted"
