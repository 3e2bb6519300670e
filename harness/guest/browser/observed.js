// In the page's own world. It answers sight/reveals.js: does a script wait for this element to come into
// view, or for any scrolling, and did a script or a style sheet fail to load? It reads no text.
(() => {
  const { apply } = Reflect,
    observed = new WeakSet(),
    failed = { __proto__: null };
  let scrolls = false;
  const answer = (question, test) =>
    performance.addEventListener(
      CHANNEL + question,
      (event) => test(event.relatedTarget) && event.preventDefault(),
    );
  answer("observed", (element) => observed.has(element));
  answer("scrolls", () => scrolls || window.onscroll || document.onscroll);
  answer("lacks a script", () => failed.script);
  answer("lacks a sheet", () => failed.stylesheet);

  addEventListener(
    "error",
    ({ target }) => {
      failed[target.rel || target.localName] = true;
    },
    true,
  );
  const after = (owner, name, note) => {
    owner[name] = new Proxy(owner[name], {
      apply(original, self, args) {
        apply(original, self, args);
        note(args[0]);
      },
    });
  };
  after(IntersectionObserver.prototype, "observe", (element) => observed.add(element));
  after(EventTarget.prototype, "addEventListener", (type) => {
    scrolls ||= type === "scroll";
  });
})();
