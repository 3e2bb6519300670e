// Reaching fields, and making choices in them. Whatever can be refused is refused before a field is touched.
const tick = (ms = 0) => new Promise((done) => setTimeout(done, ms));

function put(field, text) {
  field.value = text; // In this world, so that a framework's own record of the value sees a change.
  for (const name of ["input", "change"]) field.dispatchEvent(new Event(name, { bubbles: true, composed: name === "input" }));
}
function outOfReach(element) {
  const cause = obstacle(element);
  if (cause) return { cause };
  const modal = modalOver(element), hit = hitAt(element);
  // A drawer may call itself modal and leave the page usable.
  if (modal && (dom.matches(modal, ":modal") || !holds(element, hit))) return { cause: "covered", cover: modal };
  const veil = hit && upTo(hit, (node) => getComputedStyle(node).position === "fixed");
  const { width, height } = veil ? dom.getBoundingClientRect(veil) : {};
  if (width * height > 0.8 * innerWidth * innerHeight && !holds(veil, element)) return { cause: "covered", cover: veil };
  return dom.closest(element, "[inert]") ? { cause: "disabled" } : null;
}
ops.inReach = ({ prefix }, element) => (outOfReach(element) ? refuse(outOfReach(element), prefix) : {});
function hitAt(element) {
  element.scrollIntoView({ block: "nearest", behavior: "instant" });
  const { x, y, width, height } = dom.getBoundingClientRect(element);
  return element.getRootNode().elementFromPoint(x + width / 2, y + height / 2);
}
const refuse = ({ cause, cover }, prefix) => ({ cause, ...(cover && { cover: ops.describe({ prefix }, cover) }) });

// A label or a wrapper stands for the one field that it has.
function fieldFor(element, selector, fits) {
  if (fits(element)) return element;
  const inner = [...(shadowOf(element) ?? element).querySelectorAll(selector)].filter((field) => fits(field) && isSeen(field));
  const labelled = dom.localName(element) === "label" && element.control;
  return labelled && fits(labelled) ? labelled : inner.length === 1 && element !== fromDocument("body") ? inner[0] : null;
}

ops.focus = async ({ prefix }, element) => {
  if (outOfReach(element)) return refuse(outOfReach(element), prefix);
  (upTo(element, (node) => node.tabIndex >= 0) ?? element).focus();
  return holds(focused(), element) || holds(element, focused()) ? {} : { cause: "no_focus" };
};

ops.choose = ({ wanted, permitted, prefix }, element) => {
  const menu = fieldFor(element instanceof HTMLOptionElement ? element.closest("select") : element, "select", (one) => one instanceof HTMLSelectElement);
  if (!menu) return { cause: "no_menu", final: true };
  if (outOfReach(menu)) return refuse(outOfReach(menu), prefix);
  if (!menu.multiple && wanted.length !== 1) return { cause: "one_option", final: true };
  const all = [...menu.options], chosen = new Set();
  for (const words of wanted) {
    // Whole labels only: a part would let a caller test a hidden text letter by letter.
    const found = [
      (option) => spaced(option.label) === spaced(words),
      (option) => spaced(option.label).toLowerCase() === spaced(words).toLowerCase(),
      (option) => option.value === words,
    ].map((test) => all.filter(test)).find((some) => some.length);
    if (!found) return { cause: "no_option" };
    const usable = found.filter((option) => !dom.matches(option, ":disabled") && getComputedStyle(option).display !== "none");
    if (!usable.length) return { cause: "option_disabled" };
    if (new Set(usable.map((option) => option.value)).size > 1) afterwards("option_twice", () => true);
    chosen.add(usable[0]);
  }
  const names = [...chosen].flatMap((option) => [spaced(option.label), option.value]);
  if (permitted && !names.every((name) => permitted.includes(name))) return { cause: "not_permitted", final: true, chosen: names };
  menu.focus();
  if (!menu.multiple) [...chosen][0].selected = true;
  else for (const option of all) option.selected = chosen.has(option);
  const shown = valueOf(menu);
  for (const name of ["input", "change"]) menu.dispatchEvent(new Event(name, { bubbles: true, composed: name === "input" }));
  afterwards("choice_undone", () => menu.isConnected && valueOf(menu) !== shown);
  return {};
};

// A file goes to a file field, or to whatever opens one. These surely do something else, and a click to find out must send no form.
ops.mayUpload = (_, element) => {
  const other = "input:not([type=file], [type=button]), [webkitdirectory], textarea, select, [type=submit], a[href]:not([href='#'], [href^=javascript], [href=''])";
  action.holdForms = !dom.matches(element, other);
  if (element.multiple && element.files?.length) afterwards("file_replaced", () => element.files.length === 1);
  return action.holdForms ? {} : { cause: "no_file_field" };
};
ops.freeForms = () => { action.holdForms = false; return {}; };
