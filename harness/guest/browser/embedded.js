// The files that a frame embeds and does not show. `owners` hold the frames that led to the files in `urls`.
// This Chromium has no plug-in for PDFs, so it fetches none for an `embed` or an `object`. As a page, it does.
async ({ urls }, ...owners) => {
  const select = (selector) => [...Document.prototype.querySelectorAll.call(document, selector)];
  const isSeen = (element) => element.checkVisibility({ visibilityProperty: true, opacityProperty: true })
    && (element.localName !== "iframe" || Math.min(element.clientWidth, element.clientHeight) > 10);
  const address = (element) => element.src || element.data || "";
  const files = urls.filter((_, index) => isSeen(owners[index])), loads = [];

  for (const element of select("embed, object").filter(isSeen)) {
    const isFile = /pdf|msword|\/vnd\./i.test(element.type) || /\.(pdf|docx?|xlsx?|pptx?)($|[?#])/i.test(address(element));
    if (!isFile || !address(element) || element.type === "text/html" || owners.includes(element)) continue;
    if (!address(element).startsWith("http")) {
      files.push("");
      continue;
    }
    element.type = "text/html";
    element.replaceWith(element); // An `embed` heeds its type only as it is put in the page.
    element.offsetWidth;
    loads.push(element);
  }
  // A file that the page made itself passes no network, so it cannot be turned into a page.
  for (const frame of select("iframe[src^='blob:'], iframe[src^='data:application/']").filter(isSeen))
    if (frame.contentDocument?.URL === "about:blank") files.push("");
  if (loads.length) await new Promise((done) => setTimeout(done, 50)); // For the requests to begin.
  return { files, started: loads.length > 0, notes: select("meta[name=harness-unread]").map((note) => note.content) };
}
