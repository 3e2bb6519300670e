// The chat's log. `value` is markup that conversation.py has made safe.
const LOST = "The chat's server has ended or cannot be reached, so nothing more is sent. Once it runs again, open the chat afresh.";
const RESTARTED = "The chat's kernel has ended, and this conversation with it. Open the chat afresh.";

export default {
  render({ model, el }) {
    const make = (style, more) => el.appendChild(Object.assign(document.createElement("div"), { style, ...more }));
    const log = make("position:relative;max-height:65vh;overflow:auto;line-height:1.5;overflow-wrap:break-word;padding:0",
      { role: "log", tabIndex: 0, className: "jp-RenderedHTMLCommon" });
    const alert = make("color:var(--jp-error-color1);font-weight:bold", { role: "alert" });
    const show = () => {
      log.innerHTML = model.get("value");
      const reply = log.querySelector("[data-reply]:last-child"); // A long one opens at its first line.
      log.scrollTop = reply ? reply.offsetTop : log.scrollHeight;
    };
    model.on("change:value", show);
    show();

    const kernel = model.widget_manager?.kernel;
    let restarted = false;
    const check = () => {
      restarted ||= /restarting|dead/.test(kernel.status);
      alert.textContent = kernel.connectionStatus !== "connected" ? LOST : restarted ? RESTARTED : "";
      const controls = el.nextElementSibling; // Nothing would hear them, and Send may say "Working...".
      if (controls) controls.style.display = alert.textContent ? "none" : "";
    };
    const signals = [kernel?.statusChanged, kernel?.connectionStatusChanged];
    for (const signal of signals) signal?.connect(check);
    return () => signals.forEach((signal) => signal?.disconnect(check));
  },
};
