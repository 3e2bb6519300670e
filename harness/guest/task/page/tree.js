// One frame as a tree of roles and names, in YAML, with a ref on each thing that can be acted on.
// No text is ever cut here: the host masks passwords, and would not know half of one.
const LONG_RUN = 200; // More rows or items than this are shown a line each, and most of them last,
const RUN_START = 20; // so that they hide nothing that follows them.
const RUNS = setOf("row listitem option treeitem article");
const FORMATS = setOf("date time month week datetime-local color range file password");
const MAX_NAME = 900;

// An element keeps its ref while it keeps its meaning. A reused row or link with new words gets a
// new one, so that an old ref can never mean another order.
const refs = { numbers: new WeakMap(), elements: new Map(), last: 0, used: new WeakSet() };
function refOf(element, meaning) {
  let known = refs.numbers.get(element);
  if (!known || (known.meaning !== meaning && !refs.used.has(element))) {
    refs.elements.delete(known?.number);
    refs.numbers.set(element, (known = { number: ++refs.last }));
    refs.elements.set(known.number, new WeakRef(element));
  }
  known.meaning = meaning;
  return known.number;
}

// Whatever lies over the page, uppermost first.
function modals() {
  let top = fromDocument("elementFromPoint").call(document, innerWidth / 2, innerHeight / 2);
  for (let inner; top && (inner = shadowOf(top)?.elementFromPoint(innerWidth / 2, innerHeight / 2)) && inner !== top; ) top = inner;
  let over;
  for (let element = top; element && element !== fromDocument("body"); element = above(element)) {
    if (/dialog$/.test(roleOf(element))) { over = element; break; }
    if (getComputedStyle(element).position === "fixed") over = element;
  }
  return [...new Set([...(over ? [over] : []), ...declaredModals()])];
}
function declaredModals() {
  const inView = ({ top, bottom, left, right }) => bottom > 0 && right > 0 && top < innerHeight && left < innerWidth;
  return [...select(document, "dialog:modal, [aria-modal=true], [role=alertdialog]")].reverse().filter((element) =>
    dom.checkVisibility(element, { visibilityProperty: true, opacityProperty: true }) && inView(dom.getBoundingClientRect(element)));
}

// A grid may sort its rows, or move its columns, on the screen alone.
function inStatedPlaces(items) {
  const place = (item) => !isText(item) && +attribute(item.element, item.role === "row" ? "aria-rowindex" : "aria-colindex");
  return items.every(place) ? items.sort((a, b) => place(a) - place(b)) : items;
}

class Tree {
  looks = new Looks();
  lines = [];
  later = [];
  unread = [];

  constructor(prefix, owners, limit, pageUrl) {
    Object.assign(this, { prefix, owners, pageUrl, room: limit, active: focused(), first: new Set(modals()) });
    const root = fromDocument("body") ?? fromDocument("documentElement"), nodes = [];
    for (const modal of this.first) this.visit(modal, nodes, true);
    if (root) this.visit(root, nodes);
    const page = nodes.at(-1);
    if (page?.element === root && page.plain && !page.unseen && !page.children.every(isText)) page.wrapper = true;
    this.write(this.tidy(nodes), "");
    for (const node of this.later) this.write([node], "");
  }

  // Adds to `out` what stands for the element: a node, or just what it holds.
  visit(element, out, hoisted = false) {
    const look = this.looks.of(element), tag = dom.localName(element);
    if (look.gone || (this.first.has(element) && !hoisted)) return;
    if (this.isStandIn(element, look)) return;
    if (shadowOf(element)) watchForms(shadowOf(element));
    // A checkbox that its label draws is often not displayed itself.
    if (tag === "label" && look.shown && element.control && isDrawn(element.control) && !this.looks.of(element.control).shown
      && this.looks.labels(element.control).find((label) => dom.checkVisibility(label)) === element) out.push(this.node(element.control));
    const node = look.shown ? this.node(element) : null, gap = look.inline ? "" : " ";
    let children = [];
    if (!node?.whole) {
      if (look.shown) children.push(this.looks.seenDrawn(element, "::before"));
      for (const child of inside(element)) {
        if (dom.nodeType(child) === 1) this.visit(child, children);
        else if (dom.nodeType(child) === 3 && look.shown) children.push(this.looks.sight.text(child));
      }
      if (look.shown) children.push(this.looks.seenDrawn(element, "::after"));
    }
    if (tag === "label") children = this.besideItsControl(element, children);
    if (!node || (node.plain && !node.unseen && (look.inline || look.style.display === "contents"))) {
      out.push(gap);
      for (const child of children) out.push(child);
      return out.push(gap);
    }
    if (!node.whole) node.children = inStatedPlaces(this.tidy(children));
    const [only, more] = node.children;
    if (node.role === "link" && !only && this.isHiddenLink(node)) return out.push(gap);
    if (!more && only === node.name) node.children = [];
    if (!node.name && !only && (node.plain || /^(img|paragraph|listitem)$/.test(node.role)) && !node.acts && !this.isBox(element, node)) return out.push(gap);
    if (!node.name && !only && node.acts && !isField(element) && !/cell$/.test(node.role)) node.notes.class = this.hint(element, attribute(element, "class") || attribute(element, "id"));
    if (node.acts && !node.name && !node.notes.class && only?.role === "img" && !more && !only.name) {
      node.notes.class = this.hint(element, attribute(element, "class") || attribute(only.element, "class"));
      if (node.notes.class && isInert(only) && !only.children.length) node.children = [];
    }
    if (node.plain && !node.unseen && !more && typeof only === "object") return out.push(only);
    this.noteWhatIsOutOfView(node);
    prune(node, () => this.isBox(element, node));
    out.push(node);
  }

