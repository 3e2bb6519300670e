// Could a person see this text? The reader and a task's tree both ask here, and nowhere else.
//
// Text is seen if some of it is large enough, inside its clips, and different in colour from what is
// behind it after all that fades or covers it. What fails is tried again as it would be once revealed,
// and then as a label for screen readers. Where the paint cannot be known, the text is kept.
// The files of this folder share one scope, and use reader/dom.js, reader/unread.js and reader/generated.js.
const MIN_CONTRAST = 18; // Of 255, in the channel that differs most. #eee on white is just under it.
const MIN_FONT = 4.5; // Pixels.
const MIN_ADVANCE = 1.2; // Pixels a character. Less is a heap of letters.
const MAX_CUT = 40; // Characters that a clip may cut from the end of a text, and be forgiven.
const MAX_LINES = 12; // Of one text, that are looked at.
const MANY_TEXTS = 4;
const ICON = 64; // Pixels. The shapes in a smaller drawing are not looked at.
const REPLACED_CONTENT = setOf("img br input select svg g path");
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
  layers = new Map();
  texts = new Map(); // What is kept of each text node.
  places = new Map(); // The text nodes' layers, and their places in the page.
  counted = new Map();
  labels = new Map();

  // `frame` is what `frame()` gave in the frame around this one. `rootOf` gives an element's shadow root.
  // The reader has found the page's `folds` and `generated` already.
  constructor({ frame, rootOf, folds, generated }) {
    this.outer = frame ?? TOP_FRAME;
    this.roots = [document];
    this.palette = new Palette();
    this.reveals = new Reveals(() => (folds ??= this.findFolds()).panels);
    const root = fromDocument("documentElement"),
      body = fromDocument("body");
    if (!root) return;
    this.views = new Views(this.palette, this.reveals, this.outer);
    this.paints = new Paints(this.palette, this.views, this.outer.behind);
    this.paints.fillCanvas(this.layerOf(root), body && this.layerOf(body));
    if (!generated) (generated = new Generated()).survey(document);
    this.pseudos = generated;
    this.walk(root, rootOf);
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
    const parent = this.layerOf(element),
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
      (!indented && unspoken && this.isSeen(layer, lines, parent.end + 0.5)) ||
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
    const layer = this.layerOf(element),
      small = layer.laidOut && heightOf(layer.box) < 40 && element.naturalWidth !== 0;
    if (this.shows(element)) return this.label(element, text, small ? "name" : "description");
    const placeholder = layer.laidOut && thicknessOf(layer.box) < 2 && this.shows(flatParent(element));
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
    const layer = this.layerOf(element);
    return [this.views.now, this.views.later].some((when) =>
      this.showsBox(layer, when.call(this.views, layer), 2),
    );
  }

  // Could a person read what is in a field?
  showsField(element) {
    const layer = this.layerOf(element);
    return this.isSeen(layer, layer.laidOut ? [layer.box] : null, layer.end + 0.5);
  }

  hidesSomeOf(element) {
    const texts = Document.prototype.createTreeWalker.call(document, element, NodeFilter.SHOW_TEXT);
    while (texts.nextNode()) {
      const node = texts.currentNode;
      if (this.places.has(node) && this.text(node) !== withoutHiddenCharacters(node.data)) return true;
    }
    return false;
  }

  // What this page does to a frame in it.
  frame(owner) {
    const layer = this.layerOf(owner),
      view = this.views.later(layer);
    if (!this.showsBox(layer, view, MIN_WINDOW * 2) || view.blur > 3) return HIDDEN_FRAME;
    // Asked of its parent, since the frame itself is filed as a picture.
    const { behind } = this.paints.around(layer.parent, null, layer.index);
    const point = pointIn(layer.box),
      under = this.paints
        .at(view.place.space, point)
        .filter((other) => other !== layer && !other.holds(layer));
    const colours = stacked(
      [this.palette.parse(layer.style.backgroundColor)],
      [
        ...behind,
        ...stacked(
          under.flatMap((other) => this.paints.paintOf(other)),
          behind,
        ),
      ],
    );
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

  // Numbers all that is laid out, in order, and files what it paints.
  walk(root, rootOf) {
    let count = 0;
    const add = (layer) => {
      layer.index = layer.end = count++;
      this.paints.add(layer);
    };
    const addPseudo = (parent, which) => {
      const style =
        this.pseudos.mayDraw(parent.element) &&
        !REPLACED_CONTENT.has(parent.name) &&
        this.pseudos.styleOf(parent.element, which);
      if (style) add((parent[which] = new Layer(parent, parent.element, which, style)));
    };
    for (const stack = [[root, null]]; stack.length;) {
      const [node, parent] = stack.pop(),
        type = node && dom.nodeType(node);
      if (!node) {
        addPseudo(parent, "::after");
        parent.end = count - 1;
      } else if (type === 3 || type === 4) {
        if (node.data.trim()) this.places.set(node, [parent, count++]);
      } else if (type === 1) {
        const layer = this.layers.get(node) ?? new Layer(parent, node);
        this.layers.set(node, layer);
        if (!layer.laidOut) continue;
        add(layer);
        if (layer.name === "svg" && !dom.textContent(node).trim() && widthOf(layer.box) < ICON) continue;
        addPseudo(layer, "::before");
        const shadow = rootOf(node),
          assigned = layer.name === "slot" && node.assignedNodes?.();
        if (shadow) this.roots.push(shadow);
        if (shadow) this.pseudos.survey(shadow);
        const children = assigned?.length ? assigned : childNodes(shadow || node);
        stack.push([null, layer]);
        for (let at = children.length - 1; at >= 0; at--) stack.push([children[at], layer]);
      }
    }
  }

  findFolds() {
    const folds = new Folds();
    for (const root of this.roots) folds.find(root);
    return folds;
  }

  // The walk passes over what is not laid out, such as a folded panel.
  layerOf(element) {
    const missing = [];
    for (; element && !this.layers.has(element); element = flatParent(element)) missing.push(element);
    let layer = this.layers.get(element) ?? null;
    for (const next of missing.reverse()) this.layers.set(next, (layer = new Layer(layer, next)));
    return layer;
  }

  seenPart(node) {
    const { data } = node,
      [layer, index] = this.places.get(node) ?? [this.layerOf(flatParent(node)), 0];
    if (layer.name === "option") return fitsLabel(data, this.optionLimit(layer.element)) ? data : "";
    const { deferred } = this.views.now(layer);
    let lines = layer.laidOut ? linesOf(rangeOver(node)) : null;
    // A drawing may place each letter by itself.
    if (lines?.length > 1 && layer.element instanceof SVGElement)
      lines = [areaOf(rangeOver(node).getBoundingClientRect())];
    if (deferred && !lines?.some((line) => heightOf(line) > 0)) lines = null;
    if (lines && isHeaped(lines, data)) return this.asLabel(layer) ? data : "";
    if (!this.isSeen(this.inkedBy(layer, lines), lines, index)) return this.asLabel(layer) ? data : "";
    return lines && data.length > MAX_CUT ? this.uncutPart(node, layer, lines) : data;
  }

  // A ::first-line may give another colour to a text that is all on that line.
  inkedBy(layer, lines) {
    if (lines?.length !== 1 || layer.display === "inline") return layer;
    if (!(this.stylesFirstLine ??= mentionsFirstLine(this.roots))) return layer;
    const style = getComputedStyle(layer.element, "::first-line");
    if (style.color === layer.style.color || lines[0].top - layer.box.top > heightOf(lines[0])) return layer;
    return Object.assign(Object.create(layer), { ink: this.inkOf({ style, element: layer.element }) });
  }

  asLabel(layer) {
    const holder = layer.closest(isSpokenLayer, 5);
    if (!holder) return false;
    if (!this.labels.has(holder)) {
      const around = this.views.later(holder.parent);
      const inSight = around.opacity > 0.1 && thicknessOf(around.place.clip) >= MIN_WINDOW;
      this.labels.set(holder, inSight && isLabel(holder, (element) => this.layerOf(element)));
    }
    return this.labels.get(holder);
  }

  // A text that starts in sight may run out of its box.
  uncutPart(node, layer, lines) {
    const { data } = node,
      isPast = (line, { place: { clip } }) => line.top >= clip.bottom - 2 || line.left >= clip.right;
    const endsPast = (view) =>
      isPast(lines.at(-1), view) || lines.at(-1).right > view.place.clip.right + MAX_CUT * 5;
    if (!endsPast(this.views.now(layer)) || !endsPast(this.views.later(layer))) return data;
    let low = 0,
      high = data.length;
    while (high - low > 1) {
      const middle = (low + high) >> 1,
        range = rangeOver(node);
      range.setStart(node, middle);
      const [first] = linesOf(range);
      if (!first || isPast(first, layer.later)) high = middle;
      else low = middle;
    }
    const end = high + data.slice(high, high + 20).search(/\s|$/);
    return squeeze(data.slice(end)).length > MAX_CUT / 2 ? data.slice(0, end) : data;
  }

  // `lines` are the rectangles of a text, or null in a panel that is not laid out.
  isSeen(layer, lines, index) {
    const { views, reveals } = this;
    if (!lines) return this.isLegible(layer, views.later(layer), null, index);
    if (this.isLegible(layer, views.now(layer), lines, index)) return true;
    const later = views.later(layer),
      { color } = layer.style;
    if (this.isLegible(layer, later, lines, index)) return true;
    const recoloured = layer.closest(
      (one) =>
        one.style.color === color &&
        !one.isPage &&
        (reveals.may(one, "ink") || (this.paints.paintOf(one).length > 0 && reveals.may(one, "background"))),
      3,
    );
    return (
      !!recoloured &&
      layer.ink.size >= MIN_FONT &&
      lines.some((line) => this.showsArea(layer, later, line, MIN_FONT / 2))
    );
  }

  isLegible(layer, view, lines, index) {
    const ink = (layer.ink ??= this.inkOf(layer));
    if (ink.size * view.scale < MIN_FONT || view.blur > ink.size / 4 || view.opacity * 255 < MIN_CONTRAST)
      return false;
    if (!lines) return thicknessOf(view.place.clip) >= MIN_WINDOW && this.standsOut(layer, view, null, index);
    for (const line of lines) {
      const shown = overlap(line, view.place.clip);
      const enough =
        heightOf(shown) >= Math.min(heightOf(line) * 0.4, MIN_WINDOW) &&
        widthOf(shown) >= Math.min(widthOf(line) * 0.9, MIN_WINDOW);
      if (!enough || (line.left > innerWidth + FAR && !view.place.space.outer && layer.closest(isAdrift, 5)))
        continue;
      if ([0.5, 0.15, 0.85].some((across) => this.standsOut(layer, view, pointIn(shown, across), index)))
        return true;
    }
    return false;
  }

  // Does the ink differ from what is behind it, through all that fades and covers it?
  standsOut(layer, view, point, index) {
    const { palette, paints } = this,
      { behind, covers } = paints.around(layer, point, index);
    const strength = view.opacity * (view.changes ? 1 : this.clearness(covers, layer));
    const differs = (inks, colours) =>
      inks.some((ink) =>
        colours.some(
          (colour) =>
            strength *
              difference(palette.blended(palette.filtered(ink, view.filter), colour, view.blend), colour) >=
            MIN_CONTRAST,
        ),
      );
    if (differs(layer.ink.colours, behind)) return true;
    const inks = [...layer.ink.colours, ...this.outlinesOf(layer)];
    const perhaps = point
      ? paints.perhapsBehind(layer, point)
      : paints.perhapsBehindUnplaced(layer, (element) => this.layerOf(element));
    return (
      differs(inks, [...behind, ...stacked(perhaps, behind)]) ||
      (differs(inks, [WHITE, BLACK]) && this.lacksColours(layer))
    );
  }

  // Without its style sheet, a page has lost half of a pair of colours. That befalls many texts at once.
  lacksColours(layer) {
    if (!this.reveals.lacksSheet) return false;
    if (!this.blendingIn) {
      const blendsIn = (one) => {
        const [ink] = (one.ink ??= this.inkOf(one)).colours,
          { behind } = this.paints.around(one, pointIn(one.box), one.end + 0.5);
        return ink && isOpaque(ink) && behind.every((colour) => difference(ink, colour) < MIN_CONTRAST);
      };
      const holders = [...new Set([...this.places.values()].map(([one]) => one))];
      this.blendingIn = Map.groupBy(holders.filter(blendsIn), (one) => one.style.color);
    }
    return this.blendingIn.get(layer.style.color)?.length >= MANY_TEXTS;
  }

  clearness(covers, layer) {
    let clearness = 1;
    for (const cover of covers) {
      const through = this.paints.letsThrough(cover);
      if (through < 0.5 && !this.reveals.lifts(cover, layer)) clearness *= through;
    }
    return clearness;
  }

  showsBox(layer, view, least) {
    if (!layer.laidOut)
      return view.opacity * 255 >= MIN_CONTRAST && thicknessOf(view.place.clip) >= MIN_WINDOW;
    // A picture that is yet to load has no size, and nor has a link around what floats.
    const { box, element, name } = layer,
      lazy = name === "img" && dom.matches(element, "[data-src], [data-srcset], [data-lazy-src]");
    const unsized =
      name !== "iframe" &&
      view.scale > 0 &&
      (lazy ? thicknessOf(box) < least : thicknessOf(box) === 0 && !element.naturalWidth);
    if (!unsized) return this.showsArea(layer, view, box, least);
    return this.showsArea(
      layer,
      { ...view, place: view.own },
      area(box.left - 8, box.top - 8, box.left + 8, box.top + 8),
      least,
    );
  }

  showsArea(layer, view, box, least) {
    const shown = overlap(box, view.place.clip);
    if (view.opacity * 255 < MIN_CONTRAST || thicknessOf(shown) < least) return false;
    return (
      view.changes ||
      [0.5, 0.05, 0.95].some(
        (across) =>
          this.clearness(this.paints.around(layer, pointIn(shown, across), layer.end + 0.5).covers, layer) >
          0.1,
      )
    );
  }

  inkOf({ style, element }) {
    const { palette } = this,
      font = parseFloat(style.fontSize);
    const size = font < MIN_FONT ? font * element.currentCSSZoom : font;
    if (!(element instanceof SVGElement) || element instanceof SVGForeignObjectElement) {
      const masked = style.webkitTextSecurity !== "none";
      return { size, colours: masked ? [] : [palette.parse(style.webkitTextFillColor)] };
    }
    const colours = (paint, opacity) =>
      paint === "none" ? [] : paint.startsWith("url") ? ANY_COLOUR : [faded(palette.parse(paint), opacity)];
    const matrix = element.getScreenCTM?.();
    return {
      size: size * Math.max(matrix ? shrinkage(matrix) : 1, 1),
      colours: [...colours(style.fill, style.fillOpacity), ...colours(style.stroke, style.strokeOpacity)],
    };
  }

  // Letters of no colour may be drawn by a stroke, a sharp shadow, or a background that is cut to their shape.
  outlinesOf(layer) {
    const { palette } = this,
      { style } = layer,
      colours = [];
    if (parseFloat(style.webkitTextStrokeWidth) > 0) colours.push(palette.parse(style.webkitTextStrokeColor));
    for (const [, colour, x, y, blur] of style.textShadow.matchAll(
      /(\w+\([^()]*\)) (\S+)px (\S+)px (\S+)px/g,
    )) {
      const solid = layer.ink.colours[0]?.[3] > 0.5; // Then even a soft shadow shows its edges.
      if (Math.hypot(x, y) < 50 && (solid || blur < layer.ink.size / 4)) colours.push(palette.parse(colour));
    }
    const cut = layer.closest((one) => one.style.backgroundClip.includes("text"), 6)?.style;
    if (cut)
      colours.push(
        palette.parse(cut.backgroundColor),
        ...(cut.backgroundImage === "none" ? [] : palette.ofImage(cut.backgroundImage)),
      );
    return colours;
  }
}

