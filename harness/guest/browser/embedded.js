// The files that a frame embeds and does not show. `owners` hold the frames that led to the files in `urls`.
// This Chromium has no plug-in for PDFs, so it fetches none for an `embed` or an `object`. As a page, it does.
async ({ urls }, ...owners) => {
  const select = (selector) => [...Document.prototype.querySelectorAll.call(document, selector)];
  const isSeen = (element) => element.checkVisibility({ visibilityProperty: true, opacityProperty: true })
    && (element.localName !== "iframe" || Math.min(element.clientWidth, element.clientHeight) > 10);
  const files = urls.filter((_, index) => isSeen(owners[index]));
  let started = false;

  // The page's own element stays, since its scripts may hold it.
  const loadAsPage = (element, url) => {
    if (element.localName === "object") { // It has given up, and shows what is inside it.
      const size = { width: element.width || 800, height: element.height || 600 };
      const inner = Document.prototype.createElement.call(document, "object");
      element.prepend(Object.assign(inner, { type: "text/html", data: url, ...size }));
    } else {
      element.type = "text/html";
      element.replaceWith(element); // It heeds its type only as it is put in the page.
    }
    element.offsetWidth;
    started = true;
  };

  for (const element of select("embed, object:not(:has(> object[type='text/html']))").filter(isSeen)) {
    const url = element.src || element.data || "";
    const isFile = /pdf|msword|\/vnd\./i.test(element.type) || /\.(pdf|docx?|xlsx?|pptx?)($|[?#])/i.test(url);
    if (!isFile || !url || element.type === "text/html" || element.contentWindow || owners.includes(element)) continue;
    if (url.startsWith("http")) loadAsPage(element, url); else files.push("");
  }
  // A file that the page made itself passes no network, so it cannot be turned into a page.
  for (const frame of select("iframe[src^='blob:'], iframe[src^='data:application/']").filter(isSeen))
    if (frame.contentDocument?.URL === "about:blank") files.push("");
  if (started) await new Promise((done) => setTimeout(done, 50)); // For the requests to begin.
  return { files, started, notes: select("meta[name=harness-unread]").map((note) => note.content) };
}
