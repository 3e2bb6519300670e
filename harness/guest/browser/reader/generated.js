// Text that CSS draws: ::before, ::after and the numbers of lists, with the counters behind them.
const CONTENT_TOKEN = /"((?:[^"\\]|\\[^])*)"|([\w-]+)\(((?:"(?:[^"\\]|\\[^])*"|[^)"])*)\)|[\w-]+|\//g;
const ICON_FONT = /icon|awesome|glyph|symbols|dingbat|icomoon|fontello/i;
const BULLETS = /^(none|disc|circle|square|disclosure-)/;
const NUMBERED = /decimal|roman|alpha|latin|greek/;
const LISTS = setOf("ol ul menu");
const MAX_RULES = 3000;

const unescapeCss = (text) => text.replace(/\\(?:([\da-f]{1,6}) ?|([^]))/gi,
  (_, hex, character) => character ?? String.fromCodePoint(Math.min(parseInt(hex, 16), 0x10ffff)));

class Generated {
  constructor() {
    this.drawers = new Set(); // The elements that a rule may give a ::before or ::after. Null for all.
    this.styles = { "::before": new Map(), "::after": new Map() };
    this.counted = false;
    this.counters = new Map();
    this.quotes = 0;
  }

  // Asking each element for its pseudo-elements doubles the time, so ask the style sheets first.
  survey(root) {
    if (root !== document) this.drawers = null;
    if (!this.drawers) return;
    const selectors = ["q"], lists = [...fromDocument("styleSheets"), ...fromDocument("adoptedStyleSheets")];
    try {
      for (let seen = 0; lists.length;) {
        const list = lists.pop(), rules = list.cssRules;
        if ((seen += rules.length) > MAX_RULES) throw new RangeError("It is quicker to ask the elements.");
        for (const rule of rules) {
          if (rule.styleSheet || rule.cssRules?.length) lists.push(rule.styleSheet || rule);
          if (!/::(before|after)/.test(rule.selectorText)) continue;
          if (/&|:scope/.test(rule.selectorText)) throw new RangeError("It depends on an outer rule.");
          selectors.push(rule.selectorText.replace(/(^|[\s>+~])?::(?:before|after)/g,
            (_, start) => (start === undefined ? "" : start + "*")));
        }
      }
      this.drawers = new Set(select(document, selectors.join()));
    } catch {
      this.drawers = null; // Another origin's sheet cannot be read either.
    }
  }

  mayDraw(element) { return !this.drawers || this.drawers.has(element); }

  // The style of a ::before or an ::after, or null if there is none. It is costly, so it is asked for once.
  styleOf(element, which) {
    const known = this.styles[which];
    if (!known.has(element)) {
      const style = getComputedStyle(element, which), { content } = style;
      known.set(element, content === "none" || content === "normal" || !content || style.display === "none" ? null : style);
    }
    return known.get(element);
  }

  add(tree, parent, which) {
    const style = this.styleOf(parent.node, which);
    if (!style) return;
    const box = tree.add(parent, null, which, style), { content } = style;
    if (content === '""') return; // It may still count.
    // A tooltip waits at no opacity, and an icon font draws pictures for letters.
    if (!box.shown || style.opacity === "0" || ICON_FONT.test(style.fontFamily.split(",")[0])) return;
    place(box, style.display);
    if (box.breaks && (laysOut(parent) || style.float !== "none" || style.position === "absolute"))
      Object.assign(box, { breaks: 0, spaced: true });
    const leaf = tree.leaf(box, "");
    leaf.spaces = style.whiteSpaceCollapse;
    leaf.content = content;
    if (tree.reached && /^"\w/.test(content)) tree.anchor ||= leaf;
    this.counted ||= content.includes("counter");
  }

  // One pass in reading order, which gives each ::before and ::after its text and each item its marker.
  number(boxes) {
    const items = boxes.filter((box) => box.node && box.display.includes("list-item"));
    for (const item of items) {
      item.drawn = getComputedStyle(item.node, "::marker").content;
      this.counted ||= item.drawn.includes("counter");
    }
    for (const box of boxes) {
      if (box.content) {
        box.text = this.text(box.content, box);
        box.size = box.text.trim().length;
        // A line number must not run into its line, nor change how far it is indented.
        if (box.code && box.parent.name === "::before" && /^\d+$/.test(box.text)) box.text += " ";
      } else if (box.style) {
        const item = box.drawn !== undefined, list = LISTS.has(box.name);
        if (this.counted || item || list) this.count(box, item, list);
        if (item) this.mark(box);
      }
    }
  }

  // The counters of one name that are in scope at a box, outermost first.
  scope(name, box) {
    if (!this.counters.has(name)) this.counters.set(name, []);
    const nested = this.counters.get(name);
    while (nested.length && nested.at(-1).end < box.index) nested.pop();
    return nested;
  }

  reset(name, box, value) {
    const nested = this.scope(name, box);
    if (nested.at(-1)?.parent === box.parent) nested.pop();
    // It reaches the following siblings too, unless they have an outer one.
    const { end } = nested.length || name === "list-item" && LISTS.has(box.name) ? box : box.parent;
    nested.push({ value, step: 1, parent: box.parent, end });
    return nested.at(-1);
  }

  count(box, item, list) {
    const pairs = (text) => [...text.matchAll(/(\S+) (-?\d+)/g)].map(([, name, value]) => [name, +value]);
    const counter = (name) => this.scope(name, box).at(-1) || this.reset(name, box, 0);
    const { counterReset, counterIncrement, counterSet } = box.style;
    if (list) {
      const reversed = box.name === "ol" && box.attribute("reversed") !== null, step = reversed ? -1 : 1;
      const start = parseInt(box.name === "ol" && box.attribute("start"));
      const first = Number.isNaN(start) ? (reversed ? itemsIn(box) : 1) : start;
      this.reset("list-item", box, first - step).step = step;
    }
    for (const [name, value] of pairs(counterReset)) // Chromium's own markers take no notice of a reset.
      if (name !== "list-item" || this.counted) this.reset(name, box, value);
    for (const [name, value] of pairs(counterIncrement)) counter(name).value += value;
    if (item) {
      const own = counter("list-item"), value = parseInt(box.name === "li" && box.attribute("value"));
      if (!counterIncrement.includes("list-item")) own.value += own.step;
      if (!Number.isNaN(value)) own.value = value;
    }
    for (const [name, value] of pairs(counterSet)) counter(name).value = value;
  }

  mark(box) {
    const type = box.style.listStyleType, list = this.scope("list-item", box).at(-1);
    if (!box.shown) return;
    if (box.drawn !== "normal") box.marker = this.text(box.drawn, box).trim();
    else if (type[0] === '"') box.marker = this.text(type, box).trim();
    else if (box.parent.name === "ol" ? !BULLETS.test(type) : NUMBERED.test(type))
      box.marker = numeral(list.value, type) + ".";
    if (/^[•◦▪·‣–-]$/.test(box.marker)) box.marker = "";
    list.skips ||= list.last !== undefined && list.value !== list.last + 1;
    list.last = list.value;
    box.list = list;
  }

  text(content, box) {
    let text = "", shown = null;
    for (const [token, string, call, inside] of content.matchAll(CONTENT_TOKEN)) {
      if (string !== undefined) text += unescapeCss(string);
      else if (token === "/") [shown, text] = [text, ""]; // What follows is its alternative text.
      else if (token === "open-quote") text += this.quotes++ ? "‘" : "“";
      else if (token === "close-quote" && this.quotes) text += --this.quotes ? "’" : "”";
      else if (call === "counter" || call === "counters") {
        const [, name, joint, type] = /^([^,]*)(?:, "(.*)")?(?:, (.*))?$/s.exec(inside);
        const values = this.scope(name, box).slice(call === "counter" ? -1 : -20).map(({ value }) => value);
        text += (values.length ? values : [0]).map((n) => numeral(n, type)).join(unescapeCss(joint || ""));
      }
    }
    const clean = (raw) => raw.replace(/[\p{Co}\u200b\ufeff]/gu, "");
    if (shown === null) return clean(text);
    return /[\p{L}\d]/u.test(shown) ? clean(shown) : text && `[${text}]`;
  }
}

function itemsIn(list) {
  let count = 0;
  for (const stack = [...list.kids]; stack.length;) {
    const box = stack.pop();
    if (box.drawn !== undefined) count++;
    if (!LISTS.has(box.name)) for (const kid of box.kids) stack.push(kid);
  }
  return count;
}

const ROMAN = Object.entries(
  { m: 1000, cm: 900, d: 500, cd: 400, c: 100, xc: 90, l: 50, xl: 40, x: 10, ix: 9, v: 5, iv: 4, i: 1 });

// A style that is not known here, such as Hebrew, gives the same number in digits.
function numeral(value, type = "decimal") {
  if (BULLETS.test(type)) return "";
  if (type === "decimal-leading-zero") return String(value).padStart(2, "0");
  let text = "";
  if (type.endsWith("-roman") && value < 4000) {
    for (const [letters, worth] of ROMAN) for (; value >= worth; value -= worth) text += letters;
  } else if (/-(alpha|latin|greek)$/.test(type) && value < 2 ** 31) {
    const letters = type.endsWith("greek") ? "αβγδεζηθικλμνξοπρστυφχψω" : "abcdefghijklmnopqrstuvwxyz";
    for (; value > 0; value = Math.floor((value - 1) / letters.length))
      text = letters[(value - 1) % letters.length] + text;
  }
  return (type.startsWith("upper") ? text.toUpperCase() : text) || String(value);
}
