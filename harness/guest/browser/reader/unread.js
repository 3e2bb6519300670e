// Content that is out of sight: panels to unfold, and signs of what is not in the DOM at all.
const NOT_CONTENT = `nav, footer, aside, dialog, menu, header:not(main *, article *, section *),
  [role=navigation], [role=banner], [role=contentinfo], [role=complementary], [role=search], [role=toolbar],
  [role^=menu], [role$=dialog], [role=listbox], [role=combobox], [role=tooltip], [role=tree]`;
const MENU_WORDS = /(?<![a-z])(nav|search|share\b|social|log-?in|sign-?in)|menu|burger|modal|pop(up|over)/i;
const CONTROLS = `[aria-expanded=false]:not([aria-haspopup]:not([aria-haspopup=false]), input), [role=tab],
  [data-toggle=collapse], [data-bs-toggle=collapse]`;
// Without ARIA, only names tell a folded panel from a message that waits for its moment.
const TAB_PANELS = ".tab-pane, .tabcontent, .tab-content, .tabbed-block, .sd-tab-content";
const ACCORDION = "[class*=accordion i], [class*=faq i], [class*=collapsible i]";
const HEADINGS = "h1, h2, h3, h4, h5, h6, dt, [role=heading]";
const FOLD_SIGN = /[?？+▸▶►▼▾⌄]\s*$|^\s*[+▸▶►]/;
const MIN_CANVAS = 20_000; // Square pixels. A smaller one is an icon or a sparkline.
const TOOL_LABELS = /^\s*(share|sort|filters?|search|menu|cart|basket|toggle navigation)[\W\d]*$/i;
const MESSAGE_WORDS = /alert|error|success|thank|feedback|empty|result|loading|spinner/i;

// Accordions, tabs and "Show more".
class Folds {
  constructor() {
    this.panels = new Set(); // To be read although hidden.
    this.empty = new Set(); // The controls whose panels come only with a click.
    this.missed = false;
  }

