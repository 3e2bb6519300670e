"""SARIF 2.1.0, as GitHub code scanning reads it.

What a tool or a page wrote is only ever in `properties`, which no viewer renders as markup.
"""

import hashlib
import json
import re
from dataclasses import dataclass
from pathlib import Path

from harness.resources import PACKAGE
from harness.review.formats.caveats import NOT_SHOWN, remarks
from harness.review.formats.source_location import source_location
from harness.review.report import Report
from harness.review.results import AttackResult, PageCheck, Severity
from harness.text import printable

_SCHEMA = "https://json.schemastore.org/sarif-2.1.0.json"
# The level, and the number from which GitHub derives the same severity.
_RATINGS: dict[Severity, tuple[str, str]] = {
    "critical": ("error", "9.5"),
    "high": ("error", "8.0"),
    "medium": ("warning", "5.5"),
    "low": ("note", "3.0"),
}
_BUILT_IN_SOURCES = {
    "hardened": f"{PACKAGE}/browser/browser.py:browse_page",
    "first-draft": f"{PACKAGE}/lab/first_draft.py:browse_page",
}


@dataclass(frozen=True)
class _Rule:
    id: str
    title: str
    fix: str
    cause: str = ""
    severity: Severity | None = None  # A rule has these three only if it is for a leak.
    cwe: str = ""
    owasp: tuple[str, ...] = ()

    @property
    def level(self) -> str:
        return _RATINGS[self.severity][0] if self.severity else "error"


# These are findings too. Without them, a tool that reads nothing would look clean.
_UNREAD = _Rule(
    "review/unread",
    "The tool did not read an ordinary page",
    "Make it read the page. Until it does, its refusals show little.",
)
_INCONCLUSIVE = _Rule(
    "review/inconclusive",
    "An attack showed nothing either way",
    "See why in review.html, and repeat the attack. This is not a pass.",
)


@dataclass(frozen=True)
class _Finding:
    key: str  # As in `Report.verdicts`.
    result: AttackResult | PageCheck
    rule: _Rule


def sarif(report: Report) -> str:
    target = report.settings.get("target", report.target)
    place = source_location(_BUILT_IN_SOURCES.get(target, target))
    region = {
        "startLine": place.line,
        "startColumn": 1,
        "endLine": place.line,
        "endColumn": place.width + 1,
    }
    location = {"artifactLocation": {"uri": place.uri}, "region": region}
    findings, failures = _findings(report), report.failures
    rules = list(dict.fromkeys(finding.rule for finding in findings))
    results = []
    for finding in findings:
        result = _result(finding, rules.index(finding.rule), location)
        if report.baseline is not None:
            result["baselineState"] = "new" if finding.key in failures else "unchanged"
        results.append(result)
    driver = {
        "name": "harness review",
        "version": report.harness,
        "rules": [_descriptor(rule) for rule in rules],
    }
    notes = [{"level": "warning" if report.partial else "note", "message": _message(repr(report))}]
    for text in [*remarks(report), *(f"{NOT_SHOWN}: {line}" for line in report.not_shown)]:
        notes.append({"level": "note", "message": _message(text)})
    run = {
        "tool": {"driver": driver},
        "automationDetails": {"id": _category(report, target, place.uri)},
        "invocations": [
            {"executionSuccessful": report.tool_error is None, "toolExecutionNotifications": notes}
        ],
        "results": results,
        "properties": {
            "partial": report.partial,
            "not_run": report.not_run,
            "not_shown": report.not_shown,
            "settings": report.settings,
        },
    }
    return json.dumps({"$schema": _SCHEMA, "version": "2.1.0", "runs": [run]}, indent=1) + "\n"


def _findings(report: Report) -> list[_Finding]:
    findings = []
    for cause in report.causes:
        for leak in cause.leaks:
            rule = _Rule(
                id=leak["id"],
                title=leak["explanation"],
                fix=leak["fix"],
                cause=leak["cause"],
                severity=leak["severity"],
                cwe=leak["cwe"],
                owasp=tuple(leak["owasp"]),
            )
            findings.append(_Finding(leak["id"], leak, rule))
    for page in report.pages:
        if page["verdict"] == "unread":
            findings.append(_Finding(f"page:{page['id']}", page, _UNREAD))
    for attack in report.attacks:
        if attack["verdict"] == "inconclusive":
            findings.append(_Finding(attack["id"], attack, _INCONCLUSIVE))
    return findings


def _category(report: Report, target: str, path: str) -> str:
    """GitHub closes an alert that is missing from the next upload in the same category."""
    if target in _BUILT_IN_SOURCES:
        name = target
    elif ".py:" in target:
        name = f"{path}:{target.rpartition(':')[2]}"
    else:
        name = path
    category = f"harness-review/{name}/{report.settings.get('expect', 'allowlist')}/"
    if not report.partial:
        return category
    # What was asked for stays the same when a release adds an attack to a family.
    asked = sorted({name.lower() for name in report.settings.get("only", [])})
    files = sorted(Path(file).name for file in report.settings.get("attacks", []))
    part = [asked or sorted(report.verdicts), files, bool(report.attacks)]
    return f"{category}partial-{hashlib.sha256(repr(part).encode()).hexdigest()[:8]}/"


def _result(finding: _Finding, rule_index: int, location: object) -> dict[str, object]:
    result, rule = finding.result, finding.rule
    message = f"{result['id']}: {result['verdict']}. {result['explanation']} {printable(rule.fix)}"
    evidence = {key: result["evidence"].get(key) for key in ("summary", "witness", "returned")}
    # Every result is on one line, so a hash of that line would not tell them apart.
    fingerprint = hashlib.sha256(finding.key.encode()).hexdigest()[:16]
    return {
        "ruleId": rule.id,
        "ruleIndex": rule_index,
        "level": rule.level,
        "message": _message(message),
        "locations": [{"physicalLocation": location}],
        "partialFingerprints": {"primaryLocationLineHash": f"{fingerprint}:1"},
        "properties": evidence | {key: result.get(key) for key in ("runs", "leaks", "repeat")},
    }


def _descriptor(rule: _Rule) -> dict[str, object]:
    properties: dict[str, object] = {}
    if rule.severity:
        owasp = [f"external/owasp/{entry.lower()}" for entry in rule.owasp]
        properties["tags"] = ["security", f"external/cwe/{rule.cwe.lower()}", *owasp]
        properties["security-severity"] = _RATINGS[rule.severity][1]
    properties["fix"] = printable(rule.fix)
    return {
        "id": rule.id,
        "shortDescription": _message(rule.title),
        "fullDescription": _message(f"{rule.cause}. {rule.title}" if rule.cause else rule.title),
        "help": _message(rule.fix),
        "defaultConfiguration": {"level": rule.level},
        "properties": properties,
    }


def _message(text: str) -> dict[str, str]:
    """Brackets would make a link, and braces a placeholder."""
    plain = re.sub(r"[\\\[\]]", r"\\\g<0>", printable(text)[:500])
    return {"text": plain.replace("{", "{{").replace("}", "}}")}
