// Before the page's own scripts: is it still at work? A timer counts until it has set itself
// again twice, which is polling.
(() => {
  const [set, clear, pending] = [setTimeout, clearTimeout, new Set()];
  let depth = 0;
  let changed = performance.now();
  window.setTimeout = (work, delay, ...rest) => {
    if (typeof work !== "function" || delay > 3000) return set(work, delay, ...rest);
    const own = depth + 1;
    const id = set(() => {
      pending.delete(id);
      depth = own;
      try {
        work.apply(window, rest);
      } finally {
        depth = 0;
      }
    }, delay);
    if (own <= 3) pending.add(id);
    return id;
  };
  window.clearTimeout = window.clearInterval = (id) => void (pending.delete(id), clear(id));
  new MutationObserver(() => (changed = performance.now())).observe(document, {
    subtree: true,
    childList: true,
    characterData: true,
  });
  window[Symbol.for("busy")] = () => pending.size > 0 || performance.now() - changed < 300;
})();
