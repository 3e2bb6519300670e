// What is kept whatever the network thinks. The pages that it learnt from often leave out prices, replies and tables,
// and none of them is an application's.
const NO_STORY_GENERATORS = /discourse|mkdocs|sphinx|docutils|docusaurus|vitepress|starlight|antora|gitbook/i;
const THREAD_WORDS = /\b(forums?|(show|view)?threads?|viewtopic|questions?|discussions?)\b/i;
const NEARLY_ALL = 0.95;

function keepFacts(page) {
  markFurniture(page);
  const rules = [dropFrame, dropAfterStory, keepShortLandmark, keepTables, keepCode, keepChapters, keepStoryParts, keepReplies, keepWholes, keepAuthors, keepPrices, keepRecords, keepHeadings];
  for (const rule of rules) rule(page);
}

// Furniture is what the page itself marks as being around its content. No rule here adds any.
function markFurniture({ inner, title }) {
  for (const box of inner) {
    const { tags, names } = box, isPart = (share) => share > 0 && share < 0.5, isLinks = box.linked > box.size * 0.5;
    const inContent = tags.main || tags.article || box.item;
    const isMarked = [tags.nav, tags.dialog, names.popup, names.others, !box.outerItem?.media && names.filter].some(isPart)
      || (isLinks && [tags.aside, names.menu, names.side, names.promotion].some(isPart))
      || (!inContent && [tags.header, tags.footer, tags.aside, names.menu, names.top, names.bottom, names.side, names.promotion].some(isPart));
    box.isFurniture = isMarked;
  }
}

// One piece of writing, whose comments and byline are not part of it. Manuals call every page an article too.
function isStory({ declared: { types, generator, title: name, path = "" }, inner, body, title }) {
  if (/DiscussionForum|QAPage|TechArticle|APIReference|og:product/.test(types) || NO_STORY_GENERATORS.test(generator)) return false;
  // A path's parts with hyphens are a story's own words.
  if (THREAD_WORDS.test([path.replace(/[^/]*-[^/]*/g, ""), ...namesOf(body)].join(" ")) || /forum/i.test(name)) return false;
  if (/Article|Posting/.test(types)) return true;
  const articles = inner.filter((box) => box.name === "article");
  if (/\bProduct\b/.test(types) || THREAD_WORDS.test(name)) return false;
  const isPost = (box) => box.twins?.count > 1 && box.words.some((word) => /^(post|message|comment|reply)$/.test(word)) && !box.parent.names.comment;
  return (/og:article/i.test(types) && !inner.some(isPost)) || (articles.length === 1 && holds(articles[0], title.box));
}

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

const isContent = ({ box, isFrame }) => !box.isFurniture && !isFrame;
const isKept = ({ kept }) => kept;

// The site's own footer, and the links above the page's title.
function dropFrame({ lines, title }) {
  const hasLandmark = lines.some(({ box }) => box.tags.main);
  for (const line of lines) {
    const { tags, item } = line.box, isOutside = !tags.main && !tags.article && !item;
    const isAbove = tags.header || (tags.list && title.box.headingLevel === 1 && line.at < title.at);
    if (isOutside && ((tags.footer && (hasLandmark || tags.footer < 0.5)) || (isAbove && line.linked === line.size && line !== title)))
      Object.assign(line, { kept: false, isFrame: true });
  }
}

// Comments on a story, and its pointers to other stories.
function dropAfterStory({ lines, isStory }) {
  if (!isStory) return;
  const isComment = ({ box }) => box.names.comment > 0;
  const hasText = sum(lines.filter((line) => line.kept && !isComment(line)), "prose") > 500;
  for (const line of lines) {
    const isPointer = line.linked > line.size * 0.7 && /^[^:]{1,20}:\s*$/.test(line.leaves[0].text) && line.block.name === "p";
    if (isPointer || (hasText && isComment(line))) line.kept = false;
  }
}

// One section is not the manual.
function keepChapters(page) {
  const chapters = linesByBox(page, (box) => box.twins && box.name === "section" && isChapter(box));
  const read = new Set([...chapters].filter(([, lines]) => lines.some(isKept)).map(([{ parent }]) => parent));
  for (const [chapter, lines] of chapters) if (read.has(chapter.parent) && !chapter.attribute("class")) keepAll(lines.filter(isContent));
}

// A story's lists, notes and warnings.
function keepStoryParts({ lines, isStory }) {
  const text = lines.filter((line) => line.kept && line.prose);
  if (!isStory || !text.length) return;
  const story = commonBox(text[0].box, text.at(-1).box);
  for (const line of lines) {
    const { box, at, linked, size } = line, { tags, names } = box;
    if (box.isFurniture || names.byline || names.caption || names.comment || names.promotion || linked > size * 0.9) continue;
    const isWithin = at > text[0].at && at < text.at(-1).at && holds(story, box);
    const isNote = tags.aside && !linked && box.article && box.article === story.article && !box.outer.linked + (box.outer.size > 1000);
    line.kept ||= !line.isPicture && (!!isNote || (isWithin && (tags.list > 0 || tags.terms > 0) && !names.slider && !tags.figure));
  }
}

