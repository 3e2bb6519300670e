// Typing into a field, and comparing what it then holds with what was typed. For editors, see editors.js.
const SET_WHOLE = setOf("date time month week datetime-local color"); // These take no plain keys.
const MAX_QUOTE = 20000; // The host cuts it much shorter, once it has masked it.
const takesText = (element) => !!element && (hasText(element) || element.isContentEditable === true || !!element.editContext);
const textOf = (field) => (isField(field) ? field.value : field.innerText.replace(/\n$/, "").replaceAll("\xa0", " "));
const shownIn = (field) => new Looks().value(field).replace(/\n$/, "").slice(0, MAX_QUOTE);

function selectAll(field) {
  if (isField(field)) field.select(); else getSelection().selectAllChildren(field);
}

// The text, the boxes that it has gone into with what each held before, and what the page has redrawn since.
let typing;

// Touches nothing. `press` is where a person would click the field first, in this frame.
ops.findField = ({ text, prefix }, element) => {
  const slider = fieldFor(element, "input[type=range], [role=slider]", isSlider);
  const field = fieldFor(element, "input, textarea, [contenteditable], [role=textbox]", (one) => takesText(one) && !isSlider(one)) ?? slider;
  if (!field) return { cause: element.type === "file" ? "file_field" : element instanceof HTMLSelectElement ? "menu" : "no_text", final: true };
  if (outOfReach(field)) return refuse(outOfReach(field), prefix);
  refs.used.add(field);
  if (field === slider) return findSlider(slider, text);
  if (field.type === "number" || SET_WHOLE.has(field.type)) {
    const trial = Object.assign(field.cloneNode(), { value: (text = text.trim()) });
    const same = trial.value.toLowerCase() === text.toLowerCase() || (field.type === "datetime-local" && trial.value);
    if (!same) return { cause: `format_${field.type}`, final: true };
  }
  typing?.observer?.disconnect();
  typing = { text, boxes: [{ field }], focusedBefore: focused() };
  // A press would close a list that is open. The browser's own lists and pickers are windows that take the keys.
  if (!isField(field) || field.readOnly || field.list || SET_WHOLE.has(field.type) || dom.closest(field, "[role=combobox][aria-expanded=true]")) return {};
  const { x, y, width, height } = dom.getBoundingClientRect(field);
  const press = [x + Math.min(width / 2, width / 4 + 4), y + height / 2]; // Clear of the field's own buttons, on its right.
  return field.getRootNode().elementFromPoint(...press) === field ? { press } : {};
};

ops.startTyping = async () => {
  let { field } = typing.boxes[0];
  // A press or the focus may open a box of its own to type in, as a site's search often does.
  const opened = () => focused() !== typing.focusedBefore && !holds(focused(), field) && takesText(focused()) && !refs.numbers.has(focused());
  if (!opened()) field.focus();
  await tick();
  if (opened()) field = focused();
  if (isField(field) && field.readOnly) return { cause: "read_only" };
  if (focused() !== field && (isField(field) || !focused()?.isContentEditable)) return { cause: "no_focus" };
  typing.boxes = [{ field, was: textOf(field) }];
  watchRedrawing(field);
  if (SET_WHOLE.has(field.type)) {
    typing.whole = Object.assign(field.cloneNode(), { value: typing.text }).value;
    put(field, typing.text);
    return { keys: "" };
  }
  typing.text = typing.text.replace(/\r\n?/g, "\n");
  // One part of a date may be editable by itself, and Control+a there would take the whole date.
  const whole = field instanceof HTMLTextAreaElement || field.editContext || isEditor(field);
  if (whole && roleOf(field) !== "spinbutton") return startEditing(field);
  typing.text = typing.text.replace(/^\n+|\n+$/g, "").replaceAll("\n", " ");
  selectAll(field);
  return { keys: typing.text, filled: !!typing.boxes[0].was };
};

function watchRedrawing(field) {
  const redrawn = (typing.redrawn = new Set());
  typing.observer = new MutationObserver((changes) => {
    for (const { target, addedNodes } of changes) for (const node of [target, ...addedNodes]) redrawn.add(node);
    typing.onRedrawn?.();
  });
  for (const root of new Set([document, field.getRootNode()])) typing.observer.observe(root, { childList: true, characterData: true, subtree: true });
}

// The text of each part of the page, beside the field, that has been redrawn since the typing began.
function textsBeside(field) {
  const parts = [...typing.redrawn].filter((node) => node.isConnected && !holds(node, field) && !holds(field, node))
    .map((node) => upTo(node, (one) => holds(above(one), field)));
  return [...new Set(parts)].filter((part) => part instanceof HTMLElement).map(textOf);
}
const appearsBeside = (field) => {
  const line = spaced(typing.text.trim().split("\n")[0]);
  return !!line && textsBeside(field).some((text) => spaced(text).includes(line));
};

