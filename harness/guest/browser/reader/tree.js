// The page as a tree of boxes: what is shown, with shadow roots and slots resolved.
// The other files work on this tree. No walk recurses, since a page can be deeper than the stack.
const SKIPPED = setOf(
  "script style noscript template head title desc metadata video audio datalist defs symbol");
const REPLACED = setOf("img svg input select textarea canvas meter progress br wbr iframe object embed");
const TABLE_PARTS = new Map(Object.entries({
  table: "table grid treegrid inline-table",
  row: "tr row table-row",
  cell: "td th cell gridcell columnheader rowheader table-cell",
}).flatMap(([part, names]) => names.split(" ").map((name) => [name, part])));
const MAX_BOXES = 500_000;

// An element, a pseudo-element or, if it has `text`, a leaf.
const holds = (outer, inner) => outer.index <= inner.index && inner.index <= outer.end;
const within = (boxes, box) => boxes.slice(box.index, box.end + 1);
const sum = (list, key) => list.reduce((all, box) => all + box[key], 0);

class Box {
  constructor(parent, node, name, style) {
    this.parent = parent; this.node = node; this.name = name; this.style = style;
    this.kids = []; this.text = null;
    this.display = "inline"; this.role = ""; this.part = "";
    this.breaks = 0; // The line breaks on each side.
    this.level = 0; // Of a heading.
    this.shift = ""; // "^" if raised, "_" if lowered.
    this.placed = false; // It is in a line, but only layout tells how far from its neighbours.
    this.spoken = false; // It is there for screen readers alone.
    this.struck = !!parent?.struck; this.deleted = name === "del" || !!parent?.deleted;
    this.code = parent?.code || null; // The <pre> or <code> that it is in.
    this.unfolded = !!parent?.unfolded;
    this.canvas = name === "canvas" ? this : parent?.canvas; // The one that it stands in for.
    this.spaces = ""; this.visible = null;
    this.index = this.end = 0; // Its own place in reading order, and its last descendant's.
    // Totals of all that it holds.
    this.size = this.linked = this.lines = this.media = this.frames = this.rows = this.cells = 0;
    this.url = this.label = ""; this.dropped = false;
    parent?.kids.push(this);
  }
  attribute(name) { return this.node && this.text === null ? dom.getAttribute(this.node, name) : null; }
  get shown() { return this.visible ??= this.unfolded || this.style.visibility === "visible"; }
  get filled() { return this.size + this.frames > 0 && !this.dropped; }
}

class Tree {
  constructor({ limit, fragment, keepHidden, outer }, frames, closedRoots) {
    Object.assign(this, { fragment, boxes: [], size: 0, target: null, holders: null });
    // The fragment leads to the first leaf at or after its element.
    this.reached = false; this.anchor = null;
    this.frames = new Map(frames.map((owner, index) => [owner, index]));
    this.closed = new Map(closedRoots.map((root) => [root.host, root]));
    this.formulas = new Map();
    this.folds = new Folds();
    this.generated = new Generated();
    this.enterRoot(document);
    this.root = this.add(null, null, "", null);
    this.stack = [[fromDocument("documentElement"), this.root]].filter(([node]) => node);
    while (this.stack.length && this.size <= limit && this.boxes.length < MAX_BOXES) {
      const [node, parent] = this.stack.pop(), type = typeof node === "string" ? 0 : dom.nodeType(node);
      if (type === 1) this.element(node, parent);
      else if (type === 3 || type === 4) this.words(node, parent);
      else if (type === 0) this.generated.add(this, parent, node);
    }
    this.more = this.stack.length > 0;
    for (let at = this.boxes.length - 1; at > 0; at--) {
      const { parent, end } = this.boxes[at];
      parent.end = Math.max(parent.end, end);
    }
    this.generated.number(this.boxes);
    const rootOf = (element) => dom.shadowRoot(element) || this.closed.get(element);
    const { folds, generated } = this;
    this.sight = keepHidden ? ALL_SEEN : new Sight({ frame: outer, rootOf, folds, generated });
    if (!keepHidden) leaveOutHidden(this, this.sight);
    markIcons(this, this.sight);
    this.hidden = this.sight.hiddenChars;
    for (let at = this.boxes.length - 1; at > 0; at--) total(this.boxes[at], this.boxes);
  }

  enterRoot(root) {
    if (this.fragment && !this.target) {
      const path = fragmentPath(this.fragment, root);
      [this.target, this.holders] = [path[0], new Set(path)];
    }
    findDrawnFormulas(root, this.formulas);
    this.folds.find(root);
    this.generated.survey(root);
  }

  add(parent, node, name, style) {
    const box = new Box(parent, node, name, style);
    box.index = box.end = this.boxes.push(box) - 1;
    return box;
  }

  leaf(parent, text, node = null, name = "") {
    const leaf = this.add(parent, node, name, null);
    leaf.text = text;
    this.size += leaf.size = text.trim().length;
    if (this.reached && (leaf.size || name)) this.anchor ||= leaf;
    return leaf;
  }

  words(node, parent) {
    if (!parent.shown) return this.folds.passInvisible(parent);
    const { data } = node, blank = !/[^ \t\r\n\f]/.test(data);
    if (blank && (!data || laysOut(parent))) return;
    this.leaf(parent, data, node).spaces = parent.spaces ||= parent.style.whiteSpaceCollapse;
  }

  element(element, parent) {
    // A floating label follows its field in the markup. The value would seem to be the last label's.
    const label = floatingLabelOf(element), at = label ? this.stack.slice(-3).reverse().findIndex(([node]) => node === label) : -1;
    if (at >= 0) return void this.stack.splice(-1 - at, 0, [element, parent]);
    const box = this.box(element, parent), opaque = !box || box.name === "math" || this.formulas.has(element);
    if (element === this.target || (opaque && this.holders?.has(element))) this.reached = true;
    if (box) this.fill(box);
  }

