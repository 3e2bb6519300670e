// Where a slider stands. sliders.py moves it, with the mouse and the arrow keys.
const isSlider = (element) => element.type === "range" || (roleOf(element) === "slider" && !isField(element));
const ariaNumber = (element, name) => parseFloat(attribute(element, `aria-value${name}`));
const valueAt = (slider) => (isField(slider) ? +slider.value : ariaNumber(slider, "now"));
let sliding;

function findSlider(slider, text) {
  const wanted = text.trim() ? +text : NaN, native = isField(slider);
  const fits = native ? +Object.assign(slider.cloneNode(), { value: wanted }).value === wanted
    : isFinite(wanted) && !(wanted < ariaNumber(slider, "min") || wanted > ariaNumber(slider, "max"));
  if (isNaN(valueAt(slider))) return { cause: "no_text", final: true };
  if (!fits) return { cause: "format_range", final: true };
  if (attribute(slider, "aria-readonly") === "true") return { cause: "read_only", final: true };
  sliding = { slider, wanted };
  return { slider: { wanted, value: valueAt(slider), native } };
}

ops.slider = () => sliding.slider;
ops.sliderValue = async () => {
  await nextFrame();
  return { value: sliding.slider.isConnected ? valueAt(sliding.slider) : null };
};

// How far the handle goes for one unit, across and down, if its track is the first long thing around it.
ops.sliderScale = () => {
  const { slider } = sliding, upright = attribute(slider, "aria-orientation") === "vertical";
  const length = (element) => dom.getBoundingClientRect(element)[upright ? "height" : "width"];
  const track = upTo(slider, (node) => length(node) > Math.max(3 * length(slider), 60)) ?? slider;
  const pixels = length(track) / (ariaNumber(slider, "max") - ariaNumber(slider, "min")) || 0;
  return { pixels: isFinite(pixels) ? pixels : 0, upright };
};

// The browser's own slider is put one step short, so that a real key takes it to the value.
ops.approachValue = () => {
  const { slider, wanted } = sliding, trial = Object.assign(slider.cloneNode(), { value: wanted });
  if (slider.step !== "any") trial.stepUp(Math.sign(slider.value - wanted));
  slider.focus();
  if (slider.step === "any") put(slider, wanted);
  else if (trial.value !== slider.value) {
    slider.value = trial.value;
    slider.dispatchEvent(new Event("input", { bubbles: true, composed: true }));
  }
  return {};
};

// A page may wait for the end of a drag, and never listen to the keys or forbid them.
ops.letGo = () => {
  const { slider, wanted } = sliding, how = { bubbles: true, composed: true };
  if (valueAt(slider) !== wanted) put(slider, wanted);
  for (const event of [new PointerEvent("pointerup", how), new MouseEvent("mouseup", how)]) slider.dispatchEvent(event);
  return {};
};
