// Could a person see this text? The reader and a task's tree both ask here, and nowhere else.
//
// Text is kept if it is legible now, or would be once revealed, or is a label for screen readers.
// The files of this folder share one scope, and use reader/dom.js, reader/unread.js and reader/generated.js.
const TOP_FRAME = { opacity: 1, scale: 1, deferred: false, behind: [WHITE] };
const HIDDEN_FRAME = { ...TOP_FRAME, opacity: 0 };

// For `hidden_text="keep"`.
const ALL_SEEN = {
  hiddenChars: 0,
  text: (node) => node.data,
  generated: (element, which, text) => text,
  label: (element, text) => text,
  description: (element, text) => text,
  characters: (text) => text,
  option: (element, text) => text,
  shows: () => true,
  showsField: () => true,
  hidesSomeOf: () => false,
  frame: () => null,
};

class Sight {
  hiddenChars = 0;
  texts = new Map(); // What is kept of each text node.
  counted = new Map(); // For each element, the names of it that have been counted.
  labels = new Map(); // For each layer that is out of sight, whether it holds a label.

  // `frame` is what `frame()` gave in the frame around this one. The rest is for the Scene.
  constructor({ frame, ...page }) {
    this.outer = frame ?? TOP_FRAME;
    this.scene = new Scene(this.outer, page);
    this.legibility = new Legibility(this.scene);
  }

  // What is kept of a text node.
  text(node) {
    if (!/\S/.test(node.data)) return this.characters(node.data);
    if (!this.texts.has(node)) {
      const seen = this.seenPart(node);
      if (seen !== node.data) this.leaveOut(node.data.slice(seen.length));
      this.texts.set(node, this.characters(seen));
    }
    return this.texts.get(node);
  }

