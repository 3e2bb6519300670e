// How a page is built: what each box is inside, which boxes repeat, and where its title and its prose are.
// Elements and ARIA roles.
const TAGS = {
  main: "main", article: "article", section: "section", nav: "nav navigation menu menubar search",
  header: "header banner", footer: "footer contentinfo", aside: "aside complementary", dialog: "dialog alertdialog",
  form: "form fieldset", control: "button label select option tab summary", list: "ul ol", terms: "dl",
  figure: "figure", quote: "blockquote", code: "pre code math", table: "table", strong: "b strong", time: "time",
};
// Words in a class or an id.
const NAMES = {
  menu: "nav navbar navigation menu megamenu submenu breadcrumb pagination pager toc dropdown toolbar",
  top: "header masthead topbar announcement", bottom: "footer copyright legal disclaimer", side: "sidebar aside rail",
  popup: "modal popup dialog drawer overlay tooltip popover cookie consent gdpr minicart",
  promotion: "newsletter subscribe signup ad advert advertisement promo sponsor cta banner share sharing social login",
  others: "related recommended recommendation upsell crosssell similar recent recently popular trending also",
  slider: "carousel slider swiper slick slide gallery slideshow", filter: "filter facet refinement sort sorting",
  comment: "comment commentlist disqus reply replies respond", review: "review rating testimonial",
  byline: "byline author meta date timestamp user username signature tag avatar", caption: "caption credit",
  body: "description prose rte richtext wysiwyg markdown entry body text", content: "content main article story",
  post: "post message answer question topic thread", product: "product pdp", card: "card item tile teaser result",
  details: "faq accordion spec specification detail feature tab", hidden: "hidden sr hide mobile", price: "price",
  widget: "widget",
};
const groupsByWord = (groups) =>
  new Map(Object.entries(groups).flatMap(([group, words]) => words.split(" ").map((word) => [word, group])));
const TAG_GROUPS = groupsByWord(TAGS), NAME_GROUPS = groupsByWord(NAMES);
const noneOf = (groups) => Object.fromEntries(Object.keys(groups).map((group) => [group, 0]));

// Returns the page that the other files of this folder work on, or null if it has no text.
function survey(boxes, declared) {
  const body = boxes.find((box) => box.name === "body"), lines = body ? findLines(boxes, body) : [];
  if (!lines.length) return null;
  const page = { boxes, body, lines, declared, titleWords: new Set(wordsOf(declared.title)) };
  page.inner = within(boxes, body).filter((box) => box.size && box.text === null);
  page.linesIn = totalsByBox(page, () => 1);
  page.proseIn = totalsByBox(page, (line) => line.prose);
  page.pricesIn = totalsByBox(page, (line) => +line.isPriced);
  markSurroundings(page);
  markRepetition(page);
  let heading;
  for (const line of lines) line.heading = heading = line.box.headingLevel && !line.isPicture ? line : heading;
  page.title = highest(lines, (line) => likenessToTitle(line, page.titleWords));
  // The lines of the box whose own paragraphs hold the most prose.
  page.passage = highest([...groupBy(lines, (line) => line.block.outer).values()], (group) => sum(group, "prose"));
  return page;
}

function highest(list, scoreOf) {
  const scores = list.map(scoreOf);
  return list[scores.indexOf(scores.reduce((most, score) => Math.max(most, score)))];
}

function likenessToTitle({ box, words, size, linked, isPicture }, titleWords) {
  if (!box.headingLevel || isPicture || size > 250) return 0;
  const shared = words.filter((word) => titleWords.has(word));
  const likeness = ratio(new Set(shared).size, titleWords.size) * ratio(shared.length, words.length);
  return likeness + (box.headingLevel > 1 ? 0 : linked ? 0.2 : 0.5); // A site's name is often a linked <h1>.
}

