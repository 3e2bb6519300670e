// The live view's mouse and keyboard.
const MAX_PASTE = 1_000_000;
// These are a browser's and not a page's. On a Mac, Control here is Command, and Option+Left moves by a word.
const SHORTCUTS = {
  F5: "reload", "Control+r": "reload", BrowserBack: "back", BrowserForward: "forward",
  ...(navigator.platform.startsWith("Mac") ? { "Control+[": "back", "Control+]": "forward" } : { "Alt+ArrowLeft": "back", "Alt+ArrowRight": "forward" }),
};
const SIDE_BUTTONS = { 3: "back", 4: "forward" };

// `shown` gives the tab that is in the picture.
function forwardMouse(screen, keys, send, shown, signal) {
  const held = new Set();
  let moved = 0, last;
  const describe = (kind, { clientX, clientY, button, detail, ctrlKey, metaKey, altKey, shiftKey }) => {
    const { x, y, width, height } = screen.getBoundingClientRect();
    return {
      kind, button, count: detail || 1, shown: shown(),
      x: (clientX - x) * screen.naturalWidth / width, y: (clientY - y) * screen.naturalHeight / height,
      keys: [(ctrlKey || metaKey) && "Control", altKey && "Alt", shiftKey && "Shift"].filter(Boolean),
    };
  };
  const flush = () => { clearTimeout(moved); if (last) send(last); last = moved = 0; };
  const on = (target, name, handle) => target.addEventListener(name, (event) => {
    if (keys.disabled || (target === window && !held.size && event.target !== screen)) return;
    event.preventDefault();
    event.stopPropagation();
    handle(event);
  }, { signal, capture: true, passive: false });
  on(screen, "mousedown", (event) => {
    flush();
    keys.focus({ preventScroll: true });
    if (event.button in SIDE_BUTTONS) return send({ kind: SIDE_BUTTONS[event.button] });
    held.add(event.button);
    send(describe("down", event));
  });
  on(window, "mouseup", (event) => { flush(); if (held.delete(event.button)) send(describe("up", event)); });
  on(window, "mousemove", (event) => { last = describe("move", event); moved ||= setTimeout(flush, 50); });
  on(screen, "wheel", (event) => { flush(); send({ ...describe("wheel", event), x: event.deltaX, y: event.deltaY }); });
  for (const name of ["contextmenu", "dblclick", "auxclick"]) on(screen, name, () => {});
}

// Keys go to an unseen text box, since only there does a browser compose accents and run input methods.
function forwardKeys(keys, send, leave, warn) {
  let escaped = false;
  const type = (text) => { keys.value = ""; if (text) send({ kind: "text", text }); };
  keys.onkeydown = (event) => {
    const { key, ctrlKey, metaKey, altKey, shiftKey } = event;
    event.stopPropagation();
    if (event.isComposing || event.keyCode === 229 || /^(Shift|Control|Alt|AltGraph|Meta|Dead|CapsLock|Unidentified)$/.test(key)) return;
    const command = metaKey || (ctrlKey && !altKey && !event.getModifierState("AltGraph")); // AltGr is Control and Alt.
    if ((command && key.toLowerCase() === "v") || (shiftKey && key === "Insert")) return;
    event.preventDefault();
    const chord = [command && "Control", altKey && "Alt", shiftKey && "Shift", key].filter(Boolean).join("+");
    if (escaped && key === "Tab") leave();
    else if (chord in SHORTCUTS) send({ kind: SHORTCUTS[chord] });
    else if ([...key].length === 1 && !command) type(key);
    else send({ kind: "key", text: chord });
    escaped = key === "Escape";
  };
  keys.addEventListener("compositionend", (event) => type(event.data));
  keys.oninput = (event) => event.isComposing || type(keys.value);
  keys.onblur = () => { escaped = false; };
  keys.onpaste = (event) => {
    event.preventDefault();
    const text = event.clipboardData.getData("text"), fits = text.length <= MAX_PASTE;
    warn(fits ? "" : `Nothing was pasted: the limit is ${MAX_PASTE.toLocaleString("en")} characters.`);
    if (fits) type(text);
  };
}
