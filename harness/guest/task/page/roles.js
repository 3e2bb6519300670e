// What an element is, what it is called and what state it is in, after the ARIA mappings for HTML.
// The files of this folder share one scope with reader/dom.js, in a world that the page cannot reach.
// Each adds to `ops` what `Element.call` can ask for.
const attribute = (element, name) => dom.getAttribute(element, name) ?? "";
// The operator's setting, and what the page around this frame does to it, as the last tree was told.
const hiding = { keep: false, outer: null };
const spaced = (text) => (hiding.keep ? text : withoutHiddenCharacters(text)).replace(/[\u200b\u00ad]/g, "").replace(/\s+/g, " ").trim();
const above = (node) => node.assignedSlot ?? dom.parentElement(node) ?? node.parentNode?.host ?? null;
const upTo = (node, test) => { while (node && !test(node)) node = above(node); return node; };
const holds = (outer, inner) => !!upTo(inner, (node) => node === outer);
const closedRoots = new WeakMap();
const shadowOf = (element) => dom.shadowRoot(element) ?? closedRoots.get(element);
const focused = () => {
  let element = fromDocument("activeElement");
  for (let inner; (inner = element && shadowOf(element)?.activeElement); ) element = inner;
  return element;
};

const TAGS = Object.fromEntries(`article aside:complementary blockquote button caption dd:definition del:deletion
  details:group dfn:term dialog dt:term fieldset:group figure hr:separator h1:heading h2:heading h3:heading
  h4:heading h5:heading h6:heading img ins:insertion li:listitem main mark math menu:list meter nav:navigation ol:list
  optgroup:group option output:status p:paragraph progress:progressbar s:deletion search strike:deletion
  sub:subscript summary:button sup:superscript svg:img table tbody:rowgroup td:cell textarea:textbox tfoot:rowgroup
  thead:rowgroup tr:row ul:list iframe frame:iframe address:group`
  .split(/\s+/).map((pair) => [pair.split(":")[0], pair.split(":").at(-1)]));
const INPUTS = {
  button: "button", submit: "button", reset: "button", image: "button", file: "button", checkbox: "checkbox",
  radio: "radio", range: "slider", number: "spinbutton", search: "searchbox",
};
const CONTROLS = setOf(`button checkbox combobox link listbox menuitem menuitemcheckbox menuitemradio option radio
  searchbox slider spinbutton switch tab textbox treeitem`.replace(/\s+/g, " "));
const NAMED_BY_CONTENT = setOf(`button cell checkbox columnheader gridcell heading link menuitem menuitemcheckbox
  menuitemradio option radio row rowheader switch tab tooltip treeitem`.replace(/\s+/g, " "));
const ROLES = new Set([...Object.values(TAGS), ...CONTROLS, ...NAMED_BY_CONTENT, ...`alert alertdialog application banner
  contentinfo document feed form generic grid log marquee menu menubar note radiogroup region scrollbar tablist tabpanel
  term timer toolbar tree treegrid`.split(/\s+/)]);
const UNSEEN = setOf("script style noscript template head title desc defs datalist noframes");

const isField = (element) => element instanceof HTMLInputElement || element instanceof HTMLTextAreaElement;
const isToggle = (element) => element instanceof HTMLInputElement && /^(checkbox|radio)$/.test(element.type);
const isDrawn = (element) => isToggle(element) || (element instanceof HTMLInputElement && element.type === "file");
const hasText = (element) => isField(element) && !isDrawn(element) && INPUTS[element.type] !== "button";
const isEditor = (element) => element.isContentEditable === true
  && (element === fromDocument("body") || (!!above(element) && above(element).isContentEditable !== true));
const isDisabled = (element) => dom.matches(element, ":disabled") || !!dom.closest(element, "[aria-disabled=true]");

function roleOf(element) {
  const tag = dom.localName(element), stated = attribute(element, "role");
  const known = stated && stated.toLowerCase().split(/\s+/).find((role) => ROLES.has(role));
  if (known && !/^i?frame$/.test(tag)) return known;
  if (tag === "input") return INPUTS[element.type] ?? (element.list ? "combobox" : "textbox");
  if (tag === "select") return element.multiple || element.size > 1 ? "listbox" : "combobox";
  if (tag === "a" || tag === "area") return dom.matches(element, "[*|href]") ? "link" : "generic";
  if (isEditor(element)) return "textbox";
  if (/^(none|presentation)$/.test(stated) && !/^(button|textarea|i?frame)$/.test(tag)) return "generic";
  if (tag === "th") {
    const beside = /^row/.test(element.scope) || (!element.scope && element.nextElementSibling?.localName === "td");
    return beside ? "rowheader" : "columnheader";
  }
  if (tag === "header" || tag === "footer")
    return dom.closest(element, "article, aside, main, nav, section") ? "generic" : tag === "header" ? "banner" : "contentinfo";
  if (tag === "form" || tag === "section")
    return dom.matches(element, "[aria-label], [aria-labelledby]") ? (tag === "form" ? tag : "region") : "generic";
  return Object.hasOwn(TAGS, tag) ? TAGS[tag] : "generic";
}