// Asking the page before each key is slow. So keys are first sent without asking, through this gate. It
// lets them in while the field has the focus and holds just what was typed, and hides the rest from the page.
const MAX_KEY_GAP = 250; // Milliseconds.
let gate;
const stopSending = () => gate?.closing.resolve({});
function checkGate() {
  const { field } = typing.boxes[0], { typed } = gate;
  const plain = !typed || (field.value === typed && (field.selectionStart ?? typed.length) === typed.length);
  gate.shut ||= focused() !== field || !plain;
  if (gate.shut) stopSending();
}
function onGatedKey(event) {
  if (!gate || !event.isTrusted) return;
  if (event.type === "keydown") {
    // The call may have been cancelled while a slow page held the keys up, or one lost to a dialog.
    gate.shut ||= performance.now() - gate.lastKey > MAX_KEY_GAP || event.key !== typing.text[gate.typed.length];
    gate.lastKey = performance.now();
    checkGate();
  }
  if (gate.shut) {
    event.preventDefault();
    event.stopImmediatePropagation();
  } else if (event.type === "keydown") gate.typed += event.key;
}
ops.openGate = () => {
  const { field } = typing.boxes[0];
  // One box of a code passes the focus on in its own time.
  if (!isField(field) || field.offsetWidth < 120 || (field.maxLength > 0 && field.maxLength < typing.text.length)) return { open: false };
  for (const name of ["keydown", "keyup"]) addEventListener(name, onGatedKey, true);
  gate = { typed: "", shut: false, lastKey: Infinity, closing: Promise.withResolvers() };
  addEventListener("blur", stopSending); // Another frame would have the keys, with no gate.
  return { open: true };
};
ops.whenGateShuts = () => gate?.closing.promise ?? {};
ops.removeGate = () => {
  if (!gate) return { passed: 0, go: false };
  checkGate();
  stopSending();
  const { typed, shut } = gate;
  gate = null;
  return { passed: typed.length, go: !shut };
};

// May the next key go where the focus now is? A code's next box may take it. A button may not.
ops.nextKey = async () => {
  const last = typing.boxes.at(-1), held = () => textOf(last.field).length;
  const full = () => last.field.maxLength > 0 && held() >= last.field.maxLength;
  await tick();
  typing.took ||= held() > 0;
  for (last.waits ??= 0; last.waits < 10 && full() && focused() === last.field; last.waits++) await tick(15);
  const now = focused();
  if (now === last.field || (!isField(last.field) && holds(now, last.field))) return { go: true };
  if (!takesText(now)) return { go: false };
  if (!last.field.isConnected) return { go: !!(last.field = now) }; // The page drew the field again.
  const alike = now.type === last.field.type && (full() ? now.maxLength > 0 : held() <= 4 && now.offsetWidth === last.field.offsetWidth && now.offsetWidth < 120);
  if (!alike || typing.boxes.some(({ field }) => field === now)) return { go: false };
  typing.boxes.push({ field: now, was: textOf(now) });
  selectAll(now);
  return { go: true };
};

const isWithin = (part, whole) => [...whole].reduce((found, letter) => found + (letter === part[found]), 0) === part.length;

// What the boxes hold, against what was typed. Spaces, dashes and brackets that a mask adds are no difference.
ops.endTyping = async ({ sent }) => {
  const { text, boxes } = typing, read = () => boxes.map(({ field }) => textOf(field)).join("");
  const told = (notice) => ({ notice: [notice, boxes.map(({ field }) => shownIn(field)).join("")] });
  if (read() !== text) await tick(20);
  if (!boxes.at(-1).field.isConnected && takesText(focused())) boxes.at(-1).field = focused();
  const held = read(), before = boxes.map(({ was }) => was).join(""), { field } = boxes[0];
  const bare = (words) => words.replace(/(?<=\S)-|[\s()/_\u200b\ufeff]/g, "").toLowerCase();
  if ("whole" in typing) return held === typing.whole ? {} : held === before ? { cause: "refused" } : told("text_changed");
  if (bare(held) === bare(text) && (held.trim() || !text.trim())) {
    if (boxes.length > 1) return {};
    // The page may yet put its own value back.
    action.checks.push(() => field.isConnected && bare(read()) !== bare(held) && told("text_changed").notice);
    return isWithin([...text.trim()], held.replace(/\s/g, " ")) ? {} : told("text_changed");
  }
  // A code that is whole is often sent at once, and its boxes emptied or taken away.
  if (sent && ((boxes.length > 1 && typing.took && !held) || !field.isConnected)) return {};
  const wanted = [...bare(text)], all = isWithin(wanted, bare(held));
  if (wanted.length ? all || (held !== before && wanted.some((letter) => bare(held).includes(letter))) : held !== before)
    return told(all ? "text_changed" : "text_in_part");
  if (sent && !held && /[,; \n]$/.test(text)) return told("text_changed"); // It may have become a tag.
  if (!before && !held && appearsBeside(field)) return { notice: ["text_unchecked"] };
  return (await putBack()) ? { cause: "refused" } : told("text_in_part");
};

// Whether the boxes are now as they were.
async function putBack() {
  for (const { field, was } of typing.boxes) if (isField(field) && field.value !== was) put(field, was);
  await tick(20);
  return typing.boxes.every(({ field, was }) => textOf(field) === was);
}
