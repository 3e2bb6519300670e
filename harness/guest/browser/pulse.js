// Is more coming to this frame within `horizon` milliseconds? `skip` first runs the timers due in
// that many. `busy` is a wait on something outside, `restless` a change just now, `timer` the next one.
async ({ horizon, skip, quiet, refresh, skips, scroll, judge }) => {
  const ask = (name, ...args) => {  // A page's elements can shadow the document's own members.
    const member = Reflect.get(Document.prototype, name, document);
    return typeof member === "function" ? member.apply(document, args) : member;
  };
  const NEVER = 1e12, state = ask("readyState"), now = performance.now();
  let clock, told;
  const hear = (event) => { clock = JSON.parse(event.detail); told?.(); };
  const wind = (detail) => performance.dispatchEvent(new CustomEvent(CHANNEL, { detail }));
  performance.addEventListener(CHANNEL + "!", hear);
  wind(scroll || 0);
  if (clock && skip && clock[0] <= Math.abs(skip)) await new Promise((done) => { told = done; wind(skip); });
  performance.removeEventListener(CHANNEL + "!", hear);

  // With no script, there is no clock to speak of.
  const [due, idle, expecting, live, lazy, looping, youngest, answering] = clock ?? [NEVER, NEVER, false, false, false, false, NEVER, false];
  const scripted = !!ask("querySelector", "script, [onload], [onerror]") || due < NEVER / 2 || idle < NEVER;
  refresh ||= ask("querySelector", "meta[http-equiv='refresh' i]")?.content;
  const refreshing = !!refresh && (parseFloat(refresh) || 0) * 1000 < horizon + now;
  const target = /^[\s\d.]*[\s;,]+(?:url\s*=\s*)?['"]?(.+?)['"]?\s*$/is.exec(refresh?.slice(0, 4000) ?? "")?.[1];
  const timer = due < horizon - (performance.now() - now) ? due : NEVER;
  const still = performance.now() - (globalThis.watch?.changed ?? 0), shown = () => ask("body")?.innerText.trim() ?? "";
  // Has it nothing to show but controls, its frame, and words about loading?
  const bare = () => {
    let text = shown();
    if (text.length > 500) return false;
    for (const part of ask("querySelectorAll", "header, nav, footer, a[href], button")) text = text.replace(part.innerText?.trim(), "");
    return /^$|^.{0,40}(loading|wait|connecting|javascript).{0,60}$/is.test(text.trim());
  };
  // An animation matters if it is writing text, as a counter does, or is all that the page has to show.
  const drawing = looping && (still < 250 || bare());
  let blank;
  if (skips && state === "complete" && timer === NEVER) {
    for (const animation of ask("getAnimations")) {
      const left = animation.effect?.getComputedTiming().endTime - animation.currentTime;
      if (animation.playState !== "running" || animation.playbackRate <= 0 || !(left < Infinity)) continue;
      if (left < horizon || (blank ??= !shown())) animation.finish();
    }
  }
  return {
    state, scripted, live, timer, lazy, youngest, answering,
    bare: judge && bare(),
    moves_to: target && URL.parse(target, Reflect.get(Node.prototype, "baseURI", document))?.href,
    promised: skips && live && bare(), // It shows nothing yet, and a worker or a socket may bring it.
    later: due < 30_000,
    changes: globalThis.watch?.changes ?? 0,
    busy: state === "loading" || refreshing || expecting,
    restless: scripted && (Math.min(idle, still) < quiet || drawing),
    overflow: globalThis.watch?.overflow === true,
  };
}
