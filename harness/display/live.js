// The live view's front end. It asks for each frame, so a view that nobody sees costs nothing.
export default {
  render({ model, el }) {
    const make = (tag, style, parent = el) => {
      const element = parent.appendChild(document.createElement(tag));
      element.style.cssText = style;
      return element;
    };
    const bar = make("div", "display:flex;gap:1em;align-items:center;margin-bottom:4px;color:var(--jp-ui-font-color1)");
    const button = make("button", "", bar), status = make("span", "overflow-wrap:anywhere", bar);
    const screen = make("img", "width:800px;max-width:100%;aspect-ratio:1280/800;display:block;background:#8883");
    button.className = "jupyter-button";
    Object.assign(screen, { alt: "The agent's browser", tabIndex: 0, draggable: false });
    screen.dataset.lmSuppressShortcuts = "true"; // Or typing "dd" would delete the cell.

    const mine = () => model.get("controlled");
    const paint = () => {
      button.textContent = mine() ? "Hand back" : "Take control";
      status.textContent = (mine() ? "You have control, and the agent waits. " : "") + model.get("address");
      screen.style.border = mine() ? "3px dashed #d66028" : "3px solid #888";
    };
    button.onclick = () => model.send({ kind: "control", person: !mine() });
    const at = (event) => ({ x: event.offsetX * 1280 / screen.clientWidth, y: event.offsetY * 800 / screen.clientHeight });
    const forward = (name, describe) => screen.addEventListener(name, (event) => {
      const message = mine() && describe(event);
      if (!message) return;
      event.preventDefault();
      event.stopPropagation();
      screen.focus();
      model.send(message);
    });
    forward("mousedown", (event) => ({ kind: "down", ...at(event) }));
    forward("mouseup", (event) => ({ kind: "up", ...at(event) }));
    forward("wheel", (event) => ({ kind: "wheel", x: event.deltaX, y: event.deltaY }));
    forward("paste", (event) => ({ kind: "text", text: event.clipboardData.getData("text") }));
    forward("keydown", ({ key, ctrlKey, metaKey, shiftKey }) => {
      if (/^(Shift|Control|Alt|Meta|Dead|CapsLock)$/.test(key) || ((ctrlKey || metaKey) && key === "v")) return null;
      if ([...key].length === 1 && !ctrlKey && !metaKey) return { kind: "text", text: key };
      return { kind: "key", text: (ctrlKey || metaKey ? "Control+" : "") + (shiftKey ? "Shift+" : "") + key };
    });

    let asked = 0;
    const timer = setInterval(() => {
      if (document.hidden || !el.isConnected || Date.now() - asked < 5000) return;
      asked = Date.now();
      model.send({ kind: "frame" });
    }, 250);
    model.on("msg:custom", (_, [image]) => {
      asked = 0;
      if (!image?.byteLength) return;
      URL.revokeObjectURL(screen.src);
      screen.src = URL.createObjectURL(new Blob([image], { type: "image/jpeg" }));
    });
    model.on("change:controlled change:address", paint);
    paint();
    return () => clearInterval(timer);
  },
};
