"""Write every file that follows from pyproject.toml, the one place that pins Playwright.

It fails if a pin has no wheel for a platform and a Python that `./run` supports.
Needs uv (pip install uv). Run from the repository's root: python tools/pin.py
"""

import hashlib
import itertools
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
PLATFORMS = [
    f"{machine}-{system}"
    for system in ("manylinux_2_28", "apple-darwin")
    for machine in ("x86_64", "aarch64")
]
# What only the images need. The host never parses what a site sent.
IMAGE_ONLY = [
    "filetype==1.2.0",
    "firecrawl-anydoc==0.2.5",
    "lxml==6.2.1",
    "openpyxl==3.1.5",
    "pypdfium2==5.15.2",
]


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


def missing_wheels(pins: Path) -> list[str]:
    """What uv says for each platform and Python on which a pin would have to be compiled."""
    pythons = re.findall(r'^versions="(.+?)"', Path("run").read_text(), re.M)[0].split()
    problems = []
    for platform, python in itertools.product(PLATFORMS, pythons):
        target = [f"--python-platform={platform}", f"--python-version={python}"]
        command = ["uv", "pip", "compile", "-q", "--no-deps", "--only-binary=:all:", *target, pins]
        if (done := subprocess.run(command, capture_output=True, text=True)).returncode:
            problems.append(f"Python {python} on {platform}:\n{done.stderr}")
    return problems


def main() -> None:
    version = re.findall(r"playwright==([\d.]+)", Path("pyproject.toml").read_text())[0]
    options = "-q --universal --python-version 3.11 --all-extras --no-header --no-annotate"
    compile_pins = [
        "uv",
        "pip",
        "compile",
        *options.split(),
        "--only-binary=:all:",
        "pyproject.toml",
    ]
    compile_pins += [f"--no-emit-package={name}" for name in LEFT_OUT]
    subprocess.run([*compile_pins, "-o", "requirements.txt"], check=True)
    Path("requirements.txt").write_text(HEADER + Path("requirements.txt").read_text())
    Path("images/debian/requirements.txt").write_text(image_requirements(version))
    # A build cannot see outside its folder.
    for name in ("requirements.txt", "check.py", "npm_packages.py"):
        shutil.copy(f"images/debian/{name}", "images/playwright")
    dockerfile = Path("images/playwright/Dockerfile")
    dockerfile.write_text(re.sub(r":v[\d.]+-", f":v{version}-", dockerfile.read_text()))
    if problems := missing_wheels(Path("requirements.txt")):
        sys.exit("\n".join(problems))


if __name__ == "__main__":
    main()
