// A layer is an element or a pseudo-element, with its box and those of its styles that can hide things.
class Layer {
  constructor(parent, element, which = "", style = getComputedStyle(element, which || null)) {
    this.parent = parent;
    this.element = element;
    this.which = which;
    this.style = style;
    this.display = this.style.display;
    this.name = which || dom.localName(element);
    this.laidOut = this.display !== "none" && parent?.laidOut !== false;
    this.index = this.end = -1; // Its place in the page, and its last descendant's.
    this.now = this.later = this.order = this.paint = this.ink = this.cachedEffects = this.cachedBox = null;
  }

  holds(other) {
    return this.index <= other.index && other.index <= this.end;
  }
  get effects() {
    return (this.cachedEffects ??= effectsOf(this));
  }
  get box() {
    return (this.cachedBox ??= this.which
      ? pseudoBox(this)
      : areaOf(dom.getBoundingClientRect(this.element)));
  }
  get isItem() {
    return /flex|grid/.test(this.parent?.display);
  }
  get isPage() {
    return !this.parent || this.name === "body";
  }

  // The first of this layer and its nearest ancestors that passes a test.
  closest(test, most = 30) {
    for (let layer = this; layer && most--; layer = layer.parent) if (test(layer)) return layer;
    return null;
  }

  // Fills in `key` for this layer and its ancestors, from the top down.
  derive(key, work) {
    if (this[key]) return this[key];
    const missing = [];
    for (let layer = this; layer && !layer[key]; layer = layer.parent) missing.push(layer);
    for (const layer of missing.reverse()) layer[key] = work(layer, layer.parent?.[key]);
    return this[key];
  }
}

const NO_EFFECTS = {
  position: "static",
  opacity: 1,
  filter: "",
  mask: "",
  blend: "",
  clipPath: "",
  clip: "",
  overflow: "",
  matrix: null,
  skipped: false,
  floats: false,
  z: NaN,
  onTop: false,
};

const unless = (usual, value) => (value === usual ? "" : value);

function effectsOf({ style, display, element, which, name, isItem }) {
  if (display === "contents") return NO_EFFECTS;
  const { position } = style;
  const floats = position === "absolute" || position === "fixed",
    boxed = display !== "inline" || PICTURES.has(name) || element instanceof SVGElement;
  const skipped = boxed && style.contentVisibility !== "visible";
  let overflow = boxed && !display.startsWith("table-row") ? unless("visible", style.overflow) : "";
  if (boxed && !overflow && /paint|strict|content/.test(style.contain)) overflow = "clip";
  const effects = {
    position,
    floats,
    overflow,
    skipped,
    onTop: floats && !which && dom.matches(element, ":modal, :popover-open"), // Whatever its ancestors do.
    z: position !== "static" || isItem ? parseInt(style.zIndex) : NaN,
    opacity: +style.opacity,
    filter: unless("none", style.filter),
    mask: unless("none", style.maskImage),
    blend: unless("normal", style.mixBlendMode),
    clipPath: unless("none", style.clipPath),
    clip: floats ? unless("auto", style.clip) : "",
    matrix: boxed || which ? matrixOf(style) : null,
  };
  const { z, opacity, filter, mask, blend, clipPath, matrix } = effects;
  const any =
    position !== "static" ||
    overflow ||
    skipped ||
    !Number.isNaN(z) ||
    opacity < 1 ||
    filter ||
    mask ||
    blend ||
    clipPath ||
    matrix;
  return any ? effects : NO_EFFECTS;
}

function matrixOf({ transform, scale, translate }) {
  if (transform === "none" && scale === "none" && translate === "none") return null;
  const [across = 1, down = across] = scale === "none" ? [] : scale.split(" ").map(parseFloat);
  try {
    return new DOMMatrix(transform).scale(across, down);
  } catch {
    return new DOMMatrix(); // A percentage cannot be resolved where nothing is laid out.
  }
}

// How much a transform shrinks text, in the direction that it shrinks most.
function shrinkage({ a, b, c, d }) {
  return Math.abs(a * d - b * c) / (Math.max(Math.hypot(a, b), Math.hypot(c, d)) || 1);
}

// No script can measure a pseudo-element. One that is positioned has its place in its style.
function pseudoBox({ parent, style, effects }) {
  const { floats, position, matrix } = effects,
    px = (name) => parseFloat(style[name]) || 0;
  let { box } = parent.closest((layer) => layer.display !== "contents") ?? parent;
  if (floats) {
    const holder =
      position === "absolute" &&
      parent.closest(({ effects }) => effects.position !== "static" || effects.matrix);
    const origin = holder ? holder.box : position === "fixed" ? NOWHERE : area(-scrollX, -scrollY, 0, 0);
    const padding = (first, second) => (style.boxSizing === "border-box" ? 0 : px(first) + px(second));
    const left = origin.left + px("left") + px("marginLeft"),
      top = origin.top + px("top") + px("marginTop");
    box = area(
      left,
      top,
      left + px("width") + padding("paddingLeft", "paddingRight"),
      top + px("height") + padding("paddingTop", "paddingBottom"),
    );
  } else if (effects.overflow) {
    box = area(box.left, box.top, box.left + px("width"), box.top + px("height"));
  }
  const x =
    (matrix?.e ?? 0) +
    (position === "relative" ? px("left") : 0) +
    (floats ? 0 : Math.min(px("marginLeft"), 0));
  const y = (matrix?.f ?? 0) + (position === "relative" ? px("top") : 0);
  return area(box.left + x, box.top + y, box.right + x, box.bottom + y);
}
