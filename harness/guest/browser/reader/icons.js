// Marks for drawings that have no label and still say something: a tick in a table, a cross in a list.
// Equal drawings get equal marks, such as "icon 1, green", and different ones get different marks.
const TICK_NAME = /\b(?:fa|bi|ti|mdi|lucide|feather|\w*icon)-(?:(check|checkmark|tick)|x|xmark|times|close|cross)\b/;
const CONTROLS_AND_MENUS = `a, button, label, summary, nav, footer, [aria-haspopup], [aria-expanded],
  [role=button], [role=tab], [role^=menu], [role=combobox], [role=navigation], [role=toolbar]`;
const MAX_ICON = 64; // Pixels.
const MAX_STATES = 5; // More kinds than this in a list are ornaments, one for each item.
const HUES = [[15, "red"], [45, "orange"], [70, "yellow"], [170, "green"], [255, "blue"], [330, "purple"], [361, "red"]];

// Call it once hidden text is out, and before the totals are made.
function markIcons({ boxes }, sight) {
  const worded = new Uint8Array(boxes.length); // Whether a box holds any text.
  for (let at = boxes.length - 1; at > 0; at--) {
    const box = boxes[at];
    if (box.size || box.frames || worded[at]) worded[at] = worded[box.parent.index] = 1;
  }
  const marks = new Map(), lists = new Map();
  const mark = ({ box, look }) => {
    if (!sight.shows(box.node ?? box.parent.node)) return;
    const named = [box, box.parent].map((one) => TICK_NAME.exec(one.attribute("class"))).find(Boolean);
    if (!named && !marks.has(look)) marks.set(look, `icon ${marks.size + 1}${colourName(look)}`);
    const leaf = new Box(box, null, "value", null);
    leaf.text = wrapperLabel(box, worded, sight) || (named ? (named[1] ? "✓" : "✗") : marks.get(look));
    leaf.index = leaf.end = box.index;
    box.size += leaf.size = leaf.text.length;
  };
  for (let at = 1; at < boxes.length; at++) {
    const blank = boxes[at], row = blank.parent;
    if (worded[at] || blank.text !== null) continue;
    if (blank.part === "cell") {
      if (!isHeader(blank) || !dom.querySelectorAll(blank.node, "a, button").length) iconsIn(blank, boxes).forEach(mark);
    } else if (!worded[row.index] || blank.part || /^t(head|body|foot)$/.test(blank.name)) {
      continue;
    } else if (!blank.url && blank.name !== "button" && row.parent) {
      // In one grid, every item is a row of its own.
      const [list, item] = row.display.endsWith("grid") && row.kids.length > 5 ? [row, blank] : listAround(row, worded);
      if (!lists.has(list)) lists.set(list, []);
      lists.get(list).push({ item, blank });
    }
    at = blank.end;
  }
  for (const [list, blanks] of lists) statesIn(list, blanks, boxes, worded).forEach(mark);
}

// The nearest box with several items that have words, and the item that `row` is in.
function listAround(row, worded) {
  for (let hops = 0; hops < 3 && row.parent.parent; hops++, row = row.parent) {
    if ((row.parent.items ??= row.parent.kids.filter((kid) => worded[kid.index]).length) > 1) break;
  }
  return [row.parent, row];
}

// The icons of a list's items, if they tell those items apart. Bullets and ornaments do not.
function statesIn(list, blanks, boxes, worded) {
  if (blanks.length < 2 || !list.node || dom.closest(list.node, CONTROLS_AND_MENUS)) return [];
  const byItem = Map.groupBy(blanks, ({ item }) => item), first = blanks[0].item;
  const items = list.kids.filter((kid) => kid.name === first.name && (worded[kid.index] || byItem.has(kid)));
  const isRow = (item) => !isHeader(item) && !item.level && item.end - item.index < 60;
  if (byItem.size < items.length / 4 || ![...byItem.keys()].every((item) => item.name === first.name && isRow(item))) return [];
  const placeOf = (blank) => (blank.parent === list ? 0 : blank.parent.kids.filter((kid) => kid.style).indexOf(blank));
  const rows = items.map((item) => (byItem.get(item) ?? [])
    .filter(({ blank }) => !dom.closest(blank.node ?? blank.parent.node, CONTROLS_AND_MENUS))
    .flatMap(({ blank }) => iconsIn(blank, boxes).map((icon) => ({ ...icon, column: placeOf(blank) }))));
  const icons = rows.flat(), kinds = new Set(icons.map(({ look }) => look)).size;
  const patterns = new Set(rows.map((row) => row.map(({ column, look }) => column + look).join()));
  // One kind alone is a separator or a bullet, unless other rows keep its place empty.
  const repeats = kinds <= MAX_STATES && icons.length >= kinds * 1.5 && (kinds > 1 || icons.length < blanks.length);
  const yesOrNo = kinds <= 2 && icons.every(({ look }) => TICK_NAME.test(look) || /red|green/.test(colourName(look)));
  return icons.length > 1 && patterns.size > 1 && (repeats || yesOrNo) ? icons : [];
}

