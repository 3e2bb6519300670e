// Editors: anything that takes several lines. One may keep its text anywhere, draw only part of it, and
// indent or close brackets as keys come. But each selects all at Control+a, takes a paste as it is, and
// gives its text to a copy. The paste and the copy are events of our own, so the clipboard is left alone.
const PLAIN_WORDS = /^[\p{L}@/][\p{L}\p{M}\p{N} @/.,:!?-]*$/u; // No editor takes these for markup.
const nextFrame = () => Promise.race([new Promise((done) => requestAnimationFrame(() => setTimeout(done))), tick(100)]);
const editorField = () => typing.boxes[0].field;

// `keys` may be typed first, so that suggestions open. Any other text is pasted.
function startEditing(field) {
  const { text } = typing;
  typing.concealed = isConcealed(field);
  addEventListener("keydown", onSelectAll, true);
  const byKeys = !typing.concealed && (isField(field) ? !text.includes("\n") : PLAIN_WORDS.test(text));
  // In an empty block of a document, Control+a would take all the other blocks.
  const blank = field.isContentEditable && !/[^\s\u200b\ufeff]/.test(dom.textContent(field)) && dom.children(field).length < 2
    && !dom.querySelectorAll(field, "img, video, iframe, hr, table").length;
  return { editor: true, text, keys: byKeys ? text : "", blank };
}

// A code editor takes its keys through an element that nobody sees, and which does not hold the text.
function isConcealed(field) {
  if (field.isContentEditable) return false;
  const { width, height } = dom.getBoundingClientRect(field), oneLine = height < 30 || !!field.editContext;
  return width < 20 || !dom.checkVisibility(field, { opacityProperty: true }) || (oneLine && !holds(field, hitAt(field)));
}

function onSelectAll(event) {
  if (event.ctrlKey && event.key === "a") typing.selectAll = event;
}

// After Control+a. A concealed editor tells what it held only now.
ops.selectedAll = async () => {
  const field = editorField();
  if (typing.concealed) {
    typing.copiedBefore = copied(field);
    return { focused: holds(focused(), field) };
  }
  if (!isField(field)) await nextFrame(); // An editor hears of a new selection a little later.
  if (!holds(focused(), field)) return { focused: false };
  if (isField(field) || (field.isContentEditable && getSelection().isCollapsed)) selectAll(field);
  return { focused: true };
};

// `taken` is false if the text has yet to be put in another way.
ops.paste = async () => {
  const field = editorField(), { text } = typing, data = new DataTransfer();
  const how = { bubbles: true, cancelable: true, composed: true };
  data.setData("text/plain", text);
  if (!isField(field) || typing.concealed) await nextFrame();
  if (!holds(focused(), field)) return { taken: true }; // It would go elsewhere. Reading back will tell.
  const before = ownText(field), redrawn = new Promise((done) => (typing.onRedrawn = done));
  const known = new Set([field, ...dom.querySelectorAll(field, "*")]);
  // The browser's own steps, in one task.
  const unhandled = field.dispatchEvent(new ClipboardEvent("paste", { clipboardData: data, ...how }))
    && field.dispatchEvent(new InputEvent("beforeinput", { inputType: "insertFromPaste", ...(isField(field) ? { data: text } : { dataTransfer: data }), ...how }));
  if (unhandled && (field.editContext || !insertPasted(text, known))) return { taken: false };
  if (isField(field) && !typing.concealed && field.value === text) return { taken: true };
  await Promise.race([redrawn, tick(500)]);
  await nextFrame();
  return { taken: unhandled || typing.concealed || ownText(field) !== before || appearsBeside(field) }; // A page may forbid pasting.
};

// An editor may have moved the selection into a new element, to catch the text there and clean it.
// Typing several lines would split that element.
function insertPasted(text, known) {
  const bin = upTo(getSelection().anchorNode, (node) => dom.nodeType(node) === 1);
  if (isField(focused()) || !bin?.isContentEditable || known.has(bin)) return Document.prototype.execCommand.call(document, "insertText", false, text);
  bin.innerText = text;
  return true;
}

// What a copy of the selection gives, or null if the editor does not say.
function copied(field) {
  const clipboardData = new DataTransfer();
  const handled = !field.dispatchEvent(new ClipboardEvent("copy", { clipboardData, bubbles: true, cancelable: true, composed: true }));
  if (handled) return clipboardData.getData("text/plain").replace(/\r\n/g, "\n");
  // An editor that selects all by itself puts the selection in its field, for the browser to copy.
  return isField(field) && typing.selectAll?.defaultPrevented ? field.value : null;
}

