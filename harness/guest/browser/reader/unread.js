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
      const heading = dom.closest(control, "h1, h2, h3, h4, h5, h6, dt, [role=heading]");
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
    const length = (node) => dom.textContent(node).replace(/\s+/g, "").length, size = length(panel);
    if (!size)
      return dom.querySelectorAll(panel, "img, svg, canvas, iframe, video, input").length ? "other" : "empty";
    const links = [...dom.querySelectorAll(panel, "a[href], button")];
    const linked = links.reduce((sum, link) => sum + length(link), 0);
    if (links.length > 1 && linked > size * 0.8 && dom.getAttribute(panel, "role") !== "tabpanel")
      return "menu";
    this.panels.add(panel);
    return "text";
  }

  meet(box) { this.missed ||= this.empty.has(box.node) && box.shown; }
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
  for (let box = list, hops = 0; hops < 5 && box.node; box = box.parent, hops++) {
    if (box.name === "body" || box.name === "html") break;
    if (box.size > list.size * 1.5 + 50 || box.media > list.media + 3) break;
    const height = dom.scrollHeight(box.node);
    if (height < 400) continue;
    const scrolls = height > dom.clientHeight(box.node) * 2 && /auto|scroll/.test(box.style.overflowY);
    const spaced = height > 2000 && (sized(box) || box.kids.some((kid) => !kid.size && sized(kid)));
    if (!scrolls && !spaced) continue;
    if (extent === undefined) {
      const rects = list.kids.filter((kid) => kid.node && kid.text === null && (kid.size || kid.media))
        .map((kid) => dom.getBoundingClientRect(kid.node));
      extent = rects.reduce((most, { bottom }) => Math.max(most, bottom), -Infinity)
        - rects.reduce((least, { top }) => Math.min(least, top), Infinity);
    }
    if (extent && height - extent > (scrolls ? Math.max(extent / 2, 300) : Math.max(extent * 2, 2000)))
      return true;
  }
  return false;
}
