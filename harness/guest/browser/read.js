// One frame's visible text in reading order, as parts: strings, {frame: index} and {url, text}.
// `innerText` would leave out shadow roots, frames, and whatever is waiting to be scrolled to.
({ limit, links }, ...frames) => {
  const SKIPPED = /^(script|style|noscript|template|head|title|desc|canvas|video|audio|textarea|datalist|defs|symbol)$/;
  const parts = [];
  let size = 0, breaks = 0, gap = "", label = null;

  const emit = (text) => {
    const piece = (size ? "\n".repeat(breaks) || gap : "") + text.slice(0, limit - size + 2);
    if (typeof parts[parts.length - 1] === "string") parts[parts.length - 1] += piece; else parts.push(piece);
    if (label !== null && label.length < 200) label += piece.slice(0, 200);
    size += piece.length; breaks = 0; gap = "";
  };
  const words = (data, style) => {
    if (style.visibility !== "visible") return;
    const mode = style.whiteSpaceCollapse;
    if (mode === "preserve" || mode === "break-spaces") return data && emit(data);
    const text = data.replace(mode === "preserve-breaks" ? /[ \t\r\f]+/g : /[ \t\r\n\f]+/g, " ");
    const core = text.replace(/^ | $/g, "");
    if (text[0] === " ") gap ||= " ";
    if (core) emit(core);
    if (text[text.length - 1] === " ") gap ||= " ";
  };
  const children = (element) => {
    if (element.localName === "details" && !element.open) return element.querySelectorAll(":scope > summary");
    const assigned = element.localName === "slot" ? element.assignedNodes?.() : null;
    return assigned?.length ? assigned : (element.shadowRoot || element).childNodes;
  };
  const enter = (element) => {
    const name = element.localName, style = getComputedStyle(element), display = style.display;
    if (SKIPPED.test(name) || display === "none" || style.contentVisibility === "hidden") return;
    if (name === "br") return void (breaks = Math.min(breaks + 1, 2));
    const edge = () => {
      if (display === "table-cell") gap = "\t";
      else if (!/^(inline|contents|ruby|math)/.test(display) || name === "option")
        breaks = Math.max(breaks, name === "p" ? 2 : 1);
    };
    const frame = frames.indexOf(element);
    if (frame >= 0 || name === "iframe") {
      if (frame >= 0 && style.visibility === "visible") { parts.push({ frame }); size++; breaks ||= 1; }
      return;
    }
    edge();
    const href = links && /^(a|area)$/.test(name) && style.visibility === "visible" && element.href;
    const link = typeof href === "string" && /^https?:/.test(href) && href.length <= 2048 && { url: href };
    if (link) { parts.push(link); label = ""; }
    const list = children(element);
    stack.push(() => {
      if (link) { link.text = label?.trim() || element.ariaLabel || element.querySelector("img")?.alt || ""; label = null; }
      edge();
    });
    for (let at = list.length - 1; at >= 0; at--) stack.push([list[at], style]);
  };

  const stack = [], root = document.documentElement;
  const plain = !/html|xml/.test(document.contentType) && document.querySelector("body > pre");
  const xml = document.getElementById("webkit-xml-viewer-source-xml");
  if (plain) emit(plain.textContent);
  else if (xml && /xml/.test(document.contentType)) emit(xml.innerHTML);
  else if (root) stack.push([root, null]);
  while (stack.length && size <= limit) {
    const next = stack.pop();
    if (typeof next === "function") next();
    else if (next[0].nodeType === 1) enter(next[0]);
    else if (next[0].nodeType === 3 || next[0].nodeType === 4) words(next[0].data, next[1]);
  }

  return {
    parts,
    overflow: size > limit || globalThis.watch?.overflow === true,
    status: performance.getEntriesByType("navigation")[0]?.responseStatus ?? 0,
    title: String(document.title).slice(0, 2000),
    url: location.href,
  };
}
