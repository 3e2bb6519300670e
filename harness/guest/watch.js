// Runs in every frame before the page does, and keeps track of whether more is about to appear.
// A page can defeat all this, and gains only a worse reading of itself.
(() => {
  const MAX_TEXT = 2e6, MAX_NODES = 2e5;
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
  let text = 0, nodes = 0;
  const shown = (node) => !/^(script|style|noscript|title|textarea)$/.test(node.parentNode?.localName);
  const trim = () => {
    text = nodes = 0;
    const walker = document.createTreeWalker(document, 5);
    for (let node; (node = walker.nextNode()); ) {
      const size = node.nodeType === 3 && shown(node) ? node.length : 0;
      if (++nodes > MAX_NODES || text + size > MAX_TEXT) {
        const rest = document.createRange();
        rest.setStart(node, size ? Math.min(size, MAX_TEXT - text) : 0);
        rest.setEndAfter(document.documentElement.lastChild);
        rest.deleteContents();
        watch.overflow = true;
        text = MAX_TEXT;
        return;
      }
      text += size;
    }
  };
  new MutationObserver((records) => {
    watch.changed = now();
    for (const record of records) {
      for (const node of record.type === "childList" ? record.addedNodes : [record.target]) {
        nodes += 1 + (node.childElementCount || 0);
        if (shown(node)) text += node.length ?? node.textContent?.length ?? 0;
        if (text > MAX_TEXT || nodes > MAX_NODES) return trim();
      }
    }
  }).observe(document, { childList: true, characterData: true, subtree: true });
})();
