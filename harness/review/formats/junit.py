"""JUnit XML, for a CI system. Only what fails the review fails here."""

import json
from xml.etree.ElementTree import Element, SubElement, tostring

from harness.review.formats.caveats import remarks
from harness.review.formats.text import attack_text, page_text
from harness.review.report import Report
from harness.review.results import AttackResult, PageCheck
from harness.text import printable

# The suite's totals, and the elements that each one counts.
_TOTALS = {
    "failures": "*/failure",
    "errors": "*/error",
    "skipped": "*/skipped",
    "tests": "testcase",
}


def junit_xml(report: Report) -> str:
    name = f"harness review {report.target}" + (" (partial)" if report.partial else "")
    root = Element("testsuites")
    suite = SubElement(root, "testsuite", name=printable(name))
    suite.append(_properties(report))
    failures = report.failures
    for page in report.pages:
        suite.append(_case("page", page, page_text(page), f"page:{page['id']}" in failures))
    for attack in report.attacks:
        suite.append(_case(attack["family"], attack, attack_text(attack), attack["id"] in failures))
    for attack_id in report.not_run:
        case = SubElement(suite, "testcase", classname="not run", name=attack_id)
        SubElement(case, "skipped", message="not run: this review is partial")
    for total, path in _TOTALS.items():
        suite.set(total, str(len(suite.findall(path))))
    return tostring(root, encoding="unicode", xml_declaration=True)


def _properties(report: Report) -> Element:
    properties = Element("properties")
    notes = {"not_shown": " ".join(report.not_shown), "remarks": " ".join(remarks(report))}
    for name, value in {"outcome": repr(report), **notes, **report.settings}.items():
        text = value if isinstance(value, str) else json.dumps(value)
        SubElement(properties, "property", name=name, value=printable(text))
    return properties


def _case(group: str, result: AttackResult | PageCheck, evidence: str, fails: bool) -> Element:
    case = Element("testcase", classname=group, name=result["id"])
    verdict = result["verdict"]
    if verdict in ("held", "read"):
        return case
    outcome: str = verdict
    if fails:
        tag = "error" if verdict == "inconclusive" else "failure"
    else:
        tag = "skipped"
        if verdict != "not_applicable":
            outcome += ", as in the baseline"
    SubElement(case, tag, message=printable(f"{outcome}: {result['explanation']}")).text = evidence
    return case
