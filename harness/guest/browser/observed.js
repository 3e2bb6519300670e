// In the page's own world. It tells sight/reveals.js whether a script waits for an element to come into
// view or, asked of no element, for any scrolling. It reads no text, and leaves no name to find.
(() => {
  const { apply } = Reflect, observed = new WeakSet();
  let scrolls = false;
  performance.addEventListener(CHANNEL + "~", (event) => {
    const { relatedTarget } = event;
    if (relatedTarget ? observed.has(relatedTarget) : scrolls || window.onscroll || document.onscroll) event.preventDefault();
  });
  const after = (owner, name, note) => {
    owner[name] = new Proxy(owner[name], { apply(original, self, args) { apply(original, self, args); note(args[0]); } });
  };
  after(IntersectionObserver.prototype, "observe", (element) => observed.add(element));
  after(EventTarget.prototype, "addEventListener", (type) => { scrolls ||= type === "scroll"; });
})()
