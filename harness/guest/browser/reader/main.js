// The main content: every other box is marked `dropped`. Readability.js is made for articles, and of
// a manual, a thread or a shop's page it keeps only the longest piece. So its choice is checked by
// what it would lose, and where that matters the whole region is kept, less its furniture.
const GENERATORS = /mkdocs|sphinx|docutils|docusaurus|vitepress|starlight|antora|gitbook|discourse/i;

function commonBox(list) {
  let box = list[0];
  for (const other of list) while (!holds(box, other)) box = box.parent;
  return box;
}

// Returns whether there is main content. If not, nothing is dropped.
function keepMain({ boxes }) {
  const body = boxes.find((box) => box.name === "body");
  if (!body?.size) return false;
  markFurniture(boxes, body);
  const kept = mainLeaves(boxes, body);
  if (!sum(kept, "size")) return false;
  for (const box of boxes) box.dropped = box.filled;
  for (const leaf of kept) for (let box = leaf; box?.dropped; box = box.parent) box.dropped = false;
  return true;
}

function mainLeaves(boxes, body) {
  const kind = declaredKind(body), chosen = kind === "listing" ? [] : extract(boxes, body);
  const title = boxes.findLast(({ level, size, index }) => level === 1 && size && index <= chosen[0]?.index);
  let scope = landmarkOf(boxes, body, kind);
  if (kind === "article" && chosen.length) {
    // The page says that it is one piece, so what lies beyond its title and text is something else.
    const own = commonBox([title || commonBox(chosen).parent, ...chosen]);
    if (holds(scope, own) && own.text === null) scope = widen(own, scope, isChapter);
  }
  // Comments on an article are not part of it. Where the comments are the substance, it is a thread.
  const piece = sum(chosen, "prose") - sum(chosen, "comments") * 2 > (kind === "article" ? 0 : 1000);
  const remarks = piece && (kind === "article" || isLoneArticle(boxes, chosen));
  const isContent = (region) => (box) =>
    box.text !== null && !(box.furniture?.index > region.index) && !(remarks && box.inComments);
  if (piece && (kind === "article" || scope === body)) {
    const article = articleLeaves(boxes, chosen);
    // An article's headline is left to the result's `title`, if it is there.
    const named = title && kind === "article" && fromDocument("title").includes(glimpse(title, boxes));
    if (losesLittle(boxes, article, within(boxes, scope).filter(isContent(scope)), scope, kind))
      return named ? article : [...headline(boxes, title), ...article];
  }
  const region = scope === body ? narrow(boxes, body) : scope;
  const kept = within(boxes, region).filter(isContent(region));
  if (scope !== body) {
    const above = kind !== "article" && !kept.some(({ parent }) => parent.level === 1)
      && boxes.findLast(({ level, size, index }) => level === 1 && size && index < scope.index);
    return [...headline(boxes, above), ...kept];
  }
  // A page of links, or one with nothing around its content, has no main part to tell from the rest.
  const size = sum(kept, "size");
  return size === body.size || body.prose < Math.max(size * 0.4, Math.min(body.size * 0.2, 100)) ? [] : kept;
}

// A site's name is often a linked <h1> too, so outside the content a link must be in the page's title.
function headline(boxes, title) {
  if (!title || title.furniture || title.size > 200) return [];
  if (title.linked && !title.sectioned && !fromDocument("title").includes(glimpse(title, boxes))) return [];
  return within(boxes, title).filter(({ text }) => text);
}

// One <article>, with nothing to suggest that it is the first post of a thread.
function isLoneArticle(boxes, chosen) {
  const [article, second] = boxes.filter(({ name, size }) => name === "article" && size);
  if (!article || second || !holds(article, chosen[chosen.length >> 1])) return false;
  let names = fromDocument("title").toLowerCase();
  for (let box = article; box.parent; box = box.parent) names += " " + namesOf(box);
  return !THREAD_NAMES.test(names);
}

// What the page marks as main, unless most of its text, or the price of what it sells, is elsewhere.
function landmarkOf(boxes, body, kind) {
  const marked = boxes.filter(isLandmark);
  const landmark = marked.length ? commonBox(marked) : body;
  if (landmark.prose < (body.prose - body.comments) * 0.3) return body;
  const priced = (box) => within(boxes, box).some(({ text }) => text && PRICE.test(text));
  const beside = landmark.parent.kids.some((box) => !box.furniture && box.size < 600 && sells(boxes, box));
  return kind !== "article" && beside && !priced(landmark) ? body : landmark;
}