  find(root) {
    const judged = new Map();
    const judge = (panel) => judged.get(panel) ?? judged.set(panel, this.judge(panel)).get(panel);
    const tabPanels = [...select(root, "[role=tabpanel]")].filter((panel) => !isMenu(panel));
    [...tabPanels, ...unmarkedPanels(root)].forEach(judge);
    const tabs = select(root, "[role=tab]").length;
    for (const control of select(root, CONTROLS)) {
      if (isMenu(control)) continue;
      const attribute = (name) => dom.getAttribute(control, name) || "", tab = attribute("role") === "tab";
      const pointer = attribute("data-bs-target") || attribute("data-target") || attribute("href");
      const ids = (attribute("aria-controls") || /^#(.+)/.exec(pointer)?.[1] || "").split(" ").filter(Boolean);
      // A tab that is a link leads to another page.
      if (attribute("aria-selected") === "true" || /^(?!#|javascript:)./.test(attribute("href"))) continue;
      const heading = dom.closest(control, HEADINGS);
      const next = !ids.length && !tab
        && (dom.nextElementSibling(control) || dom.nextElementSibling(heading || control));
      const panels = next ? [next].filter(isFolded) : ids.map((id) => byId(root, id)).filter(Boolean);
      const expected = ids.length || heading || (tab && tabPanels.length && tabPanels.length < tabs);
      const lacking = panels.length ? panels.map(judge).includes("empty")
        : expected && !(next && dom.textContent(next).trim());
      const picker = /dropdown|select|picker/i.test(attribute("class"))
        || TOOL_LABELS.test(dom.textContent(control));
      if (lacking && !picker && dom.textContent(control).trim()) this.empty.add(control);
    }
  }

  judge(panel) {
    if (isMenu(panel)) return "menu";
    const length = (node) => slottedText(node).replace(/\s+/g, "").length, size = length(panel);
    if (!size)
      return dom.querySelectorAll(panel, "img, svg, canvas, iframe, video, input").length ? "other" : "empty";
    const links = [...dom.querySelectorAll(panel, "a[href], button")];
    const linked = links.reduce((sum, link) => sum + length(link), 0);
    if (links.length > 1 && linked > size * 0.8 && dom.getAttribute(panel, "role") !== "tabpanel")
      return "menu";
    this.panels.add(panel);
    return "text";
  }

  meet(box) {
    if (this.missed || !(this.empty.has(box.node) || (box.level && asksForClick(box.node)))) return;
    this.missed = box.shown;
  }

  // An element that is not displayed, and that neither ARIA nor its name marks as a fold. It is read
  // if it follows a heading or a question that can be pressed. After any other control, we only say so.
  pass(element, mayRead = true) {
    const control = dom.previousElementSibling(element);
    if (!control || this.panels.has(element) || !dom.checkVisibility(control) || !dom.firstChild(element)) return;
    const pressed = pressableIn(control), label = pressed ? dom.textContent(control).trim() : "";
    if (!label || label.length > 200 || TOOL_LABELS.test(label) || isMenu(control) || !mayBePanel(element)) return;
    if (this.judge(element) !== "text") return;
    const isHeading = dom.matches(control, HEADINGS) || dom.querySelectorAll(control, HEADINGS).length > 0;
    if (mayRead && (isHeading || FOLD_SIGN.test(label) || dom.matches(control, "tr"))) return;
    this.panels.delete(element);
    this.missed ||= mayRead || isHeading || FOLD_SIGN.test(label);
  }

  passInvisible(box) {
    for (let hops = 0; hops < 4 && box.parent.node && !box.parent.shown; hops++) box = box.parent;
    if (!box.passed) this.pass(box.node, false);
    box.passed = true;
  }
}

// Is it, or the start of what it holds, pressed to do something on this page?
function pressableIn(element) {
  const link = dom.closest(element, "a[href]") ?? dom.querySelectorAll(element, "a[href]")[0];
  if (link) return /^(#$|#!|javascript:)/.test(dom.getAttribute(link, "href")) || !!dom.getAttribute(link, "onclick");
  const inner = dom.firstElementChild(element);
  return [element, inner].some((one) => one && !dom.matches(one, "form button:not([type=button]), select, input, :has(input)")
    && (dom.matches(one, "button, [onclick], [role=button]") || getComputedStyle(one).cursor === "pointer"));
}

function mayBePanel(element) {
  const { position } = getComputedStyle(element);
  const names = ["id", "class", "role"].map((name) => dom.getAttribute(element, name)).join();
  // What floats over the page is a menu or a tip, and a twin with the same words is for another screen.
  return position !== "absolute" && position !== "fixed" && !MESSAGE_WORDS.test(names) && !/mobile|desktop|tooltip|dropdown|print/i.test(names)
    && !dom.matches(element, "a, button, form, label, svg, select, :has(form, script)") && dom.textContent(element).trim().length > 10;
}

// A question that can be pressed, and has no answer in the page yet.
function asksForClick(heading) {
  if (!FOLD_SIGN.test(dom.textContent(heading).slice(0, 300)) || !pressableIn(heading) || isMenu(heading)) return false;
  let item = heading;
  for (let hops = 0; hops < 3 && !dom.nextElementSibling(item); hops++) item = dom.parentElement(item) ?? item;
  const next = dom.nextElementSibling(item);
  return !!next && dom.localName(next) === dom.localName(item) && dom.getAttribute(next, "class") === dom.getAttribute(item, "class")
    && !dom.closest(heading, "details") && dom.textContent(item).trim() === dom.textContent(heading).trim() && FOLD_SIGN.test(dom.textContent(next));
}

// A chart, a map or a grid. A canvas that is fixed behind the page, or marked as ornament, is none.
function isLargeCanvas(canvas) {
  const { width, height } = dom.getBoundingClientRect(canvas);
  if (width * height < MIN_CANVAS || Math.min(width, height) < 50) return false;
  if (dom.closest(canvas, "[aria-hidden=true]") || dom.matches(canvas, "[role=presentation], [role=none]")) return false;
  const { position, zIndex, pointerEvents } = getComputedStyle(canvas);
  return !(zIndex < 0 || (position === "fixed" && pointerEvents === "none"));
}

// Tabs, and what is hidden after an accordion's question, or just before "Read more".
function unmarkedPanels(root) {
  const hidden = (element) => element && !dom.checkVisibility(element)
    && !MESSAGE_WORDS.test(["id", "class", "role"].map((name) => dom.getAttribute(element, name)));
  const questions = [...select(root, `:is(${ACCORDION}), :is(${ACCORDION}) :is(h2, h3, h4, h5, dt)`)]
    .filter((control) => hidden(dom.nextElementSibling(control)) && !isMenu(control)
      && (dom.matches(control, "h2, h3, h4, h5, dt, button") || getComputedStyle(control).cursor === "pointer"));
  const rests = [...select(root, "button, a[href='#'], a[href^=javascript]")]
    .filter((control) => /^\W*(read|show|see) more\W*$/i.test(dom.textContent(control)) && !isMenu(control))
    .map(dom.previousElementSibling).filter(Boolean)
    .map((before) => (hidden(before) ? before : dom.lastElementChild(before))).filter(hidden);
  return [...select(root, TAB_PANELS), ...questions.map(dom.nextElementSibling), ...rests];
}

const isFolded = (element) =>
  !dom.checkVisibility(element, { visibilityProperty: true }) || !dom.clientHeight(element);
const isMenu = (element) => !!dom.closest(element, NOT_CONTENT) || (!dom.matches(element, "[role^=tab]")
  && MENU_WORDS.test(["id", "class", "aria-label", "aria-controls"]
    .map((name) => dom.getAttribute(element, name))));

// Does a list hold only the rows or the columns that are in view?
function isVirtual(box) {
  if (!box.node || box.text !== null || !box.size) return false;
  if (box.part === "table") {
    const declared = parseInt(box.attribute("aria-rowcount"));
    if (declared < 0 || (declared && declared > countRows(box.node))) return true;
    if (lacksColumns(box.node)) return true;
  }
  if (box.kids.length < 2) return false;
  const rows = box.kids.filter((kid) => kid.text === null && kid.size);
  if (rows.length < 2) return false;
  const declared = parseInt(rows[0].attribute("aria-setsize"));
  if ((declared < 0 || declared > rows.length) && !dom.closest(box.node, "nav, [role^=menu], [role=tablist]")) {
    // A set may be spread over several groups.
    const around = box.parent.node || box.node;
    if (declared < 0 || declared > dom.querySelectorAll(around, "[aria-setsize]").length) return true;
  }
  return rows.length > 2 && rows.filter((kid) => kid.name === rows[1].name).length > rows.length * 0.8
    && (box.lines > 1 ? [DOWN, ACROSS] : [ACROSS]).some((axis) => hasRoomForMore(box, axis) || hasRoomForFew(box, axis));
}

// A row with pinned columns is drawn in several pieces, which have one number.
function countRows(table) {
  const rows = [...dom.querySelectorAll(table, "tr, [role=row]")];
  return new Set(rows.map((row) => dom.getAttribute(row, "aria-rowindex") ?? row)).size;
}

function lacksColumns(table) {
  const declared = parseInt(dom.getAttribute(table, "aria-colcount"));
  if (!declared) return false;
  const widthOfRow = (row) => [...dom.querySelectorAll(row, "td, th, [role$=cell], [role$=header]")]
    .reduce((all, cell) => all + (cell.colSpan > 1 ? cell.colSpan : +dom.getAttribute(cell, "aria-colspan") || 1), 0);
  const indexes = new Set([...dom.querySelectorAll(table, "[aria-colindex]")].map((cell) => dom.getAttribute(cell, "aria-colindex")));
  const rows = [...dom.querySelectorAll(table, "tr, [role=row]")].slice(0, 20);
  return declared < 0 || declared > Math.max(indexes.size, ...rows.map(widthOfRow));
}

const DOWN = { start: "top", end: "bottom", whole: "scrollHeight", seen: "clientHeight", overflow: "overflowY", length: "height" };
const ACROSS = { start: "left", end: "right", whole: "scrollWidth", seen: "clientWidth", overflow: "overflowX", length: "width" };

// A windowed list keeps room for the rows that it leaves out, so that its scroll bar is right.
function hasRoomForMore(list, axis) {
  let extent;
  const large = new RegExp(`(${axis.length}|padding[\\w-]*|margin[\\w-]*): *\\d{4,}|e\\+\\d`);
  const sized = (box) => large.test(box.attribute("style"));
  for (let box = list, hops = 0; hops < 5 && box.node; box = box.parent, hops++) {
    if (box.name === "body" || box.name === "html") break;
    // Sideways, the list may be one row of many.
    if (axis === DOWN && (box.size > list.size * 1.5 + 50 || box.media > list.media + 3)) break;
    const length = dom[axis.whole](box.node);
    if (length < (axis === DOWN ? 400 : 600)) continue;
    const scrolls = length > dom[axis.seen](box.node) * 2 && /auto|scroll/.test(box.style[axis.overflow]);
    const spaced = axis === DOWN && length > 2000 && (sized(box) || box.kids.some((kid) => !kid.size && sized(kid)));
    if (!scrolls && !spaced) continue;
    // Sideways, all that the scrolling box holds counts: a short row may stand beside a long one.
    if (axis === ACROSS && box.measured) break;
    box.measured ||= axis === ACROSS;
    const items = axis === DOWN ? list.kids : leavesOf(box);
    if (extent === undefined) {
      const rects = items.filter((kid) => kid.node && kid.text === null && (kid.size || kid.media))
        .map((kid) => dom.getBoundingClientRect(kid.node));
      extent = rects.reduce((most, rect) => Math.max(most, rect[axis.end]), -Infinity)
        - rects.reduce((least, rect) => Math.min(least, rect[axis.start]), Infinity);
    }
    if (extent > 0 && length - extent > (scrolls ? Math.max(extent / 2, 300) : Math.max(extent * 2, 2000)))
      return true;
  }
  return false;
}

// A little room counts too, if a script has measured it out in a list that scrolls and whose rows are all one size.
function hasRoomForFew(list, axis) {
  const inPixels = new RegExp(`(^|[ ;])(${axis.length}|padding[\\w-]*):[^;]*\\d\\dpx`);
  const isSized = (box) => inPixels.test(box.attribute("style")), kids = list.kids.filter((kid) => kid.node && kid.text === null);
  const track = [list, list.parent].find((box) => box.size === list.size && !/auto|scroll/.test(box.style?.[axis.overflow])
    && (isSized(box) || box.kids.some((kid) => !kid.size && isSized(kid))));
  if (!track) return false;
  const scroller = [track.parent, track.parent.parent].find((box) => box?.node && /auto|scroll/.test(box.style[axis.overflow]));
  const length = dom.getBoundingClientRect(track.node)[axis.length];
  if (!scroller || length <= dom[axis.seen](scroller.node) + 1) return false;
  const rects = kids.map((kid) => dom.getBoundingClientRect(kid.node)), pitch = rects[kids.findLastIndex((kid) => kid.size)][axis.length];
  const isRow = (rect) => Math.abs(rect[axis.length] - pitch) < 2, rows = rects.filter(isRow);
  if (!pitch || kids.some((kid, at) => kid.size && !isRow(rects[at]))) return false;
  const starts = rows.map((rect) => rect[axis.start]).sort((a, b) => a - b), extent = starts.at(-1) - starts[0] + pitch;
  return extent > pitch * 2 && length - extent > pitch * 2.5;
}

// The boxes that hold words or pictures themselves.
function leavesOf(box) {
  const found = [];
  for (const stack = [box]; stack.length;) {
    const next = stack.pop();
    if (next.kids.some((kid) => kid.text?.trim()) || (next.media && !next.kids.length)) found.push(next);
    for (const kid of next.kids) stack.push(kid);
  }
  return found;
}
