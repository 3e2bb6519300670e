// Runs in every frame before the page does, and keeps track of whether more is about to appear.
// A page can defeat all this, and gains only a worse reading of itself.
(() => {
  const MAX_TEXT = 2e6, MAX_NODES = 1e5;
  const now = performance.now.bind(performance), apply = Reflect.apply, Wrapper = Proxy;
  const watch = { timers: new Map(), frames: new Set(), until: 0, changed: 0, overflow: false, now };
  Object.defineProperty(window, "__harness", { value: watch });
  const wrap = (name, handler) => { if (window[name]) window[name] = new Wrapper(window[name], handler); };
  const expect = (ms) => { watch.until = Math.max(watch.until, now() + ms); };

  // Playwright's own use of timers goes through copies that it took earlier.
  for (const name of ["setTimeout", "setInterval"]) wrap(name, {
    apply(real, self, [work, delay, ...rest]) {
      const wait = Math.max(Number(delay) || 0, 0), source = typeof work === "function" ? null : String(work);
      const id = real(function (...args) {
        if (name === "setTimeout") watch.timers.delete(id); else watch.timers.set(id, now() + wait);
        expect(0);
        return source === null ? apply(work, this, args) : (0, eval)(source);
      }, delay, ...rest);
      watch.timers.set(id, now() + wait);
      return id;
    },
  });
  for (const name of ["clearTimeout", "clearInterval"]) wrap(name, {
    apply(real, self, [id]) { watch.timers.delete(id); return real(id); },
  });

  // The first few frames often render the page. Later ones are an animation, and never end.
  let asked = 0;
  for (const name of ["requestAnimationFrame", "requestIdleCallback"]) {
    const real = window[name];
    wrap(name, {
      apply(_, self, args) {
        const id = apply(real, window, args), token = {};
        if (asked++ < 10) { watch.frames.add(token); real(() => watch.frames.delete(token)); }
        return id;
      },
    });
  }

  // What these will deliver, and when, cannot be known.
  for (const name of ["WebSocket", "EventSource", "Worker", "SharedWorker"]) wrap(name, {
    construct(real, args, target) { expect(750); return Reflect.construct(real, args, target); },
  });
  window.navigation?.addEventListener("navigate", (event) => event.destination.sameDocument || expect(500));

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
    watch.changed = now();
    if (draining) return;
    for (const record of records) {
      for (const node of record.type === "childList" ? record.addedNodes : [record.target]) {
        nodes += 1 + (node.childElementCount || 0);
        if (shown(node)) text += node.length ?? node.textContent?.length ?? 0;
        if (text > MAX_TEXT || nodes > MAX_NODES) return measure();
      }
    }
  });
  observer.observe(document, { childList: true, characterData: true, subtree: true });
})();