// `tags` and `names` have, for each group, the share of the page that the nearest box of that group holds.
// A wrapper of the whole page may be named "with-sidebar", and the share tells it from a sidebar.
function markSurroundings({ body, inner }) {
  Object.assign(body, { tags: noneOf(TAGS), names: noneOf(NAMES), words: [], depth: 0, headingLevel: 0, isMuted: false });
  body.outer = body.small = body.medium = body.large = body.region = body;
  for (const box of inner.slice(1)) {
    const { parent } = box, share = box.size / body.size;
    const marked = (outer, groups) => groups.filter(Boolean).reduce((all, group) => ({ ...all, [group]: share }), outer);
    box.tags = marked(parent.tags, [TAG_GROUPS.get(box.name), TAG_GROUPS.get(box.role)]);
    box.words = namesOf(box);
    box.names = marked(parent.names, box.words.map((word) => NAME_GROUPS.get(word) ?? NAME_GROUPS.get(word.replace(/s$/, ""))));
    box.outer = parent.size > box.size ? parent : parent.outer; // The nearest that holds more.
    box.depth = box.outer.depth + 1;
    box.small = box.size >= 250 ? box : parent.small;
    box.medium = box.size >= 1200 ? box : parent.medium;
    box.large = share >= 0.2 ? box : parent.large;
    box.region = parent.size > body.size * 0.3 ? box : parent.region;
    box.article = box.name === "article" ? box : parent.article;
    box.headingLevel = box.level || parent.headingLevel;
    box.isMuted = parent.isMuted || box.attribute("aria-hidden") === "true";
  }
}

function namesOf(box) {
  // The id of a chapter or of a term is made from its subject, which may well be "cookies".
  const isTopic = box.level || box.name === "dt" || isChapter(box);
  const names = [box.name.includes("-") && box.name, box.attribute("itemprop"), !isTopic && box.attribute("id"),
    box.attribute("data-testid"), box.attribute("class")];
  return names.filter(Boolean).join(" ").slice(0, 300).replace(/([a-z])([A-Z])/g, "$1-$2").toLowerCase().match(/[a-z]{2,}/g) ?? [];
}

function isChapter(box) {
  const opensWithHeading = (one) => one.kids.find((kid) => kid.size)?.level > 0;
  const isLike = (kid) => kid.name === box.name && kid.attribute("class") === box.attribute("class") && opensWithHeading(kid);
  return opensWithHeading(box) && (box.parent.hasChapters ??= box.parent.kids.filter(isLike).length > 2);
}

// `twins` are siblings that are marked up alike, and an `item` is one of three or more, such as a card or a post.
// Boxes have the same `path` if they are alike all the way up, and lines in such boxes are `peers`.
function markRepetition({ body, inner, lines, linesIn }) {
  const kindOf = (box) => `${box.name} ${(box.attribute("class") ?? "").slice(0, 100).trim().split(/\s/, 1)[0].replace(/\d+/g, "")}`;
  const paths = new Map();
  body.path = 0;
  for (const parent of inner) {
    for (const [kind, boxes] of groupBy(parent.kids.filter((kid) => kid.size && kid.text === null), kindOf)) {
      const twins = { count: boxes.length, size: sum(boxes, "size") }, path = `${parent.path} ${kind}`;
      if (!paths.has(path)) paths.set(path, paths.size + 1);
      boxes.forEach((box, rank) => {
        const isItem = twins.count > 2 && linesIn(box) > 1, isOneOfMany = twins.count > 3 && box.size < twins.size / 2;
        Object.assign(box, { twins, rank, path: paths.get(path), item: isItem ? box : parent.item });
        box.outerItem = parent.outerItem ?? (isItem && isOneOfMany ? box : undefined);
      });
    }
  }
  for (const group of groupBy(lines, (line) => (line.isPicture ? -line.box.path : line.box.path)).values()) {
    const peers = { count: group.length, size: sum(group, "size"), distinct: new Set(group.map(({ text }) => text)).size };
    group.forEach((line, rank) => Object.assign(line, { peers, rank }));
  }
}
