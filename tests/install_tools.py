"""Install what the tests need beyond the pinned packages. `./run test` calls this first."""

import os
import subprocess
import sys
from pathlib import Path

from harness.install import engine, setup
from harness.install.system import distribution, find_program, install, say

ROOT = Path(__file__).parent.parent
ADK = "google-adk[mcp]==2.17.1"
PYTHON_DOCS = Path("/usr/share/doc/python3/html")
_MAC_CHROME = "/Applications/Google Chrome.app/Contents/MacOS/Google Chrome"


def chromium():
    """A browser on the host, to play the person who uses JupyterLab."""
    names = ("chromium-headless-shell", "chromium", "google-chrome", _MAC_CHROME)
    return os.environ.get("CHROMIUM") or next(filter(None, map(find_program, names)), None)


def main():
    present = {"chromium-headless-shell": chromium(), "python3-doc": PYTHON_DOCS.exists()}
    present |= {"squid": find_program("squid"), "tinyproxy-bin": find_program("tinyproxy")}
    missing = [package for package, found in present.items() if not found]
    if missing and "debian" in distribution() and os.geteuid() == 0:
        install(*missing, "fonts-liberation")
    if engine.is_private(api := engine.connect()):  # Another engine's runtimes are its owner's.
        setup.ensure_gvisor(api)
    if not (done := ROOT / ".venv" / "adk" / "done").exists() or done.read_text() != ADK:
        say("Installing Google's ADK, for its example.")
        subprocess.run([sys.executable, "-m", "venv", "--clear", done.parent], check=True)
        subprocess.run(
            [done.parent / "bin" / "pip", "install", "-q", ADK, "-e", f"{ROOT}[mcp]"], check=True
        )
        done.write_text(ADK)


if __name__ == "__main__":
    main()
