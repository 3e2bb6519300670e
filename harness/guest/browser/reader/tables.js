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
  const entries = inStatedOrder((table.part === "row" ? [table] : gather(table, "row", "rows"))
    .sort((a, b) => rank(a) - rank(b))
    .map((box) => ({ box, cells: box.part === "row" ? gather(box, "cell", "cells") : null })));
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

// A grid may draw its pinned columns as rows of their own, and sort by moving rows on the screen alone.
// Its numbers are believed if every cell has a place, and no two have the same.
function inStatedOrder(entries) {
  const rowOf = ({ box }) => +box.attribute("aria-rowindex"), columnOf = (cell) => +cell.attribute("aria-colindex");
  const pieces = entries.filter(({ cells }) => cells);
  if (!pieces.every((piece) => rowOf(piece) && piece.cells.every(columnOf))) return entries;
  const rows = [...Map.groupBy(pieces, rowOf).values()].map((own) => ({
    box: (own.find(({ box }) => box.filled) ?? own[0]).box,
    cells: own.flatMap(({ cells }) => cells).sort((a, b) => columnOf(a) - columnOf(b)),
  }));
  if (rows.some(({ cells }) => new Set(cells.map(columnOf)).size < cells.length)) return entries;
  rows.sort((a, b) => rowOf(b) - rowOf(a));
  return entries.map((entry) => (entry.cells ? rows.pop() : entry)).filter(Boolean);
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

// Tables that only layout makes: a CSS grid of short items, or a run of flex, grid or floated rows whose
// items line up. Returns the box's contents as `tableParts` does.
function drawnParts(box) {
  if (box.display.endsWith("grid")) {
    const whole = lineUp([box.kids.flatMap((kid) => (kid.display === "contents" ? kid.kids : kid))], true);
    if (whole) return [whole];
  }
  const parts = [];
  let run = [], rows = [];
  const close = () => {
    const table = rows.length > 1 && lineUp(rows.map(({ kids }) => kids), false);
    for (const part of table ? [table] : run) parts.push(part);
    run = []; rows = [];
  };
  for (const kid of box.kids) {
    const found = drawnRows(kid, 2);
    if (found || (rows.length && !kid.filled && !kid.dropped)) {
      run.push(kid);
      for (const row of found || []) rows.push(row);
    } else {
      if (run.length) close();
      parts.push(kid);
    }
  }
  close();
  return parts;
}

// The rows that a box is, or that are all it holds: a table's body often has a wrapper. Else null.
function drawnRows(box, depth) {
  if (!box.lines || !box.filled || box.part || box.url || box.level || box.marker || box.code) return null;
  const filled = box.kids.filter((kid) => kid.filled);
  if (box.kids.length > 1 && filled.every(isDrawnCell)
    && (laysOut(box) || filled.every(({ style }) => style.float === "left"))) return [box];
  if (!depth || box.name === "blockquote") return null;
  const rows = [];
  for (const kid of filled) {
    const found = drawnRows(kid, depth - 1);
    if (!found) return null;
    for (const row of found) rows.push(row);
  }
  return rows;
}

const isDrawnCell = (box) => !box.filled
  || (box.node && box.breaks && box.lines < 4 && box.size <= MAX_REPEATED && !box.frames && !box.marker);

// Rows of slots, or null unless every item stands in a column. With `wraps`, a group is many rows.
function lineUp(groups, wraps) {
  const all = groups.flat(), rows = [];
  if (!all.every(isDrawnCell) || sum(all, "linked") > sum(all, "size") * 0.8) return null;
  if (wraps && all.some(({ name }) => name === "li")) return null; // A list, set in columns.
  for (const group of groups) {
    let last = null;
    for (const cell of group) {
      if (!cell.node || cell.text !== null) continue;
      const { left, right, top, bottom } = dom.getBoundingClientRect(cell.node);
      if (left === right && !cell.filled) continue;
      const beside = last && left >= last.right - 1 && left > last.left && top <= last.bottom;
      if (last && !beside && !wraps) return null;
      if (!beside) rows.push([]);
      rows.at(-1).push(last = { cell, left, right, bottom: beside ? Math.max(bottom, last.bottom) : bottom });
    }
  }
  const columns = rows.reduce((widest, row) => (row.length > widest.length ? row : widest), []);
  if (columns.length > 50) return null;
  const near = (a, b) => Math.abs(a - b) < 3, filled = new Set(), table = [];
  for (const row of rows.filter((items) => items.some(({ cell }) => cell.filled))) {
    const slots = columns.map(() => null);
    for (const { cell, left, right } of row.filter((item) => item.cell.filled)) {
      const x = columns.findIndex((column) => near(left, column.left) || near(right, column.right)
        || near(left + right, column.left + column.right));
      if (x < 0 || slots[x]) return null;
      slots[x] = { cell };
      filled.add(x);
    }
    table.push(slots);
  }
  if (table.length < 2 || filled.size < 2) return null;
  const kept = table.map((slots) => slots.filter((_, x) => filled.has(x))); // Less icons and spacers.
  // Items of several lines are cards, which read better as they are, unless a gap would be lost.
  const gap = kept.some((slots) => slots.some((slot, x) => slot && x && !slots[x - 1]));
  return gap || all.every(({ lines }) => lines < 2) ? kept : null;
}
