"""Write every file that follows from pyproject.toml, the one place that pins Playwright.

Needs uv (pip install uv). Run from the repository's root: python tools/pin.py
"""

import hashlib
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

HEADER = "# Written by tools/pin.py from pyproject.toml.\n"
# Jupyter asks for this checker of a JSON Schema format, "iri", that none of its schemas uses. It
# builds a parser (with lark) as jsonschema is imported: seconds at each start of `lab` or `mcp`.
LEFT_OUT = ["rfc3987-syntax", "lark"]
# What only the images need. The host never parses what a site sent.
IMAGE_ONLY = ["pypdfium2==5.15.2"]


def image_requirements(version: str) -> str:
    """Wheels for both architectures, and for Debian's Python (3.11) and Ubuntu's (3.12)."""
    hashes: dict[str, list[str]] = {}
    with tempfile.TemporaryDirectory() as folder:
        for machine in ("x86_64", "aarch64"):
            platforms = [f"--platform=manylinux{v}_{machine}" for v in ("1", "2014", "_2_28")]
            for python in ("3.11", "3.12"):
                download = ["download", "-q", "-d", folder, "--only-binary=:all:", *platforms]
                wanted = [f"--python-version={python}", f"playwright=={version}", *IMAGE_ONLY]
                subprocess.run([sys.executable, "-m", "pip", *download, *wanted], check=True)
        for wheel in sorted(Path(folder).iterdir()):
            pin = "==".join(wheel.name.split("-")[:2])
            hashes.setdefault(pin, []).append(hashlib.sha256(wheel.read_bytes()).hexdigest())
    lines = [" \\\n    --hash=sha256:".join([pin, *found]) for pin, found in hashes.items()]
    return HEADER + "\n".join(lines) + "\n"


def main() -> None:
    version = re.findall(r"playwright==([\d.]+)", Path("pyproject.toml").read_text())[0]
    options = "-q --universal --python-version 3.11 --all-extras --no-header --no-annotate"
    compile_pins = ["uv", "pip", "compile", *options.split(), "pyproject.toml"]
    compile_pins += [f"--no-emit-package={name}" for name in LEFT_OUT]
    subprocess.run([*compile_pins, "-o", "requirements.txt"], check=True)
    Path("requirements.txt").write_text(HEADER + Path("requirements.txt").read_text())
    Path("images/debian/requirements.txt").write_text(image_requirements(version))
    # A build cannot see outside its folder.
    for name in ("requirements.txt", "check.py", "extractor.py"):
        shutil.copy(f"images/debian/{name}", "images/playwright")
    dockerfile = Path("images/playwright/Dockerfile")
    dockerfile.write_text(re.sub(r":v[\d.]+-", f":v{version}-", dockerfile.read_text()))


if __name__ == "__main__":
    main()
