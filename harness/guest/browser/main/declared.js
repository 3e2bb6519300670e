// What a page says about itself, outside its text.
const MAX_DECLARED = 100_000; // Characters.

function declarations() {
  const all = (selector, value) =>
    [...select(document, selector)].slice(0, 200).map((element) => value(element).slice(0, MAX_DECLARED)).join(" ").slice(0, MAX_DECLARED);
  const content = (meta) => dom.getAttribute(meta, "content") ?? "";
  const data = all("script[type='application/ld+json']", dom.textContent);
  return {
    title: fromDocument("title").slice(0, 500),
    summary: all("meta[name$=description i], meta[property$=description]", content),
    path: location.pathname,
    generator: all("meta[name=generator]", content),
    data,
    types: [
      data.match(/"@type"\s*:\s*[^,}]{1,60}/g)?.join(" "),
      all("[itemtype]", (element) => dom.getAttribute(element, "itemtype")),
      all("meta[property='og:type']", (meta) => `og:${content(meta)}`),
    ].join(" "),
  };
}
