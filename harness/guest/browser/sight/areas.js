// Rectangles in the viewport's coordinates, and those that CSS clips to.
const area = (left, top, right, bottom) => ({ left, top, right, bottom });
const areaOf = ({ left, top, right, bottom }) => area(left, top, right, bottom); // A DOMRect is slow to read.
const EVERYWHERE = area(-1e9, -1e9, 1e9, 1e9),
  NOWHERE = area(0, 0, 0, 0);

const widthOf = ({ left, right }) => right - left;
const heightOf = ({ top, bottom }) => bottom - top;
const thicknessOf = (box) => Math.min(widthOf(box), heightOf(box));
const overlap = (a, b) =>
  area(
    Math.max(a.left, b.left),
    Math.max(a.top, b.top),
    Math.min(a.right, b.right),
    Math.min(a.bottom, b.bottom),
  );
const pointIn = (box, across = 0.5) => ({
  x: box.left + widthOf(box) * across,
  y: box.top + heightOf(box) / 2,
});
const hasPoint = (box, { x, y }) => x >= box.left && x <= box.right && y >= box.top && y <= box.bottom;
const fillsView = (box) => widthOf(box) >= innerWidth / 2 && heightOf(box) >= innerHeight * 0.6;

// A computed length, such as "4px", "50%" or "calc(100% - 4px)".
function lengthIn(css, whole) {
  let length = 0;
  for (const [, sign, number, unit] of css.matchAll(/(- )?(-?[\d.]+(?:e[-+]?\d+)?)(%?)/g))
    length += (sign ? -1 : 1) * number * (unit ? whole / 100 : 1);
  return length;
}
const lengthsIn = (css) => css.match(/calc\([^)]*\)|[^\s,]+/g) ?? [];

// What `clip: rect(...)` leaves of a box.
function clipArea(css, box) {
  const [top, right, bottom, left] = css.slice(5, -1).split(",").map(parseFloat);
  const from = (origin, offset, auto) => (Number.isNaN(offset) ? auto : origin + offset);
  return area(
    from(box.left, left, box.left),
    from(box.top, top, box.top),
    from(box.left, right, box.right),
    from(box.top, bottom, box.bottom),
  );
}

// The bounds of what `clip-path` leaves of a box.
function clipPathArea(css, box, root) {
  const [, shape, inside] = /^(\w+)\((.*)\)/s.exec(css) ?? [],
    width = widthOf(box),
    height = heightOf(box);
  if (shape === "inset") {
    const [top, right = top, bottom = top, left = right] = lengthsIn(inside.split(" round ")[0]);
    return area(
      box.left + lengthIn(left, width),
      box.top + lengthIn(top, height),
      box.right - lengthIn(right, width),
      box.bottom - lengthIn(bottom, height),
    );
  }
  if (shape === "circle" || shape === "ellipse") {
    const [radii, centre = "50% 50%"] = inside.split(/ ?\bat /),
      [across, down = across] = lengthsIn(radii);
    if (!/\d/.test(across)) return box;
    const [x, y] = lengthsIn(centre).map((length, at) =>
      at ? box.top + lengthIn(length, height) : box.left + lengthIn(length, width),
    );
    const diagonal = Math.hypot(width, height) / Math.SQRT2,
      round = shape === "circle";
    const rx = lengthIn(across, round ? diagonal : width),
      ry = lengthIn(down, round ? diagonal : height);
    return area(x - rx, y - ry, x + rx, y + ry);
  }
  if (shape === "polygon")
    return polygonArea(
      lengthsIn(inside).filter((length) => /\d/.test(length)),
      box,
    );
  if (shape === "path")
    return (inside.match(/-?[\d.]+/g) ?? []).some((number) => Math.abs(number) > 2) ? box : NOWHERE;
  const drawn = shape === "url" && byId(root, inside.slice(2, -1));
  if (
    drawn instanceof SVGClipPathElement &&
    drawn.clipPathUnits.baseVal === 1 &&
    dom.checkVisibility(drawn.ownerSVGElement ?? drawn)
  )
    return [...drawn.children].some((part) => part.getBBox?.().width > 2 && part.getBBox().height > 2)
      ? EVERYWHERE
      : NOWHERE;
  return EVERYWHERE;
}

function polygonArea(lengths, box) {
  const corners = [];
  for (let at = 0; at + 1 < lengths.length; at += 2)
    corners.push([
      box.left + lengthIn(lengths[at], widthOf(box)),
      box.top + lengthIn(lengths[at + 1], heightOf(box)),
    ]);
  let bounds = area(1e9, 1e9, -1e9, -1e9),
    surface = 0;
  corners.forEach(([x, y], at) => {
    const [nextX, nextY] = corners[(at + 1) % corners.length],
      [firstX, firstY] = corners[0];
    surface += Math.abs((x - firstX) * (nextY - firstY) - (nextX - firstX) * (y - firstY)) / 2;
    bounds = area(
      Math.min(bounds.left, x),
      Math.min(bounds.top, y),
      Math.max(bounds.right, x),
      Math.max(bounds.bottom, y),
    );
  });
  return surface < 16 ? NOWHERE : bounds;
}

// All that scrolling can bring into a box. It reaches left or up where the content starts at the other end.
function scrollArea(element, style, box) {
  const extra = Math.max(dom.scrollWidth(element) - dom.clientWidth(element), 0);
  const below = Math.max(dom.scrollHeight(element) - dom.clientHeight(element), 0);
  const left = box.left - dom.scrollLeft(element),
    top = box.top - dom.scrollTop(element);
  const backwards =
    style.direction === "rtl" || style.writingMode.endsWith("-rl") || style.flexDirection === "row-reverse";
  const upwards = style.flexDirection === "column-reverse";
  return area(
    left - (backwards ? extra : 0),
    top - (upwards ? below : 0),
    left + widthOf(box) + extra,
    top + heightOf(box) + below,
  );
}
