"""Where in a repository a review's results belong, by the rules of GitHub code scanning."""

import os
import re
import subprocess
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import quote

from harness.install.system import say
from harness.text import printable


@dataclass(frozen=True)
class SourceLocation:
    uri: str  # From the root of the file's repository, or else from the working folder.
    line: int
    width: int  # Of that line.


def source_location(target: str) -> SourceLocation:
    """The line that defines the tool or, in a pull request that changes its file, a changed one."""
    if ".py:" in target:
        name, _, symbol = target.rpartition(":")
    else:
        name, symbol = target, "command"
    path = Path(name).resolve()  # GitHub shows no result in a symbolic link.
    roots = [folder for folder in path.parents if (folder / ".git").exists()]
    root = next((r for r in [*roots, Path.cwd()] if path.is_relative_to(r)), path.parent)
    try:
        lines = path.read_text("utf-8-sig", "replace").split("\n")
    except OSError:
        lines = [""]
    defines = re.compile(rf"\s*(async )?def {re.escape(symbol)}\b|{re.escape(symbol)} *=")
    line = next((n for n, text in enumerate(lines, 1) if defines.match(text)), 1)
    if roots and os.environ.get("GITHUB_BASE_REF"):  # It is set only for a pull request.
        changed = [n for n in _changed_lines(path) if n <= len(lines)]
        line = min(changed, key=lambda n: (n < line, abs(n - line)), default=line)
    uri = quote(path.relative_to(root).as_posix(), errors="replace")
    return SourceLocation(uri, line, len(lines[line - 1]))


def _changed_lines(path: Path) -> list[int]:
    """A pull request shows an alert only if it added or edited every line of that alert."""
    # What actions/checkout gives is the merge, whose first parent is the base.
    command = ["git", "diff-tree", "--unified=0", "HEAD^1", "HEAD", "--", f":(literal){path.name}"]
    try:
        diff = subprocess.run(command, cwd=path.parent, capture_output=True, check=True).stdout
    except (OSError, subprocess.CalledProcessError):
        advice = "GitHub may not show its results there. Give actions/checkout `fetch-depth: 2`."
        say(
            printable(f"git cannot tell what this pull request changes in {path.name}, so {advice}")
        )
        return []
    hunks = re.findall(rb"(?m)^@@ -\S+ \+(\d+)(?:,(\d+))? @@", diff)
    return [n for start, count in hunks for n in range(int(start), int(start) + int(count or 1))]
