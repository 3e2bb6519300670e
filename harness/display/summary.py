"""A review in short: summary.md for a CI job, and the lines for a terminal."""

import re
import textwrap

from harness.lab.review.report import Report
from harness.text import printable

MARK = "<!-- Written by harness review, which replaces this file. -->\n"
READS_NOTHING = (
    "The tool read no ordinary page, so no attack was run. If its hosts are hard-coded, give one "
    "with --allow. For the first page it returned:"
)


def summary_markdown(report: Report) -> str:
    parts = [f"## Review of {_code(report.target)}", f"**{report.headline}**: {report.tally}"]
    if report.tool_error is not None:
        parts += [READS_NOTHING, _block(report.tool_error)]
    if report.causes:
        parts.append("### What to fix, worst first")
    for number, cause in enumerate(report.causes, 1):
        rating = f"{cause.severity}; {', '.join(cause.cwes)}"
        parts.append(f"**{number}. {_text(cause.name)}** ({rating})")
        parts.append(" ".join(map(_text, cause.fixes)))
        parts.append(f"Leaked ({len(cause.leaks)}): {_codes([a['id'] for a in cause.leaks])}")
    parts += [f"**{title} ({len(ids)}):** {_codes(ids)}" for title, ids in caveats(report).items()]
    parts.append(f"Tool: {_code(report.tool)}. The evidence is in `review.html`.")
    return MARK + "\n" + "\n\n".join(parts) + "\n"


def summary_text(report: Report) -> str:
    """The verdict comes last, where the eye is when a command ends."""
    lines = [
        f"{cause.severity:9}{cause.name} ({len(cause.leaks)} leaked)" for cause in report.causes
    ]
    for title, ids in caveats(report).items():
        line = f"{title} ({len(ids)}): {', '.join(ids)}"
        lines.append(textwrap.fill(line, 100, subsequent_indent="  ", break_on_hyphens=False))
    if report.tool_error is not None:
        # Marked, so that no line of the tool's can pass for ours, or for a command to a CI runner.
        said = textwrap.indent(report.tool_error.strip(), "  | ", lambda line: True)
        lines += [textwrap.fill(READS_NOTHING, 100), said]
    return printable("\n".join([*lines, repr(report)]))


def caveats(report: Report) -> dict[str, list[str]]:
    """What a reader must know besides the leaks: lists of ids, by their titles."""
    verdicts = report.verdicts
    lists = {
        "Worse than the baseline": [] if report.baseline is None else list(report.failures),
        "Excused by the baseline": list(report.excused),
        "Pages not read": [page["id"] for page in report.pages if page["verdict"] == "unread"],
        "Inconclusive": [name for name in verdicts if verdicts[name] == "inconclusive"],
        "Not run": report.not_run,
    }
    return {title: ids for title, ids in lists.items() if ids}


def _text(text: str) -> str:
    return re.sub(r"[\\`*_\[\]<>&~|$#@:!]|^[-+=]|(?<=^\d)[.)]", r"\\\g<0>", _line(text))


def _code(text: str) -> str:
    fence = _fence(text, 1)
    return f"{fence} {_line(text)} {fence}" if "`" in text or not text else f"`{_line(text)}`"


def _codes(texts: list[str]) -> str:
    return ", ".join(map(_code, texts))


def _block(text: str) -> str:
    return f"{_fence(text, 3)}text\n{printable(text).strip()}\n{_fence(text, 3)}"


def _fence(text: str, least: int) -> str:
    return "`" * max([least, *(len(run) + 1 for run in re.findall("`+", text))])


def _line(text: str) -> str:
    return " ".join(printable(text).split())
