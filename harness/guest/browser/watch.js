// Runs in every frame's isolated world before the page does. It notes when the page last changed,
// and keeps it to a size that can be laid out.
(MAX_NODES) => {
  const MAX_TEXT = 2e6;
  const watch = (globalThis.watch = { changed: 0, changes: 0, overflow: false });

  // Laying out tens of megabytes would hang the browser, so text past the limit is dropped first.
  let text = 0, nodes = 0, draining = false;
  const shown = (node) => !/^(script|style|noscript|title|textarea)$/.test(node.parentNode?.localName);
  const cutAt = (node, keep) => {
    const root = document.documentElement;
    root.hidden = true;
    root.offsetWidth; // Drop the layout now, or each removal below would pay for all of it.
    if (node.nodeType === 3) node.data = node.data.slice(0, keep); else node.replaceChildren();
    for (; node.parentNode; node = node.parentNode) while (node.nextSibling) node.parentNode.lastChild.remove();
    root.hidden = false;
    watch.overflow = true;
    observer.takeRecords();
    text = nodes = 0;
    if (document.readyState !== "loading") return;
    // The rest is still coming. Take the page out of the parser's way until it has.
    const kept = root.cloneNode(true);
    root.replaceChildren();
    root.hidden = draining = true;
    document.addEventListener("readystatechange", () => root.replaceWith(kept), { once: true });
  };
  const measure = () => {
    text = nodes = 0;
    const walker = document.createTreeWalker(document, 5);
    for (let node; (node = walker.nextNode()); ) {
      const size = node.nodeType === 3 && shown(node) ? node.length : 0;
      if (++nodes > MAX_NODES || text + size > MAX_TEXT) return cutAt(node, MAX_TEXT - text);
      text += size;
    }
  };
  const observer = new MutationObserver((records) => {
    watch.changed = performance.now();
    watch.changes++;
    for (const record of records) {
      for (const node of record.type === "childList" ? record.addedNodes : [record.target]) {
        nodes += 1 + (node.childElementCount || 0);
        if (shown(node)) text += node.length ?? node.textContent?.length ?? 0;
        if (text > MAX_TEXT || nodes > MAX_NODES) return measure();
      }
    }
  });

  // To hear of each node that the parser adds is slow. So until it is done, look before each layout.
  const glance = () => {
    const [all, root] = ["all", "documentElement"].map((name) => Reflect.get(Document.prototype, name, document));
    if (draining || !root) return;
    [text, nodes] = [root.textContent.length, all.length];
    if (text > MAX_TEXT || nodes > MAX_NODES / 4) measure(); // An element may have several texts around it.
  };
  const eachFrame = () => { if (document.readyState === "loading") { glance(); requestAnimationFrame(eachFrame); } };
  const parsed = () => {
    clearInterval(glancing);
    watch.changed = performance.now();
    glance();
    observer.observe(document, { childList: true, characterData: true, subtree: true });
  };
  const glancing = setInterval(glance, 50); // A frame that is out of sight is not drawn.
  if (document.readyState !== "loading") return parsed();
  requestAnimationFrame(eachFrame);
  addEventListener("readystatechange", parsed, { once: true, capture: true });
}
