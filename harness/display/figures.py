"""Figures, as HTML tables: they follow the theme, and every mark has its number beside it."""

from collections.abc import Mapping
from typing import Any

from harness.display.tables import Shown, escape

_TABLE = '<table style="table-layout:auto;margin-left:0">'
# The row to compare with, how the others' names begin, the first column's heading, and the title.
_MODES = {
    "alone": ("no guard", "only ", "The only guard on", "Attacks that got past one guard alone"),
    "removed": ("every guard", "without ", "The guard taken out", "Attacks that got past the rest"),
}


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
    anchor, prefix, corner, title = _MODES[mode]
    heads = "".join(
        f'<th style="text-align:center">{escape(family)}<br>of {count}</th>'
        for family, count in totals.items()
    )
    rows, plain = [], [title, " | ".join([corner, *totals])]
    for name, row in data["rows"].items():
        if name == anchor or name.startswith(prefix):
            guard = name.removeprefix(prefix).replace("no network", "closed network")
            label = "(none)" if name == anchor else guard
            counts = [len(row["leaked"].get(family, [])) for family in totals]
            cells = "".join(map(_shaded, counts, totals.values()))
            rows.append(f'<tr><td style="text-align:left">{escape(label)}</td>{cells}</tr>')
            plain.append(" | ".join([label, *map(str, counts)]))
    head = f'<thead><tr><th style="text-align:left">{corner}</th>{heads}</tr></thead>'
    markup = f"<p><b>{title}</b></p>{_TABLE}{head}" + "\n".join(rows) + "</table>"
    return Shown(markup, "\n".join(plain))


def _shaded(count: int, total: int) -> str:
    shade = f";font-weight:bold;background-color:rgba(214,96,40,{0.2 + 0.45 * count / total:.2f})"
    return f'<td style="text-align:center{shade if count else ""}">{count}</td>'
