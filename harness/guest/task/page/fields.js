// Putting text and choices into fields. Whatever can be refused is refused before a field is touched.
const SET_WHOLE = setOf("date time month week datetime-local color range"); // These take no plain keys.
const tick = (ms = 0) => new Promise((done) => setTimeout(done, ms));
const takesText = (element) => !!element && (hasText(element) || element.isContentEditable === true);
const textOf = (field) => (isField(field) ? field.value : field.innerText.replace(/\n$/, "").replaceAll("\xa0", " "));

function put(field, text) {
  field.value = text; // In this world, so that a framework's own record of the value sees a change.
  for (const name of ["input", "change"]) field.dispatchEvent(new Event(name, { bubbles: true, composed: name === "input" }));
}
function selectAll(field) {
  if (isField(field)) field.select(); else getSelection().selectAllChildren(field);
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

let typing; // The fields that the text has gone into, and what each held before.
ops.startTyping = async ({ text, prefix }, element) => {
  let field = fieldFor(element, "input, textarea, [contenteditable]", takesText);
  if (!field) return { cause: element.type === "file" ? "file_field" : element instanceof HTMLSelectElement ? "menu" : "no_text", final: true };
  if (outOfReach(field)) return refuse(outOfReach(field), prefix);
  if (field.type === "number" || SET_WHOLE.has(field.type)) {
    const trial = Object.assign(field.cloneNode(), { value: (text = text.trim()) });
    const same = field.type === "range" ? text && +trial.value === +text : trial.value.toLowerCase() === text.toLowerCase() || (field.type === "datetime-local" && trial.value);
    if (!same) return { cause: `format_${field.type}`, final: true };
  }
  refs.used.add(field);
  field.focus();
  await tick();
  // Focus may open a box of its own to type in, as a site's search often does.
  if (focused() !== field && !holds(focused(), field) && takesText(focused()) && !refs.numbers.has(focused())) field = focused();
  if (isField(field) && field.readOnly) return { cause: "read_only" };
  if (isField(field) ? focused() !== field : !focused()?.isContentEditable) return { cause: "no_focus" };
  typing = [{ field, was: textOf(field), markup: isField(field) ? null : [...field.cloneNode(true).childNodes] }];
  if (SET_WHOLE.has(field.type)) {
    typing.wanted = Object.assign(field.cloneNode(), { value: text }).value;
    put(field, text);
    return { keys: "", whole: true };
  }
  selectAll(field);
  if (!isField(field) && text.includes("\n")) { // Enter may send it, and an editor drops a line break that is typed.
    const clipboardData = new DataTransfer();
    clipboardData.setData("text/plain", text);
    await tick(50);
    if (!field.dispatchEvent(new ClipboardEvent("paste", { clipboardData, bubbles: true, cancelable: true }))) return { keys: "", pasted: true };
  }
  const oneLine = field instanceof HTMLInputElement;
  return { keys: oneLine ? text.replace(/^[\r\n]+|[\r\n]+$/g, "").replace(/\r\n?|\n/g, " ") : text.replace(/\r\n?/g, "\n"), filled: !!typing[0].was };
};

// May the next key go where the focus now is? A code's next box may take it. A button may not.
ops.nextKey = async () => {
  const last = typing.at(-1), held = () => textOf(last.field).length;
  const full = () => last.field.maxLength > 0 && held() >= last.field.maxLength;
  await tick();
  typing.took ||= held() > 0;
  for (last.waits ??= 0; last.waits < 10 && full() && focused() === last.field; last.waits++) await tick(15);
  const now = focused();
  if (now === last.field || (!isField(last.field) && holds(now, last.field))) return { go: true };
  if (!takesText(now)) return { go: false };
  if (!last.field.isConnected) return { go: !!(last.field = now) }; // The page drew the field again.
  const alike = now.type === last.field.type && (full() ? now.maxLength > 0 : held() <= 4 && now.offsetWidth === last.field.offsetWidth && now.offsetWidth < 120);
  if (!alike || typing.some(({ field }) => field === now)) return { go: false };
  typing.push({ field: now, was: textOf(now) });
  selectAll(now);
  return { go: true };
};

const isWithin = (part, whole) => [...whole].reduce((found, letter) => found + (letter === part[found]), 0) === part.length;

// What the fields hold, against what was typed. Spaces, dashes and brackets that a mask adds are no difference.
ops.endTyping = async ({ text, sent, whole }) => {
  await tick(20);
  if (!typing.at(-1).field.isConnected && takesText(focused())) typing.at(-1).field = focused();
  const held = typing.map(({ field }) => textOf(field)).join(""), before = typing.map(({ was }) => was).join("");
  const bare = (words) => words.replace(/(?<=\S)-|[\s()/_\u200b\ufeff]/g, "").toLowerCase();
  const lines = (words) => words.split("\n").filter((line) => line.trim()).length;
  if (whole) return held === typing.wanted ? {} : held === before ? { cause: "refused" } : { notice: "text_changed" };
  if (bare(held) === bare(text) && (held.trim() || !text.trim())) {
    const kept = typing.length > 1 || isWithin([...text.replace(/\s/g, "").toLowerCase()], held.toLowerCase());
    return kept && lines(held) === lines(text) ? {} : { notice: "text_changed" };
  }
  // A code that is whole is often sent at once, and its boxes emptied or taken away.
  if (sent && ((typing.length > 1 && typing.took && !held) || !typing[0].field.isConnected)) return {};
  const wanted = [...bare(text)], all = isWithin(wanted, bare(held));
  if (wanted.length ? all || (held !== before && wanted.some((letter) => bare(held).includes(letter))) : held !== before)
    return { notice: all ? "text_changed" : "text_in_part" };
  if (sent && !held && /[,; \n]$/.test(text)) return { notice: "text_changed" }; // It may have become a tag.
  for (const { field, was, markup } of typing) {
    if (textOf(field) === was) continue;
    if (markup) { field.replaceChildren(...markup); field.dispatchEvent(new Event("input", { bubbles: true })); } else put(field, was);
  }
  return { cause: "refused" };
};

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
