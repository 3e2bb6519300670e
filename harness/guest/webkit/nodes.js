// The body of a WebDriver script: what is shown, in order, as [depth, element, notes, is a frame]
// or [depth, null, text, false]. WebKit itself is then asked for each element's role and name.
const [limit] = arguments;
const PLAIN = /^(div|span|b|i|u|s|em|strong|code|small|font|slot|label|tbody|thead|tfoot|br)$/;
const STATES = ["checked", "disabled", "expanded", "pressed", "selected"];
const found = [];

function notes(element) {
  const states = STATES.filter(
    (state) => element[state] === true || element.getAttribute(`aria-${state}`) === "true",
  );
  if (/^h[1-6]$/.test(element.localName)) states.push(`level=${element.localName[1]}`);
  if (element.matches("a[href]")) states.push(`url=${element.getAttribute("href").slice(0, 200)}`);
  const typed = "textarea, select, input:not([type=password], [type=checkbox], [type=radio])";
  if (element.matches(typed) && element.value) states.push(`value=${element.value.slice(0, 200)}`);
  return states.map((note) => ` [${note}]`).join("");
}

function children(element) {
  if (element.matches("textarea, iframe, video, audio, canvas, select")) return [];
  if (element.matches("details:not([open])")) return element.querySelectorAll(":scope > summary");
  const assigned = element.assignedNodes?.();
  return assigned?.length ? assigned : (element.shadowRoot ?? element).childNodes;
}

function words(depth, text) {
  const last = found.at(-1);
  if (last && !last[1] && last[0] === depth) last[2] = (last[2] + text).slice(0, 10000);
  else if (text.trim()) found.push([depth, null, text.slice(0, 10000), false]);
}

function walk(element, depth) {
  const style = getComputedStyle(element);
  if (style.display === "none" || element.getAttribute("aria-hidden") === "true") return;
  if (element.matches("noscript, script, style, template")) return;
  const [shown, outer] = [style.visibility === "visible", depth];
  const gap = /^(inline|contents)$/.test(style.display) && element.localName !== "br" ? "" : " ";
  words(outer, gap);
  const named = element.matches("[role], [aria-label], [aria-labelledby], [contenteditable]");
  if (shown && (named || !PLAIN.test(element.localName))) {
    found.push([depth++, element, notes(element), element.matches("iframe, frame")]);
  }
  for (const node of children(element)) {
    if (found.length > limit) return;
    if (node.nodeType === Node.ELEMENT_NODE) walk(node, depth);
    else if (node.nodeType === Node.TEXT_NODE && shown) words(depth, node.data);
  }
  words(outer, gap);
}

const root = document.querySelector("dialog:modal") ?? document.body ?? document.documentElement;
if (root) walk(root, 0);
return found;
