// The live view's front end. Whatever a page says is put in as text.
const MAX_PASTE = 1_000_000;
const HELP = "Press Escape and then Tab to leave the picture. What you type is not masked: "
  + "the agent can read it later wherever the page shows it.";

function forwardMouse(screen, keys, send, signal) {
  let held = false, moved = 0, last;
  const describe = (kind, { clientX, clientY, button, detail }) => {
    const { x, y, width, height } = screen.getBoundingClientRect();
    return { kind, x: (clientX - x) * 1280 / width, y: (clientY - y) * 800 / height, button, count: detail || 1 };
  };
  const flush = () => { clearTimeout(moved); if (last) send(last); last = moved = 0; };
  const on = (target, name, handle) => target.addEventListener(name, (event) => {
    if (keys.disabled || (target === window && !held && event.target !== screen)) return;
    event.preventDefault();
    event.stopPropagation();
    handle(event);
  }, { signal, capture: true, passive: false });
  on(screen, "mousedown", (event) => { flush(); held = true; keys.focus({ preventScroll: true }); send(describe("down", event)); });
  on(window, "mouseup", (event) => { flush(); if (held) send(describe("up", event)); held = false; });
  on(window, "mousemove", (event) => { last = describe("move", event); moved ||= setTimeout(flush, 50); });
  on(screen, "wheel", (event) => { flush(); send({ kind: "wheel", x: event.deltaX, y: event.deltaY }); });
  for (const name of ["contextmenu", "dblclick"]) on(screen, name, () => {});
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
    if (escaped && key === "Tab") leave();
    else if ([...key].length === 1 && !command) type(key);
    else send({ kind: "key", text: [command && "Control", altKey && "Alt", shiftKey && "Shift", key].filter(Boolean).join("+") });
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

export default {
  render({ model, el }) {
    const send = sender(model), ending = new AbortController();
    const make = (tag, parent, style = "", more = {}) => {
      const element = parent.appendChild(Object.assign(document.createElement(tag), more));
      element.style.cssText = tag === "button" ? `width:auto;flex:none;${style}` : style;
      if (tag === "button") element.className = "jupyter-button";
      return element;
    };
    const ROW = "display:flex;gap:.6em;align-items:center;margin:4px 0";
    const root = make("div", el, "width:800px;max-width:100%;padding:3px;color:var(--jp-ui-font-color1);overflow-wrap:anywhere");
    root.dataset.lmSuppressShortcuts = "true"; // Or typing "dd" would delete the cell.
    const bar = make("div", root, ROW), button = make("button", bar);
    const status = make("span", bar, "white-space:nowrap;overflow:hidden;text-overflow:ellipsis", { role: "status" });
    const stage = make("div", root, "position:relative;aspect-ratio:1280/800;background:#8883");
    const screen = make("img", stage, "width:100%;height:100%;display:block", { alt: "The agent's browser", draggable: false, tabIndex: -1 });
    const keys = make("textarea", stage, "position:absolute;left:0;bottom:0;width:1px;height:1px;opacity:0", { ariaLabel: `Keyboard for the page. ${HELP}`, spellcheck: false });
    const over = make("div", stage, "position:absolute;inset:20% 15% auto;padding:1em;background:var(--jp-layout-color1,#fff);border:2px solid #d66028", { role: "alertdialog" });
    const question = make("div", over, "white-space:pre-wrap;max-height:12em;overflow:auto"), answers = make("div", over, ROW);
    const reply = make("input", answers, "flex:1", { ariaLabel: "Your answer" });
    const [, cancel] = [["OK", "accept"], ["Cancel", "dismiss"]].map(([textContent, kind]) =>
      make("button", answers, "", { textContent, onclick: () => { send({ kind, text: reply.value }); keys.focus({ preventScroll: true }); } }));
    const tabs = make("div", root, `${ROW};flex-wrap:wrap`), warning = make("div", root, "font-weight:bold", { role: "alert" });
    const help = make("div", root);

    let before = {}, trouble = "";
    const paint = () => {
      const seen = model.get("seen"), { controlled, dialog } = seen, open = seen.tabs ?? [];
      const changed = (name) => JSON.stringify(seen[name]) !== JSON.stringify(before[name]);
      const address = open.find((tab) => tab.current)?.url;
      button.textContent = controlled ? "Hand back" : "Take control";
      status.textContent = (controlled ? "You have control, and the agent waits. " : seen.asking ? "Waiting for the agent's call to end. " : "")
        + (seen.loading && !dialog ? "Loading... " : "") + (address ?? (seen.loading ? "" : "No page is open."));
      warning.textContent = trouble || (seen.stopped ? `Blocked: a page from ${seen.stopped} is not approved, and was not opened.` : "");
      help.textContent = controlled ? HELP : "";
      stage.style.outline = controlled ? "3px dashed #d66028" : "3px solid #888";
      keys.disabled = !controlled;
      over.hidden = !dialog;
      if (dialog && changed("dialog")) {
        question.textContent = dialog.type === "beforeunload" ? "Leave this page?" : `The page says: ${dialog.message}`;
        Object.assign(reply, { hidden: dialog.type !== "prompt", value: dialog.text });
        cancel.style.display = dialog.type === "alert" ? "none" : "";
        (reply.hidden ? reply.nextSibling : reply).focus({ preventScroll: true });
      }
      if (changed("tabs") || changed("controlled")) {
        tabs.replaceChildren();
        for (const { tab, url, current } of open.length > 1 ? open : []) {
          const on = (kind) => ({ disabled: !controlled, onclick: () => send({ kind, number: tab }) });
          make("button", tabs, `max-width:20em;font-weight:${current ? 700 : 400}`, { textContent: `Tab ${tab}: ${url}`, ariaPressed: `${current}`, ...on("tab") });
          if (current) make("button", tabs, "", { textContent: "Close this tab", ...on("close") });
        }
      }
      before = seen;
    };
    const draw = () => {
      const picture = model.get("picture");
      URL.revokeObjectURL(screen.src);
      screen.style.visibility = picture?.byteLength ? "" : "hidden";
      if (picture?.byteLength) screen.src = URL.createObjectURL(new Blob([picture], { type: "image/jpeg" }));
      else screen.removeAttribute("src");
    };
    button.onclick = () => send({ kind: "control", person: !model.get("seen").controlled });
    screen.onfocus = () => keys.focus({ preventScroll: true });
    keys.onfocus = () => { stage.style.boxShadow = "0 0 0 6px #1976d288"; };
    keys.addEventListener("blur", () => { stage.style.boxShadow = ""; });
    forwardMouse(screen, keys, send, ending.signal);
    forwardKeys(keys, send, () => button.focus(), (text) => { trouble = text; paint(); });

    let asked = 0;
    const timer = setInterval(() => {
      if (document.hidden || !el.getClientRects().length || Date.now() - asked < 3000) return;
      asked = Date.now();
      send({ kind: "watch" });
    }, 200);
    model.on("change:seen", paint);
    model.on("change:picture", draw);
    paint();
    draw();
    return () => { clearInterval(timer); ending.abort(); };
  },
};
