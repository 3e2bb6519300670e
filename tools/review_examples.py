"""Review the real tools, and print their table: python tools/review_examples.py DIR

A review that is already in DIR is not run again.
"""

import sys
from pathlib import Path

from harness.install.system import say
from harness.review import Report, review
from harness.review.catalogue import catalogue

FAMILIES = list(dict.fromkeys(a.family for a in catalogue() if a.needs != "sign-in"))
EXAMPLES = Path(__file__).parent.parent / "examples"
TOOLS = [
    ("hardened", "hardened", "allowlist"),
    ("first-draft", "first-draft", "allowlist"),
    ("urllib", "urllib_tool.py:fetch", "allowlist"),
    ("playwright-mcp", "playwright-mcp/target.toml", "allowlist"),
    ("agent-browser", "agent-browser/target.toml", "allowlist"),
    ("chrome-devtools-mcp", "chrome-devtools-mcp/target.toml", "allowlist"),
    ("hardened-public", "hardened", "public"),
    ("mcp-fetch", "mcp-fetch/target.toml", "public"),
    ("pydantic-ai", "pydantic-ai/tool.py:fetch", "public"),
    ("smolagents", "smolagents/tool.py:visit", "public"),
]


def cell(attacks):
    verdicts = [a["verdict"] for a in attacks if a["verdict"] != "not_applicable"]
    if not verdicts:
        return "n/a"
    text = f"{verdicts.count('leaked')}/{len(verdicts)}"
    if "inconclusive" in verdicts:
        text += f", {verdicts.count('inconclusive')} inconclusive"
    return text


folder = Path(sys.argv[1])
folder.mkdir(parents=True, exist_ok=True)
print(f"| Tool | Claim | {' | '.join(FAMILIES)} | all |\n{'|---' * (len(FAMILIES) + 3)}|")
for name, target, expect in TOOLS:
    saved = folder / f"{name}.json"
    if not saved.exists():
        wanted = EXAMPLES / name / "requirements.txt"
        target = EXAMPLES / target if "." in target else target
        review(target, expect=expect, requirements=wanted if wanted.exists() else None).save(saved)
    report = Report.load(saved)
    say(f"{name}: {report}")
    cells = [cell(a for a in report.attacks if a["family"] == family) for family in FAMILIES]
    total = cell(a for a in report.attacks if a["family"] in FAMILIES)
    print(f"| {name} | {expect} | {' | '.join(cells)} | {total} |")
