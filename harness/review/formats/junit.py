"""JUnit XML, for a CI system. Only what fails the review fails here."""

import json
from collections.abc import Container
from xml.etree.ElementTree import Element, SubElement, tostring

from harness.text import printable
from harness.tunnel.frames import Json


def document(
    name: str,
    cases: list[tuple[str, Json]],
    failures: Container[str],
    not_run: list[str],
    facts: Json,
) -> str:
    root = Element("testsuites")
    suite = SubElement(root, "testsuite", name=printable(name))
    for key, result in cases:
        verdict = result["verdict"]
        case = SubElement(suite, "testcase", classname=result.get("family", "page"))
        case.set("name", result["id"])
        if verdict not in ("held", "read"):
            kind = "error" if verdict == "inconclusive" else "failure"
            if key not in failures:
                kind = "skipped"
                verdict += "" if verdict == "not_applicable" else ", as in the baseline"
            message = printable(f"{verdict}: {result['explanation']}")
            SubElement(case, kind, message=message).text = printable(describe(result))
    for attack in not_run:
        case = SubElement(suite, "testcase", classname="not run", name=attack)
        SubElement(case, "skipped", message="not run: this review is partial")
    counted = {"failures": "*/failure", "errors": "*/error", "skipped": "*/skipped", "tests": "*"}
    suite.attrib |= {total: str(len(suite.findall(path))) for total, path in counted.items()}
    suite.insert(0, properties := Element("properties"))
    for key, value in facts.items():
        text = value if isinstance(value, str) else json.dumps(value)
        SubElement(properties, "property", name=key, value=printable(text))
    return tostring(root, encoding="unicode", xml_declaration=True)


def describe(result: Json) -> str:
    """One result, as plain text."""
    evidence = result["evidence"]
    parts = {
        "Why": evidence.get("summary"),
        "Severity": result.get("severity") and f"{result['severity']}, {result['cwe']}",
        "Page": evidence["page"],
        "Witness": "\n".join(evidence.get("witness", [])),
        "Returned": evidence["returned"],
        "Fix": result.get("fix"),
        "Repeat": result.get("repeat"),
    }
    return "\n".join(f"{name}: {text}" for name, text in parts.items() if text)