// The network looks for prose. Where it finds next to none in what the page marks as main, all of that is kept.
function keepShortLandmark({ lines }) {
  const marked = lines.filter((line) => line.box.tags.main && isContent(line));
  if (sum(marked.filter(isKept), "prose") < 300) keepAll(marked);
}

function keepTables(page) {
  const isData = (box) => box.part === "table" && box.rows > 1 && box.size / box.rows < 400;
  for (const [table, lines] of linesByBox(page, isData)) {
    if (lines.some(isKept) || (!table.isFurniture && table.linked < table.size * 0.8)) for (const line of lines) line.kept = true;
  }
}

function keepCode({ lines }) {
  keepAll(lines.filter((line) => line.box.tags.code && isContent(line)));
}

function keepReplies(page) {
  if (page.isStory) return;
  const { lines } = page;
  const isSaid = (line) => isContent(line) && line.linked < line.size && !line.box.names.byline && !line.box.tags.control && !line.box.tags.time && !line.box.tags.quote && !(line.box.tags.form > 0 && line.box.tags.form < line.box.names.comment * 1.01);
  keepAll(lines.filter((line) => line.box.names.comment && !line.box.names.review && isSaid(line) && (line.prose || line.block.name === "p")));
}

// Where nearly all of a box and its like is kept, the rest is no furniture: it is a short reply, a term or a link.
function keepWholes(page) {
  if (page.isStory) return;
  const keptIn = totalsByBox(page, (line) => line.kept * line.size), sizeIn = totalsByBox(page, (line) => isContent(line) * line.size);
  const whole = new Set();
  for (const [path, boxes] of groupBy(page.inner, (box) => box.path)) {
    const [kept, size] = [keptIn, sizeIn].map((total) => boxes.reduce((all, box) => all + total(box), 0));
    if (kept && kept >= size * NEARLY_ALL) whole.add(path);
  }
  for (const lines of linesByBox(page, (box) => whole.has(box.path)).values()) keepAll(lines.filter(isContent));
}

// A post or a card that is kept says whose it is, or what.
function keepAuthors(page) {
  if (page.isStory) return;
  for (const lines of groupBy(page.lines.filter(({ box }) => box.item), ({ box }) => box.item).values()) {
    if (lines.some((line) => line.kept && line.prose)) keepAll(lines.filter((line) => isContent(line) && !line.isPicture && line.size > 1).slice(0, 1));
  }
}

function keepPrices(page) {
  const { lines, declared: { types } } = page;
  const prices = lines.filter((line) => line.isPriced && isContent(line) && (line.box.outerItem || !line.box.names.promotion));
  const isProduct = /og:product(?!\.)/.test(types) || (/\bProduct\b/.test(types) && !/CollectionPage|\bItemList/.test(types));
  const cards = groupBy(lines.filter(({ box }) => box.outerItem?.size < 1000), ({ box }) => box.outerItem);
  for (const price of prices) {
    const card = cards.get(price.box.outerItem);
    if (!card) price.kept ||= !page.isStory || !price.linked && price.size < 40;
    else if (card.some(isKept) || !(isProduct || page.isStory)) keepAll([price, highest(card, (line) => !line.isPicture * (line.linked + (line.box.headingLevel ? 1000 : 0) + line.size / 1000))]);
  }
  // What a page sells may be priced at its side.
  if (!lines.some((line) => line.kept && line.isPriced && !line.prose))
    keepAll(lines.filter(({ isPriced, box, linked, prose }) => isPriced && (box.tags.aside || box.names.side) && !box.item && !linked && !prose));
}

// A record shown in a form is kept with its labels and its empty fields.
function keepRecords(page) {
  if (page.isStory) return;
  const hasValue = ({ leaves }) => leaves.some(({ name, text }) => name === "lines" || (name === "value" && text !== UNTICKED));
  const filled = page.lines.filter((line) => isContent(line) && hasValue(line));
  const boxes = new Set(filled.map(({ box }) => (box.outer.size < 300 ? box.outer : box)));
  for (const [form, lines] of linesByBox(page, (box) => box.name === "form")) if (lines.filter(hasValue).length > 1 && !form.isFurniture) boxes.add(form);
  for (const lines of linesByBox(page, (box) => boxes.has(box)).values()) keepAll(lines.filter(isContent));
}

// A story's headline is left to the result's `title`, if it is there.
function keepHeadings({ lines, title, isStory, declared }) {
  for (const { at, kept, heading } of lines) if (kept && heading && (!isStory || (!heading.linked && at === heading.at + 1)) && isContent(heading)) heading.kept = true;
  if (title.box.headingLevel && isContent(title)) title.kept = !(isStory && wordsOf(declared.title).join().includes(title.words.join()));
}
