// An article, as Readability.js chooses it, with corrections. It leaves in captions, bylines and
// links to other stories, and it takes out some tables, code, lists and headings.
const FORM_MEMBERS = setOf("button fieldset img input object output select"); // Their ids would clobber it.
const MAX_COPIED = 20_000, MAX_COPY_DEPTH = 60; // Readability's time grows faster than the page.
const ASIDE_NAMES = anyWord("caption credit gallery slideshow carousel byline author dateline timestamp meta "
  + "tags breadcrumb related promo subscribe signup share sharing rollover tooltip");
const NOTE_NAMES = anyWord("admonition footnote");
const SENTENCE = 80; // Characters. Beside the body of an article, what is shorter is a label.

// The leaves that Readability keeps, in order. It changes what it reads, so it gets a copy.
function extract(boxes, body) {
  if (body.end - body.index > MAX_COPIED) return [];
  const copy = fromDocument("implementation").createHTMLDocument(fromDocument("title")), leaves = new Map();
  const fill = () => {
    copy.body.replaceChildren();
    const made = new Map([[body, [copy.body, 0]]]);
    for (const box of within(boxes, body).slice(1)) {
      const [parent, depth] = made.get(box.parent);
      if (box.text !== null) {
        if (box.node || box.name === "formula")
          leaves.set(parent.appendChild(copy.createTextNode(box.text)), box);
      } else if (!box.node || depth > MAX_COPY_DEPTH || (box.name === "span" && box.code)) {
        made.set(box, [parent, depth]);
      } else {
        const plain = /^[a-z][a-z\d]*$/.test(box.name) && !/^(slot|body|html|iframe)$/.test(box.name);
        const element = copy.createElement(plain ? box.name : box.lines || box.breaks ? "div" : "span");
        for (const key of ["class", "id", "role", "href", "rel", "itemprop", "aria-modal", "colspan"]) {
          const value = box.attribute(key);
          if (value && !(key === "id" && FORM_MEMBERS.has(box.name))) element.setAttribute(key, value);
        }
        made.set(box, [parent.appendChild(element), depth + 1]);
      }
    }
  };
  // It starts over by setting innerHTML, which would lose the map and which Trusted Types forbid.
  Object.defineProperty(copy.body, "innerHTML", { get: () => "", set: fill });
  fill();
  const content = new Readability(copy, { serializer: (node) => node, disableJSONLD: true }).parse()?.content;
  const chosen = [];
  if (content) for (const walker = copy.createTreeWalker(content, NodeFilter.SHOW_TEXT); walker.nextNode();)
    if (leaves.get(walker.currentNode)?.size) chosen.push(leaves.get(walker.currentNode));
  return chosen.sort((a, b) => a.index - b.index);
}

function articleLeaves(boxes, chosen) {
  const around = commonBox(chosen), size = sum(chosen, "size"), picked = new Set(chosen);
  const inside = within(boxes, around.text === null ? around : around.parent);
  // A line is the text of one block. It is kept or dropped whole, so no sentence loses a word.
  const lines = new Map();
  for (const box of inside) {
    const { parent } = box, top = box === inside[0];
    box.line = top || box.breaks ? box : parent.line;
    box.factual = box.inData || (!top && parent.factual) || /^(dl|blockquote)$/.test(box.name)
      || (LISTS.has(box.name) && !box.media && (box.linked < box.size * 0.5 || isAmounts(boxes, box)))
      || (box.breaks > 0 && NOTE_NAMES.test(namesOf(box)));
    box.aside = !top && (parent.aside || (box.size < size * 0.4 && !box.inData && isAside(boxes, box)));
    if (box.text === null || box.aside || !box.filled) continue;
    if (!lines.has(box.line)) lines.set(box.line, []);
    lines.get(box.line).push(box);
  }
  const bodies = [...lines.values()]
    .filter((leaves) => sum(leaves, "prose") >= SENTENCE && picked.has(leaves[0])).flat();
  const core = bodies.length ? coreOf(bodies) : around;
  const homes = new Set(bodies.map(({ line }) => line.parent)), kept = [];
  let headings = [];
  for (const [line, leaves] of lines) {
    const text = sum(leaves.filter(({ name }) => name !== "alt"), "size"), prose = sum(leaves, "prose");
    const inCore = holds(core, line), wanted = leaves.some((leaf) => picked.has(leaf));
    const sentence = line.name === "p" && prose > 15 && /[.。]["”]?\s*$/.test(leaves.at(-1).text.slice(-20))
      && (homes.has(line.parent) || homes.has(line.parent.parent));
    if (line.level) {
      headings = [...headings.filter(([{ line: outer }]) => outer.level < line.level), leaves];
      if (line.level === 1 && fromDocument("title").includes(glimpse(line, boxes))) headings.pop();
      if (prose < text * 0.2 && !wanted) headings.pop();
    } else if (line.inData || (line.factual && (wanted || inCore)) || sentence
      || (wanted && (inCore ? prose > text * 0.25 || line.name === "li" : prose >= SENTENCE))) {
      for (const part of [...headings.splice(0), leaves]) for (const leaf of part) kept.push(leaf);
    }
  }
  return sum(kept, "size") < size * 0.4 ? chosen : kept;
}

// Ingredients or parts, whose names may all be links.
const isAmounts = (boxes, list) => list.linked < list.size * 0.8
  && list.kids.every((item) => !item.size || /^\p{N}/u.test(glimpse(item, boxes)));

// The block that holds the paragraphs.
function coreOf(leaves) {
  const { line } = commonBox(leaves);
  return line.name === "p" ? line.parent : line;
}

function isAside(boxes, box) {
  if (box.furniture === box || (box.inComments && !box.parent.inComments)) return true;
  if (!box.node || box.text !== null || box.rows) return false;
  if (box.name === "figure")
    return box.media > 0 && !within(boxes, box).some((kid) => kid.inData || kid.name === "blockquote");
  return (box.breaks > 0 || box.size > 60) && ASIDE_NAMES.test(namesOf(box));
}
