// The live view's front end, after live_input.js and live_windows.js. Whatever a page says is put in as text.
const HELP = "Press Escape and then Tab to leave the picture. What you type is not masked: "
  + "the agent can read it later wherever the page shows it.";

export default {
  render({ model, el }) {
    const send = sender(model), ending = new AbortController();
    const root = make("div", el, "width:800px;max-width:100%;padding:3px;color:var(--jp-ui-font-color1);overflow-wrap:anywhere");
    root.dataset.lmSuppressShortcuts = "true"; // Or typing "dd" would delete the cell.
    const bar = make("div", root, `${ROW};flex-wrap:wrap`), button = make("button", bar);
    const toPage = (event) => { send(event); keys.focus({ preventScroll: true }); };
    const navigation = ["Back", "Forward", "Reload"].map((textContent) =>
      make("button", bar, "", { textContent, onclick: () => toPage({ kind: textContent.toLowerCase() }) }));
    const status = make("span", bar, "flex-basis:100%;white-space:nowrap;overflow:hidden;text-overflow:ellipsis", { role: "status" });
    const stage = make("div", root, "position:relative;aspect-ratio:1280/800;background:#8883");
    const screen = make("img", stage, "position:absolute;inset:0;margin:auto;width:100%", { alt: "The agent's browser", draggable: false, tabIndex: -1 });
    const keys = make("textarea", stage, "position:absolute;left:0;bottom:0;width:1px;height:1px;opacity:0", { ariaLabel: `Keyboard for the page. ${HELP}`, spellcheck: false });
    const tabs = make("div", root, `${ROW};flex-wrap:wrap`), warning = make("div", root, "font-weight:bold", { role: "alert" });
    const help = make("div", root);

    let before = {}, trouble = "", over;
    const warn = (text) => { trouble = text; paint(); };
    const paint = () => {
      const seen = model.get("seen"), { controlled, dialog, picker } = seen, open = seen.tabs ?? [];
      const changed = (name) => JSON.stringify(seen[name]) !== JSON.stringify(before[name]);
      const address = open.find((tab) => tab.current)?.url;
      button.textContent = controlled ? "Hand back" : "Take control";
      status.textContent = (controlled ? "You have control, and the agent waits. " : seen.asking ? "Waiting for the agent's call to end. " : "")
        + (seen.loading && !dialog ? "Loading... " : "") + (address ?? (seen.loading ? "" : "No page is open."));
      warning.textContent = trouble || (seen.stopped ? `Blocked: a page from ${seen.stopped} is not approved, and was not opened.` : "");
      help.textContent = controlled ? HELP : "";
      stage.style.outline = controlled ? "3px dashed #d66028" : "3px solid #888";
      keys.disabled = !controlled;
      for (const one of navigation) one.disabled = !controlled;
      if (changed("dialog") || changed("picker")) {
        if (over?.contains(document.activeElement)) keys.focus({ preventScroll: true });
        over?.remove();
        const asked = dialog ?? picker;
        over = asked && showWindow(stage, screen, asked, (event) => { warn(""); toPage(event); }, warn);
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
    screen.onload = () => { // A popup keeps its size and shape, unless it is larger than the stage.
      const { naturalWidth: width, naturalHeight: height } = screen;
      screen.style.width = `${100 * Math.min(1, width / 1280, width / height * 800 / 1280)}%`;
    };
    button.onclick = () => send({ kind: "control", person: !model.get("seen").controlled });
    screen.onfocus = () => keys.focus({ preventScroll: true });
    keys.onfocus = () => { stage.style.boxShadow = "0 0 0 6px #1976d288"; };
    keys.addEventListener("blur", () => { stage.style.boxShadow = ""; });
    forwardMouse(screen, keys, send, () => model.get("seen").shown, ending.signal);
    forwardKeys(keys, send, () => button.focus(), warn);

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
