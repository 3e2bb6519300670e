// Tells what surrounds a page's content: menus, banners, footers and comments.
const FURNITURE_ROLES = setOf("navigation banner contentinfo search dialog alertdialog menu menubar");
const MENU_NAMES = anyWord(
  "nav navbar navigation menu breadcrumb sidebar footer related share social pagination toc");
const NOISE_NAMES = anyWord("cookie.(banner|notice|bar|law) consent gdpr newsletter advert advertisement ad");
const OTHERS_NAMES = anyWord("related recommended recommendation upsell");
const COMMENT_NAMES = anyWord("comment commentlist disqus");
const THREAD_NAMES = anyWord("forum (show|view)?thread viewtopic question discussion");

function anyWord(list) { return new RegExp(`(^|[^a-z])(${list.replaceAll(" ", "|")})s?([^a-z]|$)`); }

// The id of a chapter or of a term is made from its subject, which may well be "comments".
function namesOf(box) {
  if (box.names !== undefined) return box.names;
  const { parent } = box, topical = box.level || box.name === "dt"
    || (isChapter(box) && (parent.chapters ??= parent.kids.filter(isChapter).length) > 1)
    || (isNamedForHeading(box) && (parent.topics ??= parent.kids.filter(isNamedForHeading).length) > 2);
  return box.names = `${box.attribute("class") ?? ""} ${(!topical && box.attribute("id")) || ""}`
    .replace(/([a-z])([A-Z])/g, "$1-$2").toLowerCase();
}

function isNamedForHeading(box) {
  const id = box.attribute("id"), first = id && box.kids.find((kid) => kid.size);
  const letters = (text) => text.toLowerCase().replace(/[^\p{L}\d]/gu, "");
  return first?.level > 0 && letters(dom.textContent(first.node).slice(0, 200)) === letters(id);
}

const isChapter = (box) => (box.name === "section" || /^sect(ion|\d)\b/.test(box.attribute("class")))
  && box.kids.find((kid) => kid.size)?.level > 0;

// Gives each box the nearest `furniture` that it is in, and its `prose`: the text outside that and links.
function markFurniture(boxes, body) {
  const count = (name) => boxes.filter((box) => box.name === name && !box.sectioned).length;
  for (const box of boxes.slice(1)) {
    const { parent, name } = box;
    box.sectioned = parent.sectioned || /^(main|article|section)$/.test(name)
      || /^(main|article)$/.test(box.role);
    box.inLink = parent.inLink || !!box.url;
    box.inData = parent.inData || name === "pre" || name === "formula" || (box.part === "table" && isData(box));
  }
  // Where each post has its own header, that is content.
  const once = { header: count("header") < 3, footer: count("footer") < 3 };
  const page = { body, once, landmark: boxes.find(isLandmark) };
  const titles = boxes.filter(({ level, size }) => level === 1 && size).slice(0, 5);
  for (const box of boxes) {
    box.furniture = box.parent?.furniture;
    box.inComments = box.parent?.inComments;
    box.prose = box.comments = 0;
    if (box.index <= body.index || !box.node || box.text !== null || !box.size || box.inData) continue;
    const titled = titles.some((title) => holds(box, title));
    box.inComments ||= box.breaks > 0 && COMMENT_NAMES.test(namesOf(box))
      && !/^(main|article)$/.test(box.name) && !titled;
    if (isFurniture(boxes, box, page, titled)) box.furniture = box;
  }
  for (const box of boxes.toReversed()) {
    if (box.text !== null && !box.inLink && box.name !== "alt") box.prose = box.size;
    if (box.inComments) box.comments = box.prose;
    if (!box.parent || box.furniture === box) continue;
    box.parent.prose += box.prose;
    box.parent.comments += box.comments;
  }
}

const isLandmark = (box) => (box.name === "main" || box.role === "main") && box.size > 0;
const isData = (table) => table.rows > 1 && table.size / table.rows < 400 && table.linked < table.size * 0.8;

function isFurniture(boxes, box, { body, once, landmark }, titled) {
  const { name, size, linked } = box, linky = linked > size * 0.5, outside = !box.parent.sectioned;
  // A wrapper may be named for what stands beside the content, as "with-sidebar" is.
  const beside = landmark && !holds(box, landmark) && !holds(landmark, box);
  if (!beside && size - linked > (body.size - body.linked) * 0.6 + 200) return false;
  if (name === "nav" || FURNITURE_ROLES.has(box.role)) return true;
  if (!box.breaks || (titled && !(outside && name === "header" && linky))) return false;
  const names = namesOf(box), side = name === "aside" || box.role === "complementary";
  if (name === "dialog" || (size < 1000 && NOISE_NAMES.test(names))) return true;
  if (linky && (side || MENU_NAMES.test(names))) return true;
  if (linked > size * 0.2 && box.lines > 2 && OTHERS_NAMES.test(names)) return true;
  if (!outside) return false;
  if (side || /(^|\s)sidebar(\s|$)/.test(names)) return !sells(boxes, box);
  return once[name] === true || /(^|\s)((site|page)[-_])?footer(\s|$)/.test(names)
    || (box.lines > 4 && linked > size * 0.9);
}

// Does it hold a price and a button?
function sells(boxes, box) {
  const inside = boxes.slice(box.index, Math.min(box.end, box.index + 300) + 1);
  return inside.some((kid) => kid.name === "button" || kid.attribute("type") === "submit")
    && PRICE.test(inside.map(({ text }) => text ?? "").join(""));
}
