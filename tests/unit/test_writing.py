"""Files are written whole or not at all. A limit on a file's size plays the full disk."""

import fcntl
import json
import os
import subprocess
import sys
import threading

import pytest
from helpers import ROOT

from harness import ConfigError
from harness.agent.audit_log import AuditLog
from harness.files import write_whole


def when_full(code, folder, prepare="", room=20):
    program = f"""
import json, resource, sys
from pathlib import Path
from harness import ConfigError
from harness.cli import main
{prepare}
resource.setrlimit(resource.RLIMIT_FSIZE, ({room}, {room}))
try:
    sys.exit({code})
except ConfigError as error:
    sys.exit(str(error))
"""
    return subprocess.run(
        [sys.executable, "-B", "-c", program],
        input="a long password\n",
        capture_output=True,
        text=True,
        cwd=folder,
        env=os.environ | {"HARNESS_STATE_DIR": str(folder)},
    )


def files(folder):
    return {str(p.relative_to(folder)): p.read_text() for p in folder.rglob("*") if p.is_file()}


REPORT = (
    f"from harness.lab import Report; report = Report.load('{ROOT}/tests/formats/review-1.json')"
)
REVIEW = f"""{REPORT}
import harness.cli.review as command
from harness.review.formats.folder import ReportFolder
command.review, Report.save = lambda *a, out, **k: ReportFolder(out).write(report), lambda *a: None"""
BENCH = "import harness.cli.bench as command; command._results = lambda arguments: []"
ENGINE = "from harness.install.private_engine import PrivateEngine"
NOTEBOOK = f"from harness.review.formats.notebook import execute; source = Path('{ROOT}/notebooks/review.ipynb')"


@pytest.mark.parametrize(
    ("prepare", "code", "name"),
    [
        ("", "main(['lab', '--copy-only', 'course'])", "other"),
        ("", "main('login add a --origin a.test --username u --replace'.split())", "logins/a.json"),
        ("", "main('shots serve --port 1'.split())", "shots.json"),
        (REPORT, "report.save('review.json')", "review.json"),
        (REVIEW, "main('review --target hardened --out .'.split())", "junit.xml"),
        (BENCH, "main('bench --out bench.json'.split())", "bench.json"),
        (ENGINE, "PrivateEngine(Path('e')).create()", "e/daemon.json"),
        (ENGINE, "PrivateEngine(Path('e')).register('a', 'b', [])", "e/daemon.json"),
        (NOTEBOOK, "execute(source, Path('review.ipynb'), {})", "review.ipynb"),
    ],
    ids=["course", "login", "shots", "report", "junit", "bench", "engine", "runtime", "notebook"],
)
def test_a_full_disk_leaves_what_was_there(tmp_path, prepare, code, name):
    (tmp_path / name).parent.mkdir(exist_ok=True)
    (tmp_path / name).write_text("{}")
    done = when_full(code, tmp_path, prepare)
    assert done.returncode and "Free some space" in done.stderr and "Traceback" not in done.stderr
    assert files(tmp_path) == {name: "{}"}


def test_a_full_disk_leaves_no_part_of_a_screenshot(tmp_path):
    prepare = """from harness.browser.task import screenshots
screenshots.redraw = lambda *a: (bytes(99), (1, 1))"""
    done = when_full("screenshots.Screenshots(Path()).save('', '', 'png')", tmp_path, prepare)
    assert "folder cannot be written to" in done.stderr and files(tmp_path) == {}


def test_a_replaced_file_keeps_its_mode_and_its_links(tmp_path):
    (real := tmp_path / "real").touch()
    real.chmod(0o664)
    for name, target in ("link", "real"), ("dangling", "absent"):
        (tmp_path / name).symlink_to(target)
        write_whole(tmp_path / name, "é")
        assert (tmp_path / name).is_symlink() and (tmp_path / target).read_bytes() == "é".encode()
    assert real.stat().st_mode & 0o777 == 0o664
    write_whole(real, "secret", private=True)
    assert real.stat().st_mode & 0o777 == 0o600


def test_a_new_file_replaces_nothing_and_follows_no_link(tmp_path):
    (tmp_path / "file").write_text("mine")
    (tmp_path / "link").symlink_to("absent")
    for name in "file", "link":
        with pytest.raises(ConfigError, match="File exists"):
            write_whole(tmp_path / name, "ours", new=True)
    assert files(tmp_path) == {"file": "mine"}


def test_a_stream_is_written_in_place(tmp_path):
    code = "from harness.files import write_whole; write_whole('/dev/stdout', 'hello')"
    assert subprocess.check_output([sys.executable, "-c", code]) == b"hello"
    with (tmp_path / "redirected").open("w+") as file:
        subprocess.run([sys.executable, "-c", code], stdout=file, check=True)
        assert file.read() == "hello"


def test_the_audit_log_starts_a_new_line_after_a_torn_one(tmp_path):
    (log := AuditLog(tmp_path / "log")).write({"n": 1})
    prepare = "from harness.agent.audit_log import AuditLog"
    room = log.path.stat().st_size + 9
    assert "OSError" in when_full("AuditLog('log').write({})", tmp_path, prepare, room).stderr
    before = log.path.read_text()
    log.write({"n": 2})
    first, torn, last = log.path.read_text().splitlines()
    assert (json.loads(first)["n"], len(torn), json.loads(last)["n"]) == (1, 9, 2)
    assert log.path.read_text().startswith(before) and log.path.stat().st_mode & 0o777 == 0o600


def test_the_audit_log_waits_for_another_writer(tmp_path, monkeypatch):
    log, waiting, flock = AuditLog(tmp_path / "log"), threading.Event(), fcntl.flock
    monkeypatch.setattr(fcntl, "flock", lambda *how: waiting.set() or flock(*how))
    with log.path.open("a") as other:
        flock(other, fcntl.LOCK_EX)
        (writer := threading.Thread(target=log.write, args=({"n": 1},))).start()
        assert waiting.wait(30)
        other.write("torn")
    writer.join()
    torn, whole = log.path.read_text().splitlines()
    assert (torn, json.loads(whole)["n"]) == ("torn", 1)