  // A drawn menu keeps its value in a field that neither mouse, keys nor a screen reader can reach.
  isStandIn(element, { style }) {
    return hasText(element) && style.opacity === "0" && style.pointerEvents === "none" && dom.matches(element, "[aria-hidden=true][tabindex='-1']");
  }

  // A label's words are in its control's name.
  besideItsControl({ control }, children) {
    if (!control || !dom.checkVisibility(control, { visibilityProperty: true })) return children;
    const name = this.looks.name(control, roleOf(control)), items = this.tidy(children);
    const rest = name.length <= MAX_NAME ? notSaidBy(name, items) : items;
    return [" ", ...rest, " "];
  }

  // A grid that draws only what is in view says how much there is in all.
  noteWhatIsOutOfView(grid) {
    if (!/^(table|grid|treegrid)$/.test(grid.role) || !dom.matches(grid.element, "[aria-rowcount], [aria-colcount]")) return;
    const within = (node) => (isText(node) ? [] : [node, ...node.children.flatMap(within)]);
    const parts = within(grid), number = ({ element }, name) => parseInt(attribute(element, `aria-${name}`));
    const rows = new Set(parts.filter((part) => part.role === "row").map((row) => number(row, "rowindex") || row));
    const columns = new Set(parts.flatMap((cell) =>
      Array.from({ length: Math.min(number(cell, "colspan") || cell.element.colSpan || 1, 1000) }, (_, at) => number(cell, "colindex") + at)).filter(Boolean));
    const short = [["rows", rows.size, number(grid, "rowcount")], ["columns", columns.size || NaN, number(grid, "colcount")]]
      .filter(([, here, all]) => here < all || (here && all < 0));
    if (!short.length) return;
    grid.notes.more = `only ${short.map(([what, here, all]) => `${here} of ${all < 0 ? "its" : all} ${what}`).join(" and ")} are here`;
    this.unread.push("virtual");
  }

  node(element) {
    const look = this.looks.of(element), tag = dom.localName(element), frame = this.owners.indexOf(element);
    let role = frame >= 0 ? "iframe" : roleOf(element);
    if (role === "generic" && look.mark) role = look.mark;
    const name = this.looks.name(element, role), states = statesOf(element, role), notes = {}, control = CONTROLS.has(role);
    if (element === this.active) states.push("active");
    const clipped = !look.inline && look.style.overflowY === "hidden" && !dom.clientHeight(element) && element !== fromDocument("body");
    const unseen = !control && tag !== "hr" && (look.style.opacity === "0" || clipped);
    if (unseen) states.push("unseen");
    const extras = [
      !control && isClickable(element, this.looks) && "clickable",
      (attribute(element, "draggable") === "true" || this.grips(element, look)) && "draggable",
      !control && !look.inline && this.scrolls(element) && "scrollable",
    ].filter(Boolean);
    const node = { element, role, name, notes, frame, states: [...states, ...extras], unseen, children: [], acts: control || extras.length > 0 };
    node.namedByContent = !control && NAMED_BY_CONTENT.has(role) && name === spaced(this.looks.content(element));
    node.plain = role === "generic" && !name && !node.acts && !this.standsOut(element, look);
    if (role === "link") notes.url = this.target(element);
    if (placeholderOf(element) !== name) notes.placeholder = this.looks.placeholder(element);
    if (tag === "input" && FORMATS.has(element.type)) notes.type = element.type === "password" ? "" : element.type;
    if (isField(element) || tag === "select") notes.error = complaintOf(element);
    const value = hasText(element) || element.type === "file" || isEditor(element) ? this.looks.value(element)
      : /^(meter|progress)$/.test(tag) ? attribute(element, "value") : null;
    if (value === null) notes.value = this.looks.sight.label(element, attribute(element, "aria-valuetext") || attribute(element, "aria-valuenow"), "name");
    else node.children = [spaced(value)].filter(Boolean);
    node.whole = value !== null || frame >= 0 || tag === "option";
    return node;
  }

