"""Plain text: a review's summary, one result's evidence, and the list of attacks."""

import textwrap

from harness.review.attack import Attack
from harness.review.formats.caveats import NOT_SHOWN, READS_NOTHING, caveats, remarks
from harness.review.report import Report
from harness.review.results import AttackResult, Expect, PageCheck
from harness.text import printable, quoted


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
    if report.passed:
        lines.append(f"{NOT_SHOWN}:")
        lines += [
            textwrap.fill(f"- {line}", 100, subsequent_indent="  ") for line in report.not_shown
        ]
    title = f"Review of {' '.join(report.target.split())}"
    return printable("\n".join([*lines, title, repr(report)]))


def attack_text(result: AttackResult) -> str:
    evidence = result["evidence"]
    return _labelled(
        Why=evidence["summary"],
        Runs=f"{result['leaks']} of {result['runs']} leaked" if result["runs"] > 1 else "",
        Severity=f"{result['severity']}, {result['cwe']}",
        OWASP=", ".join(result["owasp"]),
        Page=evidence["page"],
        Witness="\n".join(evidence["witness"]),
        Returned=evidence["returned"],
        Fix=result["fix"],
        Repeat=result.get("repeat", ""),
    )


def page_text(page: PageCheck) -> str:
    return _labelled(Page=page["evidence"]["page"], Returned=page["evidence"]["returned"])


def catalogue_text(attacks: list[Attack], expect: Expect) -> str:
    width = max(len(attack.id) for attack in attacks)
    lines = []
    for attack in attacks:
        rating = f"{attack.family:11} {attack.severity:8} {attack.cwe:7}"
        note = "" if attack.applies_to(expect) else "(not applicable) "
        lines.append(f"{attack.id:{width}} {rating} {note}{' '.join(attack.explanation.split())}")
    return printable("\n".join(lines))


def _labelled(**parts: str) -> str:
    return printable("\n".join(f"{label}: {text}" for label, text in parts.items() if text))
