// What a form shows: each field's value, the option that is chosen, and which boxes are ticked.
const TICKED = "✓", UNTICKED = "☐", PARTLY_TICKED = "–";
const STATEFUL = setOf("input textarea select option label button meter progress");
const NO_VALUE = setOf("hidden submit reset button image");
const TICKABLE = setOf("checkbox radio switch menuitemcheckbox menuitemradio");
const GAUGES = setOf("slider spinbutton progressbar meter");

// The text in a field, or null if the element is no field. A password's is "".
function fieldValue({ node, name }) {
  if (name === "select") return isOpenList(node) ? null : node.selectedOptions[0]?.label ?? "";
  if (name === "meter") return `${node.value} of ${node.max}`;
  if (name === "progress") return node.position < 0 ? null : `${node.value} of ${node.max}`;
  if (name !== "input" && name !== "textarea") return null;
  if (!(node instanceof HTMLElement) || isPassword(node) || NO_VALUE.has(node.type) || isTickBox(node)) return "";
  if (node.type === "file") return [...node.files].map((file) => file.name).join(", ");
  return node.value;
}

// A list of several lines shows all its options. A menu shows only the chosen one.
const isOpenList = (select) => select.multiple || select.size > 1;
const isTickBox = (node) => node instanceof HTMLInputElement && /^(checkbox|radio)$/.test(node.type);

// The state of whatever can be ticked, chosen or set, or "". None of it is the page's own words.
function stateOf(box) {
  const { node, name, role } = box;
  if (name === "input") return isTickBox(node) && !labelOf(node) ? tickOf(node) : "";
  if (name === "option") return node.selected ? TICKED : "";
  if (name === "label") {
    const { control } = node;
    if (!isTickBox(control) || labelOf(control) !== node) return "";
    return isMenu(node) && !dom.checkVisibility(control) ? "" : tickOf(control); // That one opens a menu.
  }
  if (TICKABLE.has(role)) {
    if ([...dom.querySelectorAll(node, "input")].some((input) => isTickBox(input) && dom.checkVisibility(input))) return "";
    return { true: TICKED, false: UNTICKED, mixed: PARTLY_TICKED }[box.attribute("aria-checked")] ?? "";
  }
  if (GAUGES.has(role)) {
    const now = box.attribute("aria-valuenow")?.slice(0, 30);
    return isFinite(parseFloat(now)) && !/\d/.test(dom.textContent(node)) ? String(parseFloat(now)) : "";
  }
  if (role === "option") return box.attribute("aria-selected") === "true" ? TICKED : "";
  return (name === "button" || role === "button") && box.attribute("aria-pressed") === "true" ? TICKED : "";
}

// A tick is given before its label, wherever it is drawn. On a line between two, it could be either's.
function labelOf(input) {
  const cellOf = (element) => dom.closest(element, "td, th, [role$=cell]");
  return [...input.labels].find((label) => slottedText(label).trim() && cellOf(label) === cellOf(input)
    && (dom.checkVisibility(label, { visibilityProperty: true }) || !dom.checkVisibility(input)));
}

function floatingLabelOf(field) {
  if (!/^(input|select|textarea)$/.test(dom.localName(field)) || isTickBox(field)) return null;
  const next = dom.nextElementSibling(field);
  return next instanceof HTMLLabelElement && getComputedStyle(next).position === "absolute" ? next : null;
}

const tickOf = (input) => (input.indeterminate ? PARTLY_TICKED : input.checked ? TICKED : UNTICKED);
