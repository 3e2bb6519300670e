// A layer's view is what it and its ancestors do to all that is drawn in it:
// fade it, filter it, shrink it and clip it.
//
// A space is a part of the page that moves as one: the page itself, the inside of a scrolled box, or a
// panel that opens. Two rectangles can be compared only if they are in the same space.
const MIN_WINDOW = 6; // Pixels. Nothing can be read through a thinner box, however it scrolls.
const FAR = 2000; // Pixels of emptiness that nobody scrolls across.
const NEVER_DRAWN = setOf("mask clipPath pattern marker"); // Parts of an SVG that only shape others.
const SPECIAL = new Set([...NEVER_DRAWN, "details"]); // They change the view with no style.
const MAX_FILTERS = 500; // Characters.

// Is it alone, far to the right of or below all that is around it?
function isStranded({ element, parent, box, which }) {
  if (!parent || (box.left < innerWidth + FAR && box.top < innerHeight + FAR)) return false;
  const siblings = which ? [] : [dom.previousElementSibling(element), dom.nextElementSibling(element)];
  const around = parent.closest((layer) => layer.display !== "contents")?.box ?? EVERYWHERE;
  return [around, ...siblings.filter(Boolean).map(dom.getBoundingClientRect)].every(
    (other) => box.left > other.right + FAR || box.top > other.bottom + FAR,
  );
}

// A place is a space, and the area of it that can be seen.
const placeIn = (outer, box, clip) =>
  thicknessOf(outer.clip) < MIN_WINDOW ? outer : { space: { outer: outer.space, point: pointIn(box) }, clip };

class Views {
  // `frame` is what the page around this frame does to it. `reveals` says what a person can undo.
  constructor(palette, reveals, frame) {
    Object.assign(this, { palette, reveals });
    const root = fromDocument("documentElement"),
      body = fromDocument("body") ?? root;
    const scroller = fromDocument("scrollingElement") ?? root,
      viewport = area(0, 0, innerWidth, innerHeight);
    const style = getComputedStyle(body),
      rootStyle = getComputedStyle(root);
    const clip = scrollArea(scroller, style, viewport);
    // A page that scrolls neither way is locked under a dialog, and will scroll again.
    const { overflowX, overflowY } = rootStyle.overflow === "visible" ? style : rootStyle;
    if (/hidden|clip/.test(overflowX) && !/hidden|clip/.test(overflowY))
      Object.assign(clip, { left: 0, right: innerWidth });
    this.page = {
      space: { outer: null },
      clip: frame.deferred && thicknessOf(clip) < MIN_WINDOW ? EVERYWHERE : clip,
    };
    const scrolls = heightOf(clip) > innerHeight + 20;
    this.fixed = {
      space: scrolls ? { outer: this.page.space, point: null } : this.page.space,
      clip: viewport,
    };
    this.top = {
      opacity: frame.opacity,
      scale: frame.scale,
      fader: null,
      filter: "",
      blend: "",
      blur: 0,
      tilted: false,
      shaped: false,
      changes: false,
      deferred: frame.deferred,
      sunk: false,
      own: this.page,
      place: this.page,
      absolute: this.page,
      fixed: this.fixed,
    };
  }

  now(layer) {
    return layer.now ?? layer.derive("now", this.insideNow);
  }

  insideNow = (layer, outer = this.top) => {
    const plain =
      layer.effects === NO_EFFECTS && outer.own === outer.place && layer.laidOut && !SPECIAL.has(layer.name);
    return plain ? outer : this.inside(layer, outer, () => false);
  };

  // The view once all that can fade in, open or move has done so.
  later(layer) {
    return layer.derive("later", (one, outer) =>
      this.inside(one, outer ?? this.top, (change) => this.reveals.may(one, change)),
    );
  }

  inside(layer, outer, may) {
    const view = { ...(layer.effects.onTop ? this.top : outer) };
    view.sunk ||= layer.effects.z < 0;
    this.fade(view, layer, may);
    this.move(view, layer, may);
    view.own = view.place; // Where its own box is. `place` is where its content is.
    if (layer.laidOut) this.clip(view, layer, may);
    // Where the browser has put off laying out, the content lies over what follows it.
    if (layer.laidOut && (layer.effects.skipped || (layer.name === "details" && !layer.element.open))) {
      view.place = placeIn(
        view.place,
        layer.box,
        area(view.place.clip.left, layer.box.top - innerHeight, 1e9, 1e9),
      );
      view.deferred = true;
    }
    // What is positioned escapes the clips between it and the box that it is positioned in.
    const { position, matrix, filter, clip, clipPath, overflow } = layer.effects;
    if (matrix || filter || clip || clipPath || (overflow && layer.style.contain !== "none"))
      view.fixed = view.absolute = view.place;
    else if (position !== "static") view.absolute = view.place;
    return view;
  }

