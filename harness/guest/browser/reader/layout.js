// What layout says and the characters do not: where a line ends, what is raised, lowered or
// struck out, and which neighbours are apart.
const laysOut = (box) => box.display.endsWith("flex") || box.display.endsWith("grid");
const PRICE = /\p{Sc}\s?\d|\d\s?(\p{Sc}|(USD|EUR|GBP|CHF|kr|zł)\b)/u;
const pixels = (length) => parseFloat(length) || 0;
const isMonospace = (style) => /mono|courier|consolas|menlo/i.test(style.fontFamily);

function container(box) {
  let { parent } = box;
  for (let hops = 0; parent.display === "contents" && hops < 8; hops++) parent = parent.parent;
  return parent;
}

// Decides what can be known of a box before its contents.
function place(box, display) {
  const { name, style } = box, outer = container(box);
  const inline = /^(inline|contents|ruby|math)/.test(display);
  box.display = display;
  const lifted = !inline && (box.struck || name === "span") && style.position === "absolute";
  box.spoken = lifted && !!box.node && isSpoken(style);
  // A line does not pass into an inline block, which is how a page exempts the new price.
  if (box.struck && !box.deleted && (display.startsWith("inline-") || (lifted && !box.spoken))) box.struck = false;
  box.struck ||= box.deleted || style.textDecorationLine.includes("line-through");
  box.placed = inline && (display.startsWith("inline-") || REPLACED.has(name) || name === "tspan");
  if (name === "option" || !inline) box.breaks = name === "p" ? 2 : 1;
  if (name === "sup" || name === "sub") {
    box.shift = name === "sup" ? "^" : "_";
    box.breaks = 0;
  } else if (box.spoken) {
    box.breaks = 0;
  } else if (inline) {
    box.shift = shiftOf(box);
  } else if (box.node && laysOut(outer) && (outer.oneLine ??= isOneLine(outer))) {
    const { top, bottom } = dom.getBoundingClientRect(box.node);
    // Inside a folded panel nothing is laid out.
    const stacked = top || bottom ? top >= outer.bottom - 1 : outer.bottom !== undefined
      && (outer.display.endsWith("grid") || outer.style.flexDirection.startsWith("column"));
    Object.assign(box, { breaks: 0, placed: true, startsLine: stacked });
    outer.bottom = stacked ? bottom : Math.max(outer.bottom ?? bottom, bottom);
  }
}

// Text for screen readers is lifted out of its line so that it takes no room. It belongs in that line.
const isSpoken = (style) => style.opacity === "0" || style.clip !== "auto" || style.width === "1px"
  || pixels(style.left) < -999;

// A shop draws a price in pieces, and has it whole beside them for screen readers.
function repeatsSpoken(element) {
  const squeezed = (node) => dom.textContent(node).slice(0, 200).replace(/\s/g, "");
  return [dom.previousElementSibling(element), dom.nextElementSibling(element)].some((twin) => {
    if (!twin || dom.localName(twin) !== "span" || dom.getAttribute(twin, "aria-hidden") === "true") return false;
    const style = getComputedStyle(twin), said = style.position === "absolute" && squeezed(twin);
    return said && said.length < 30 && [said, said.replace(/[.,](?=\d\d\D*$)/, "")].includes(squeezed(element))
      && isSpoken(style) && style.display !== "none" && style.visibility === "visible";
  });
}

// CSS makes a block of every item of a flex or grid box, even a token of code or part of a sentence.
const isOneLine = (box) => !!box.code || box.display.startsWith("inline")
  || box.style.whiteSpaceCollapse === "preserve" || isMonospace(box.style);

function shiftOf({ style, parent }) {
  const align = style.verticalAlign, relative = style.position === "relative";
  if (align === "super" || align === "sub") return align === "super" ? "^" : "_";
  const position = style.fontVariantPosition;
  if (position !== "normal" && position !== parent.style?.fontVariantPosition) return position === "sub" ? "_" : "^";
  if ((!relative && (align === "baseline" || align === "middle")) || !parent.style) return "";
  // Icons and badges are nudged by a pixel or two, and columns are aligned at the top.
  const em = pixels(parent.style.fontSize), small = pixels(style.fontSize) < em * 0.9;
  if (align.endsWith("top")) return small ? "^" : "";
  const rise = pixels(align) * (align.endsWith("%") ? em / 100 : 1) - (relative ? pixels(style.top) : 0);
  return Math.abs(rise) < em * (small ? 0.14 : 0.25) || Math.abs(rise) > em * 1.1 ? "" : rise > 0 ? "^" : "_";
}

