// The DOM, reached through prototypes: <form><input name=childNodes> hides a form's own members.
// The files of this folder are joined in one scope, so as they load they may use only each other's functions.
// Those of ../main/ join them when the main content is asked for.
const members = (type, names) => Object.fromEntries(names.split(" ").map((name) => {
  const { get, value } = Object.getOwnPropertyDescriptor(type.prototype, name);
  return [name, Function.prototype.call.bind(get || value)];
}));
const dom = {
  ...members(Node, "nodeType firstChild lastChild nextSibling previousSibling parentElement textContent"),
  ...members(Element, "localName shadowRoot children nextElementSibling getAttribute hasAttributes"),
  ...members(Element, "previousElementSibling lastElementChild matches closest querySelectorAll"),
  ...members(Element, "getBoundingClientRect checkVisibility scrollHeight clientHeight"),
  ...members(Element, "getClientRects firstElementChild scrollWidth clientWidth scrollLeft scrollTop"),
  ...members(Node, "parentNode getRootNode"),
};
const fromDocument = (name) => Reflect.get(Document.prototype, name, document);
const select = (root, selector) =>
  (root === document ? Document : DocumentFragment).prototype.querySelectorAll.call(root, selector);
const byId = (root, id) =>
  (root === document ? Document : DocumentFragment).prototype.getElementById.call(root, id);

function setOf(names) { return new Set(names.split(" ")); }

function childNodes(node) {
  const list = [];
  for (let child = dom.firstChild(node); child; child = dom.nextSibling(child)) list.push(child);
  return list;
}

// An element's text, and that of what has been put in its slots.
function slottedText(element) {
  const slots = [element, ...dom.querySelectorAll(element, "slot")].filter((one) => one instanceof HTMLSlotElement);
  return [element, ...slots.flatMap((slot) => slot.assignedNodes())].map(dom.textContent).join("");
}

// Some pages draw the dots themselves. "Show password" makes a plain field of one, so each that was seen is
// remembered for as long as it keeps its name.
function isPassword(field) {
  const known = (globalThis[Symbol.for("passwords")] ??= new WeakMap()), name = `${field.id} ${field.name}`;
  if (field.type === "password" || getComputedStyle(field).webkitTextSecurity !== "none") known.set(field, name);
  return known.get(field) === name || /-password/.test(field.autocomplete);
}

let sharedRange;
function rangeOver(node) {
  // One range for all: the browser updates every live range at each change to the page.
  (sharedRange ||= new Range()).selectNodeContents(node);
  return sharedRange;
}

// The element that a URL's fragment names, with all that holds it.
function fragmentPath(fragment, root) {
  let decoded = fragment, found;
  try { decoded = decodeURIComponent(fragment); } catch { /* Then it is not percent-encoded. */ }
  for (const name of [fragment, decoded])
    found ||= byId(root, name) || [...select(root, "a[name]")].find((link) => link.name === name);
  const path = [];
  for (; found; found = dom.parentElement(found)) path.push(found);
  return path;
}