  fade(view, layer, may) {
    const { opacity, filter, mask, blend } = layer.effects;
    if (blend) view.blend = blend;
    const withheld =
      layer.effects.skipped &&
      layer.style.contentVisibility === "hidden" &&
      !dom.matches(layer.element, "[hidden=until-found i]") &&
      !may("open");
    if (withheld || NEVER_DRAWN.has(layer.name)) view.opacity = 0;
    if (opacity === 1 && !filter && !mask) return;
    if (may("fade")) return void (view.changes = true);
    view.opacity *= opacity;
    view.fader = layer;
    if (mask) {
      const { maskSize } = layer.style,
        id = /^url\("#(.*)"\)$/.exec(mask)?.[1];
      const drawn = id && byId(dom.getRootNode(layer.element), id);
      const empty = drawn
        ? !dom.firstElementChild(drawn)
        : /(^| )0(px|%)/.test(maskSize) && !maskSize.includes(",");
      view.opacity *= empty ? 0 : Math.max(...this.palette.ofImage(mask).map((colour) => colour[3]));
      view.shaped = true;
    }
    for (const [call, name, amount] of filter.matchAll(/([\w-]+)\(((?:[^()]|\([^()]*\))*)\)/g)) {
      if (name === "opacity") view.opacity *= amount;
      else if (name === "blur") view.blur += parseFloat(amount);
      else if (name !== "url" && name !== "drop-shadow" && view.filter.length < MAX_FILTERS)
        view.filter = `${call} ${view.filter}`;
    }
  }

  move(view, layer, may) {
    const { position, matrix } = layer.effects,
      { parent, style } = layer;
    if (position === "absolute" || position === "fixed") view.place = view[position];
    if (!layer.laidOut) {
      const gone =
        position !== "static" && Math.min(parseFloat(style.left) || 0, parseFloat(style.top) || 0) < -999;
      if (gone || parseFloat(style.textIndent) < -999 || layer.effects.clip)
        view.place = { ...view.place, clip: NOWHERE };
      if (matrix && parent?.laidOut === false) view.scale *= shrinkage(matrix);
      return;
    }
    // A page is held still under a dialog, or scrolled by a script, by fixing all of it.
    if (
      position === "fixed" &&
      fillsView(layer.box) &&
      thicknessOf(overlap(layer.box, view.place.clip)) > 100
    )
      view.place = { ...view.place, clip: scrollArea(layer.element, style, layer.box) };
    if (may("move")) {
      view.place = placeIn(view.place, view.place.clip, scrollArea(layer.element, style, layer.box));
      view.changes = true;
    } else if (matrix || position !== "static") {
      if (!view.place.space.outer && isStranded(layer)) view.place = { ...view.place, clip: NOWHERE };
      if (!matrix) return;
      const turnedAway =
        matrix.m33 < 0 && style.backfaceVisibility === "hidden" && parent?.style.transformStyle === "flat";
      // Inside a drawing, a transform often just undoes the viewBox.
      if (!(layer.element instanceof SVGGraphicsElement && layer.element.ownerSVGElement))
        view.scale *= turnedAway ? 0 : shrinkage(matrix);
      view.tilted ||= matrix.m33 < 0 || Math.abs(matrix.b) + Math.abs(matrix.c) > 0.01;
    }
  }

  clip(view, layer, may) {
    const { clip, clipPath, overflow } = layer.effects,
      { element, style } = layer;
    if (!clip && !clipPath && (!overflow || layer.isPage)) return;
    const { box } = layer,
      { space } = view.place;
    if (may("open")) {
      view.place = placeIn(view.place, box, area(box.left, box.top - dom.scrollTop(element), 1e9, 1e9));
      return void (view.changes = true);
    }
    let shown = view.place.clip;
    if (clip) shown = overlap(shown, clipArea(clip, box));
    if (clipPath) shown = overlap(shown, clipPathArea(clipPath, box, dom.getRootNode(element)));
    view.shaped ||= !!clipPath;
    view.place = view.own = { space, clip: shown };
    if (!overflow || layer.isPage) return;
    const [across, down = across] = overflow.split(" "),
      inner = { ...box };
    if (across === "visible") Object.assign(inner, { left: -1e9, right: 1e9 });
    if (down === "visible") Object.assign(inner, { top: -1e9, bottom: 1e9 });
    view.place = { space, clip: (shown = overlap(shown, inner)) };
    if (layer.which) return;
    // A box that is the whole page is either scrolled by a script or locked under a dialog.
    const scrollsAcross = /auto|scroll/.test(across);
    const scrollsDown =
      /auto|scroll/.test(down) || (fillsView(box) && Math.abs(heightOf(box) - innerHeight) < innerHeight / 4);
    if (!scrollsAcross && !scrollsDown) return;
    const all = scrollArea(element, style, box);
    if (widthOf(all) < widthOf(box) + 2 && heightOf(all) < heightOf(box) + 2) return;
    const [{ left, right }, { top, bottom }] = [scrollsAcross ? all : shown, scrollsDown ? all : shown];
    view.place = placeIn(view.place, shown, area(left, top, right, bottom));
  }
}
