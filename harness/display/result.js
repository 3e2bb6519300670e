// The result under a widget's controls. While a cell runs, the kernel hears of no change to them,
// so it is here that a result is taken away once they no longer have the values that gave it.
const PATIENCE = 300; // Milliseconds. A kernel that is free answers sooner, so typing does not flicker.

export default {
  async render({ model, el }) {
    const ids = Object.keys(model.get("given"));
    const controls = await Promise.all(ids.map((id) => model.widget_manager.get_model(id)));
    const hasChanged = (control) =>
      Object.entries(model.get("given")[control.model_id]).some(([key, value]) => control.get(key) !== value);
    let timer;

    function draw() {
      clearTimeout(timer);
      if (controls.some(hasChanged)) {
        timer = setTimeout(() => (el.textContent = "Waiting for the kernel, which may be running a cell..."), PATIENCE);
      } else {
        el.innerHTML = model.get("value"); // tables.py has escaped all the text in it.
      }
    }

    el.classList.add("jp-RenderedHTMLCommon", "tex2jax_ignore", "mathjax_ignore", "harness-result");
    model.on("change:value change:given", draw);
    for (const control of controls) control.on("change:value change:index", draw);
    draw();
    return () => controls.forEach((control) => control.off(null, draw));
  },
};