  hint(element, names) { return spaced(this.looks.sight.label(element, names, "description")); }

  isHiddenLink({ element, name }) {
    const { sight } = this.looks;
    return !name && dom.localName(element) !== "area" && (sight.hidesSomeOf(element) || !sight.shows(element));
  }

  // A link as the page wrote it, unless a frame or a <base> makes that lead elsewhere than it seems to.
  target(element) {
    const written = spaced(attribute(element, "href") || attribute(element, "xlink:href"));
    const real = typeof element.href === "string" ? element.href : URL.parse(written, element.baseURI)?.href;
    if (/^(#$|javascript:)/i.test(written)) return ""; // It leads nowhere, and a click runs its script.
    return written && /^https?:/.test(real) && URL.parse(written, this.pageUrl)?.href !== real ? real : written;
  }

  grips(element, { style: { cursor } }) {
    return (cursor === "grab" || cursor === "move") && above(element) && this.looks.of(above(element)).style.cursor !== cursor;
  }

  // A page may listen for all clicks in one place. Text drawn like a link may then be one, and so may each of a row of words.
  standsOut(element, { style, inline }) {
    const parent = above(element);
    if (!inline || !parent || dom.closest(element, "pre, code, a, button, label, h1, h2, h3, svg")) return false;
    const its = this.looks.of(parent);
    its.row ??= dom.children(parent).length > 1 && !childNodes(parent).some((node) => dom.nodeType(node) === 3 && /\w/.test(node.data));
    return its.row || (dom.hasAttributes(element) && (style.textDecorationLine === "underline" || style.color !== its.style.color
      || style.cursor === "help" || dom.matches(element, "[onmouseenter], [onmouseover]")));
  }

  // Something empty that a person sees, such as a picture or a place to drop things.
  isBox(element, node) {
    const { width, height } = dom.getBoundingClientRect(element), { style } = this.looks.of(element);
    if (node.role === "img") return width > 1 && dom.getAttribute(element, "alt") !== "";
    return width >= 16 && height >= 16 && (/^(canvas|video|embed)$/.test(dom.localName(element))
      || parseFloat(style.borderLeftWidth) > 0 || style.backgroundColor !== "rgba(0, 0, 0, 0)");
  }

  scrolls(element) {
    if (!/auto|scroll/.test(this.looks.of(element).style.overflow) || element === fromDocument("body")) return false;
    const height = dom.scrollHeight(element);
    if (height <= dom.clientHeight(element) + 4) return element.scrollWidth > element.clientWidth + 4;
    // A windowed list keeps room for the rows that it leaves out.
    const texts = document.createTreeWalker(element, NodeFilter.SHOW_TEXT, (text) => (text.data.trim() ? 1 : 3));
    const ends = [texts.firstChild(), (texts.currentNode = element, texts.lastChild())].filter(Boolean).map((text) => rangeOver(text).getBoundingClientRect());
    const extent = ends.length && ends[1].bottom - ends[0].top;
    const picture = [...dom.querySelectorAll(element, "img")].at(-1), pictured = picture && extent && picture.getBoundingClientRect().bottom - ends[0].top > height / 2;
    if (extent > 0 && height > Math.max(2 * extent, extent + 600) && !dom.querySelectorAll(element, "canvas, iframe").length && !pictured) this.unread.push("virtual");
    return true;
  }

  tidy(items) {
    const joined = [];
    for (const item of items) {
      if (typeof item === "string" && typeof joined.at(-1) === "string") joined[joined.length - 1] += item;
      else joined.push(item);
    }
    return joined.map((item) => (typeof item === "string" ? spaced(item) : item)).filter(Boolean);
  }

  write(nodes, indent, brief = false) {
    const run = !brief && nodes.filter((node) => RUNS.has(node.role));
    if (run.length > LONG_RUN) {
      const [from, to] = [nodes.indexOf(run[RUN_START]), nodes.indexOf(run.at(-1)) + 1];
      const name = `continued ${this.later.length + 1}`;
      this.later.push({ role: "group", name, states: [], notes: {}, frame: -1, children: nodes.slice(from, to), brief: true });
      this.write(nodes.slice(0, from), indent, true);
      this.line(`${indent}- /more: ${to - from} more are in the group "${name}" at the end; use find for one`);
      return this.write(nodes.slice(to), indent, true);
    }
    for (let node of nodes) {
      if (this.room < 0) return;
      if (typeof node === "string") { this.line(`${indent}- text: ${yaml(node)}`); continue; }
      if (brief && node.role === "row") node = this.oneLine(node);
      const ref = this.ref(node);
      if (node.wrapper) { this.write(node.children, indent); continue; }
      const notes = Object.entries(node.notes).filter(([, text]) => text), [only, more] = node.children;
      const head = `${indent}- ${this.key(node, ref)}`;
      if (!notes.length && node.frame < 0 && !more && typeof only !== "object") {
        this.line(only ? `${head}: ${only === "[password]" ? only : yaml(only)}` : head);
        continue;
      }
      this.line(`${head}:`);
      for (const [name, text] of notes) this.line(`${indent}  - /${name}: ${yaml(spaced(text))}`);
      if (node.frame >= 0) this.lines.push([node.frame, `${indent}  `, this.looks.sight.frame(node.element)]);
      this.write(node.children, `${indent}  `, !!node.brief);
    }
  }

  oneLine(row) {
    const acting = (node) => (typeof node === "string" ? [] : node.acts || node.frame >= 0 ? [node] : node.children.flatMap(acting));
    const name = row.children.map((cell) => (cell.element ? spaced(this.looks.content(cell.element)) : cell)).join(" | ");
    return name.length > MAX_NAME || !name ? row : { ...row, name, nameless: false, children: row.children.flatMap(acting) };
  }

  // A node is numbered even if its ref is not written, so that `covered_by` can point at it.
  ref({ element, role, name }) {
    const inMenu = role === "option" && element.closest("select") && roleOf(element.closest("select")) === "combobox";
    const meaning = element && (isField(element) || element instanceof HTMLSelectElement || role === "textbox" ? "" : `${role} ${name}`);
    const fields = /^(row|cell|gridcell)$/.test(role) && dom.querySelectorAll(element, "input, select, textarea").length;
    return element && !inMenu && `ref=${this.prefix}e${refOf(element, fields ? "" : meaning)}`;
  }

  key({ role, name, states, nameless, refless }, ref) {
    const named = name && !nameless && name.length <= MAX_NAME, marks = [...states, !refless && ref].filter(Boolean);
    const key = [role, named && JSON.stringify(name), ...marks.map((mark) => `[${mark}]`)].filter(Boolean).join(" ");
    return /: | #|[{}`]/.test(key) ? `'${key.replaceAll("'", "''")}'` : key;
  }

  line(text) { this.room -= text.length + 1; this.lines.push(text); }
}

const yaml = (text) => (/^[-?&*\],>!|@"'#%[]|:( |$)| #|[{}`\0-\x1f\x7f-\x9f]|^(y|n|yes|no|true|false|on|off|null|~)$/i.test(text)
  || !isNaN(+text) ? JSON.stringify(text) : text);

ops.tree = ({ prefix, frames, limit, page_url, keep_hidden, outer }, ...objects) => {
  Object.assign(hiding, { keep: !!keep_hidden, outer });
  for (const root of objects.slice(frames)) closedRoots.set(root.host, root);
  for (const [number, element] of refs.elements) if (!element.deref()) refs.elements.delete(number);
  watchForms(window);
  const tree = new Tree(prefix, objects.slice(0, frames), limit, page_url || location.href);
  refs.used = new WeakSet();
  const { sight } = tree.looks, title = sight.characters(fromDocument("title").slice(0, 2000));
  // DevTools is slow to carry many small strings.
  const parts = [[]];
  for (const line of tree.lines) typeof line === "string" ? parts.at(-1).push(line) : parts.push({ frame: line }, []);
  return {
    parts: parts.map((part) => part.frame ?? part.join("\n")).filter(Boolean),
    unread: [...new Set(tree.unread)],
    overflow: tree.room < 0 || globalThis.watch?.overflow === true,
    status: performance.getEntriesByType("navigation")[0]?.responseStatus ?? 0,
    title,
    hidden: sight.hiddenChars,
    url: location.href,
  };
};

ops.element = ({ number }) => {
  const element = refs.elements.get(number)?.deref();
  if (!element?.isConnected) return null;
  refs.used.add(element);
  return element;
};
