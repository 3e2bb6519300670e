// The one script of ours in the page's own world. It knows what the page is waiting for, and with
// `skips` it can run timers early. It leaves no name for the page to find, and reads no text: a page
// that gets around it gains only a worse reading of itself.
//
// Skipping moves the page's clock to a later time, where it stands until real time catches up. So the
// page sees the same order of events, and a timer that is not skipped fires when it would have.
(skips) => {
  const { apply, construct } = Reflect, { max, floor } = Math, Wrapper = Proxy, Message = CustomEvent;
  const bound = (owner, name, work = owner[name]) => (...args) => apply(work, owner, args);
  const real = bound(performance, "now"), tell = bound(performance, "dispatchEvent"), realDate = Date.now;
  const arm = bound(window, "setTimeout"), disarm = bound(window, "clearTimeout");
  const listen = EventTarget.prototype.addEventListener, NEVER = 1e12;
  const wrap = (owner, name, handler) => { if (owner[name]) owner[name] = new Wrapper(owner[name], handler); };
  const timers = { __proto__: null }, expected = { __proto__: null };
  let reached = 0, fired = 0, tokens = 0, live = 0, frames = 10, skipped = false;
  // It creeps as it is read, or a loop that spins until the time changes would never end.
  const now = () => (reached > real() ? (reached += 0.002) : real()), ahead = () => max(now() - real(), 0);
  const expect = (ms) => { const token = tokens++; expected[token] = now() + ms; return () => delete expected[token]; };

  const fire = (id) => {
    const timer = timers[id];
    if (!timer) return;
    disarm(timer.handle);
    if (timer.every) timer.handle = arm(() => fire(id), (timer.due = now() + timer.every) - real());
    else delete timers[id];
    try { timer.work(); } finally { fired = real(); }
  };
  for (const name of ["setTimeout", "setInterval"]) wrap(window, name, {
    apply(original, self, args) {
      const work = args[0], wait = max(args[1] | 0, 0), rest = [];
      for (let at = 2; at < args.length; at++) rest[at - 2] = args[at];
      const id = arm(() => fire(id), wait + ahead());
      timers[id] = {
        work: typeof work === "function" ? () => apply(work, window, rest) : () => (0, eval)(`${work}`),
        due: now() + (skipped ? max(wait, 4) : wait), // A browser, too, slows a chain of timers to that.
        every: name === "setInterval" && max(wait, 4),
        handle: id,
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
      if (frames-- > 0) { const done = expect(window === top ? 1000 : 50); original(() => { done(); fired = real(); }); }
      return id;
    },
  });

  // What these will deliver, and when, cannot be known, so no time is skipped while one is open.
  for (const name of ["WebSocket", "EventSource", "Worker", "SharedWorker"]) wrap(window, name, {
    construct(original, args, target) {
      const made = construct(original, args, target), done = expect(750);
      live++;
      if (name === "WebSocket") apply(listen, made, ["close", () => { done(); live--; fired = real(); }]);
      return made;
    },
  });
  window.navigation?.addEventListener("navigate", (event) => event.destination.sameDocument || expect(500));

  if (skips) {
    const date = () => realDate() + floor(ahead());
    wrap(Performance.prototype, "now", { apply: now });
    wrap(Date, "now", { apply: date });
    wrap(window, "Date", { construct: (original, args, target) => construct(original, args.length ? args : [date()], target) });
    Date.prototype.constructor = Date;
    wrap(AbortSignal, "timeout", { apply: (original, self, args) => apply(original, self, [floor(+args[0] + ahead())]) });
  }

  const next = () => {
    let first;
    for (const id in timers) if (!first || timers[id].due < timers[first].due) first = id;
    return first;
  };
  const report = () => {
    let busy = false;
    for (const token in expected) if (expected[token] > now()) busy = true; else delete expected[token];
    const due = (timers[next()]?.due ?? NEVER) - real(), idle = fired ? real() - fired : NEVER;
    tell(new Message(CHANNEL + "!", { detail: `[${due}, ${idle}, ${busy}, ${live > 0}]` }));
  };
  // Each timer runs in a task of its own, as it would have, so that its promises settle before the next.
  let until = 0, post;
  const step = () => {
    const id = next();
    if (!id || timers[id].due > until) return report();
    reached = max(reached, timers[id].due);
    post(0);
    fire(id);
  };
  const Channel = MessageChannel;
  performance.addEventListener(CHANNEL, ({ detail }) => {
    if (!detail) return report();
    if (!skipped) {
      const { port1, port2 } = new Channel();
      port1.onmessage = step;
      post = bound(port2, "postMessage");
      skipped = true;
      frames = 10;
    }
    until = real() + detail;
    step();
  });
}
