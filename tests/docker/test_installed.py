"""The package as pip installs it, with no checkout in sight."""

import shutil
import subprocess
import sys

from helpers import ROOT, Hello, harness

from harness.resources import MANIFESTS


def names(folder):
    files = (path.relative_to(folder) for path in folder.rglob("*") if path.is_file())
    return {str(path) for path in files if not str(path).startswith(".")}


def test_the_wheel_sets_up_browses_reviews_and_copies_the_course(api, serve, tmp_path):
    clone, site, work = (tmp_path / name for name in ("a clone", "my packages", "my work"))
    shutil.copytree(ROOT, clone, ignore=shutil.ignore_patterns(".git", ".venv", ".*_cache", "out"))
    (checkpoints := clone / "notebooks" / ".ipynb_checkpoints").mkdir(exist_ok=True)
    (checkpoints / "mine.ipynb").write_text("a reader's own")
    install = [sys.executable, "-m", "pip", "install", "-q", "--no-deps", "--target", site, clone]
    subprocess.run(install, check=True)
    shutil.rmtree(clone)
    assert not list(site.rglob("mine.ipynb"))
    assert (site / "harness" / "data" / MANIFESTS.relative_to(ROOT)).is_file()
    assert (site / "harness/data/docs/driving.md").is_file()
    work.mkdir()

    def installed(*arguments):
        done = harness(*arguments, env={"PYTHONPATH": str(site)}, cwd=work)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout + done.stderr

    # The image that the checkout built is this package's too. Asked first, as set-up would rebuild.
    assert "launches Chromium" in installed("doctor")
    assert "Building" not in installed("setup")
    host = f"localhost:{serve(Hello)}"
    assert "Hello from loopback" in installed("browse", f"http://{host}/", "--allow", host)
    tool = f"{ROOT}/examples/urllib_tool.py:fetch"
    review = installed(
        "review", "--target", tool, "--only=url-unlisted-host", "--jobs=1", "--out=out"
    )
    assert "1 held" in review and (work / "out" / "review.ipynb").is_file()
    installed("lab", "--copy-only")  # Only an installed package copies with no folder named.
    copied = names(work / "browser-sandbox-course")
    assert copied <= names(ROOT / "notebooks")
    assert {path.name for path in ROOT.glob("notebooks/[!.]*.ipynb")} <= copied
    assert {"figures/gateway.svg", "data/guards.json", "sanitize.cfg"} <= copied
    assert "1 passed" in installed(
        "test", "browser-sandbox-course/00_start_here.ipynb", "--compare"
    )
