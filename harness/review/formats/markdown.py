"""summary.md, for a CI job. A checksum at its end shows whether a person has edited it."""

import hashlib
import re

from harness.review.formats.caveats import NOT_SHOWN, READS_NOTHING, caveats, remarks
from harness.review.report import Report
from harness.text import printable

MARK = "<!-- Written by harness review, which replaces this file. -->\n"


def summary_markdown(report: Report, evidence: str = "review.html") -> str:
    parts = [f"## Review of {_code(report.target)}", f"**{report.headline}**: {report.tally}"]
    if report.tool_error is not None:
        parts += [READS_NOTHING, _code_block(report.tool_error)]
    if report.causes:
        parts.append("### What to fix, worst first")
    for number, cause in enumerate(report.causes, 1):
        rating = f"{cause.severity}; {', '.join(cause.cwes)}"
        if cause.owasp:
            rating += f"; OWASP {_escaped(', '.join(cause.owasp))}"
        parts.append(f"**{number}. {_escaped(cause.name)}** ({rating})")
        parts.append(" ".join(map(_escaped, cause.fixes)))
        parts.append(f"Leaked ({len(cause.leaks)}): {_code_list([a['id'] for a in cause.leaks])}")
    parts += [
        f"**{title} ({len(ids)}):** {_code_list(ids)}" for title, ids in caveats(report).items()
    ]
    parts += map(_escaped, remarks(report))
    parts += [f"### {NOT_SHOWN}", "\n".join(f"- {_escaped(line)}" for line in report.not_shown)]
    ran = f"Tool: {_code(report.tool)}. Run: {_code(report.date)}."
    parts.append(f"{ran} The evidence is in {_code(evidence)}.")
    return _with_checksum(MARK + "\n" + "\n\n".join(parts) + "\n\n")


def is_untouched(summary: str) -> bool:
    """Is this a summary.md as a review wrote it?"""
    if not summary.startswith(MARK):
        return False
    body, has_checksum, _ = summary.rpartition("<!-- sha256:")
    if has_checksum:
        return summary == _with_checksum(body)
    return summary.endswith("is in `review.html`.\n")  # The first release wrote no checksum.


def _with_checksum(body: str) -> str:
    return f"{body}<!-- sha256:{hashlib.sha256(body.encode()).hexdigest()[:16]} -->\n"


def _escaped(text: str) -> str:
    """With nothing left that GitHub would take for markup, a mention or a link."""
    return re.sub(r"[\\`*_\[\]<>&~|$#@:!]|^[-+=]|(?<=^\d)[.)]", r"\\\g<0>", _one_line(text))


def _code(text: str) -> str:
    fence = _fence(text, 1)
    return (
        f"{fence} {_one_line(text)} {fence}" if "`" in text or not text else f"`{_one_line(text)}`"
    )


def _code_list(texts: list[str]) -> str:
    return ", ".join(map(_code, texts))


def _code_block(text: str) -> str:
    return f"{_fence(text, 3)}text\n{printable(text).strip()}\n{_fence(text, 3)}"


def _fence(text: str, shortest: int) -> str:
    """More backticks in a row than `text` has, so that it cannot end its own code span."""
    return "`" * max([shortest, *(len(run) + 1 for run in re.findall("`+", text))])


def _one_line(text: str) -> str:
    return " ".join(printable(text).split())
