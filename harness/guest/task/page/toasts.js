// Tell guest/task/toasts.py of each brief message as it comes and goes, from the first look at a frame.
{
  const NAMED = `[role=alert], [role=status], [aria-live=polite], [aria-live=assertive], [class*=toast i], [id*=toast i],
    [class*=snackbar i], [id*=snackbar i], [class*=notification i], [class*=flash i], [class~=alert]`;
  const OTHER = "dialog, nav, [role=dialog], [role=menu], [role=listbox], [role=tooltip], input, textarea, select";
  const MAX_CHARS = 1000, MAX_CHANGED = 500;
  const showing = new Map(), changed = new Map(); // In `changed`, whether the element is new.
  let timer = 0, restUntil = 0;

  // What is for screen readers alone is put far outside the window, or in a box that clips it away.
  const isOnPage = (element) => {
    const { bottom, right } = dom.getBoundingClientRect(element), region = dom.closest(element, NAMED) ?? element;
    const isClipped = !isSeen(region) && getComputedStyle(region).overflow === "hidden";
    return bottom > -innerHeight && right > 0 && !isClipped && isSeen(element);
  };
  const shownText = (element) => (element.isConnected && isOnPage(element) && dom.checkVisibility(element, { opacityProperty: true })
    && dom.textContent(element).length < 20 * MAX_CHARS && element.innerText?.trim()) || "";
  const floats = (element) => [element, above(element), above(above(element) ?? element)].some((one) => one
    && getComputedStyle(one).position === "fixed" && !dom.closest(one, OTHER) && !dom.querySelectorAll(one, OTHER).length
    && shownText(one).length < MAX_CHARS);

  function messagesAt(element, isNew) {
    const region = dom.closest(element, NAMED);
    if (region) return [isNew ? element : region];
    const inner = isNew ? [...dom.querySelectorAll(element, NAMED)].slice(0, 20) : [];
    return inner.length ? inner : isNew && floats(element) ? [element] : [];
  }

  function review() {
    timer = 0;
    if (window !== top && !hiding.outer && !hiding.keep) return changed.clear(); // The frame may be hidden.
    const began = performance.now(), looks = new Looks(), tell = (...told) => globalThis.toast?.(JSON.stringify(told));
    for (const [element, { raw, text }] of showing)
      if (shownText(element) !== raw) { showing.delete(element); if (text) tell(text, false); }
    const found = new Set([...changed].flatMap(([element, isNew]) => (element.isConnected ? messagesAt(element, isNew) : [])));
    changed.clear();
    for (const element of [...found].slice(0, 20)) {
      const raw = shownText(element);
      if (!raw || raw.length > MAX_CHARS || upTo(element, (node) => showing.has(node))) continue;
      const text = spaced(looks.content(element)); // Without what no person could see.
      showing.set(element, { raw, text });
      if (text) tell(text, true);
    }
    restUntil = began + 10 * (performance.now() - began); // So that a busy page is not slowed.
  }

  function note(node, isNew) {
    const element = dom.nodeType(node) === 1 ? node : above(node);
    if (element && changed.size < MAX_CHANGED) changed.set(element, changed.get(element) || (isNew && element === node));
    timer ||= setTimeout(review, Math.max(100, restUntil - performance.now()));
  }

  const named = () => [...fromDocument("querySelectorAll").call(document, NAMED)].slice(0, MAX_CHANGED).filter(shownText);
  for (const element of named()) showing.set(element, { raw: shownText(element), text: "" });
  // For a page that no call is about to read, whose first messages are news too.
  ops.tellToasts = () => { showing.clear(); named().forEach((element) => note(element, false)); return {}; };
  new MutationObserver((records) => {
    for (const { target, addedNodes } of records)
      if (addedNodes.length) addedNodes.forEach((node) => note(node, true)); else note(target, false);
  }).observe(document, { subtree: true, childList: true, characterData: true, attributeFilter: ["class", "style", "hidden", "open"] });
  for (const name of ["transitionend", "animationend"]) addEventListener(name, (event) => note(event.target, false), true);
}