// `innerText` would not tell an empty paragraph from the gap between two.
function paragraphsOf(editor) {
  const found = [];
  let open = null;
  const close = () => {
    if (open !== null) found.push(open.replace(/\n$/, "").replaceAll("\xa0", " ").replace(/^[\u200b\ufeff]+|[\u200b\ufeff]+$/g, ""));
    open = null;
  };
  const visit = (node) => {
    if (dom.nodeType(node) === 3) {
      const text = getComputedStyle(above(node)).whiteSpaceCollapse === "collapse" ? node.data.replace(/[ \t\n]+/g, " ").replace(/^ /, open === null ? "" : " ") : node.data;
      if (text) open = (open ?? "") + text;
    }
    if (dom.nodeType(node) !== 1 || (node !== editor && attribute(node, "aria-hidden") === "true")) return;
    const { display } = getComputedStyle(node), block = !/inline|contents/.test(display);
    if (display === "none") return;
    if (dom.localName(node) === "br") open = `${open ?? ""}\n`;
    if (block) close();
    childNodes(node).forEach(visit);
    if (block) close();
  };
  visit(editor);
  close();
  return found;
}
const ownText = (field, gap = "\n") => (isField(field) ? field.value : paragraphsOf(field).join(gap) || (field.editContext?.text ?? ""));

// Whether the editor is seen to hold the text. Two paragraphs stand for two lines, or for a blank line.
function showsText(field) {
  const { text } = typing;
  if (["\n", "\n\n"].some((gap) => ownText(field, gap) === text)) return true;
  return !!text && !ownText(field) && isDrawnBeside(field);
}
const isDrawnBeside = (field) => textsBeside(field).includes(typing.text.replace(/\n$/, ""));

// An answer that is not `done` asks for Control+a, and then for `readBack`.
ops.lookAtEditor = async () => {
  if (!isField(editorField())) await nextFrame();
  if (!editorField().isConnected && takesText(focused())) typing.boxes[0].field = focused();
  const field = editorField(), held = ownText(field);
  if (typing.concealed || !showsText(field)) return { done: false, focused: holds(focused(), field), copies: typing.concealed || (!isField(field) && !!held) };
  if (isField(field)) action.checks.push(() => field.isConnected && field.value !== held && ["text_changed", shownIn(field)]);
  return { done: true };
};

// With `again`, a text that was typed wrongly is to be pasted instead.
ops.readBack = async ({ selected, again }) => {
  const field = editorField(), { text, concealed } = typing;
  if (selected && !isField(field)) await nextFrame();
  const copy = selected ? copied(field) : null, own = ownText(field);
  // With nothing to select, an editor copies its one empty line.
  const exact = copy === text || (!text && copy === "\n");
  // A concealed field may hold just the new keys, while the old text stays in the editor.
  const inField = () => own === text && !!typing.boxes[0].was && !appearsBeside(field);
  if (exact || (concealed && copy === null && !!text && (isDrawnBeside(field) || inField()))) return {};
  if (again && own) return { again: true };
  const held = concealed ? copy : own;
  if (held === null || (!held && isField(field) && appearsBeside(field))) return { notice: ["text_unchecked"] };
  if (await isAsItWas(field, held)) return { cause: "refused" };
  if (concealed) return { notice: ["text_differs", fromFirstDifference(held, text)] };
  const notice = spaced(held).toLowerCase() === spaced(text).toLowerCase() ? "text_changed" : held && isWithin([...held], text) ? "text_in_part" : "text_differs";
  return { notice: [notice, shownIn(field)] };
};

// Only a plain text area can be given its old text back.
function isAsItWas(field, held) {
  if (isField(field) && !typing.concealed) return !held && putBack();
  if (appearsBeside(field) && !held) return false;
  return typing.concealed ? held === typing.copiedBefore : ![...typing.redrawn].some((node) => holds(field, node));
}

// From the start of a line, so that no secret is cut in two.
function fromFirstDifference(held, text) {
  const lines = held.split("\n"), wanted = text.split("\n"), same = Math.max(lines.findIndex((line, at) => line !== wanted[at]), 0);
  return withoutHiddenCharacters(`${same ? "…\n" : ""}${lines.slice(same).join("\n")}`).slice(0, MAX_QUOTE);
}
