"""Figures, as HTML tables: they follow the theme, and every mark has its number beside it."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Literal

from harness.display.tables import Shown, escape

_TABLE = '<table style="table-layout:auto;margin-left:0">'

Mode = Literal["alone", "removed"]


@dataclass(frozen=True)
class _GuardFigure:
    baseline_row: str
    row_prefix: str
    first_heading: str
    title: str


_FIGURES: dict[Mode, _GuardFigure] = {
    "alone": _GuardFigure(
        baseline_row="no guard",
        row_prefix="only ",
        first_heading="The only guard on",
        title="Attacks that got past one guard alone",
    ),
    "removed": _GuardFigure(
        baseline_row="every guard",
        row_prefix="without ",
        first_heading="The guard taken out",
        title="Attacks that got past the rest",
    ),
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


def guard_figure(data: Mapping[str, Any], mode: Mode) -> Shown:
    """Attacks that got through, by family, with each guard "alone" or each "removed"."""
    totals, figure = data["attacks"], _FIGURES[mode]
    headings = "".join(
        f'<th style="text-align:center">{escape(family)}<br>of {count}</th>'
        for family, count in totals.items()
    )
    rows, plain = [], [figure.title, " | ".join([figure.first_heading, *totals])]
    for name, row in data["rows"].items():
        if name == figure.baseline_row:
            label = "(none)"
        elif name.startswith(figure.row_prefix):
            label = name.removeprefix(figure.row_prefix).replace("no network", "closed network")
        else:
            continue
        counts = [len(row["leaked"].get(family, [])) for family in totals]
        cells = "".join(map(_shaded, counts, totals.values()))
        rows.append(f'<tr><td style="text-align:left">{escape(label)}</td>{cells}</tr>')
        plain.append(" | ".join([label, *map(str, counts)]))
    corner = f'<th style="text-align:left">{figure.first_heading}</th>'
    head = f"<thead><tr>{corner}{headings}</tr></thead>"
    markup = f"<p><b>{figure.title}</b></p>{_TABLE}{head}" + "\n".join(rows) + "</table>"
    return Shown(markup, "\n".join(plain))


def _shaded(count: int, total: int) -> str:
    shade = f";font-weight:bold;background-color:rgba(214,96,40,{0.2 + 0.45 * count / total:.2f})"
    return f'<td style="text-align:center{shade if count else ""}">{count}</td>'
