// A page as lines. A line is a run of text in one block. It is kept or dropped whole, so no sentence loses a word.
const MAX_ICON_LABEL = 20; // Characters. A longer text for an image describes a picture.
const MIN_PROSE = 60; // Characters outside links. What is shorter is a label.
const MIN_PARAGRAPH = 120; // A <br> after fewer characters is within an address or a verse.
const MAX_LINE_READ = 2000;

const ratio = (part, whole) => part / (whole || 1);
const wordsOf = (text) =>
  text.toLowerCase().match(/[\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}\p{sc=Thai}]|[\p{L}\p{M}\d]+/gu) ?? [];

function groupBy(list, keyOf) {
  const groups = new Map();
  for (const item of list) {
    const key = keyOf(item);
    if (groups.has(key)) groups.get(key).push(item); else groups.set(key, [item]);
  }
  return groups;
}

function commonBox(first, last) {
  while (!holds(first, last)) first = first.parent;
  return first;
}

function findLines(boxes, body) {
  const lines = [];
  let open;
  for (const box of within(boxes, body)) {
    const { parent } = box;
    box.block = box === body || box.breaks || box.part ? box : parent.block;
    box.inLink = parent.inLink || !!box.url;
    if (box.name === "br" && open?.size > MIN_PARAGRAPH) open = null;
    // An icon's mark is among its box's kids, and not in `boxes`.
    const leaf = box.kids.at(-1)?.index === box.index ? box.kids.at(-1) : box;
    if (!leaf.size || leaf.text === null) continue;
    if (open?.block !== box.block) lines.push(open = { block: box.block, leaves: [], size: 0, linked: 0, at: lines.length });
    open.leaves.push(leaf);
    open.size += leaf.size;
    if (box.inLink) open.linked += leaf.size;
    if (open.leaves.length === 1 && leaf.name === "alt" && leaf.size > MAX_ICON_LABEL) open = null;
  }
  for (const line of lines) {
    const { leaves } = line, start = leaves.slice(0, 200).map(({ text }) => text.slice(0, MAX_LINE_READ));
    line.box = commonBox(leaves[0].parent, leaves.at(-1));
    line.text = start.join(" ").slice(0, MAX_LINE_READ).replace(/\s+/g, " ").trim();
    line.words = wordsOf(line.text);
    line.isPicture = leaves.every(({ name }) => name === "alt");
    line.isPriced = PRICE.test(line.text);
    line.prose = !line.isPicture && line.size - line.linked > MIN_PROSE ? line.size - line.linked : 0;
  }
  return lines;
}

// Adds up `valueOf` for the lines in each box. Returns a function from a box to its total.
function totalsByBox({ boxes, lines }, valueOf) {
  const totals = new Float64Array(boxes.length);
  for (const line of lines) totals[line.box.index] += valueOf(line);
  for (let at = boxes.length - 1; at > 0; at--) totals[boxes[at].parent.index] += totals[at];
  return (box) => totals[box.index];
}

// Returns a function that adds up `valueOf` from one line's place to just before another's.
function totalsByRange({ lines }, valueOf) {
  const totals = [0];
  for (const line of lines) totals.push(totals.at(-1) + valueOf(line));
  const upTo = (at) => totals[Math.min(Math.max(at, 0), lines.length)];
  return (from, to) => upTo(to) - upTo(from);
}
