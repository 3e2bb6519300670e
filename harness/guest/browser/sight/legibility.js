// Text is legible if some of it is large enough, inside its clips, and different in colour from what is
// behind it, after all that fades or covers it. Where the paint cannot be known, it counts as legible.
const MIN_CONTRAST = 18; // Of 255, in the channel that differs most. #eee on white is just under it.
const MIN_FONT = 4.5; // Pixels.
const MIN_ADVANCE = 1.2; // Pixels a character. Less is a heap of letters.
const MAX_CUT = 40; // Characters that a clip may cut from the end of a text, and be forgiven.
const MAX_LINES = 12; // Of one text, that are looked at.
const MANY_TEXTS = 4;

class Legibility {
  constructor(scene) {
    const { palette, views, paints, reveals } = scene;
    Object.assign(this, { scene, palette, views, paints, reveals });
  }

  // `lines` are the rectangles of a text, or null in a panel that is not laid out.
  isSeen(layer, lines, index) {
    const { views, reveals } = this;
    if (!lines) return this.isLegible(layer, views.later(layer), null, index);
    if (this.isLegible(layer, views.now(layer), lines, index)) return true;
    const later = views.later(layer),
      { color } = layer.style;
    if (this.isLegible(layer, later, lines, index)) return true;
    const mayBeRecoloured = (one) => {
      if (one.isPage || one.style.color !== color) return false;
      if (this.paints.paintOf(one).length) return reveals.may(one, "ink") || reveals.may(one, "background");
      return one.name !== "a" && reveals.may(one, "ink"); // Nobody points at a link that shows nothing.
    };
    const recoloured = layer.closest(mayBeRecoloured, 3);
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
    const contrast = (ink, colour) =>
      strength * difference(palette.blended(palette.filtered(ink, view.filter), colour, view.blend), colour);
    const differs = (inks, colours) =>
      inks.some((ink) => colours.some((colour) => contrast(ink, colour) >= MIN_CONTRAST));
    if (differs(layer.ink.colours, behind)) return true;
    const inks = [...layer.ink.colours, ...this.outlinesOf(layer)];
    const perhaps = point
      ? paints.perhapsBehind(layer, point)
      : paints.perhapsBehindUnplaced(layer, (element) => this.scene.layerOf(element));
    return (
      differs(inks, [...behind, ...stacked(perhaps, behind)]) || (strength > 0.5 && this.lacksColours(layer))
    );
  }

  // Without its style sheet, a page has lost half of a pair of colours. That befalls many texts at once.
  lacksColours(layer) {
    if (!this.reveals.lacksSheet) return false;
    if (!this.blendingIn) {
      const blendsIn = (one) => {
        const [ink] = (one.ink ??= this.inkOf(one)).colours,
          { behind } = this.paints.around(one, pointIn(one.box), one.end + 0.5);
        return ink && behind.every((colour) => difference(over(ink, colour), colour) < MIN_CONTRAST);
      };
      const holders = [...new Set([...this.scene.places.values()].map(([one]) => one))];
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
    const coversAt = (across) => this.paints.around(layer, pointIn(shown, across), layer.end + 0.5).covers;
    return view.changes || [0.5, 0.05, 0.95].some((across) => this.clearness(coversAt(across), layer) > 0.1);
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

  // A ::first-line may give another colour to a text that is all on that line.
  inkedBy(layer, lines) {
    if (lines?.length !== 1 || layer.display === "inline") return layer;
    if (!(this.stylesFirstLine ??= mentionsFirstLine(this.scene.roots))) return layer;
    const style = getComputedStyle(layer.element, "::first-line");
    if (style.color === layer.style.color || lines[0].top - layer.box.top > heightOf(lines[0])) return layer;
    return Object.assign(Object.create(layer), { ink: this.inkOf({ style, element: layer.element }) });
  }

  inkOf({ style, element }) {
    const { palette } = this,
      font = parseFloat(style.fontSize);
    const size = font < MIN_FONT ? font * element.currentCSSZoom : font;
    if (!(element instanceof SVGElement) || element instanceof SVGForeignObjectElement) {
      const masked = style.webkitTextSecurity !== "none",
        drawnOver = palette.parse(overpaint(style, font) ?? "rgba(0, 0, 0, 0)");
      const colour = drawnOver[3] > 0.9 ? drawnOver : palette.parse(style.webkitTextFillColor);
      return { size, colours: masked ? [] : [colour] };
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

// The colour of a stroke, or of a line through the letters, that is thick enough to cover them.
function overpaint(style, font) {
  if (parseFloat(style.webkitTextStrokeWidth) > font / 4 && !style.paintOrder.startsWith("stroke"))
    return style.webkitTextStrokeColor;
  if (!style.textDecorationLine.includes("line-through")) return null;
  const thickness = style.textDecorationThickness,
    pixels = parseFloat(thickness) * (thickness.endsWith("%") ? font / 100 : 1);
  return pixels > font * 0.7 ? style.textDecorationColor : null;
}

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