  // What is kept of the text of a ::before, an ::after or a ::marker.
  generated(element, which, text) {
    if (!text.trim()) return text;
    const parent = this.scene.layerOf(element),
      layer = parent[which] ?? new Layer(parent, element, which);
    if (layer.index < 0) layer.index = layer.end = parent.index;
    const { box } = layer,
      empty = thicknessOf(box) < MIN_WINDOW;
    const lines = !layer.laidOut
      ? null
      : [empty ? area(box.left, box.top, box.left + 16, box.top + 16) : box];
    const indented = parseFloat(layer.style.textIndent) < -999;
    const unspoken = !/" \/ "|\) \/ "/.test(layer.style.content) || fitsLabel(text, "name");
    const kept =
      (!indented && unspoken && this.legibility.isSeen(layer, lines, parent.end + 0.5)) ||
      (this.outer.opacity > 0 && isSpokenLayer(layer) && fitsLabel(text, "word"));
    return this.once(element, which + text, text, kept);
  }

  // What is kept of a name or a description that is not drawn. `kind` is a key of LABEL_LIMITS.
  label(element, text, kind) {
    return (
      text &&
      this.once(element, text, text, this.outer.opacity > 0 && fitsLabel(withoutHiddenCharacters(text), kind))
    );
  }

  // A picture that nobody sees needs no description, and an icon needs little.
  description(element, text) {
    if (!text) return text;
    const layer = this.scene.layerOf(element),
      small = layer.laidOut && heightOf(layer.box) < 40 && element.naturalWidth !== 0;
    if (this.shows(element)) return this.label(element, text, small ? "name" : "description");
    const placeholder =
      layer.laidOut && thicknessOf(layer.box) < 2 && this.shows(flatParent(element) ?? element);
    return this.label(element, text, placeholder ? "word" : "none");
  }

  // An option is drawn only in its open list. A list that a drawing stands in for is not seen itself.
  option(element, text) {
    return this.label(element, text, this.optionLimit(element));
  }

  optionLimit(element) {
    return this.shows(dom.closest(element, "select") ?? element) ? "description" : "label";
  }

  // For a control's own words, which have been counted as hidden already.
  briefly(text) {
    return this.outer.opacity > 0 && fitsLabel(text, "word") ? text : "";
  }

  characters(text) {
    const kept = withoutHiddenCharacters(text);
    if (kept !== text) this.hiddenChars += countCharacters(text) - countCharacters(kept);
    return kept;
  }

  // Could a person see an element's box, such as a picture's?
  shows(element) {
    const layer = this.scene.layerOf(element);
    return (
      this.legibility.showsBox(layer, this.scene.views.now(layer), 2) ||
      this.legibility.showsBox(layer, this.scene.views.later(layer), 2)
    );
  }

  // Could a person read what is in a field?
  showsField(element) {
    const layer = this.scene.layerOf(element);
    return this.legibility.isSeen(layer, layer.laidOut ? [layer.box] : null, layer.end + 0.5);
  }

  hidesSomeOf(element) {
    const texts = Document.prototype.createTreeWalker.call(document, element, NodeFilter.SHOW_TEXT);
    while (texts.nextNode()) {
      const node = texts.currentNode;
      if (this.scene.places.has(node) && this.text(node) !== withoutHiddenCharacters(node.data)) return true;
    }
    return false;
  }

  // What this page does to a frame in it.
  frame(owner) {
    const layer = this.scene.layerOf(owner),
      view = this.scene.views.later(layer);
    if (!this.legibility.showsBox(layer, view, MIN_WINDOW * 2) || view.blur > 3) return HIDDEN_FRAME;
    // Asked of its parent, since the frame itself is filed as a picture.
    const { behind } = this.scene.paints.around(layer.parent, null, layer.index);
    const point = pointIn(layer.box),
      under = this.scene.paints
        .at(view.place.space, point)
        .filter((other) => other !== layer && !other.holds(layer));
    const perhaps = under.flatMap((other) => this.scene.paints.paintOf(other));
    const own = this.scene.palette.parse(layer.style.backgroundColor);
    const colours = stacked([own], [...behind, ...stacked(perhaps, behind)]);
    return { opacity: view.opacity, scale: view.scale, deferred: view.deferred, behind: colours };
  }

  leaveOut(text) {
    this.hiddenChars += countCharacters(squeeze(text));
  }

  // A tree asks for one name many times, and it is counted once.
  once(element, key, text, kept) {
    if (!this.counted.has(element)) this.counted.set(element, new Set());
    const counted = this.counted.get(element),
      first = !counted.has(key);
    counted.add(key);
    if (first && !kept) this.leaveOut(text);
    return !kept ? "" : first ? this.characters(text) : withoutHiddenCharacters(text);
  }

  seenPart(node) {
    const { data } = node,
      [layer, index] = this.scene.places.get(node) ?? [this.scene.layerOf(flatParent(node)), 0];
    if (layer.name === "option") return fitsLabel(data, this.optionLimit(layer.element)) ? data : "";
    const { deferred } = this.scene.views.now(layer);
    let lines = layer.laidOut ? linesOf(rangeOver(node)) : null;
    if (deferred && !lines?.some((line) => heightOf(line) > 0)) lines = null;
    if (lines && isHeaped(lines, data)) return this.asLabel(layer) ? data : "";
    if (!this.legibility.isSeen(this.legibility.inkedBy(layer, lines), lines, index))
      return this.asLabel(layer) ? data : "";
    return lines && data.length > MAX_CUT ? this.legibility.uncutPart(node, layer, lines) : data;
  }

  asLabel(layer) {
    const holder = layer.closest(isSpokenLayer, 5);
    if (!holder) return false;
    if (!this.labels.has(holder)) {
      const around = this.scene.views.later(holder.parent);
      const inSight = around.opacity > 0.1 && thicknessOf(around.place.clip) >= MIN_WINDOW;
      this.labels.set(holder, inSight && isLabel(holder, (element) => this.scene.layerOf(element)));
    }
    return this.labels.get(holder);
  }
}
