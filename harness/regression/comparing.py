"""Comparing a cell's outputs with the saved ones, by nbval's rules.

nbval would run the notebook itself, inside pytest, and keep no copy. So it is given our outputs.
"""

import copy
import difflib
import re
import warnings
from pathlib import Path
from types import SimpleNamespace

from nbformat import NotebookNode
from nbval import plugin as nbval

from harness.errors import ConfigError

# nbval's own list, which it makes only in a pytest session, and what two editors add to a value.
_NEVER_COMPARED = (
    *("metadata", "traceback", "output_type", "name", "execution_count"),
    *("image/png", "image/jpeg", "application/vnd.jupyter.widget-view+json"),
    "application/vnd.google.colaboratory.intrinsic+json",
    "application/vnd.microsoft.datawrangler.viewer.v0+json",
)


def options(cell: NotebookNode) -> dict[str, bool]:
    """What the cell's tags and comments ask for: `skip`, `check_exception` and `check`."""
    tagged = {"skip": "skip-execution" in cell.metadata.get("tags", [])}
    with warnings.catch_warnings(action="ignore"):  # That the last of two markers counts.
        tagged |= dict(nbval.find_metadata_tags(cell.metadata))
        return tagged | dict(nbval.find_comment_markers(cell.source))


class Comparison:
    """It stands in for the pytest item to which these two methods belong."""

    compare_outputs = nbval.IPyNbCell.compare_outputs
    sanitize = nbval.IPyNbCell.sanitize
    colors = nbval.nocolors

    def __init__(self, folder: Path) -> None:
        """`sanitize.cfg` in the notebook's folder says what may vary."""
        patterns = _read_patterns(folder / "sanitize.cfg")
        self.parent = SimpleNamespace(sanitize_patterns=patterns, skip_compare=_NEVER_COMPARED)
        self.comparison_traceback: list[object] = []

    def difference(self, saved: NotebookNode, executed: NotebookNode) -> str:
        """How the outputs of the two cells differ, or "" if they agree."""
        old, new = (nbval.coalesce_streams(copy.deepcopy(c.outputs)) for c in (saved, executed))
        if self.compare_outputs(new, old):
            return ""
        return "\n".join(map(str, self.comparison_traceback))

    def format_output_compare(self, kind: str, saved: object, new: object) -> None:
        old_lines, new_lines = str(saved).split("\n"), str(new).split("\n")
        names = f"saved {kind}", f"new {kind}"
        self.comparison_traceback += difflib.unified_diff(old_lines, new_lines, *names, lineterm="")
        self.comparison_traceback = self.comparison_traceback or [f"{saved!r} is now {new!r}"]


def _read_patterns(path: Path) -> dict[str, str]:
    if not path.exists():
        return {}
    try:
        text = path.read_text(encoding="utf-8-sig")
        patterns = nbval.get_sanitize_patterns(text)
        for regex, replacement in patterns:
            re.sub(regex, replacement, "")
    except (OSError, UnicodeError, re.error) as error:
        raise ConfigError(f"Cannot use {path}: {error}. Correct it, and save as UTF-8.") from None
    if len(patterns) != len(re.findall(r"(?im)^\W*?regex\s*[:=]", re.sub("(?m)^#.*", "", text))):
        raise ConfigError(
            f"{path} has a pattern that nbval would ignore. Begin one line with `regex: `, and "
            "the very next with `replace: `."
        )
    if spaced := [regex for regex, _ in patterns if regex != regex.rstrip()]:
        raise ConfigError(f"In {path}, {spaced[0]!r} ends in a space. Delete it, or write `[ ]`.")
    return dict(patterns)
