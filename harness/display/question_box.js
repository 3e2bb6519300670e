// The question about a request. Whatever a page says is put in as text.
const FRAME = "border:3px solid #d66028;padding:.6em 1em;margin:6px 0;background:var(--jp-layout-color1,#fff)";
const PAGE_TEXT = "font-family:var(--jp-code-font-family,monospace);white-space:break-spaces;"
  + "direction:ltr;unicode-bidi:isolate;overflow:hidden;padding:2px 6px;border-top:1px solid #8886";

function make(tag, parent, style = "", textContent = "") {
  const element = parent.appendChild(Object.assign(document.createElement(tag), { textContent }));
  element.style.cssText = style;
  return element;
}

function showSection({ title, fields, folded }, parent) {
  const section = make(folded ? "details" : "div", parent, "margin-top:.5em");
  make(folded ? "summary" : "div", section, "font-weight:bold", folded ? `${title} (${fields.length})` : title);
  const grid = make("div", section, "display:grid;grid-template-columns:fit-content(40%) minmax(0,1fr);background:#8881");
  for (const text of fields.flat()) make("div", grid, PAGE_TEXT, text);
}

// Send waits until the question has been in sight for a moment, with no click or key meanwhile.
function enableLater(button, seconds, signal) {
  let timer;
  const restart = () => {
    clearTimeout(timer);
    button.disabled = true;
    if (!document.hidden) timer = setTimeout(() => { button.disabled = false; }, seconds * 1000);
  };
  for (const name of ["pointerdown", "keydown"]) {
    window.addEventListener(name, () => button.disabled && restart(), { signal, capture: true });
  }
  document.addEventListener("visibilitychange", restart, { signal });
  restart();
}

function showQuestion({ id, delay, title, warnings, sections }, parent, send, signal) {
  const box = Object.assign(make("div", parent, FRAME), { role: "alertdialog", ariaLabel: "A request needs your approval" });
  make("div", box, "", "The page wants to send this. Text in quotes is the page's own.");
  make("div", box, "font-weight:bold;font-size:1.2em", title);
  const list = Object.assign(make("div", box, "max-height:40vh;overflow:auto"), { tabIndex: 0 });
  for (const section of sections) showSection(section, list);
  const more = make("div", box, "font-weight:bold;margin-top:.5em", "There is more below. Scroll to read all of it.");
  const update = () => {
    more.hidden = list.scrollHeight <= list.clientHeight + 2;
    more.style.visibility = list.scrollTop + list.clientHeight >= list.scrollHeight - 2 ? "hidden" : "";
  };
  const resizing = new ResizeObserver(update);
  for (const element of [list, ...list.children]) resizing.observe(element);
  signal.addEventListener("abort", () => resizing.disconnect());
  list.onscroll = update;
  for (const warning of warnings) make("div", box, "font-weight:bold;margin-top:.5em", `Warning: ${warning}`);
  const row = make("div", box, "display:flex;flex-wrap:wrap;gap:.6em;margin-top:.8em");
  const [, , sendButton] = ["Refuse", "Refuse the rest", "Send"].map((label) =>
    Object.assign(make("button", row, "width:auto;min-width:7em", label), {
      className: "jupyter-button",
      onclick: () => send({ id, choice: label.toLowerCase() }),
    }));
  sendButton.classList.add("mod-warning");
  sendButton.style.marginLeft = "auto";
  enableLater(sendButton, delay, signal);
  box.scrollIntoView({ block: "nearest" });
}

export default {
  render({ model, el }) {
    const root = make("div", el, "max-width:800px;line-height:1.4;color:var(--jp-ui-font-color1);overflow-wrap:anywhere");
    root.className = "tex2jax_ignore mathjax_ignore";
    root.dataset.lmSuppressShortcuts = "true";
    const place = make("div", root), notice = Object.assign(make("div", root, "font-weight:bold"), { ariaLive: "polite" });
    let ending = new AbortController();
    // Each question has new buttons, so neither the focus nor half a click is carried over.
    const ask = () => {
      ending.abort();
      ending = new AbortController();
      place.replaceChildren();
      if (model.get("asked").id) showQuestion(model.get("asked"), place, sender(model), ending.signal);
    };
    const tell = () => { notice.textContent = model.get("notice"); };
    model.on("change:asked", ask);
    model.on("change:notice", tell);
    ask();
    tell();
    return () => ending.abort();
  },
};
