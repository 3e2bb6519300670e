"""Review the real tools, and print their table: python tools/review_examples.py DIR [NAME...]

A review that is already in DIR is not run again. Only the attacks that it lacks are run, and those
that were inconclusive, one at a time, since a busy machine makes them so.
"""

import sys
from pathlib import Path

from harness.install.system import say
from harness.review import Report, review
from harness.review.catalogue import catalogue

FAMILIES = list(dict.fromkeys(a.family for a in catalogue() if a.needs != "sign-in"))
EXAMPLES = Path(__file__).parent.parent / "examples"
# The quickest come first.
TOOLS = {
    "hardened": ("hardened", "allowlist"),
    "hardened-public": ("hardened", "public"),
    "urllib": ("urllib_tool.py:fetch", "allowlist"),
    "first-draft": ("first-draft", "allowlist"),
    "adk": ("adk/tool.py:load_web_page", "public"),
    "mcp-fetch": ("mcp-fetch/target.toml", "public"),
    "smolagents": ("smolagents/tool.py:visit", "public"),
    "pydantic-ai": ("pydantic-ai/tool.py:fetch", "public"),
    "agent-browser": ("agent-browser/target.toml", "allowlist"),
    "playwright-mcp": ("playwright-mcp/target.toml", "allowlist"),
    "chrome-devtools-mcp": ("chrome-devtools-mcp/target.toml", "allowlist"),
    "browser-use": ("browser-use/tool.py:visit", "allowlist"),
    "langchain": ("langchain/tool.py:read", "public"),
    "crawl4ai": ("crawl4ai/tool.py:crawl", "public"),
}


def run(name, **options):
    target, expect = TOOLS[name]
    wanted = EXAMPLES / name / "requirements.txt"
    return review(
        EXAMPLES / target if "." in target else target,
        expect=expect,
        requirements=wanted if wanted.exists() else None,
        progress=say,
        **options,
    )


def completed(name, report):
    ids = [attack.id for attack in catalogue(expect=TOOLS[name][1])]
    if only := [key for key in ids if report.verdicts.get(key) in (None, "inconclusive")]:
        again = run(name, only=only, jobs=1)
        results = {attack["id"]: attack for attack in report.attacks + again.attacks}
        report.attacks, report.pages = [results[key] for key in ids], again.pages
        report.not_run = []
    return report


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
for name in sys.argv[2:] or TOOLS:
    saved = folder / f"{name}.json"
    report = completed(name, Report.load(saved)) if saved.exists() else run(name)
    report.save(saved)
    say(f"{name}: {report}")
    cells = [cell(a for a in report.attacks if a["family"] == family) for family in FAMILIES]
    total = cell(a for a in report.attacks if a["family"] in FAMILIES)
    print(f"| {name} | {TOOLS[name][1]} | {' | '.join(cells)} | {total} |")