// The drawings in a box with no words, as {box, look}.
function iconsIn(blank, boxes) {
  const icons = [];
  for (let at = blank.index; at <= Math.min(blank.end, blank.index + 100); at++) {
    const box = boxes[at], look = box.style && box.shown && lookOf(box, box === blank && blank.part === "cell");
    if (look) icons.push({ box, look });
    if (look || box.name === "svg") at = box.end;
  }
  return icons;
}

// All that decides how a drawing looks, with its colours first, or "" if the box draws nothing.
function lookOf(box, isCell) {
  const { name, node, style } = box;
  if (REPLACED.has(name) && name !== "img" && name !== "svg") return "";
  if (TICK_NAME.test(box.attribute("class"))) return box.attribute("class"); // Its font may be missing.
  const { width, height } = node ? dom.getBoundingClientRect(node) : { width: pixels(style.width), height: pixels(style.height) };
  const small = Math.max(width, height) <= MAX_ICON, more = ` ${style.transform} ${style.opacity} ${style.filter}`;
  if (name === "svg") return small && width > 2 ? svgLook(node, more) : "";
  if (name === "img") { // One that was not fetched may have no size. A spacer is a pixel or two thick.
    const sides = width ? [width, height] : ["width", "height"].map((side) => +(box.attribute(side) ?? 16));
    return sides.every((side) => side > 2 && side <= MAX_ICON) && node.src ? node.src + more : "";
  }
  if (!node && /^(".+"|url)/s.test(style.content) && /[^\s"]/.test(style.content)) return `${style.color} ${style.content}${more}`;
  if (!small && !isCell) return "";
  if (style.maskImage !== "none") return `${style.backgroundColor} ${style.maskImage} ${style.maskPosition}${more}`;
  if (style.backgroundImage.includes("url(")) return `${style.backgroundImage} ${style.backgroundPosition}${more}`;
  if (isCell || Math.min(width, height) < 4 || box.kids.some((kid) => kid.style)) return "";
  // A dot, or a tick that is two borders turned.
  const edges = ["Bottom", "Right"].filter((side) => pixels(style[`border${side}Width`])).map((side) => style[`border${side}Color`]);
  const paints = [style.backgroundColor, ...edges].filter((colour) => colour !== "rgba(0, 0, 0, 0)");
  return paints.length ? `${paints} ${style.borderRadius} ${style.clipPath}${more}` : "";
}

function svgLook(svg, more) {
  const shapes = [...dom.querySelectorAll(svg, "path, circle, rect, line, polyline, polygon, ellipse, use, image")].slice(0, 20);
  const paints = shapes.map((shape) => getComputedStyle(shape)).map(({ stroke, fill }) => `${stroke} ${fill}`);
  const outlines = shapes.map((shape) => [...shape.attributes]
    .filter(({ name }) => !/^(id|class|data-|clip-path|mask)/.test(name)).map(({ value }) => value.slice(0, 500)));
  return shapes.length ? `${paints} ${outlines}${more}` : "";
}

// A drawing may be labelled on what holds it.
function wrapperLabel(box, worded, sight) {
  for (let outer = box, hops = 0; hops < 4 && !worded[outer.index]; outer = outer.parent, hops++) {
    const label = outer.attribute("aria-label") || outer.attribute("title");
    if (label) return sight.label(outer.node, label.replace(/\s+/g, " ").trim(), "word");
    if (outer.part) break;
  }
  return "";
}

// The first colour in a look that is not a grey, as ", green".
function colourName(look) {
  for (const [, ...channels] of look.matchAll(/rgba?\((\d+), (\d+), (\d+)/g)) {
    const [red, green, blue] = channels.map(Number);
    if (Math.max(red, green, blue) - Math.min(red, green, blue) < 50) continue;
    const hue = (Math.atan2(Math.sqrt(3) * (green - blue), 2 * red - green - blue) * 180 / Math.PI + 360) % 360;
    return ", " + HUES.find(([below]) => hue < below)[1];
  }
  return "";
}
