// The entry point: one finished frame's text, in reading order.
// `innerText` would not do: it reads 10<sup>6</sup> as 106, and leaves out shadow roots and frames.
//
// `frames` are the owners of the child frames that can be read, and `closedRoots` are read as if open.
// Returns {parts, more, main, unread, hidden}, where `hidden` counts what was left out as unseen.
// The text is the strings in `parts`, and these stand among them:
//   {frame, outer} where that frame's text goes, and the `outer` to read it with
//   {url, text}    before a link's text
//   {level, text}  before a heading
//   {anchor}       before the text that `fragment` names
function read({ limit, markdown, main, fragment, keep_hidden: keepHidden, outer }, frames, closedRoots) {
  const source = sourceText();
  if (source !== null) {
    const out = new Writer(markdown), whole = source.slice(0, limit + 2);
    const text = keepHidden ? whole : outer?.opacity === 0 ? "" : withoutHiddenCharacters(whole);
    const hidden = text === whole ? 0 : countCharacters(whole) - countCharacters(text);
    if (markdown && text) out.fence([text], ""); else out.put(text);
    return { parts: out.parts, more: source.length > limit, main: false, unread: [], hidden };
  }
  // The main content may come after any amount of menu.
  const tree = new Tree({ limit: main ? Infinity : limit, fragment, keepHidden, outer }, frames, closedRoots);
  const found = !!main && keepMain(tree);
  const { parts, more } = new Renderer(tree, { limit, markdown }).run();
  const unread = [];
  if (tree.boxes.some((box) => !box.dropped && isVirtual(box))) unread.push("virtual");
  if (tree.boxes.some((box) => box.name === "canvas" && !box.dropped && box.shown && isLargeCanvas(box.node)
    && tree.sight.shows(box.node))) unread.push("canvas");
  if (tree.folds.missed) unread.push("folded");
  return { parts, more: more || tree.more, main: found, unread, hidden: tree.hidden };
}

// Plain text, JSON and XML come as they are, not as the browser shows them.
function sourceText() {
  const type = fromDocument("contentType");
  if (!/html|xml/.test(type)) return select(document, "body > pre")[0]?.textContent ?? null;
  return (/xml/.test(type) && byId(document, "webkit-xml-viewer-source-xml")?.innerHTML) || null;
}
