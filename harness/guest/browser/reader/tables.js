// A table as rows of equal length, whether tags, ARIA roles or CSS made it.
const MAX_REPEATED = 200; // Characters. A longer cell is given once, and the rest of its span is empty.

const isHeader = (cell) => cell?.name === "th" || /header$/.test(cell?.role);

// The boxes of one part under `box`, in order, with whatever else stands between them.
function gather(box, part, count) {
  const found = [];
  for (const stack = box.kids.toReversed(); stack.length;) {
    const next = stack.pop();
    if (next.part !== part && next.part !== "table" && next[count] && !next.dropped)
      for (let at = next.kids.length - 1; at >= 0; at--) stack.push(next.kids[at]);
    else if (next.part === part || next.filled) found.push(next);
  }
  return found;
}

// Returns, in order, boxes to be read as they come and grids: arrays of rows, each an array of
// slots. A slot is null or {cell, repeated}.
function tableParts(table, boxes) {
  const rank = (box) => box.name === "caption" ? -2
    : { "table-header-group": -1, "table-footer-group": 1 }[box.parent.display] || 0;
  const entries = (table.part === "row" ? [table] : gather(table, "row", "rows"))
    .sort((a, b) => rank(a) - rank(b))
    .map((box) => ({ box, cells: box.part === "row" ? gather(box, "cell", "cells") : null }));
  const rows = entries.filter(({ cells }) => cells), flows = flowTest(table, rows, boxes);
  const parts = [];
  let run = [];
  const close = () => {
    if (run.some(({ box }) => box.filled)) parts.push(grid(run));
    run = [];
  };
  for (const entry of entries) {
    if (entry.cells && !entry.cells.some(flows)) { run.push(entry); continue; }
    close();
    for (const box of entry.cells || [entry.box]) parts.push(box);
  }
  close();
  return parts;
}

// A table that only lays out a page has cells that must keep their paragraphs. Tells those cells.
function flowTest(table, rows, boxes) {
  const width = rows.reduce((most, { cells }) => Math.max(most, cells.filter((c) => c.filled).length), 0);
  const headed = rows.some(({ box, cells }) => box.parent.name === "thead" || cells.some(isHeader));
  const layout = /^(none|presentation)$/.test(table.role);
  if (!layout && (headed || TABLE_PARTS.has(table.role)) && rows.length > 1)
    return (cell) => cell.lines > 5 && cell.size > Math.max(3000, table.size * 0.8);
  if (rows.every(({ cells }) => cells.length < 2)) return () => true;
  const loose = layout || rows.length === 1 || width < 2, regular = rows.length > 2 && width > 2;
  const holdsPage = (cell) => boxes.slice(cell.index, Math.min(cell.end + 1, cell.index + 50)).some((box) =>
    (box.level && box.level <= (loose ? 6 : 2) && cell.lines > 1)
    || (box.name === "pre" && glimpseLines(box, boxes)));
  return (cell) => cell.frames > 0 || holdsPage(cell)
    || (cell.lines > 2 && cell.size > (layout ? 0 : loose ? 150 : regular ? 1000 : 400));
}

const glimpseLines = (box, boxes) => box.lines > 1
  || boxes.slice(box.index, Math.min(box.end, box.index + 200) + 1).some((leaf) => /\n/.test(leaf.text));

function grid(rows) {
  // Spans can ask for far more slots than the page has cells. Past this they are ignored.
  const budget = 1000 + 30 * rows.reduce((sum, { cells }) => sum + cells.length, 0);
  const spans = spread(rows, budget);
  // A column in which no cell starts, as with colspan=100, is not a column.
  const columns = [...new Set(spans?.flat().map(({ start }) => start))].sort((a, b) => a - b);
  if (!spans || columns.length * rows.length > budget)
    return rows.filter(({ box }) => box.filled).map(({ cells }) => cells.map((cell) => ({ cell })));
  return spans.map((line, y) => {
    let at = 0;
    return columns.map((column) => {
      while (line[at] && (line[at].end <= column || line[at + 1]?.start <= column)) at++;
      const span = line[at];
      if (!span || span.start > column) return null;
      const { cell } = span, across = span.start !== column;
      if (!across && span.top === y) return { cell };
      // One cell across the whole table is a title, not a value for each column.
      if ((across && line.length === 1) || cell.size > MAX_REPEATED || cell.end - cell.index > 50) return null;
      return { cell, repeated: true };
    });
  }).filter((_, y) => rows[y].box.filled);
}

// For each row, the cells that cover it from left to right, as {cell, start, end, top, bottom}.
function spread(rows, budget) {
  const number = (cell, name) =>
    parseInt((/^t[dh]$/.test(cell.name) ? cell.attribute(name) : null) ?? cell.attribute("aria-" + name));
  const lines = [];
  for (const [y, { box, cells }] of rows.entries()) {
    const sameGroup = y && (box.name !== "tr" || rows[y - 1].box.parent === box.parent);
    const above = sameGroup ? lines[y - 1].filter(({ bottom }) => bottom > y) : [], line = [];
    let x = 0, next = 0;
    for (const cell of cells) {
      if (cell.role) x = Math.max(x, parseInt(cell.attribute("aria-colindex")) - 1 || 0);
      for (; above[next]?.start <= x; next++) {
        x = Math.max(x, above[next].end);
        line.push(above[next]);
      }
      const across = Math.min(Math.max(number(cell, "colspan") || 1, 1), 1000), down = number(cell, "rowspan");
      line.push({ cell, start: x, end: x += across, top: y, bottom: down === 0 ? Infinity : y + (down || 1) });
    }
    lines.push(line.concat(above.slice(next)));
    if ((budget -= lines[y].length) < 0) return null;
  }
  return lines;
}
