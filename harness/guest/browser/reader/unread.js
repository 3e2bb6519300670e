// Content that is out of sight: panels to unfold, and signs of what is not in the DOM at all.
const NOT_CONTENT = "nav, footer, aside, dialog, menu, header:not(main *, article *, section *), [role=navigation],"
  + "[role=banner], [role=contentinfo], [role=complementary], [role=search], [role=toolbar], [role^=menu],"
  + "[role$=dialog], [role=listbox], [role=combobox], [role=tooltip], [role^=tree]:not([role=treegrid])";
const MENU_WORDS = /nav|menu|dropdown|search|share|sharing|social|log-?in|sign-?in|burger|modal|pop(up|over)/i;
const CONTROLS = "[aria-expanded=false]:not([aria-haspopup]:not([aria-haspopup=false]), input), [role=tab]";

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
    tabPanels.forEach(judge);
    const tabs = select(root, "[role=tab]").length;
    for (const control of select(root, CONTROLS)) {
      if (isMenu(control)) continue;
      const attribute = (name) => dom.getAttribute(control, name) || "", tab = attribute("role") === "tab";
      const pointer = attribute("data-bs-target") || attribute("data-target") || attribute("href");
      const ids = (attribute("aria-controls") || /^#(.+)/.exec(pointer)?.[1] || "").split(" ").filter(Boolean);
      // A tab that is a link leads to another page.
      if (attribute("aria-selected") === "true" || /^(?!#|javascript:)./.test(attribute("href"))) continue;
      const heading = dom.closest(control, "h1, h2, h3, h4, h5, h6, dt, [role=heading]");
      const next = !ids.length && !tab && (dom.nextElementSibling(control) || dom.nextElementSibling(heading || control));
      const panels = next ? [next].filter(isFolded) : ids.map((id) => byId(root, id)).filter(Boolean);
      const expected = ids.length || heading || (tab && tabPanels.length && tabPanels.length < tabs);
      const lacking = panels.length ? panels.map(judge).includes("empty") : expected && !(next && dom.textContent(next).trim());
      if (lacking && dom.textContent(control).trim()) this.empty.add(control);
    }
  }

  judge(panel) {
    if (isMenu(panel)) return "menu";
    const length = (node) => dom.textContent(node).replace(/\s+/g, "").length, size = length(panel);
    if (!size) return dom.querySelectorAll(panel, "img, svg, canvas, iframe, video, input").length ? "other" : "empty";
    const links = [...dom.querySelectorAll(panel, "a[href], button")];
    const linked = links.reduce((sum, link) => sum + length(link), 0);
    if (links.length > 1 && linked > size * 0.8 && dom.getAttribute(panel, "role") !== "tabpanel") return "menu";
    this.panels.add(panel);
    return "text";
  }

  meet(box) { this.missed ||= this.empty.has(box.node) && box.shown; }
}

const isFolded = (element) => !dom.checkVisibility(element, { visibilityProperty: true }) || !dom.clientHeight(element);
const isMenu = (element) => !!dom.closest(element, NOT_CONTENT) || (!dom.matches(element, "[role^=tab]")
  && MENU_WORDS.test(["id", "class", "aria-label", "aria-controls"].map((name) => dom.getAttribute(element, name))));

// Does a list hold only the rows that are in view?
function isVirtual(box) {
  if (!box.node || box.text !== null || !box.size) return false;
  if (box.part === "table") {
    const declared = parseInt(box.attribute("aria-rowcount"));
    if (declared < 0 || declared > dom.querySelectorAll(box.node, "tr, [role=row]").length) return true;
  }
  if (box.kids.length < 2 || box.lines < 2) return false;
  const rows = box.kids.filter((kid) => kid.text === null && kid.size);
  if (rows.length < 2) return false;
  const declared = parseInt(rows[0].attribute("aria-setsize"));
  if ((declared < 0 || declared > rows.length) && !dom.closest(box.node, "nav, [role^=menu], [role=tablist]")) {
    // A set may be spread over several groups.
    const around = box.parent.node || box.node;
    if (declared < 0 || declared > dom.querySelectorAll(around, "[aria-setsize]").length) return true;
  }
  return rows.length > 2 && rows.filter((kid) => kid.name === rows[1].name).length > rows.length * 0.8
    && hasRoomForMore(box);
}

// A windowed list keeps room for the rows that it leaves out, so that its scroll bar is right.
function hasRoomForMore(list) {
  let extent;
  const sized = (box) => /(height|padding[\w-]*|margin[\w-]*): *\d{4,}|e\+\d/.test(box.attribute("style"));
  for (let box = list, hops = 0; hops < 5 && box.node && !/^(body|html)$/.test(box.name); box = box.parent, hops++) {
    if (box.size > list.size * 1.5 + 50 || box.media > list.media + 3) break;
    const height = dom.scrollHeight(box.node);
    if (height < 400) continue;
    const scrolls = height > dom.clientHeight(box.node) * 2 && /auto|scroll/.test(box.style.overflowY);
    if (!scrolls && !(height > 2000 && (sized(box) || box.kids.some((kid) => !kid.size && sized(kid))))) continue;
    if (extent === undefined) {
      const rects = list.kids.filter((kid) => kid.node && kid.text === null && (kid.size || kid.media))
        .map((kid) => dom.getBoundingClientRect(kid.node));
      extent = rects.reduce((most, { bottom }) => Math.max(most, bottom), -Infinity)
        - rects.reduce((least, { top }) => Math.min(least, top), Infinity);
    }
    if (extent && height - extent > (scrolls ? Math.max(extent / 2, 300) : Math.max(extent * 2, 2000))) return true;
  }
  return false;
}

const HOSTS = setOf("article aside blockquote body div footer h1 h2 h3 h4 h5 h6 header main nav p section span");
const MAX_SUSPECTS = 100;

// The elements that may have a closed shadow root, likeliest first. Only DevTools can tell.
function mayHideRoot() {
  const likely = [], possible = [];
  for (const roots = [document]; roots.length;) {
    const all = select(roots.pop(), "*");
    for (let at = 0; at < all.length; at++) {
      const element = all[at], name = dom.localName(element), custom = name.includes("-");
      if (!custom && !HOSTS.has(name)) continue;
      if (dom.shadowRoot(element)) roots.push(dom.shadowRoot(element));
      else if (showsMore(element, name)) (custom ? likely : possible).push(element);
      else if (custom && dom.matches(element, ":defined") && dom.checkVisibility(element)) possible.push(element);
    }
  }
  return [...likely, ...possible].slice(0, MAX_SUSPECTS);
}

// Does it take room that its children do not account for?
function showsMore(element, name) {
  // Words in spans are most of a large page, and measuring them all would cost more than reading it.
  if (name === "span" && dom.firstChild(element)) return false;
  const outer = dom.getBoundingClientRect(element);
  if (outer.height < 8 || outer.width < 4) return false;
  const inner = rangeOver(element).getBoundingClientRect();
  if (inner.height && outer.height - inner.height < 12) return false;
  const style = getComputedStyle(element), around = (side) => pixels(style[`padding${side}`]) + pixels(style[`border${side}Width`]);
  const room = outer.height - around("Top") - around("Bottom");
  if (room < 8) return false;
  if (!inner.height) return style.backgroundImage === "none" && getComputedStyle(element, "::before").content === "none";
  return room - inner.height >= 12 + Math.max(pixels(style.lineHeight) - pixels(style.fontSize), 0)
    && !laysOut(style) && !laysOut(getComputedStyle(dom.parentElement(element) || element));
}
