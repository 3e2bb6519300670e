"""Draw the README's picture: python tools/draw_leaks.py FIRST_DRAFT.json HARDENED.json"""

import sys
from pathlib import Path

from harness.review import Report

reports = {"First draft": Report.load(sys.argv[1]), "Hardened": Report.load(sys.argv[2])}
tried = {
    a["id"]: a["family"] for a in reports["First draft"].attacks if a["verdict"] != "not_applicable"
}
families = list(dict.fromkeys(tried.values()))
parts = [f'<text x="20" y="{62 + 24 * n}">{family}</text>' for n, family in enumerate(families)]
for left, (name, report) in zip((120, 650), reports.items(), strict=True):
    leaked = {key for key in tried if report.verdicts[key] == "leaked"}
    assert all(report.verdicts[key] == "held" for key in tried.keys() - leaked)
    heading = f"{name}: {len(leaked)} of {len(tried)} attacks leaked"
    parts.append(f'<text x="{left}" y="30" font-weight="bold">{heading}</text>')
    for row, family in enumerate(families):
        marks = sorted((key in leaked for key in tried if tried[key] == family), reverse=True)
        for column, leak in enumerate(marks):
            x, y = left + 16 * column, 50 + 24 * row
            square = f'<rect x="{x}" y="{y}" width="13" height="13" fill="#c2410c"/>'
            ring = f'<circle cx="{x + 6.5}" cy="{y + 6.5}" r="5" fill="none" stroke="#52606d"/>'
            parts.append(square if leak else ring)
height = 84 + 24 * len(families)
key = "One mark an attack. A filled square leaked; a ring was held."
parts.append(f'<text x="120" y="{height - 16}" font-size="12">{key}</text>')
Path("docs/leaks.svg").write_text(
    f'<svg xmlns="http://www.w3.org/2000/svg" width="1165" height="{height}" fill="#1f2933" '
    'font-family="Helvetica, Arial, sans-serif" font-size="14">\n'
    '<rect width="100%" height="100%" rx="10" fill="#f8f9fa"/>\n' + "\n".join(parts) + "\n</svg>\n"
)
