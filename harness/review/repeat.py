"""The shell command that runs one attack of a review again."""

import os
import shlex
import sys
from pathlib import Path

from harness.config import FilePath
from harness.resources import PACKAGE
from harness.review.results import Settings
from harness.review.runner import DEFAULT_JOBS, DEFAULT_SECONDS

_DEFAULTS = {"expect": "allowlist", "timeout": DEFAULT_SECONDS, "jobs": DEFAULT_JOBS}


def repeat_command(settings: Settings, attack_id: str, out: FilePath) -> str:
    """It works from any folder and with nothing on the path, and writes its report under `out`."""
    words = [sys.executable, "-P", "-m", "harness", "review"]
    python_path = os.environ.get("PYTHONPATH", "").split(":")
    if PACKAGE.parent in [Path(folder).absolute() for folder in python_path if folder]:
        words = ["env", f"PYTHONPATH={PACKAGE.parent}", *words]
    again = Path(out, "again", attack_id).expanduser().absolute()
    # A baseline would excuse the very leak that is being looked at.
    flags = {**settings, "only": attack_id, "baseline": None, "out": again}
    for flag, value in flags.items():
        if value and value != _DEFAULTS.get(flag):
            for item in value if isinstance(value, list) else [value]:
                words += [f"--{flag}", str(item)]
    return shlex.join(words)
