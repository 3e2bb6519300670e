// What Chromium would show in a window of its own: a page's dialog, a menu, a calendar or a file chooser.
const MAX_FILES_MB = 7; // In base64, more would be over Jupyter's limit on a message.
const WINDOW = "position:absolute;box-sizing:border-box;max-width:100%;max-height:100%;overflow:auto;"
  + "background:var(--jp-layout-color1,#fff);border:2px solid #d66028";
const ROW = "display:flex;gap:.6em;align-items:center;margin:4px 0";
const QUESTIONS = {
  beforeunload: "Leave this page?",
  reload: "Reloading may send this page's form again. Reload?",
  file: "Choose a file of yours to give to the page.",
  files: "Choose files of yours to give to the page.",
  folder: "The page asks for a folder, and the live view can give only files.",
};
const FORMATS = { month: ["YYYY-MM", "\\d{4}-(0[1-9]|1[0-2])"], week: ["YYYY-Www", "\\d{4}-W[0-5]\\d"] }; // For browsers with no such field.

function make(tag, parent, style = "", more = {}) {
  const element = parent.appendChild(Object.assign(document.createElement(tag), more));
  element.style.cssText = tag === "button" ? `width:auto;flex:none;${style}` : style;
  if (tag === "button") element.className = "jupyter-button";
  return element;
}

const encode = (file) => new Promise((resolve, reject) => {
  const reader = Object.assign(new FileReader(), { onerror: () => reject(new Error(`${file.name} cannot be read.`)) });
  reader.onload = () => resolve({ name: file.name, type: file.type || "application/octet-stream", content: reader.result.split(",").pop() });
  reader.readAsDataURL(file);
});

function makeMenu(form, { rows, value }) {
  const size = Math.max(2, Math.min(rows.length, 12));
  const menu = make("select", form, "display:block;min-width:8em;max-width:100%;border:0;font:inherit;color:inherit;background:none", { size, ariaLabel: "The page's menu" });
  for (const [number, text, disabled] of rows) make("option", menu, "padding:2px .5em", { value: number, text, disabled });
  menu.value = value;
  menu.onclick = ({ target }) => { if (target.matches("option:enabled")) form.requestSubmit(); };
  menu.onkeydown = (event) => { if (event.key === "Enter") { event.preventDefault(); form.requestSubmit(); } };
  return menu;
}

function makeField(row, { type, text, value, min, max, step, accept }) {
  const field = (more) => make("input", row, "flex:1;min-width:0;font:inherit", { ariaLabel: "Your answer", ...more });
  if (type === "prompt") return field({ value: text });
  if (type === "file" || type === "files") return field({ type: "file", multiple: type === "files", accept, required: true });
  if (value === undefined) return null;
  const [placeholder = "", pattern = ".*"] = FORMATS[type] ?? [];
  return field({ type, min, max, step, defaultValue: value, placeholder, pattern });
}

// `asked` is a dialog or a picker. `answer` is called with the event for the page, and `warn` with a sentence.
function showWindow(stage, screen, asked, answer, warn) {
  const { type, message, at } = asked;
  const form = make("form", stage, `${WINDOW};${type === "select" ? "" : "padding:.6em 1em;"}${at ? "" : "inset:20% 15% auto"}`, { role: "alertdialog" });
  let field, ok;
  if (type === "select") field = makeMenu(form, asked);
  else {
    const textContent = QUESTIONS[type] ?? (message === undefined ? "" : `The page says: ${message}`);
    make("div", form, "white-space:pre-wrap;max-height:12em;overflow:auto", { textContent });
    const row = make("div", form, `${ROW};flex-wrap:wrap`);
    field = makeField(row, asked);
    ok = make("button", row, "", { textContent: "OK" });
    if (type !== "alert" && type !== "folder") make("button", row, "", { type: "button", textContent: "Cancel", onclick: () => answer({ kind: "dismiss" }) });
  }
  if (at) { // Under its field, and within the stage.
    const scale = screen.clientWidth / screen.naturalWidth, within = (place, most) => `${Math.max(0, Math.min(place, most))}px`;
    const [left, top] = [within(screen.offsetLeft + at[0] * scale, stage.clientWidth - form.offsetWidth), within(screen.offsetTop + at[1] * scale, stage.clientHeight - form.offsetHeight)];
    Object.assign(form.style, { left, top });
  }
  form.onkeydown = (event) => { event.stopPropagation(); if (event.key === "Escape") answer({ kind: "dismiss" }); };
  form.onsubmit = (event) => {
    event.preventDefault();
    const files = [...field?.files ?? []];
    if (!files.length) return answer({ kind: type === "folder" ? "dismiss" : "accept", text: field?.value ?? "" });
    if (files.reduce((sum, file) => sum + file.size, 0) > MAX_FILES_MB * 1e6) return warn(`No file was given: the limit is ${MAX_FILES_MB} MB at a time.`);
    Promise.all(files.map(encode)).then((all) => answer({ kind: "accept", files: all }), (error) => warn(error.message));
  };
  (field ?? ok).focus({ preventScroll: true });
  return form;
}