// Decides what turns on a box's contents.
function settle(box, boxes) {
  if (box.spoken && box.size) box.spaced = !/^[.,+/]$/.test(glimpse(box, boxes)); // Those join a number.
  if (box.size && box.size <= 30) settleNumber(box, boxes);
  if (box.size && box.size <= MAX_STRUCK && box.node && box.lines < 2 && hasDrawnStrike(box, boxes))
    for (const inner of within(boxes, box)) inner.struck = true;
  if (box.kids.length > 2) joinFractions(box, boxes);
  if (box.shift && box.name !== "sup" && box.name !== "sub" && (box.size > 40 || box.lines)) box.shift = "";
  if (box.breaks && box.size && box.size <= 2 && box.node && !box.part && box.style.float === "left"
    && /^\p{P}?\p{Lu}$/u.test(dom.textContent(box.node).trim()) && !box.url && box.name !== "li" && opensLine(box))
    Object.assign(box, { breaks: 0, placed: true, dropCap: true });
  // A word, one letter an item. Wide items are columns, such as S, M and L.
  const isSnug = ({ node, style }) => !node || !style || pixels(style.width) < pixels(style.fontSize) * 2;
  if (laysOut(box) && box.kids.length > 2 && box.kids.every((kid) => kid.size <= 1 && !kid.part && !kid.url)
    && /^\p{L}[\p{L}\p{P}\s]+$/u.test(dom.textContent(box.node).trim()) && box.kids.every(isSnug))
    for (const kid of box.kids) Object.assign(kid, { breaks: 0, placed: true });
  // CSS supplies a row for bare cells, and a table for bare rows.
  const only = (part) => box.kids.every((kid) => kid.part === part || !kid.filled);
  if (box.part === "table") {
    if (box.cells && !box.rows && only("cell")) box.part = "row";
  } else if (!box.part && box.cells && box.kids.some((kid) => kid.display === "table-cell") && only("cell")) {
    box.part = "row";
  }
}

// A drop cap has the rest of its word beside it. The sizes S, M and L may be floated too.
function opensLine(box) {
  const next = box.parent.kids.slice(0, 6).find((kid) => kid.index > box.index && kid.size);
  return next ? !next.breaks && !next.dropCap : !box.parent.breaks;
}

const SPLIT_NUMBER = /^(\p{Sc} ?\d[\d., ]*|\d[\d., ]*\p{Sc} ?\d*|[-−+]\d[\d.,]*|\d+[.,]\d+)[^\d\p{Sc}]*$/u;

function settleNumber(box, boxes) {
  if (box.kids.length < 2) return;
  if (laysOut(box) && !box.rows && !box.cells && box.kids.every((kid) => !kid.lines)
    && SPLIT_NUMBER.test(glimpse(box, boxes)) && !PRICE.test(glimpse(box.kids.findLast((kid) => kid.size), boxes)))
    for (const kid of box.kids) Object.assign(kid, { breaks: 0, placed: true });
}

// A raised number, a slash and a lowered number are a fraction, not a power.
function joinFractions({ kids }, boxes) {
  for (let at = 1; at < kids.length - 1; at++) {
    const over = kids[at - 1], slash = kids[at], under = kids[at + 1];
    if (slash.size !== 1 || !(slash.spoken || (over.shift === "^" && under.shift === "_"))) continue;
    if (!/^\d+[/⁄]\d+$/.test([over, slash, under].map((kid) => glimpse(kid, boxes)).join(""))) continue;
    for (const kid of [over, under]) Object.assign(kid, { shift: "", breaks: 0 });
    over.numerator = true;
  }
}

const PADDED_WORDS = setOf("code kbd mark samp tt");

// What goes between two leaves that no white space parts: "", " " or "^".
// `closed` and `opened` are the boxes that end and begin between them.
function between(left, right, closed, opened) {
  const before = left.text.slice(-2), after = right.text.slice(0, 2), edges = [...closed, ...opened];
  if (/[\s([{“‘]$/.test(before) || /^(\s|[.,;:!?)\]}’”](?!\d))/.test(after)) return "";
  if (left.name === "alt" || right.name === "alt") return " ";
  if (closed.some((box) => box.dropCap)) return /^\p{Lu}\p{Ll}/u.test(after) ? " " : "";
  const digits = /\d$/.test(before) && /^\d/.test(after), placed = edges.some((box) => box.placed);
  if ((digits || placed) && left.node && right.node) {
    const a = [...rangeOver(left.node).getClientRects()].at(-1), b = rangeOver(right.node).getClientRects()[0];
    if (a && b) {
      const gap = Math.max(b.left - a.right, a.left - b.right), height = Math.min(a.height, b.height);
      const letters = !digits && left.size === 1 && right.size === 1; // Perhaps one word, spaced out.
      if (gap > (letters ? height * 0.15 : 1.5) || b.top >= a.bottom - 1 || a.top >= b.bottom - 1) return " ";
      if (digits && a.bottom - b.bottom > a.height * 0.25) return "^";
      return digits && Math.abs(a.height - b.height) > height * 0.15 ? " " : ""; // Small cents.
    }
  }
  const wordy = /[\p{L}\d]$/u.test(before) && /^[\p{L}\d]/u.test(after);
  if (placed && wordy && (!right.code || !left.node)) return " ";
  // Measuring every pair would be slow, and in a plain line only margins and padding make room.
  let room = 0;
  const padded = edges.filter((box) => PADDED_WORDS.has(box.name)).length === 1;
  for (const [boxes, side] of [[closed, "InlineEnd"], [opened, "InlineStart"]]) {
    for (const { style, name } of boxes) {
      room += pixels(style["margin" + side]);
      if (!padded || !PADDED_WORDS.has(name)) room += pixels(style["padding" + side]);
    }
  }
  return room >= 3 ? " " : "";
}
