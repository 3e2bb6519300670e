// What the page itself marks as being around its content.
const NO_STORY_TYPES = /DiscussionForum|QAPage|TechArticle|APIReference|og:product/;
// These call every page an article, for the sake of link previews.
const NO_STORY_GENERATORS = /discourse|mkdocs|sphinx|docutils|docusaurus|vitepress|starlight|antora|gitbook/i;
const THREAD_WORDS = /\b(forums?|(show|view)?threads?|viewtopic|questions?|discussions?)\b/i;
const MIN_STORY = 500; // Characters. Under a shorter text, the comments are the substance.

const isPart = (share) => share > 0 && share < 0.5; // Of the page. More is a wrapper.

// The network may keep furniture, and facts.js never adds any.
function markFurniture({ inner }) {
  for (const box of inner) {
    const { tags, names } = box, isCard = box.outerItem?.media > 0;
    const marks = [tags.nav, tags.dialog, names.popup, names.others, !isCard && names.filter];
    const isOutside = !tags.main && !tags.article && !box.item;
    if (isOutside || box.linked > box.size / 2) marks.push(tags.aside, names.menu, names.side, names.promotion);
    if (isOutside) marks.push(tags.header, tags.footer, names.top, names.bottom);
    box.isFurniture = marks.some(isPart);
  }
}

// Is the page one piece of writing, whose comments and byline are not part of it?
function isStory({ declared: { types, generator, title: name, path = "" }, inner, body, title }) {
  if (NO_STORY_TYPES.test(types) || NO_STORY_GENERATORS.test(generator) || /forum/i.test(name)) return false;
  // A path's parts with hyphens are a story's own words.
  if (THREAD_WORDS.test([path.replace(/[^/]*-[^/]*/g, ""), ...namesOf(body)].join(" "))) return false;
  if (/Article|Posting/.test(types)) return true;
  if (/\bProduct\b/.test(types) || THREAD_WORDS.test(name)) return false;
  const articles = inner.filter((box) => box.name === "article");
  const isPost = ({ twins, words, parent }) =>
    twins?.count > 1 && !parent.names.comment && words.some((word) => /^(post|message|comment|reply)$/.test(word));
  return (/og:article/i.test(types) && !inner.some(isPost)) || (articles.length === 1 && holds(articles[0], title.box));
}

// The site's own footer, and the links above the page's title. On a small page the network is unsure of these.
function dropFrame({ lines, title }) {
  const hasLandmark = lines.some(({ box }) => box.tags.main);
  for (const line of lines) {
    const { tags, item } = line.box;
    if (tags.main || tags.article || item || line === title) continue;
    const isAbove = tags.header || (tags.list && title.box.headingLevel === 1 && line.at < title.at);
    line.isFrame = (hasLandmark ? tags.footer : isPart(tags.footer)) || (isAbove && line.linked === line.size);
    if (line.isFrame) line.kept = false;
  }
}

// Comments on a story, and its pointers to others, such as "Read also: ...".
function dropAfterStory({ lines, isStory }) {
  if (!isStory) return;
  const isComment = ({ box }) => box.names.comment > 0;
  const isLong = sum(lines.filter((line) => line.kept && !isComment(line)), "prose") > MIN_STORY;
  for (const line of lines) {
    const isPointer = line.block.name === "p" && line.linked > line.size * 0.7 && /^[^:]{1,20}:\s*$/.test(line.leaves[0].text);
    if (isPointer || (isLong && isComment(line))) line.kept = false;
  }
}