const flatParent = (node) => dom.parentElement(node) ?? dom.parentNode(node)?.host ?? null;
// Asking each block for its first line is slow, and few pages style one.
const mentionsFirstLine = (roots) =>
  roots.some((root) =>
    [...select(root, "style")].some((sheet) => dom.textContent(sheet).includes("first-line")),
  );
const isAdrift = (layer) => isStranded(layer) || parseFloat(layer.style.textIndent) > FAR;

// The rectangles of a text's lines: the first few, and the last.
function linesOf(range) {
  const all = range.getClientRects(),
    { length } = all,
    lines = [];
  const step = Math.max(Math.ceil(length / MAX_LINES), 1);
  for (let at = 0; at < length - 1; at += step) lines.push(areaOf(all[at]));
  if (length) lines.push(areaOf(all[length - 1]));
  return lines;
}

// Is it drawn too thin or too short for its letters, whatever shrank it?
function isHeaped(lines, text) {
  if (!lines.some((line) => Math.max(widthOf(line), heightOf(line)) >= MIN_FONT && heightOf(line) >= 2))
    return true;
  if (lines.length > 1) return false;
  const length = Math.hypot(widthOf(lines[0]), heightOf(lines[0]));
  if (length >= text.length * MIN_ADVANCE && heightOf(lines[0]) >= MIN_FONT) return false;
  return heightOf(lines[0]) < MIN_FONT || length < text.replace(/[\s\p{M}\p{Cf}]/gu, "").length * MIN_ADVANCE;
}
