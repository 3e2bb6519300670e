// Puts what a page has for browsers without scripts on it, if a request or a script failed, or takes that off again.
// It is then read like any other text, so what is hidden in it stays hidden.
({ show, hasFailed }) => {
  for (const holder of globalThis.fallbacks ?? []) holder.remove();
  globalThis.fallbacks = [];
  const isMissing = ({ initiatorType, responseStatus }) => initiatorType === "script" && responseStatus >= 400;
  if (!show || !(hasFailed || performance.getEntriesByType("resource").some(isMissing))) return { shown: false };
  // setHTML always takes out scripts and handlers. These others would fetch something, or lead away.
  const sanitizer = { removeElements: ["img", "video", "audio", "link", "meta", "base"] };
  for (const source of Document.prototype.querySelectorAll.call(document, "body noscript")) {
    const holder = Document.prototype.createElement.call(document, "div");
    holder.setHTML(source.textContent, { sanitizer });
    source.after(holder);
    globalThis.fallbacks.push(holder);
  }
  return { shown: globalThis.fallbacks.length > 0 };
}
