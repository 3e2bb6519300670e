"""Writing a report's folder.

Invariant: only a file that a review wrote, and that nobody has edited, is ever replaced, and never
the baseline. The new file then gets another name.
"""

import contextlib
import os
import re
from collections.abc import Iterator
from pathlib import Path

from harness.config import FilePath
from harness.errors import ConfigError, SandboxError
from harness.files import write_whole
from harness.install.system import say
from harness.resources import NOTEBOOKS
from harness.review.formats import markdown, notebook
from harness.review.formats.html import report_html
from harness.review.formats.junit import junit_xml
from harness.review.formats.sarif import sarif
from harness.review.report import Report
from harness.text import printable

# How each file begins, if a review of any release wrote it. The other two hold a checksum.
_BEGINNINGS = {
    "review.json": r'\{\s*"version": 1,\s*"target": ',
    "junit.xml": r'.{0,99}<testsuite name="harness review ',
    "review.html": r".{0,150}default-src 'none'.{0,150}<title>(Partial r|R)eview of ",
    "review.sarif": r'.{0,250}"name": "harness review"',
}
_NAMES = (*_BEGINNINGS, "summary.md", "review.ipynb")
# The settings that review.ipynb has as parameters, so that its copy shows this review's.
_NOTEBOOK_PARAMETERS = ("target", "only", "expect", "allow", "requirements", "image")


class ReportFolder:
    def __init__(self, path: FilePath, baseline: FilePath | None = None) -> None:
        """The folder is made at once, so that a bad path is found before the review is run."""
        self._path = Path(path).expanduser()
        self._baseline = Path(baseline).expanduser().absolute() if baseline else None
        try:
            self._path.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise ConfigError(
                f"Cannot make {self._path}: {error.strerror}. Choose another --out."
            ) from None

    @contextlib.contextmanager
    def awaiting_report(self) -> Iterator[None]:
        """If the review cannot be run, warn that the reports in the folder are not its own."""
        try:
            yield
        except (ConfigError, SandboxError):
            if (self._path / "review.json").exists():
                stale = f"The reports in {self._path} are of an earlier review."
                say(printable(f"Nothing was written. {stale}"))
            raise

    def write(self, report: Report) -> dict[str, Path]:
        """Returns where each file went, by its usual name."""
        paths = {name: self._path_for(name) for name in _NAMES}
        report.save(paths["review.json"])
        write_whole(paths["junit.xml"], junit_xml(report))
        write_whole(paths["review.html"], report_html(report))
        write_whole(paths["review.sarif"], sarif(report))
        summary = markdown.summary_markdown(report, paths["review.html"].name)
        write_whole(paths["summary.md"], summary)
        parameters = {
            name: value for name, value in report.settings.items() if name in _NOTEBOOK_PARAMETERS
        }
        parameters["results"] = paths["review.json"].name
        source = NOTEBOOKS / "review.ipynb"
        notebook.execute(source, paths["review.ipynb"], parameters, without="live")
        return paths

    def _path_for(self, name: str) -> Path:
        """The usual path, or else the first of NAME.new.EXT, NAME.new2.EXT... that is free."""
        path = usual = self._path / name
        attempt = 0
        while path.is_file() and (self._is_baseline(path) or not _is_ours(name, path)):
            attempt += 1
            mark = ".new" if attempt == 1 else f".new{attempt}"
            path = usual.with_suffix(mark + usual.suffix)
        if path != usual:
            whose = "the baseline" if self._is_baseline(usual) else "your own, or has been edited"
            say(printable(f"Kept {usual}, which is {whose}. This review's is {path}."))
        return path

    def _is_baseline(self, path: Path) -> bool:
        return self._baseline is not None and path.samefile(self._baseline)


def _is_ours(name: str, path: Path) -> bool:
    """Is the file at `path` a `name` as a review left it?"""
    if not os.access(path, os.R_OK):
        return False
    if name == "review.ipynb":
        return notebook.is_untouched(path)
    text = path.read_text("utf-8", "replace")
    if name == "summary.md":
        return markdown.is_untouched(text)
    return bool(re.match(_BEGINNINGS[name], text, re.DOTALL))
