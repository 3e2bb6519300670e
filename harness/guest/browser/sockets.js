// In the page's own world, called by clock.js. It follows a page that gets its content over a socket.
//
// A socket has no end of an answer. So once the page has asked something, the answer counts as
// still coming until the page has had no news for a while, and shows no sign of waiting.
(real) => {
  const SILENCE = 2500; // Milliseconds.
  const ANSWERING = 15_000; // News that comes later than this after a question is a feed, with no end.
  const WAITING = 120_000; // The longest that a sign of waiting is believed.
  const DRAWING = 200; // A change to the page this soon after a message came from that message.
  const NEVER = -1e12, MAX_TOUCHED = 500, listen = EventTarget.prototype.addEventListener, Observer = MutationObserver;
  let asked = NEVER, heard = NEVER, changed = NEVER, used = NEVER, open = 0, observer;
  const touched = new Set(); // The elements that have had an attribute set since the question.

  const follow = () => {
    observer = new Observer((records) => {
      for (const { type, target } of records) {
        if (type === "attributes" && touched.size < MAX_TOUCHED) touched.add(target);
        if (type !== "attributes" && real() - heard < DRAWING) changed = real();
      }
    });
    observer.observe(document, { childList: true, characterData: true, attributes: true, subtree: true });
    for (const type of ["pointerdown", "click", "keydown", "input", "change"]) {
      Reflect.apply(listen, window, [type, () => { used = real(); touched.clear(); }, true]);
    }
    // What is sent with no one at the controls is a heartbeat.
    const { send } = WebSocket.prototype;
    WebSocket.prototype.send = new Proxy(send, {
      apply(original, self, args) { if (real() - used < 1000) asked = real(); return Reflect.apply(original, self, args); },
    });
  };

  const isShown = (element) => element.checkVisibility({ opacityProperty: true, visibilityProperty: true });
  const showsWaiting = () => {
    const signs = "[aria-busy=true], progress:not([value]), [role=progressbar]:not([aria-valuenow]), "
      + ["loading", "running"].map((word) => `:is(img, svg, [role=img], [role=status]):is([aria-label^=${word} i], [alt^=${word} i])`);
    const spins = ({ effect, playState }) => playState === "running" && effect.getTiming().iterations === Infinity
      && effect.getKeyframes().some(({ transform, rotate }) => rotate || /rotate/.test(transform)) && isShown(effect.target);
    const isDimmed = (element) => element.isConnected && isShown(element) && getComputedStyle(element).opacity < 0.7
      && !element.closest(":disabled, [aria-disabled=true], button, a, label") && element.textContent.trim();
    return [...document.querySelectorAll(signs)].some(isShown) || document.getAnimations().some(spins)
      || (used > NEVER && [...touched].some(isDimmed));
  };

  return {
    add(socket) {
      if (!observer) follow();
      // A stream of events takes no questions, so its start is the question.
      asked = real();
      open++;
      const on = (type, work, once) => Reflect.apply(listen, socket, [type, work, { once }]);
      on("message", () => { heard = real(); });
      on(socket instanceof WebSocket ? "close" : "error", () => { open--; }, true);
    },
    // `short` says that the page has little text, so that it may all be still to come.
    expects(short) {
      const since = real() - asked, fed = changed > NEVER;
      if (!open || !(fed || short())) return false;
      if (since < SILENCE || (since < ANSWERING && real() - changed < SILENCE)) return true;
      return since < WAITING && fed && showsWaiting();
    },
  };
}
