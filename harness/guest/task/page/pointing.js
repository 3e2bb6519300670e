// Whether the mouse can reach an element, and what came of it.
const isSeen = (element) => {
  const { width, height } = dom.getBoundingClientRect(element);
  return width > 2 && height > 2 && dom.checkVisibility(element, { visibilityProperty: true });
};
const labelsOf = (element) => (element instanceof HTMLFormElement ? [] : [...(element.labels ?? [])]);

function obstacle(element) {
  if (!element.isConnected) return "stale_ref";
  if (isDisabled(element)) return "disabled";
  const parts = [element, ...labelsOf(element), ...(getComputedStyle(element).display === "contents" ? dom.children(element) : [])];
  return parts.some((part) => dom.checkVisibility(part, { visibilityProperty: true })) ? "" : "hidden";
}

// A tab or a list item is often only a frame around the link that does the work.
function wrapped(element) {
  const inner = [...dom.querySelectorAll(element, "a[href], button, [role=button], [role=link]")].filter(isSeen);
  return !/^(a|button|label)$/.test(dom.localName(element)) && inner.length === 1 && hasAllWords(inner[0], element) ? inner[0] : element;
}

function hasAllWords(inner, element) {
  const words = spaced(dom.textContent(element));
  return !!words && spaced(dom.textContent(inner)) === words;
}

// What a person would click, best first: a drawn checkbox is ticked by its label, or by its drawing.
ops.surface = ({ attempt }, element) => {
  const around = isDrawn(element) && above(element).querySelectorAll("input").length === 1 ? [above(element)] : [];
  const seen = [wrapped(element), ...labelsOf(element), ...(isSeen(element) ? [] : [...dom.children(element), ...around])].filter(isSeen);
  const surface = seen[attempt % seen.length] ?? element, block = ["nearest", "center", "start", "end"][attempt % 4];
  if (attempt) surface.scrollIntoView({ block, inline: block, behavior: "instant" });
  return surface;
};

// "good" if a click on `hit` is one on the element, and "poor" if another control inside would get it.
ops.reaches = (_, element, hit) => {
  hit = hit instanceof Node ? (dom.nodeType(hit) === 1 ? hit : above(hit)) : hit.element;
  const own = (node) => node === element || node === wrapped(element) || labelsOf(element).includes(node);
  const control = upTo(hit, (node) => own(node) || CONTROLS.has(roleOf(node)) || dom.localName(node) === "label" || listens(node));
  // What listens on the element's own words is no other control: a column's header sorts there, and not on its padding.
  const isFace = () => !CONTROLS.has(roleOf(control)) && dom.localName(control) !== "label" && hasAllWords(control, element);
  if (upTo(hit, own)) return { reach: own(control) || isFace() ? "good" : "poor" };
  const drawing = isDrawn(element) && above(element).querySelectorAll("input").length === 1
    && above(element) !== fromDocument("body") && holds(above(element), hit) && getComputedStyle(hit).position !== "fixed";
  if (drawing) return { reach: "poor" };
  const through = getComputedStyle(element).pointerEvents === "none";
  if (holds(hit, element) && through) return CONTROLS.has(roleOf(element)) ? { cause: "disabled" } : { reach: "poor" };
  return { cause: holds(hit, element) && !modalOver(element) ? "hidden" : "covered" };
};

const modalOver = (element) => {
  const open = declaredModals();
  return open.some((modal) => holds(modal, element)) ? null : open[0];
};

// What is in the way, as a line of the tree. A backdrop has nothing to say, and its dialog has.
ops.describe = ({ prefix }, hit) => {
  hit = hit instanceof Node ? (dom.nodeType(hit) === 1 ? hit : above(hit)) : hit.element;
  const looks = new Looks(), floats = (node) => /dialog$/.test(roleOf(node)) || /fixed|sticky/.test(getComputedStyle(node).position);
  let cover = upTo(hit, floats) ?? hit;
  if (!spaced(looks.content(cover))) cover = modals()[0] ?? cover;
  const role = roleOf(cover), name = looks.name(cover, role), number = refs.numbers.get(cover)?.number;
  const words = name || spaced(looks.content(cover)) || `${dom.localName(cover)} ${attribute(cover, "id") || attribute(cover, "class")}`;
  return { role, words: words.slice(0, 20000), ref: number ? `${prefix}e${number}` : "" };
};