  box(element, parent) {
    const name = dom.localName(element);
    if (SKIPPED.has(name)) return null;
    const style = getComputedStyle(element);
    let { display } = style;
    if (display === "none") this.folds.pass(element);
    const panel = this.folds.panels.has(element);
    if (display === "none" && !panel) return null;
    if (display === "none") display = name === "span" ? "inline" : "block";
    if (name === "span" && dom.getAttribute(element, "aria-hidden") === "true" && repeatsSpoken(element)) return null;
    if (display !== "inline" && !panel && style.contentVisibility === "hidden"
      && dom.getAttribute(element, "hidden")?.toLowerCase() !== "until-found") return null;
    const box = this.add(parent, element, name, style);
    if (panel && style.visibility !== "visible" && parent.shown) box.unfolded = true;
    if (dom.hasAttributes(element)) box.role = box.attribute("role")?.trim().split(" ")[0].toLowerCase() || "";
    if (/^h[1-6]$/.test(name) || box.role === "heading") {
      const level = parseInt(box.attribute("aria-level")) || +name[1] || 2;
      box.level = Math.min(Math.max(level, 1), 6);
    }
    if (name === "a" && box.shown) {
      const { href } = element;
      if (typeof href === "string" && /^https?:/.test(href) && href.length <= 2048) box.url = href;
      box.label = box.attribute("aria-label") || "";
    }
    if (name === "pre" || name === "code") box.code ||= box;
    box.part = TABLE_PARTS.get(box.role) || TABLE_PARTS.get(name)
      || (display.includes("table") && TABLE_PARTS.get(display)) || "";
    place(box, display);
    this.folds.meet(box);
    return box;
  }

  fill(box) {
    const { node: element, name } = box;
    if (this.frames.has(element) || name === "iframe") {
      box.breaks = 0;
      if (!this.frames.has(element) || !box.shown) return;
      Object.assign(this.leaf(box, "", null, "frame"), { frame: this.frames.get(element), frames: 1 });
      return;
    }
    const formula = name === "math" ? element : this.formulas.get(element);
    if (formula) {
      if (formula.getAttribute("display") === "block") box.breaks = 1;
      if (box.shown) this.leaf(box, mathText(formula), null, "formula");
      return;
    }
    const state = box.shown && (box.role || STATEFUL.has(name)) && stateOf(box);
    if (state) this.leaf(box, state, null, "value").isState = true;
    const value = STATEFUL.has(name) ? fieldValue(box) : null;
    if (value && box.shown) {
      // A text of several lines is a block of its own, and needs no brackets.
      const lines = value.includes("\n");
      if (lines) box.breaks = 1;
      this.leaf(box, value, null, lines ? "lines" : "value").spaces = lines ? "preserve" : "";
    }
    if (value !== null && element.type !== "image") return;
    const image = name === "img" || name === "svg" || box.role === "img" || box.role === "image"
      || (name === "input" && element.type === "image");
    if (image) box.media = 1;
    const root = dom.shadowRoot(element) || this.closed.get(element);
    const assigned = name === "slot" && element.assignedNodes?.();
    let list = assigned?.length ? assigned : childNodes(root || element);
    // A grid that is drawn on a canvas has the rows that are in view inside it, for screen readers.
    if (name === "canvas") list = [...dom.querySelectorAll(element, "table, [role=grid]")].slice(0, 1);
    // An icon font draws its picture on an empty element.
    const icon = image || (!list.length && !state && (name === "i" || name === "span"));
    const label = icon && box.shown && altText(box);
    if (label) this.leaf(box, label, null, "alt");
    if (root) this.enterRoot(root);
    const draws = !REPLACED.has(name) && this.generated.mayDraw(element);
    if (draws) this.stack.push(["::after", box]);
    for (let at = list.length - 1; at >= 0; at--) this.stack.push([list[at], box]);
    if (draws) this.stack.push(["::before", box]);
  }
}

function altText(box) {
  if (box.attribute("aria-hidden") === "true" || /^(none|presentation)$/.test(box.role)) return "";
  const named = box.attribute("aria-labelledby")?.split(" ").slice(0, 5)
    .map((id) => byId(document, id)).filter(Boolean).map((label) => dom.textContent(label).slice(0, 500));
  const title = box.name === "svg" ? box.node.querySelector(":scope > title")?.textContent : null;
  const text = box.attribute("aria-label") || box.attribute("alt") || title
    || (box.attribute("alt") === null && box.name !== "span" && (named?.join(" ") || box.attribute("title")));
  return (text || "").replace(/\s+/g, " ").trim();
}

// Called on each box after all that it holds.
function total(box, boxes) {
  const { parent } = box;
  if (box.url) box.linked = box.size;
  if (box.text === null) settle(box, boxes);
  parent.size += box.size; parent.linked += box.linked; parent.media += box.media; parent.frames += box.frames;
  parent.lines += box.name === "br" ? 1 : Math.max(box.lines, box.breaks && box.size ? 1 : 0);
  if (box.part === "table") return;
  parent.rows += box.part === "row" ? 1 : box.rows;
  if (box.part !== "row") parent.cells += box.part === "cell" ? 1 : box.cells;
}

// The start of a box's text, for rules that turn on what it says.
function glimpse(box, boxes) {
  let text = "";
  for (let at = box.index; at <= Math.min(box.end, box.index + 100) && text.length < 200; at++)
    text += boxes[at].text?.slice(0, 200) ?? "";
  return text.replace(/\s+/g, " ").trim();
}
