// A line through a text that is drawn by hand, and not by `text-decoration`.
const MAX_STRUCK = 200; // Characters.
const MAX_STROKE = 0.3; // Of the box's height. More is a highlighter's.
const STOP = /((?:rgba?|color|(?:ok)?l(?:ab|ch))\([^()]*\))(?: (calc\([^()]*\)|[-\d.]+(?:%|px)))?/g;

function hasDrawnStrike(box, boxes) {
  const { style, node } = box;
  const line = box.kids.length > 1 && box.kids.find((kid) => kid.style && !kid.size && (!kid.media || kid.name === "svg") && kid.style.position === "absolute");
  if (line) line.breaks = 0; // It is lifted out of the line, and does not end it.
  const gradient = style.backgroundImage.startsWith("linear-gradient") && style.backgroundClip !== "text";
  if (style.textUnderlineOffset.startsWith("-") && style.textDecorationLine.includes("underline"))
    return pixels(style.textUnderlineOffset) < pixels(style.fontSize) * -0.2; // An underline, raised into the letters.
  if (!line && !gradient) return false;
  const { width, height } = dom.getClientRects(node)[0] ?? {};
  if (!height) return false;
  // A line behind a divider's "or" is drawn in the same ways, across a box that is wider than its words.
  const words = rangeOver(node).getBoundingClientRect().width, priced = PRICE.test(glimpse(box, boxes));
  if (gradient) return (priced || words > width * 0.8) && crossesMiddle(style, width, height);
  const wide = pixels(line.style.width) > width * 0.8, top = pixels(line.style.top) + pixels(line.style.marginTop);
  if (!wide || !(priced || /^[\d.,\s]+$/.test(glimpse(box, boxes)))) return false;
  if (line.name === "svg") return drawsStroke(line.node, dom.getClientRects(node)[0]);
  if (line.style.backgroundImage.startsWith("linear-gradient") && crossesMiddle(line.style, width, pixels(line.style.height))) return true;
  const tall = pixels(line.style.height), isCentral = (y) => y > height * 0.3 && y < height * 0.7;
  const [above, below] = [line.style.borderTopWidth, line.style.borderBottomWidth].map(pixels);
  if (line.style.backgroundColor !== "rgba(0, 0, 0, 0)" || (above && below)) return tall <= 3 && isCentral(top);
  return above ? isCentral(top) : below > 0 && isCentral(top + tall);
}

// Does a drawing have a line through the middle of a box? A ring around a price has none.
function drawsStroke(svg, { x, y, width, height }) {
  const [shape] = dom.querySelectorAll(svg, "line, path, polyline");
  const matrix = shape && dom.checkVisibility(shape) && shape.getTotalLength() && shape.getScreenCTM();
  if (!matrix) return false;
  const { x: left, y: top } = shape.getPointAtLength(shape.getTotalLength() / 2).matrixTransform(matrix);
  return Math.abs(left - x - width / 2) < width * 0.3 && Math.abs(top - y - height / 2) < height * 0.2;
}

// Does a gradient paint one thin band, level or slanted, through the middle of a box?
function crossesMiddle({ backgroundImage, backgroundSize, backgroundPositionY, backgroundRepeat }, width, height) {
  const first = (list) => list.split(", ")[0];
  const [across, down = "auto"] = first(backgroundSize).split(" ");
  const tall = down === "auto" ? 1 : fractionOf(down, height);
  if (across !== "auto" && fractionOf(across, width) < 0.8) return false;
  if (tall <= MAX_STROKE) {
    const at = fractionOf(first(backgroundPositionY), height);
    return /^(no-repeat|repeat-x)/.test(backgroundRepeat) && at > 0.3 && at < 0.7;
  }
  const gradient = backgroundImage.split(/, (?=linear-gradient|url)/)[0];
  if (/\((to (left|right)|-?(90|270)deg),/.test(gradient)) return false;
  const stops = [...gradient.matchAll(STOP)];
  const painted = stops.filter(([, colour]) => colour !== stops[0][1] && !/^rgba.*, 0\)$|\/ 0\)$/.test(colour));
  if (!painted.length || painted.includes(stops.at(-1))) return false;
  const [from, to] = [stops.indexOf(painted[0]) - 1, stops.indexOf(painted.at(-1)) + 1]
    .map((at) => fractionOf(stops[at][2] ?? "", height));
  // A stop that is before the last one stands where that one does.
  const end = Math.max(to, fractionOf(painted.at(-1)[2] ?? "0px", height));
  return from > 0.25 && end < 0.75 && end - from <= MAX_STROKE;
}

// A length such as "50%", "2px" or "calc(50% - 1px)", as a part of `whole`. NaN if it is none.
function fractionOf(length, whole) {
  const terms = [...length.matchAll(/(- )?(-?[\d.]+)(%|px)/g)];
  const parts = terms.map(([, minus, number, unit]) => (minus ? -number : +number) / (unit === "%" ? 100 : whole));
  return parts.length ? parts.reduce((all, part) => all + part) : NaN;
}
