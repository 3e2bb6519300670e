// What is kept whatever the network thinks. The pages that it learnt from often leave prices, replies and tables
// out of their main content, and none of them is an application's.
const NEARLY_ALL = 0.95;
// In characters.
const SHORT_LANDMARK = 2500, LITTLE_PROSE = 300, MAX_CARD = 1000, MAX_ROW = 400, MAX_FIELD = 300, MAX_PRICE_TAG = 40;

function factRules({ isStory }) {
  const own = isStory ? [keepStoryParts] : [keepReplies, keepWholes, keepAuthors, keepRecords];
  return [keepApplication, keepTables, keepCode, keepChapters, ...own, keepPrices, keepHeadings];
}

const isContent = ({ box, isFrame }) => !box.isFurniture && !isFrame;
const isKept = ({ kept }) => kept;

function keepAll(lines) {
  for (const line of lines) line.kept ||= !line.isPicture;
}

// The lines of each outermost box that passes `test`.
function linesByBox({ inner, lines }, test) {
  const found = new Map();
  for (const box of inner) found.set(box, found.get(box.parent) ?? (test(box) ? box : undefined));
  const groups = groupBy(lines, ({ box }) => found.get(box));
  groups.delete(undefined);
  return groups;
}

// The network looks for prose, and an application's page is labels and values. So where it finds next to
// none, only furniture is dropped. And what the page marks as main is kept with its controls if it is short.
function keepApplication({ lines, isStory, declared }) {
  const marked = lines.filter(({ box }) => box.tags.main), region = marked.length || isStory ? marked : lines;
  const leadsAway = ({ box: { tags, names }, linked }) => [linked && tags.nav, tags.dialog, names.others].some(isPart);
  const isPublished = isStory || DECLARED_TYPES.some((type) => type.test(declared.types));
  if (!isPublished && sum(marked, "size") < SHORT_LANDMARK) keepAll(marked.filter((line) => !leadsAway(line)));
  if (sum(region.filter(isKept), "prose") < LITTLE_PROSE) keepAll(region.filter(isContent));
}

// A table is whole or absent. One that lays out a page, or a menu, is left to the network.
function keepTables(page) {
  const isData = (box) => box.part === "table" && box.rows > 1 && box.size / box.rows < MAX_ROW;
  for (const [{ tags, linked, size, isFurniture }, lines] of linesByBox(page, isData)) {
    const isHeaded = lines.some(({ block }) => isHeader(block));
    const isMenu = isPart(tags.nav) || isPart(tags.footer) || (linked > size * 0.8 && (isFurniture || !isHeaded));
    if (lines.some(isKept) || !isMenu) for (const line of lines) line.kept = true;
  }
}

function keepCode({ lines }) {
  keepAll(lines.filter((line) => line.box.tags.code && isContent(line)));
}

// One section is not the manual.
function keepChapters(page) {
  const chapters = [...linesByBox(page, (box) => box.name === "section" && isChapter(box))];
  const begun = new Set(chapters.filter(([, lines]) => lines.some(isKept)).map(([{ parent }]) => parent));
  for (const [chapter, lines] of chapters) {
    if (begun.has(chapter.parent) && !chapter.attribute("class")) keepAll(lines.filter(isContent));
  }
}

// A story's lists, notes and warnings.
function keepStoryParts({ lines }) {
  const text = lines.filter((line) => line.kept && line.prose);
  if (!text.length) return;
  const story = commonBox(text[0].box, text.at(-1).box);
  keepAll(lines.filter(({ box, at, linked, size }) => {
    const { tags, names } = box;
    if (box.isFurniture || names.byline || names.caption || names.comment || names.promotion) return false;
    if (tags.aside) return box.article && box.article === story.article && !linked && (!box.outer.linked || box.outer.size > MAX_CARD);
    const isWithin = at > text[0].at && at < text.at(-1).at && holds(story, box);
    return isWithin && (tags.list || tags.terms) && linked <= size * 0.9 && !names.slider && !tags.figure;
  }));
}

// A reply may be one word. Quotations of other replies, and what is said of their authors, are left to the network.
function keepReplies({ lines }) {
  const isInPost = ({ names, item }) => (names.comment || isPart(names.post) || item?.name === "article") && !names.review;
  const isLabel = ({ tags, names }) =>
    names.byline || tags.control || tags.time || tags.quote || (tags.form && tags.form <= names.comment);
  const said = lines.filter((line) => isContent(line) && line.linked < line.size && isInPost(line.box) && !isLabel(line.box));
  const keptPeers = new Set(said.filter(({ kept, prose }) => kept && prose).map(({ peers }) => peers));
  keepAll(said.filter(({ box, block, prose }) => box.names.comment && (prose || block.name === "p")));
  keepAll(said.filter(({ prose, peers }) => !prose && keptPeers.has(peers)));
  for (const [post, own] of groupBy(said, ({ box }) => box.item ?? box.names.comment)) {
    if (post && !own.some(isKept)) keepAll(own);
  }
}

