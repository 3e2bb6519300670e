// The one script of ours in the page's own world. It knows what the page is waiting for, and with
// `skips` it can run timers early. It leaves no name for the page to find, and reads no text: a page
// that gets around it gains only a worse reading of itself.
//
// Skipping moves the page's clock to a later time, where it stands until real time catches up. So the
// page sees the same order of events, and a timer that is not skipped fires when it would have.
(skips, followSockets) => {
  const { apply, construct } = Reflect, { max, floor } = Math, Wrapper = Proxy, Message = CustomEvent;
  const bound = (owner, name, work = owner[name]) => (...args) => apply(work, owner, args);
  const real = bound(performance, "now"), tell = bound(performance, "dispatchEvent"), realDate = Date.now;
  const arm = bound(window, "setTimeout"), disarm = bound(window, "clearTimeout");
  const listen = EventTarget.prototype.addEventListener, NEVER = 1e12;
  const wrap = (owner, name, handler) => { if (owner[name]) owner[name] = new Wrapper(owner[name], handler); };
  const sockets = followSockets(real);
  const timers = { __proto__: null }, expected = { __proto__: null };
  let reached = 0, fired = 0, looped = 0, tokens = 0, live = 0, frames = 10, skipped = false, cause = null;
  // It creeps as it is read, or a loop that spins until the time changes would never end.
  const now = () => (reached > real() ? (reached += 0.002) : real()), ahead = () => max(now() - real(), 0);
  const expect = (ms) => { const token = tokens++; expected[token] = now() + ms; return () => delete expected[token]; };

  const fire = (id) => {
    const timer = timers[id];
    if (!timer) return;
    disarm(timer.handle);
    if (timer.every) timer.handle = arm(() => fire(id), (timer.due = now() + timer.every) - real());
    else delete timers[id];
    cause = { born: timer.born, until: NEVER };
    try { timer.work(); } finally { cause.until = (fired = real()) + 2; }
  };
  for (const name of ["setTimeout", "setInterval"]) wrap(window, name, {
    apply(original, self, args) {
      equip();
      const work = args[0], wait = max(args[1] | 0, 0), rest = [];
      for (let at = 2; at < args.length; at++) rest[at - 2] = args[at];
      const id = arm(() => fire(id), wait + ahead());
      timers[id] = {
        work: typeof work === "function" ? () => apply(work, window, rest) : () => (0, eval)(`${work}`),
        due: now() + (skipped ? max(wait, 4) : wait), // A browser, too, slows a chain of timers to that.
        every: name === "setInterval" && max(wait, 4),
        handle: id,
        glimpses: 0,
        born: cause?.until > real() ? cause.born : real(), // A chain of timers is as old as its first.
      };
      return id;
    },
  });
  for (const name of ["clearTimeout", "clearInterval"]) wrap(window, name, {
    apply(_, self, args) { disarm(timers[args[0]]?.handle ?? args[0]); delete timers[args[0]]; },
  });

  // The first few frames often render the page. Later ones are an animation, and never end.
  for (const name of ["requestAnimationFrame", "requestIdleCallback"]) wrap(window, name, {
    apply(original, self, args) {
      const id = apply(original, window, args);
      if (frames <= 0) looped = real();
      if (frames-- > 0) { const done = expect(window === top ? 1000 : 50); original(() => { done(); fired = real(); }); }
      return id;
    },
  });

  // What waits to be scrolled to: elements under watch, and whatever listens for scrolling.
  const watched = new Map(), scrollers = new Set();
  const bottoms = new Map(), starts = new Map();
  const stops = () => {
    const root = document.scrollingElement, found = [];
    if (!root) return found;
    if (window.onscroll || document.onscroll) scrollers.add(window);
    for (const element of document.querySelectorAll("[onscroll]")) scrollers.add(element);
    for (const [element, seenAt] of watched) {
      // A placeholder has little text. What has more is watched to be faded in, or marked in a menu.
      if (/^(img|picture|video|source|iframe|h\d)$/.test(element.localName) || !element.checkVisibility()) continue;
      const box = element.getBoundingClientRect(), at = box.top + root.scrollTop;
      // One that has been pushed down since is the end of a feed.
      const fresh = seenAt === null || (at > seenAt + 50 && at > root.scrollHeight - 3 * innerHeight);
      if (fresh && box.top >= innerHeight && element.textContent.trim().length < 100) found.push(() => {
        for (let up = element; (up = up.parentElement); ) starts.has(up) || starts.set(up, up.scrollTop);
        element.scrollIntoView({ block: "end", behavior: "instant" });
        watched.set(element, element.getBoundingClientRect().top + root.scrollTop);
      });
    }
    for (const scroller of scrollers) {
      const box = scroller === window ? root : scroller, end = box.scrollHeight - box.clientHeight;
      if (box.clientHeight && end > Math.max(box.scrollTop, bottoms.get(box) ?? 0) + 50) found.push(() => {
        starts.has(box) || starts.set(box, box.scrollTop);
        bottoms.set(box, end);
        for (let top = box.scrollTop, steps = 0; top < end; ) {
          box.scrollTo({ top: (top = ++steps < 50 ? top + box.clientHeight : end), behavior: "instant" });
          (scroller === window ? document : box).dispatchEvent(new Event("scroll", { bubbles: scroller === window }));
        }
      });
    }
    return found;
  };
  const draw = window.requestAnimationFrame;
  const drawn = () => new Promise((done) => { arm(done, 100); draw(() => arm(done)); });
  const scroll = async (back) => {
    const done = expect(5000);
    try {
      frames = 10;
      if (back) for (const [box, top] of starts) box.scrollTo({ top, behavior: "instant" });
      if (back) await drawn(starts.clear());
      for (const stop of back ? [] : stops().slice(0, 20)) await drawn(stop());
    } finally { done(); fired = real(); }
  };

  // Touching these interfaces costs as much as reading a short page, so it waits for a first script.
  // The parser tells observers of a script before it runs it.
  const scripted = () => document.querySelector("script, [onload], [onerror], iframe, frame, object, embed");
  let looks = 5, equipped = false;
  const lookout = new MutationObserver(() => (--looks && !scripted()) || equip());
  const equip = () => {
    if (equipped) return;
    equipped = true;
    lookout.disconnect();
    // What these will deliver, and when, cannot be known, so no time is skipped while one is open.
    for (const name of ["WebSocket", "EventSource", "Worker", "SharedWorker"]) wrap(window, name, {
      construct(original, args, target) {
        const made = construct(original, args, target), done = expect(750);
        live++;
        if (!name.endsWith("Worker")) sockets.add(made);
        if (name === "WebSocket") apply(listen, made, ["close", () => { done(); live--; fired = real(); }]);
        return made;
      },
    });
    wrap(window.Scheduler?.prototype ?? {}, "postTask", {
      apply(original, self, args) { if (args[1]?.delay < 3000) expect(args[1].delay + 25); return apply(original, self, args); },
    });
    window.navigation?.addEventListener("navigate", (event) => event.destination.sameDocument || expect(500));

    wrap(window.IntersectionObserver?.prototype ?? {}, "observe", {
      apply(original, self, args) { apply(original, self, args); watched.has(args[0]) || watched.set(args[0], null); },
    });
    wrap(EventTarget.prototype, "addEventListener", {
      apply(original, self, args) {
        if (args[0] === "scroll") scrollers.add(self instanceof Element ? self : window);
        return apply(original, self, args);
      },
    });
    const handler = Object.getOwnPropertyDescriptor(HTMLElement.prototype, "onscroll");
    wrap(handler, "set", { apply(original, self, args) { apply(original, self, args); scrollers.add(self); } });
    Object.defineProperty(HTMLElement.prototype, "onscroll", handler);

    if (skips) {
      const date = () => realDate() + floor(ahead());
      wrap(Performance.prototype, "now", { apply: now });
      wrap(Date, "now", { apply: date });
      wrap(window, "Date", { construct: (original, args, target) => construct(original, args.length ? args : [date()], target) });
      Date.prototype.constructor = Date;
      wrap(AbortSignal, "timeout", { apply: (original, self, args) => apply(original, self, [floor(+args[0] + ahead())]) });
    }
  };
  if (window !== top || scripted()) equip(); else lookout.observe(document, { childList: true, subtree: true });

  const next = () => {
    let first;
    for (const id in timers) if (!first || timers[id].due < timers[first].due) first = id;
    return first;
  };
  const report = (asked = false) => {
    let busy = false;
    for (const token in expected) if (expected[token] > now()) busy = true; else delete expected[token];
    const due = (timers[next()]?.due ?? NEVER) - real(), idle = fired ? real() - fired : NEVER;
    let lazy = false, answering = false, born = -NEVER;
    for (const id in timers) if (timers[id].due < real() + 15_000) born = max(born, timers[id].born);
    try {
      lazy = asked && stops().length > 0;
      answering = sockets.expects(() => document.body.innerText.length < 200);
    } catch { /* The page has broken what those need. */ }
    tell(new Message(CHANNEL + "!", { detail: `[${due}, ${idle}, ${busy}, ${live > 0}, ${lazy}, ${looped > 0 && real() - looped < 250}, ${real() - born}, ${!!answering}]` }));
  };
  // Each timer runs in a task of its own, as it would have, so that its promises settle before the next.
  let until = 0, most = 0, post;
  const step = () => {
    const id = next();
    if (!id || timers[id].due > until || most-- <= 0) return report();
    reached = max(reached, timers[id].due);
    if (most < 40 && ++timers[id].glimpses > 3) timers[id].every = 0; // It has shown what it does.
    post(0);
    fire(id);
  };
  const Channel = MessageChannel;
  // `detail` is milliseconds to skip (negative to glimpse a few timers only), or a word about scrolling.
  performance.addEventListener(CHANNEL, ({ detail }) => {
    if (detail === "scroll" || detail === "back") scroll(detail === "back");
    if (!detail || typeof detail === "string") return report(!!detail);
    if (!skipped) {
      const { port1, port2 } = new Channel();
      port1.onmessage = step;
      post = bound(port2, "postMessage");
      skipped = true;
      frames = 10;
    }
    until = real() + (detail < 0 ? -detail : detail);
    most = detail < 0 ? 40 : NEVER;
    step();
  });
}