// What the page says that it is: "article", "listing" (a product, a thread, a recipe or a manual) or "".
function declaredKind(body) {
  const types = [...select(document,
    "meta[property='og:type'], [itemtype], script[type='application/ld+json']")]
    .map((element) => dom.localName(element) === "script"
      ? dom.textContent(element).match(/"@type"\s*:\s*[^,}]{1,60}/g)?.join(" ")
      : dom.getAttribute(element, "itemtype") || "og:" + dom.getAttribute(element, "content")).join(" ");
  if (/DiscussionForumPosting|QAPage|TechArticle|APIReference|Recipe|og:product/.test(types)) return "listing";
  // These call every page an article, for the sake of link previews.
  if ([...select(document, "meta[name=generator]")].some(({ content }) => GENERATORS.test(content))) return "listing";
  if (THREAD_NAMES.test(`${location.pathname.replace(/[^/]*-[^/]*/g, "")} ${namesOf(body)}`)) return "listing";
  if (/Article|Posting/.test(types)) return "article";
  return /\bProduct\b/.test(types) ? "listing" : /og:article/i.test(types) ? "article" : "";
}

function losesLittle(boxes, article, content, scope, kind) {
  const kept = new Set(article), size = sum(article, "prose"), around = commonBox(article);
  const lost = content.filter((leaf) => leaf.size && !kept.has(leaf) && (!leaf.aside || leaf.inComments));
  const prose = lost.filter((leaf) => leaf.prose), middle = article[article.length >> 1];
  const chapters = widen(middle, scope, isChapter);
  if (lost.some((leaf) => leaf.inData) || prose.some((leaf) => holds(chapters, leaf))) return false;
  if (hasTwin(boxes, around, prose) || isForSale(boxes, lost)) return false;
  if (kind === "article") return sum(prose.filter(isInPassage), "prose") < size * 0.8;
  // With no word from the page, a sentence or a price outside the choice is reason enough to doubt it.
  return sum(prose, "prose") < size * 0.2 && widen(around, scope, () => true) === around
    && !content.some((leaf) => leaf.inData || leaf.parent.name === "dd")
    && !prose.some(saysSomething);
}

const saysSomething = ({ text, prose }) => PRICE.test(text) || (prose > 0 && /[.!?。]\s*$/.test(text.slice(-20)));

// Running text, unlike the blurb on a card that leads to another story.
function isInPassage(leaf) {
  let box = leaf;
  while (box.parent && box.size < 400) box = box.parent;
  return box.linked < box.size * 0.1 && box.media < 2 + box.size / 500;
}

// Is one of `leaves` in a box marked up just as `box` is? Then that is a post among posts.
function hasTwin(boxes, box, leaves) {
  const signature = (of) => [of, of.parent].map((one) => `${one.name} ${one.attribute("class")}`).join();
  while (box.parent.parent && !box.attribute("class")) box = box.parent;
  const own = signature(box), lost = new Set(leaves);
  return boxes
    .filter((other) => other.name === box.name && other.parent && !holds(other, box) && signature(other) === own)
    .slice(0, 20).some((twin) => !holds(box, twin) && within(boxes, twin).some((leaf) => lost.has(leaf)));
}

function isForSale(boxes, leaves) {
  const prices = leaves.filter(({ text, prose }) => prose && PRICE.test(text)).slice(0, 20);
  return (prices.length > 0 && leaves.some(({ text }) => /^\s*add to (cart|basket|bag)\s*$/i.test(text)))
    || prices.some(({ parent }) => sells(boxes, parent) || (parent.parent.size < 300 && sells(boxes, parent.parent)));
}

// The smallest box that has nearly all the prose, and every title, sentence, table, price and large frame.
function narrow(boxes, body) {
  const needed = within(boxes, body).filter((box) => !box.furniture && (box.level === 1 || box.inData
    || (box.text !== null && (box.inComments || saysSomething(box)))
    || (box.frame !== undefined && dom.clientHeight(box.parent.node) >= 300)));
  const most = boxes.findLast((box) => box.prose >= body.prose * 0.95
    && box.breaks && box.lines > 1 && !box.furniture);
  return widen(commonBox([most || body, ...needed]), body, () => true);
}

// One post is not the thread, and one section is not the manual: take in the others like it.
function widen(region, scope, counts) {
  const kindOf = (box) => `${box.name} ${box.attribute("class")?.split(" ")[0]}`;
  for (let box = region; box.index > scope.index; box = box.parent) {
    if (!counts(box)) continue;
    const kind = kindOf(box);
    const alike = (kid) => kid !== box && kid.prose > kid.comments && !kid.furniture && kindOf(kid) === kind;
    if (box.parent.kids.some((kid) => counts(kid) && alike(kid))) region = box.parent;
  }
  return region;
}
