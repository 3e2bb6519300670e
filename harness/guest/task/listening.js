// In the page's own world, where alone it can be known: does a script listen for the mouse on this
// element? page/roles.js asks. A page that lies here gains or loses a ref, and nothing more.
(() => {
  const EVENTS = ["click", "dblclick", "mousedown", "mouseup", "pointerdown", "pointerup", "contextmenu", "drop"];
  const heard = new WeakSet(), { apply } = Reflect, { prototype } = EventTarget;
  performance.addEventListener(CHANNEL + "?", (asked) => {
    const element = asked.relatedTarget;
    if (heard.has(element) || EVENTS.some((name) => element["on" + name])) asked.preventDefault();
  });
  prototype.addEventListener = new Proxy(prototype.addEventListener, {
    apply(original, self, args) {
      if (self && EVENTS.includes(args[0])) heard.add(self);
      return apply(original, self, args);
    },
  });
})();
