"""Figures, as HTML tables: they follow the theme, and every mark has its number beside it."""

from collections.abc import Mapping
from typing import Any

from harness.display.tables import Shown, escape

_TABLE = '<table style="table-layout:auto;margin-left:0">'


def bars(values: Mapping[str, float], unit: str) -> Shown:
    longest, rows = max(values.values(), default=0) or 1, []
    for label, value in values.items():
        bar = f"width:{max(value / longest * 280, 1):.0f}px;height:0.9em;background-color:#3b82c4"
        rows.append(
            f'<tr><td style="text-align:left">{escape(label)}</td>'
            f'<td>{value:,g} {escape(unit)}</td><td><div style="{bar}"></div></td></tr>'
        )
    plain = "\n".join(f"{label}: {value:,g} {unit}" for label, value in values.items())
    return Shown(_TABLE + "\n".join(rows) + "</table>", plain)


def guard_figure(data: Mapping[str, Any], mode: str) -> Shown:
    """Attacks that got through, by family, with each guard "alone" or each "removed"."""
    totals = data["attacks"]
    anchor = {"alone": "no guard", "removed": "every guard"}[mode]
    prefix = {"alone": "only ", "removed": "without "}[mode]
    heads = "".join(
        f'<th style="text-align:center">{escape(family)}<br>of {count}</th>'
        for family, count in totals.items()
    )
    rows, plain = [], [" | ".join(["leaked with", *totals])]
    for name, row in data["rows"].items():
        if name == anchor or name.startswith(prefix):
            counts = [len(row["leaked"].get(family, [])) for family in totals]
            cells = "".join(map(_shaded, counts, totals.values()))
            rows.append(f'<tr><td style="text-align:left">{escape(name)}</td>{cells}</tr>')
            plain.append(" | ".join([name, *map(str, counts)]))
    head = f'<thead><tr><th style="text-align:left">leaked with</th>{heads}</tr></thead>'
    return Shown(_TABLE + head + "\n".join(rows) + "</table>", "\n".join(plain))


def _shaded(count: int, total: int) -> str:
    shade = f";font-weight:bold;background-color:rgba(214,96,40,{0.2 + 0.45 * count / total:.2f})"
    return f'<td style="text-align:center{shade if count else ""}">{count}</td>'
