// Backgrounds, pictures and shapes: which of them are behind a point of text, and which are over it.
const PICTURES = setOf("img canvas video iframe embed object image use");
const SHAPES = setOf("rect circle ellipse path polygon");
const NO_BACKGROUND = "rgba(0, 0, 0, 0)";
const CELL = 256; // Pixels. Paints are filed by the squares of this size that they touch.
const MAX_CELLS = 64,
  MAX_IN_CELL = 200;
const PHOTO = 250_000; // Pixels. A larger picture is slow to decode, so it is looked at only if it covers text.
// Within one stacking context, the order of painting for what has no z-index.
const PHASE = { background: -Infinity, block: -0.6, inline: -0.3 };
const MAX_STACKING = 40;

// Returns {context, own, content}: lists of numbers that sort in the order of painting.
function paintOrder(layer) {
  return (
    layer.order ??
    layer.derive("order", (one, outer = { context: [], content: [] }) => {
      const { position, opacity, filter, mask, blend, clipPath, matrix, z } = one.effects,
        positioned = position !== "static";
      const stacks =
        !Number.isNaN(z) ||
        opacity < 1 ||
        filter ||
        mask ||
        blend ||
        clipPath ||
        matrix ||
        position === "fixed" ||
        position === "sticky" ||
        one.style.isolation === "isolate";
      if (one.effects.onTop) outer = { context: [Infinity], content: [Infinity] };
      const atomic = one.isItem || one.display.startsWith("inline-");
      if (outer.content.length > MAX_STACKING || !(stacks || positioned || atomic)) {
        const inline =
          one.display === "inline" || PICTURES.has(one.name) || one.element instanceof SVGElement;
        return { ...outer, own: [...outer.content, inline ? PHASE.inline : PHASE.block, one.index] };
      }
      const content =
        stacks || positioned
          ? [...outer.context, z || 0, one.index]
          : [...outer.content, PHASE.inline, one.index];
      return {
        context: stacks ? content : outer.context,
        own: [...content, stacks ? PHASE.background : PHASE.block, -1],
        content,
      };
    })
  );
}

function compareOrders(a, b) {
  for (let at = 0; at < a.length && at < b.length; at++) if (a[at] !== b[at]) return a[at] < b[at] ? -1 : 1;
  return a.length - b.length;
}

class Paints {
  cells = new Map();
  large = [];
  crowded = false; // Some paints were not filed.

  constructor(palette, views, behindFrame) {
    Object.assign(this, { palette, views, canvas: behindFrame });
  }

  // The background of <html>, or else of <body>, fills the whole frame.
  fillCanvas(root, body) {
    const scheme =
      root.style.colorScheme === "normal"
        ? (select(document, "meta[name=color-scheme]")[0]?.content ?? "")
        : root.style.colorScheme;
    if (scheme.includes("dark") && !scheme.includes("light")) this.canvas = [[18, 18, 18, 1]];
    this.filler = [root, body].find((layer) => layer && this.coloursOf(layer));
    const colours = this.filler ? stacked(this.coloursOf(this.filler), this.canvas) : this.canvas;
    this.canvas = colours.map((colour) => this.palette.filtered(colour, this.views.now(root).filter));
  }

  // Called for every layer that is laid out, so it asks little of those that paint nothing.
  add(layer) {
    const { style, name } = layer;
    const bare =
      !PICTURES.has(name) &&
      !SHAPES.has(name) &&
      style.backgroundColor === NO_BACKGROUND &&
      style.backgroundImage === "none";
    if (bare && !this.takeRim(layer)) return;
    if (layer === this.filler || style.visibility !== "visible" || (layer.which && !layer.effects.floats))
      return;
    const { box } = layer;
    if (thicknessOf(box) < 3) return;
    const cell = (pixels) => Math.floor(pixels / CELL);
    const [left, top, right, bottom] = [box.left, box.top, box.right, box.bottom].map(cell);
    if ((right - left + 1) * (bottom - top + 1) > MAX_CELLS) return this.file(this.large, layer);
    for (let x = left; x <= right; x++) {
      for (let y = top; y <= bottom; y++) {
        const key = y * 4096 + x,
          filed = this.cells.get(key);
        if (!filed) this.cells.set(key, [layer]);
        else this.file(filed, layer);
      }
    }
  }

