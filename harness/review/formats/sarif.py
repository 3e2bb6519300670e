"""SARIF 2.1.0, as GitHub code scanning reads it.

What a tool or a page wrote is only ever in `properties`, which no viewer renders as markup.
"""

import hashlib
import json
import re
from pathlib import Path
from urllib.parse import quote

from harness.resources import PACKAGE
from harness.review.report import Report
from harness.text import printable
from harness.tunnel.frames import Json

_SCHEMA = "https://json.schemastore.org/sarif-2.1.0.json"
# The level, and the number from which GitHub derives the same severity.
_RATINGS = {
    "critical": ("error", "9.5"),
    "high": ("error", "8.0"),
    "medium": ("warning", "5.5"),
    "low": ("note", "3.0"),
}
_OURS = {
    "hardened": f"{PACKAGE}/browser/browser.py:browse_page",
    "first-draft": f"{PACKAGE}/lab/first_draft.py:browse_page",
}
# These are results too. Without them, a tool that reads nothing would look clean.
_UNPROVEN = {
    "unread": (
        "The tool did not read an ordinary page",
        "Make it read the page. Until it does, its refusals show little.",
    ),
    "inconclusive": (
        "An attack showed nothing either way",
        "See why in review.html, and repeat the attack. This is not a pass.",
    ),
}


def sarif(report: Report) -> str:
    settings = report.settings or {}
    target = str(settings.get("target", report.target))
    path, line = _place(_OURS.get(target, target))
    # GitHub closes an alert that is missing from the next upload in its category.
    function = ":" + target.rpartition(":")[2] if ".py:" in target else ""
    name = target if target in _OURS else path + function
    category = f"harness-review/{name}/{settings.get('expect', 'allowlist')}/"
    location = {"artifactLocation": {"uri": path}, "region": {"startLine": line}}
    rules: dict[str, Json] = {}
    results, failures = [], report.failures
    found = [(leak["id"], leak) for cause in report.causes for leak in cause.leaks]
    found += [(f"page:{p['id']}", p) for p in report.pages if p["verdict"] == "unread"]
    found += [(a["id"], a) for a in report.attacks if a["verdict"] == "inconclusive"]
    for key, result in found:
        rule = _rule(result)
        rules.setdefault(rule["id"], rule)
        said = f"{result['id']}: {result['verdict']}. {result['explanation']}"
        evidence = {k: result["evidence"].get(k) for k in ("summary", "witness", "returned")}
        results.append(
            {
                "ruleId": rule["id"],
                "ruleIndex": list(rules).index(rule["id"]),
                "level": rule["defaultConfiguration"]["level"],
                "message": _message(f"{said} {rule['properties']['fix']}"),
                "locations": [{"physicalLocation": location}],
                # Every result is on one line, so a hash of that line would not tell them apart.
                "partialFingerprints": {
                    "primaryLocationLineHash": hashlib.sha256(key.encode()).hexdigest()[:16] + ":1"
                },
                "properties": evidence | {"repeat": result.get("repeat")},
            }
        )
        if report.baseline is not None:
            results[-1]["baselineState"] = "new" if key in failures else "unchanged"
    driver = {"name": "harness review", "version": report.harness, "rules": list(rules.values())}
    note = {"level": "warning" if report.partial else "note", "message": _message(repr(report))}
    run = {
        "tool": {"driver": driver},
        "automationDetails": {"id": category + "partial/" * report.partial},
        "invocations": [
            {"executionSuccessful": report.tool_error is None, "toolExecutionNotifications": [note]}
        ],
        "results": results,
        "properties": {"partial": report.partial, "not_run": report.not_run, "settings": settings},
    }
    return json.dumps({"$schema": _SCHEMA, "version": "2.1.0", "runs": [run]}, indent=1) + "\n"


def _rule(result: Json) -> Json:
    if result["verdict"] == "leaked":
        name, title, fix = result["id"], result["explanation"], result["fix"]
        level, score = _RATINGS[result["severity"]]
        tags = ["security", f"external/cwe/{result['cwe'].lower()}"]
        rating = {"tags": tags, "security-severity": score}
    else:
        name, (title, fix) = f"review/{result['verdict']}", _UNPROVEN[result["verdict"]]
        level, rating = "error", {}
    cause = result.get("cause") if rating else ""
    return {
        "id": name,
        "shortDescription": _message(title),
        "fullDescription": _message(f"{cause}. {title}" if cause else title),
        "help": _message(fix),
        "defaultConfiguration": {"level": level},
        "properties": rating | {"fix": printable(fix)},
    }


def _message(text: str) -> Json:
    """Brackets would make a link, and braces a placeholder."""
    plain = re.sub(r"[\\\[\]]", r"\\\g<0>", printable(text)[:500])
    return {"text": plain.replace("{", "{{").replace("}", "}}")}


def _place(target: str) -> tuple[str, int]:
    """The tool's file, from the root of its repository or else from here, and a line in it."""
    name, _, function = target.rpartition(":") if ".py:" in target else (target, "", "command")
    path = Path(name).absolute()
    roots = [folder for folder in path.parents if (folder / ".git").exists()]
    root = next((r for r in [*roots, Path.cwd()] if path.is_relative_to(r)), path.parent)
    try:
        lines = path.read_text(errors="replace").splitlines()
    except OSError:
        lines = []
    defines = re.compile(rf"\s*(async )?def {re.escape(function)}\b|{re.escape(function)} *=")
    line = next((n for n, text in enumerate(lines, 1) if defines.match(text)), 1)
    return quote(path.relative_to(root).as_posix(), errors="replace"), line
