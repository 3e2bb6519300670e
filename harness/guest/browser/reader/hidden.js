// Takes out of the tree what no person could see, and returns how many characters that was.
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
  return sight.hiddenChars;
}

function keptText({ node, name, text, parent }, sight, formulas) {
  if (node) return sight.text(node);
  if (name === "alt") return sight.description(parent.node, text);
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