  // An empty box can be a patch of colour by its border, its outline or its shadow alone.
  takeRim(layer) {
    const { style, element } = layer;
    if (layer.which || dom.firstChild(element) || style.position === "static") return false;
    const { box } = layer,
      hollow = thicknessOf(box) < 3;
    const [, shadow, spread, inset] = /^(.*?\)) 0px 0px \S+ (\S+)px( inset)?$/.exec(style.boxShadow) ?? [];
    let colour,
      reach = 0;
    if (shadow && (inset ? spread * 2 >= thicknessOf(box) : hollow))
      [colour, reach] = [shadow, inset ? 0 : +spread];
    else if (hollow && style.outlineStyle === "solid")
      [colour, reach] = [style.outlineColor, parseFloat(style.outlineWidth)];
    else if (!dom.clientHeight(element) && dom.clientWidth(element)) colour = style.borderTopColor;
    if (!colour) return false;
    layer.cachedBox = area(box.left - reach, box.top - reach, box.right + reach, box.bottom + reach);
    layer.paint = [this.palette.parse(colour)];
    return true;
  }

  file(list, layer) {
    if (list.length < MAX_IN_CELL) list.push(layer);
    else this.crowded = true;
  }

  // The colours that a layer may paint at a point of its box, or null if it paints nothing.
  coloursOf(layer, closely = false) {
    const { style, name, element } = layer,
      { palette } = this;
    if (SHAPES.has(name)) {
      const { fill } = style;
      if (fill === "none") return null;
      const colours = fill.startsWith("url") ? ANY_COLOUR : [faded(palette.parse(fill), style.fillOpacity)];
      return name === "rect" ? colours : [...colours, CLEAR];
    }
    if (style.backgroundClip === "text") return null;
    const colour = palette.parse(style.backgroundColor);
    let above = null;
    if (name === "img" || name === "canvas") {
      above =
        !closely && element.naturalWidth * element.naturalHeight > PHOTO
          ? ANY_COLOUR
          : palette.ofPicture(element);
      if (!/fill|cover/.test(style.objectFit)) above = [...above, CLEAR];
    } else if (PICTURES.has(name)) {
      above = ANY_COLOUR;
    } else if (style.backgroundImage !== "none") {
      above = palette.ofImage(style.backgroundImage);
      const whole = style.backgroundRepeat === "repeat" || style.backgroundSize === "cover";
      if (!whole) above = [...above, CLEAR];
    }
    if (!above) return colour[3] ? [colour] : null;
    return isOpaque(colour) ? stacked(above, [colour]) : colour[3] ? [...above, colour] : above;
  }

  paintOf(layer) {
    if (layer.paint) return layer.paint;
    const view = this.views.now(layer),
      own = layer === this.filler ? null : this.coloursOf(layer);
    return (layer.paint = (own ?? []).map((colour) => this.palette.filtered(colour, view.filter)));
  }

  // The layers that paint at a point of one space or, if that is null, of any.
  at(space, point) {
    const filed = this.cells.get(Math.floor(point.y / CELL) * 4096 + Math.floor(point.x / CELL)) ?? [],
      found = [];
    for (const list of [filed, this.large]) {
      for (const layer of list) {
        if (!hasPoint(layer.box, point)) continue;
        const { own } = this.views.now(layer);
        if ((space && own.space !== space) || !hasPoint(own.clip, point)) continue;
        const wraps = layer.display === "inline" && !layer.which;
        if (
          !wraps ||
          Array.prototype.some.call(dom.getClientRects(layer.element), (line) => hasPoint(line, point))
        )
          found.push(layer);
      }
    }
    return found;
  }

  // Returns {behind, covers} for text at a point of a layer: the colours behind it, and the layers over it.
  // With no point, only its ancestors are known.
  around(layer, point, index) {
    const {
        place: { space },
        sunk,
      } = this.views.now(layer),
      under = point ? this.at(space, point) : [];
    let covers = [];
    // Most text has only its ancestors' backgrounds, and those are painted from the top down.
    if (!sunk && under.every((other) => other.holds(layer))) {
      under.sort((a, b) => a.index - b.index);
    } else {
      const order = [...paintOrder(layer).content, PHASE.inline, index];
      under.sort((a, b) => compareOrders(paintOrder(a).own, paintOrder(b).own));
      covers = under.splice(
        under.findLastIndex((other) => compareOrders(paintOrder(other).own, order) < 0) + 1,
      );
    }
    let behind = point && !space.outer ? this.canvas : this.behindSpace(layer, point && space);
    for (const other of under) behind = this.paintOn(behind, other, layer);
    if (layer.which && !under.includes(layer)) behind = this.paintOn(behind, layer, layer);
    return { behind, covers };
  }

  // What a space moves across: its ancestors' backgrounds, and perhaps whatever lies where it is shown.
  behindSpace(layer, space) {
    const ancestors = [];
    layer.closest((one) => {
      if (this.views.now(one).own.space === space || !this.paintOf(one).length) return false;
      ancestors.push(one);
      return one.paint.every(isOpaque);
    }, 100);
    return ancestors.reduceRight((behind, one) => this.paintOn(behind, one, layer), this.canvas);
  }

  // Colours that may come to be behind a layer, besides those that `around` is sure of.
  perhapsBehind(layer, point) {
    const { views, palette } = this,
      others = this.at(null, point),
      order = [...paintOrder(layer).content, PHASE.inline, layer.end];
    let { space } = views.now(layer).place;
    for (let hops = 0; space.outer && hops < 8; space = space.outer, hops++)
      others.push(...this.at(space.outer, (point = space.point ?? point)));
    if (views.fixed.space !== views.page.space)
      others.push(...this.at(views.fixed.space, { x: point.x, y: innerHeight / 2 }));
    const colours = others
      .filter((other) => !other.holds(layer) && compareOrders(paintOrder(other).own, order) < 0)
      .flatMap((other) => this.paintOf(other));
    if (this.crowded) colours.push(...this.behindSpace(layer, null));
    // A ribbon may be drawn by a border, and a table's stripe by a shadow.
    layer.closest(({ style, box }) => {
      if (style.boxShadow.includes("inset")) colours.push(...palette.allIn(style.boxShadow));
      if (style.borderImageSource !== "none" || style.backdropFilter !== "none") colours.push(...ANY_COLOUR);
      for (const side of ["Top", "Bottom"]) {
        const inBorder =
          Math.abs(point.y - box[side.toLowerCase()]) < parseFloat(style[`border${side}Width`]);
        if (inBorder) colours.push(palette.parse(style[`border${side}Color`]));
      }
    }, 4);
    return fewColours(colours);
  }

  // Where nothing is laid out, a neighbour may be behind a layer if either is lifted out of the flow.
  perhapsBehindUnplaced(layer, layerOf) {
    const colours = [];
    layer.closest(({ element, effects, laidOut }) => {
      if (laidOut) return true;
      for (const sibling of [dom.previousElementSibling(element), dom.nextElementSibling(element)]
        .filter(Boolean)
        .map(layerOf))
        if (effects.floats || sibling.effects.floats)
          colours.push(
            ...(dom.querySelectorAll(sibling.element, "img").length ? ANY_COLOUR : this.paintOf(sibling)),
          );
    }, 4);
    return colours;
  }

  // What fades both the text and this paint is counted once, with the text.
  paintOn(behind, other, layer) {
    const { fader, opacity, tilted, shaped, blend } = this.views.now(other);
    let colours = this.paintOf(other);
    if (!colours.length) return behind;
    if (other !== layer && !other.holds(layer)) {
      if (fader && !fader.holds(layer)) colours = colours.map((colour) => faded(colour, opacity));
      if (tilted || shaped || blend) colours = [...colours, CLEAR];
    }
    return stacked(colours, behind);
  }

  // How much of what is under it a layer lets through, from 0 to 1.
  letsThrough(cover) {
    const { opacity, tilted, shaped, blend } = this.views.now(cover);
    const colours = cover.name === "img" ? this.coloursOf(cover, true) : this.paintOf(cover);
    if (opacity > 0.9 && /blur\((\d\d|[6-9])/.test(cover.style.backdropFilter)) return 0;
    if (tilted || shaped || blend || !colours.length) return 1;
    return 1 - opacity * Math.min(...colours.map((colour) => colour[3]));
  }
}
