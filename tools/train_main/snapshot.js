// Stands in for main/choose.js in the container: the page reads as its own tree of boxes, in JSON.
function keepMain(tree) {
  if (!tree.boxes.some((box) => box.name === "body" && box.size)) return false;
  const boxes = tree.boxes.filter((box) => box.size || box.text || box.name === "br" || !box.parent);
  const places = new Map(), rows = [];
  for (const box of boxes) {
    if (box.parent && !places.has(box.parent)) continue;
    const row = { parent: places.get(box.parent), text: box.text?.replace(/\s+/g, " "), url: !!box.url };
    for (const key of ["name", "role", "part", "size", "breaks", "level", "linked", "lines", "media", "rows"]) row[key] = box[key];
    for (const key of ["class", "id", "itemprop", "data-testid", "aria-hidden", "type"]) row[key] = box.attribute(key)?.slice(0, 300);
    rows.push(Object.fromEntries(Object.entries(row).filter(([, value]) => value)));
    places.set(box, rows.length - 1);
  }
  const json = JSON.stringify({ declared: declarations(), rows });
  tree.root.kids = [];
  tree.leaf(tree.root, json.toWellFormed()).spaces = "preserve";
  return true;
}