// Where nearly all of a box and its like is kept, the rest belongs too: it is a short answer, a term or a link.
function keepWholes(page) {
  const keptIn = totalsByBox(page, (line) => (line.kept ? line.size : 0));
  const contentIn = totalsByBox(page, (line) => (isContent(line) ? line.size : 0));
  const whole = new Set();
  for (const [path, boxes] of groupBy(page.inner, (box) => box.path)) {
    const [kept, content] = [keptIn, contentIn].map((total) => boxes.reduce((all, box) => all + total(box), 0));
    if (kept && kept >= content * NEARLY_ALL) whole.add(path);
  }
  for (const lines of linesByBox(page, (box) => whole.has(box.path)).values()) keepAll(lines.filter(isContent));
}

// A post or a card that is kept says whose it is, or what.
function keepAuthors({ lines }) {
  for (const own of groupBy(lines.filter(({ box }) => box.item), ({ box }) => box.item).values()) {
    const text = own.find(({ kept, prose, box }) => kept && (prose || box.names.comment || box.names.post));
    const labels = own.filter((line) => isContent(line) && !line.isPicture && line.size > 1);
    if (text) keepAll([labels[0], labels.find(({ linked, at }) => linked && at < text.at)].filter(Boolean));
  }
}

// A record shown in a form is kept with its labels and its empty fields.
function keepRecords(page) {
  const isFilled = (line) => isContent(line)
    && line.leaves.some(({ name, text }) => name === "lines" || (name === "value" && text !== UNTICKED));
  const boxes = new Set(page.lines.filter(isFilled).map(({ box }) => (box.outer.size < MAX_FIELD ? box.outer : box)));
  for (const [form, lines] of linesByBox(page, (box) => box.name === "form")) {
    if (lines.filter(isFilled).length < 2) continue;
    // The parts of a drawn field have such names as "popup" and "filter".
    if (form.size < SHORT_LANDMARK) keepAll(lines); else boxes.add(form);
  }
  for (const lines of linesByBox(page, (box) => boxes.has(box)).values()) keepAll(lines.filter(isContent));
}

// A price on a card comes with the card's name. Beside a product or a story, cards are for other things.
function keepPrices({ lines, isStory, declared: { types } }) {
  const isProduct = /og:product(?!\.)/.test(types) || (/\bProduct\b/.test(types) && !/CollectionPage|\bItemList/.test(types));
  const isCard = (item) => item?.size < MAX_CARD && (item.linked > 0 || item.media > 0);
  const cards = groupBy(lines.filter(({ box }) => isCard(box.outerItem)), ({ box }) => box.outerItem);
  const isTag = ({ isPriced, linked, size }) => isPriced && !linked && size < MAX_PRICE_TAG;
  const isPrice = (line) => line.isPriced && isContent(line);
  for (const card of cards.values()) {
    if (!card.some(isPrice) || ((isProduct || isStory) && !card.some(isKept))) continue;
    const texts = card.filter(({ isPicture }) => !isPicture);
    const name = texts.find(({ box }) => box.headingLevel) ?? highest(texts, ({ linked, size }) => linked || size / MAX_CARD);
    keepAll([name, ...card.filter(isPrice)].filter(Boolean));
  }
  const others = lines.filter((line) => isPrice(line) && !cards.has(line.box.outerItem) && !line.box.names.promotion);
  keepAll(isStory ? others.filter(isTag) : others);
  // What a page sells may be priced at its side.
  const isAtSide = ({ box }) => (box.tags.aside || box.names.side) && !box.item;
  if (!lines.some((line) => line.kept && isTag(line))) keepAll(lines.filter((line) => isTag(line) && isAtSide(line)));
}

// What is kept has its heading. A story's headline is left to the result's `title`, if it is there.
function keepHeadings({ lines, title, isStory, declared }) {
  for (const { at, kept, heading } of lines) {
    if (kept && heading && isContent(heading) && (!isStory || (!heading.linked && at === heading.at + 1))) heading.kept = true;
  }
  const isInTitle = wordsOf(declared.title).join().includes(title.words.join());
  if (title.box.headingLevel && isContent(title)) title.kept = !(isStory && isInTitle);
}