// What is drawn inside an element: its shadow tree, or what was put in its slot.
function inside(element) {
  const tag = dom.localName(element), assigned = tag === "slot" ? element.assignedNodes() : [];
  if (tag === "details" && !element.open) return [...dom.querySelectorAll(element, ":scope > summary")];
  if (/^(textarea|i?frame|video|audio)$/.test(tag)) return [];
  return assigned.length ? assigned : childNodes(shadowOf(element) ?? element);
}

// Styles and names, remembered while one tree is made.
class Looks {
  styles = new Map();
  contents = new Map();
  #sight;

  get sight() { return this.#sight ??= hiding.keep ? ALL_SEEN : new Sight({ frame: hiding.outer, rootOf: shadowOf }); }

  of(element) {
    let look = this.styles.get(element);
    if (!look) {
      const style = getComputedStyle(element), { display } = style, tag = dom.localName(element);
      const gone = (display === "none" && tag !== "area") || UNSEEN.has(tag), inline = display === "inline" && tag !== "br";
      look = { style, gone, inline, shown: !gone && style.visibility === "visible", mark: "" };
      if (inline) look.mark = /line-through/.test(style.textDecorationLine) ? "deletion"
        : { super: "superscript", sub: "subscript" }[style.verticalAlign] ?? "";
      this.styles.set(element, look);
    }
    return look;
  }

  drawn(element, which) {
    return this.of(element)[which] ??= (() => {
      const style = getComputedStyle(element, which), { content } = style;
      if (!content.includes('"') || style.display === "none" || style.visibility !== "visible") return "";
      const strings = content.replace(/url\("(?:[^"\\]|\\[^])*"\)/g, "").replace(/^.*" \/ (?=")/s, "").match(/"(?:[^"\\]|\\[^])*"/g) ?? [];
      const text = strings.map((one) => one.slice(1, -1).replace(/\\(?:[\da-f]{1,6} ?|([^]))/gi, (_, plain) => plain ?? " ")).join("");
      return (style.display === "inline" ? text : ` ${text} `).replace(/\p{Co}/gu, "");
    })();
  }

  seenDrawn(element, which) { return this.sight.generated(element, which, this.drawn(element, which)); }

  // A field that a drawing stands in for keeps a short value.
  value(element) {
    const value = valueOf(element);
    if (isEditor(element) && !hiding.keep) return this.sight.hidesSomeOf(element) ? this.content(element) : value;
    return !value || this.sight.showsField(element) ? value : this.sight.label(element, value, "word");
  }

  title(element) { return this.sight.label(element, attribute(element, "title"), "description"); }

  // The words in an element, leaving out `owner`, the control that it is the label of.
  content(element, owner) {
    if (!owner && this.contents.has(element)) return this.contents.get(element);
    const look = this.of(element);
    let text = look.shown ? this.seenDrawn(element, "::before") : "";
    for (const child of inside(element)) {
      if (dom.nodeType(child) === 3) text += look.shown ? this.sight.text(child) : "";
      else if (dom.nodeType(child) === 1 && child !== owner && attribute(child, "aria-hidden") !== "true") {
        const its = this.of(child);
        if (its.gone) continue;
        const said = hasText(child) || child instanceof HTMLSelectElement ? this.value(child) : this.stated(child);
        const words = said || (child instanceof HTMLSelectElement ? "" : this.content(child, owner)) || this.title(child);
        const marked = { deletion: `~~${words}~~`, superscript: `^${words}`, subscript: `_${words}` }[words.trim() && its.mark];
        text += marked ?? (its.inline && !said ? words : ` ${words} `);
      }
    }
    text += look.shown ? this.seenDrawn(element, "::after") : "";
    if (!owner) this.contents.set(element, text);
    return text;
  }

  // The name that an element's markup gives it, if that is no speech.
  stated(element) {
    const tag = dom.localName(element), text = this.markedUp(element), { sight } = this;
    if (!text) return "";
    const role = roleOf(element);
    if (role === "img") return sight.description(element, text);
    if (tag === "option") return sight.option(element, text);
    const inSight = tag === "area" || !this.of(element).shown || sight.shows(element);
    return sight.label(element, text, inSight ? "name" : CONTROLS.has(role) ? "label" : "word");
  }

  markedUp(element) {
    const tag = dom.localName(element), label = attribute(element, "aria-label").trim();
    if (label || tag === "img" || tag === "area") return label || attribute(element, "alt");
    if (tag === "option" || tag === "optgroup") return element.label;
    if (element instanceof SVGElement) return dom.querySelectorAll(element, ":scope > title")[0]?.textContent ?? "";
    if (tag !== "input" || INPUTS[element.type] !== "button" || element.type === "file") return "";
    return element.alt || element.value || { submit: "Submit", image: "Submit", reset: "Reset" }[element.type] || "";
  }

  name(element, role) {
    const tag = dom.localName(element), ids = attribute(element, "aria-labelledby");
    const words = (labels) => spaced(labels.map((label) => this.stated(label)
      || (this.of(label).shown && spaced(this.content(label, element))) || this.undrawn(label)).join(" "));
    const caption = { fieldset: "legend", table: "caption", figure: "figcaption" }[tag];
    return (ids && words(ids.split(/\s+/).map((id) => byId(element.getRootNode(), id)).filter(Boolean)))
      || spaced(this.stated(element))
      || (CONTROLS.has(role) || /^(meter|output|progress)$/.test(tag) ? words(this.labels(element)) : "")
      || (caption && words([...dom.querySelectorAll(element, `:scope > ${caption}`)]))
      || (NAMED_BY_CONTENT.has(role) && spaced(this.content(element)))
      || (CONTROLS.has(role) && role !== "link" && NAMED_BY_CONTENT.has(role) && !hiding.keep && spaced(this.undrawn(element)))
      || spaced(this.title(element) || this.placeholder(element) || (element.type === "file" ? "Choose File" : ""));
  }

  // A control is no use without a name, so a short one is kept even if nobody sees it.
  undrawn(element) {
    if (!this.of(element).shown) return this.sight.label(element, dom.textContent(element), "name");
    return hiding.keep ? "" : this.sight.briefly(element.innerText ?? "");
  }

  placeholder(element) {
    const text = placeholderOf(element);
    return text && this.sight.label(element, text, this.sight.shows(element) ? "description" : "word");
  }

  // An element's own `labels` searches the whole page each time.
  labels(element) {
    const root = element.getRootNode();
    if (!this.contents.has(root))
      this.contents.set(root, Map.groupBy(select(root, "label"), (label) => label.control));
    return this.contents.get(root).get(element) ?? [];
  }
}

const placeholderOf = (element) => spaced(attribute(element, "placeholder") || attribute(element, "aria-placeholder")
  || (element.isContentEditable === true ? attribute(element, "data-placeholder") : ""));

function valueOf(element) {
  if (element instanceof HTMLSelectElement) return [...element.selectedOptions].map((option) => option.label).join(", ");
  if (element.type === "file") return [...element.files].map((file) => file.name).join(", ");
  if (isField(element) && isPassword(element)) return element.value && "[password]";
  return isField(element) ? element.value : element.innerText;
}

const rejected = new WeakSet(); // Fields for which the browser refused to send a form.
const complaintOf = (element) =>
  (element.validationMessage && (rejected.has(element) || dom.matches(element, ":user-invalid"))
    ? spaced(`${element.validationMessage} ${element.validity.patternMismatch ? element.title : ""}`) : "");

function statesOf(element, role) {
  const aria = (name) => attribute(element, `aria-${name}`), tag = dom.localName(element);
  const flag = (name, value) => (value === "mixed" ? `${name}=mixed` : String(value) === "true" && name);
  const level = role === "heading" ? +aria("level") || +tag[1] : +aria("level");
  return [
    flag("checked", !isToggle(element) ? aria("checked") : element.indeterminate ? "mixed" : element.checked),
    (CONTROLS.has(role) || role === "group") && isDisabled(element) && "disabled",
    flag("expanded", tag === "summary" ? above(element).open : aria("expanded")),
    isField(element) && (complaintOf(element) || /^(?!false$)./.test(aria("invalid"))) && "invalid",
    level && `level=${level}`,
    flag("pressed", aria("pressed")),
    flag("selected", tag === "option" ? element.selected : aria("selected")),
    hasText(element) && element.readOnly && "readonly",
  ].filter(Boolean);
}

const listens = (element) =>
  !performance.dispatchEvent(new FocusEvent(CHANNEL + "?", { relatedTarget: element, cancelable: true }));
const ACTS = "a, [tabindex]:not([tabindex^='-']), [data-action], [data-toggle], [data-bs-toggle], [data-dismiss], [jsaction]";

// With no role to say so, would a click on it do something?
function isClickable(element, looks) {
  const parent = above(element);
  if (!parent || dom.localName(element) === "body" || (element instanceof HTMLLabelElement && element.control)) return false;
  const pointer = looks.of(element).style.cursor === "pointer" && looks.of(parent).style.cursor !== "pointer";
  return pointer || (dom.matches(element, ACTS) && !dom.matches(element, "a:empty, a[name]")) || listens(element);
}