// What the browser did with forms since the action began, and what to look at when it has ended.
let action = { invalid: [], checks: [] };
const onForm = (event) => {
  if (event.type === "submit" && action.holdForms) {
    event.preventDefault();
    event.stopImmediatePropagation();
  } else if (event.type === "invalid") action.invalid.push(event.target);
  else action[event.type] = true;
};
const watchForms = (root) => ["invalid", "submit", "drop"].forEach((name) => root.addEventListener(name, onForm, true));
ops.begin = () => {
  action = { invalid: [], checks: [] };
  typing?.observer?.disconnect();
  return {};
};
const afterwards = (notice, failed) => action.checks.push(() => failed() && [notice]);

// A script may check a form at any time. The browser's own refusal also moves the focus to the field.
const refusedFields = () => (action.submit || !(action.pressed || action.invalid.includes(focused())) ? [] : [...new Set(action.invalid)]);
ops.notices = ({ may_submit }) => {
  const looks = new Looks(), fields = may_submit ? refusedFields().filter((field) => field.validationMessage) : [];
  fields.forEach((field) => rejected.add(field));
  const said = fields.slice(0, 10).map((field) => `${looks.name(field, roleOf(field)) || field.name}: ${complaintOf(field)}`);
  const notices = [said.length && ["rejected", said.join(" ").slice(0, 20000)], ...action.checks.map((check) => check())];
  return { notices: notices.filter(Boolean), ...ops.begin() };
};

ops.state = (_, element) => {
  const menu = element instanceof HTMLOptionElement && element.closest("select");
  return { cause: obstacle(element) || (menu && roleOf(menu) === "combobox" ? "in_menu" : "") };
};

ops.clicking = ({ toggles }, element) => {
  action.pressed = !!dom.closest(element, "button, input[type=submit], input[type=image]")?.form;
  const ticked = () => (isToggle(element) ? String(element.checked) : attribute(element, "aria-checked")), was = ticked();
  if (toggles && was && !(was === "true" && /radio$/.test(roleOf(element))))
    afterwards("not_ticked", () => element.isConnected && ticked() === was);
  return {};
};

// Part of an image map has no box of its own for the mouse to go to.
ops.focusArea = (_, element) => ({ area: element instanceof HTMLAreaElement && (element.focus(), focused() === element) });

ops.dragging = (_, element, target) => {
  const place = () => {
    const { x, y } = dom.getBoundingClientRect(element), from = dom.getBoundingClientRect(above(element));
    return [x - from.x, y - from.y].join();
  };
  const [was, parent, text] = [place(), above(element), fromDocument("documentElement").textContent];
  afterwards("not_moved", () => !action.drop && element.isConnected && above(element) === parent && place() === was
    && fromDocument("documentElement").textContent === text);
  if (!target || holds(target, element) || holds(element, target)) return { neighbours: false };
  // Two items of one list, though each may have been named by something inside it.
  const items = [[element, target], [target, element]].map(([one, other]) => upTo(one, (node) => holds(above(node), other)));
  const [own, other] = items.map((item) => dom.getBoundingClientRect(item)), { width, height } = dom.getBoundingClientRect(element);
  const near = (a, b) => a < 2.5 * b && b < 2.5 * a, container = other.width > 1.3 * own.width && other.height > 1.3 * own.height;
  return { neighbours: !container && (items[0] === element || near(own.width, width) && near(own.height, height) || items[0].localName === "li") };
};

// The wheel turns whatever scrolls around the element, by most of what is in view of it.
ops.scroller = ({ sideways }, element) => upTo(element, (node) => node !== fromDocument("body")
  && /auto|scroll/.test(getComputedStyle(node)[sideways ? "overflowX" : "overflowY"])
  && (sideways ? node.scrollWidth > node.clientWidth : dom.scrollHeight(node) > dom.clientHeight(node)))
  ?? fromDocument("scrollingElement") ?? element;
ops.scrolling = (_, scroller) => {
  const place = () => [scroller.scrollLeft, scroller.scrollTop, globalThis.watch?.changes].join(), was = place();
  afterwards("not_scrolled", () => place() === was);
  return { width: Math.min(scroller.clientWidth, innerWidth), height: Math.min(scroller.clientHeight, innerHeight) };
};
