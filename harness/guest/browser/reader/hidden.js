// Takes out of the tree what no person could see.
// The judging is in sight/.
function leaveOutHidden({ boxes, formulas }, sight) {
  const emptied = new Set(); // Boxes that have lost some text.
  for (const box of boxes) {
    if (box.marker) box.marker = sight.generated(box.node, "::marker", box.marker);
    if (box.name === "frame") box.outer = sight.frame(box.parent.node);
    if (!box.text) continue;
    const kept = keptText(box, sight, formulas);
    if (kept === box.text) continue;
    // Words on each side stay apart if they were.
    box.text = kept || (/^\s|\s$/.test(box.text) && box.spaces === "collapse" ? " " : "");
    box.size = kept.trim().length;
    for (let outer = box.parent; outer && !emptied.has(outer); outer = outer.parent) emptied.add(outer);
  }
  for (const link of boxes.filter((box) => box.url)) {
    const hasContent = (box) => box.size > 0 || (box.media > 0 && sight.shows(box.node));
    const inside = boxes.slice(link.index, Math.min(link.end, link.index + 200) + 1);
    if (inside.some(hasContent)) continue;
    if (emptied.has(link) || !sight.shows(link.node)) link.url = "";
  }
  for (const link of boxes.filter((box) => box.url && box.label))
    link.label = sight.label(link.node, link.label, "name");
}

function keptText({ node, name, text, parent, isState }, sight, formulas) {
  if (parent.canvas) return sight.label(parent.node ?? parent.canvas.node, text, sight.shows(parent.canvas.node) ? "label" : "none");
  if (node) return sight.text(node);
  if (name === "alt") return sight.description(parent.node, text);
  if (isState && parent.name === "option") return sight.option(parent.node, text);
  // A box that the page draws itself has the real one out of sight, in or beside the drawing.
  if (isState) return [parent, parent.parent].some((box) => box.node && sight.shows(box.node)) ? text : "";
  if (name === "value" || name === "lines") return keptValue(parent, text, sight);
  if (name !== "formula") return sight.generated(parent.parent.node, parent.name, text);
  const drawn = formulas.get(parent.node);
  if (!sight.shows(parent.node)) return sight.label(parent.node, text, "none");
  if (!drawn)
    return mathText(parent.node, (token) =>
      childNodes(token)
        .map((part) => (dom.nodeType(part) === 3 ? sight.text(part) : ""))
        .join(""),
    );
  // The MathML behind a drawn formula is for screen readers.
  return mathText(drawn, (token) => sight.label(token, dom.textContent(token), "label"));
}

function keptValue({ node, name }, text, sight) {
  if (name === "select") return sight.option(node, text);
  // These have no text of their own to be legible, and a slider is often drawn over the real one.
  if (name === "meter" || name === "progress" || /^(range|color)$/.test(node.type))
    return sight.shows(node) || sight.shows(dom.parentElement(node) ?? node) ? text : "";
  return sight.showsField(node) ? sight.characters(text) : sight.label(node, text, "none");
}
