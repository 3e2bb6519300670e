// Each text in this frame, and where a screenshot shows it. The host covers those that hold a secret,
// so this container need not be told any.
const MIN_SECRET = 8;

ops.drawnTexts = ({ corner, full_page, frames }, ...objects) => {
  for (const root of objects.slice(frames)) closedRoots.set(root.host, root);
  const [x, y] = corner ?? (full_page ? [scrollX, scrollY] : [0, 0]), bottom = full_page ? 16000 : 800;
  const looks = new Looks(), texts = [];
  const add = (text, rects) => {
    const box = [Infinity, Infinity, -Infinity, -Infinity];
    for (const rect of rects.filter(({ width, height }) => width && height)) {
      box[0] = Math.min(box[0], Math.floor(rect.left + x));
      box[1] = Math.min(box[1], Math.floor(rect.top + y));
      box[2] = Math.max(box[2], Math.ceil(rect.right + x));
      box[3] = Math.max(box[3], Math.ceil(rect.bottom + y));
    }
    if (text.length >= MIN_SECRET && box[1] < bottom && box[3] > 0) texts.push([text, ...box]);
  };
  // A secret may be spread over inline elements, so a block's own text is taken as one.
  const visit = (element, outer) => {
    const block = looks.of(element).inline && outer ? outer : { text: "", rects: [] };
    const value = hasText(element) || element instanceof HTMLSelectElement ? valueOf(element) : attribute(element, "value");
    const drawn = [value, attribute(element, "placeholder"), attribute(element, "alt"), looks.drawn(element, "::before"), looks.drawn(element, "::after")];
    for (const text of drawn.filter(Boolean)) add(text, [dom.getBoundingClientRect(element)]);
    for (const child of inside(element)) {
      if (dom.nodeType(child) === 1 && !looks.of(child).gone) visit(child, block);
      else if (dom.nodeType(child) === 3) {
        block.text += child.data;
        block.rects.push(rangeOver(child).getBoundingClientRect());
      }
    }
    if (block !== outer) add(block.text, block.rects);
  };
  if (fromDocument("documentElement")) visit(fromDocument("documentElement"));
  const corners = objects.slice(0, frames).map((owner) => {
    const { left, top } = dom.getBoundingClientRect(owner), style = getComputedStyle(owner);
    return [x + left + owner.clientLeft + parseFloat(style.paddingLeft), y + top + owner.clientTop + parseFloat(style.paddingTop)];
  });
  return { texts, corners };
};
