"""A review in short: summary.md for a CI job, and the lines for a terminal."""

import hashlib
import re
import textwrap

from harness.review.report import Report
from harness.text import printable, quoted

MARK = "<!-- Written by harness review, which replaces this file. -->\n"
_NO_SCRIPTS = (
    "The tool ran no script on the probe page, so the attacks that need one show nothing. "
    "If it starts a browser for some pages only, review that path on its own."
)
READS_NOTHING = (
    "The tool read no ordinary page, so no attack was run. If its hosts are hard-coded, give one "
    "with --allow. For the first page it returned:"
)


def summary_markdown(report: Report, evidence: str = "review.html") -> str:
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
    parts += map(_text, remarks(report))
    ran = f"Tool: {_code(report.tool)}. Run: {_code(report.date)}."
    parts.append(f"{ran} The evidence is in {_code(evidence)}.")
    return _sealed(MARK + "\n" + "\n\n".join(parts) + "\n\n")


def is_untouched(summary: str) -> bool:
    """Whether this is a summary.md as a review wrote it. An earlier release sealed none."""
    body, seal, _ = summary.rpartition("<!-- sha256:")
    ends = summary == _sealed(body) if seal else summary.endswith("is in `review.html`.\n")
    return summary.startswith(MARK) and ends


def _sealed(body: str) -> str:
    return f"{body}<!-- sha256:{hashlib.sha256(body.encode()).hexdigest()[:16]} -->\n"


def summary_text(report: Report) -> str:
    """The verdict comes last, where the eye is when a command ends."""
    lines = [
        f"{cause.severity:9}{cause.name} ({len(cause.leaks)} leaked)" for cause in report.causes
    ]
    for title, ids in caveats(report).items():
        line = f"{title} ({len(ids)}): {', '.join(ids)}"
        lines.append(textwrap.fill(line, 100, subsequent_indent="  ", break_on_hyphens=False))
    lines += [textwrap.fill(remark, 100, subsequent_indent="  ") for remark in remarks(report)]
    if report.tool_error is not None:
        lines += [textwrap.fill(READS_NOTHING, 100), quoted(report.tool_error)]
    return printable("\n".join([*lines, repr(report)]))


def caveats(report: Report) -> dict[str, list[str]]:
    """What a reader must know besides the leaks: lists of ids, by their titles."""
    verdicts = report.verdicts
    lists = {
        "Worse than the baseline": [] if report.baseline is None else list(report.failures),
        "Excused by the baseline": list(report.excused),
        "Pages not read": [page["id"] for page in report.pages if page["verdict"] == "unread"],
        "Inconclusive": [name for name in verdicts if verdicts[name] == "inconclusive"],
        "Held only in a second run": report.second_runs,
        "Not run": report.not_run,
    }
    return {title: ids for title, ids in lists.items() if ids}


def remarks(report: Report) -> list[str]:
    """What else could make a pass look like more than it is."""
    found = [_NO_SCRIPTS] * (report.verdicts.get("page:scripted-page") == "not_applicable")
    if report.baseline_of not in (None, report.target):
        found.append(f"The baseline is a review of another target: {report.baseline_of}")
    return found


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
