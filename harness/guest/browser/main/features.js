// The numbers and terms by which the network judges a line. None is of one site, and none needs a style sheet.
// After a change to this file, lines.js or survey.js, train again: python tools/train_main.
const DECLARED_TYPES = [/Article|Posting/, /NewsArticle/, /og:article/i, /\bProduct\b/, /og:product(?!\.)/,
  /DiscussionForum|QAPage/, /CollectionPage|\bItemList|product\.group/];

const pairsOf = (words) => words.slice(1).map((word, at) => `${words[at]} ${word}`);
const shareIn = (set, list) => ratio(list.filter((item) => set.has(item)).length, list.length);
const density = (text, pattern) => ratio(text.match(pattern)?.length ?? 0, text.length);
const squash = (value) => Math.sign(value) * Math.log1p(Math.abs(value));

// Returns a function from a line to its numbers.
function featuresFor(page) {
  const parts = [ownText, markup, echoes(page), position(page), neighbours(page), repetition(page), surroundings(page)];
  const whole = wholePage(page);
  return (line) => whole.concat(...parts.map((part) => part(line))).map(squash);
}

// As [term, weight]. There are four kinds: the names of the line's own boxes, those of the boxes around it, its words and its heading's.
function termsOf({ box, size, words, heading }, { body }) {
  const own = [], around = [];
  for (let hops = 0; hops < 15 && box.size < body.size / 2; hops++, box = box.parent)
    (box.size <= size * 2 + 30 ? own : around).push(...box.words.slice(0, 12));
  const lists = { own, around, says: words.slice(0, 40), under: heading?.words.length < 9 ? heading.words : [] };
  return Object.entries(lists).flatMap(([kind, list]) =>
    [...new Set(list)].map((word, _, all) => [`${kind} ${word.replace(/\d+/g, "0")}`, all.length ** -0.5]));
}

// The sets of lines that the network compares a line with, each as a key that its members share.
const groupsOf = ({ peers, box, heading }) => [peers, box.outer, box.medium, box.region, heading, "page"];

function wholePage({ body, lines, declared, passage, proseIn, pricesIn }) {
  const shareOf = (test) => sum(lines.filter(({ box }) => test(box)), "size") / body.size;
  return [
    ...DECLARED_TYPES.map((type) => type.test(declared.types)),
    body.size, body.linked / body.size, proseIn(body), pricesIn(body), ratio(sum(passage, "prose"), proseIn(body)),
    shareOf(({ tags }) => tags.main), shareOf(({ tags }) => tags.code),
    shareOf(({ names }) => names.product), shareOf(({ names }) => names.post && names.post < 0.3),
  ];
}

const ownText = ({ size, words, leaves, linked, text, isPicture, isPriced }) => [
  size, words.length, leaves.length, linked / size, isPicture, isPriced,
  /[.!?。！？।؟:]["”’)]?$/.test(text), /(\.\.\.|…)\]?$/.test(text),
  density(text, /[.,;、。，،।]/g), density(text, /\d/g), density(text, /\p{Lu}/gu),
];

function markup({ box, block }) {
  const shares = [...Object.values(box.tags), ...Object.values(box.names)];
  return [
    box.headingLevel > 0, box.headingLevel === 1, box.isMuted, !block.attribute("class"), block.part === "cell",
    block.name === "p", block.name === "li", block.name === "div",
    ...shares, ...shares.map((share) => share > 0),
  ];
}

// Where else the page has the line's words.
function echoes({ lines, declared, titleWords }) {
  const [summary, data] = [declared.summary, declared.data].map((text) => new Set(pairsOf(wordsOf(text))));
  const copies = groupBy(lines, ({ text }) => text), seen = new Set();
  const found = lines.map((line) => {
    const pairs = pairsOf(line.words), same = copies.get(line.text);
    const numbers = [same.length, same[0] === line, shareIn(titleWords, line.words), ...[seen, summary, data].map((set) => shareIn(set, pairs))];
    if (!line.isPicture) for (const pair of pairs) seen.add(pair);
    return numbers;
  });
  return (line) => found[line.at];
}

// Where the line is in the page, and how far from its title and from its longest passage.
function position(page) {
  const { body, inner, lines, title, passage } = page, allProse = page.proseIn(body);
  const size = totalsByRange(page, (line) => line.size), prose = totalsByRange(page, (line) => line.prose);
  const sections = totalsByRange(page, ({ box, linked }) => +(box.headingLevel > 0 && box.headingLevel < 3 && !linked));
  const comments = lines.find(({ at, box, linked }) => box.small.names.comment && !linked && prose(title.at, at) > 200);
  const kinship = [title.box, passage[0].block.outer].map((other) => {
    const shared = new Map();
    for (const box of inner) shared.set(box, holds(box, other) ? box : shared.get(box.parent));
    return (box) => [
      shared.get(box).size / body.size, other.depth - shared.get(box).depth, box.depth - shared.get(box).depth,
      box.article ? (box.article === other.article ? 1 : -1) : 0,
    ];
  });
  return ({ at, box }) => [
    size(0, at) / body.size, ratio(prose(0, at), allProse), ratio(prose(at + 1, Infinity), allProse), lines.length - at,
    at - title.at, size(title.at, at), prose(title.at, at), sections(title.at, at), at >= comments?.at,
    Math.max(passage[0].at - at, 0), Math.max(at - passage.at(-1).at, 0), box.depth,
    ...kinship.flatMap((kin) => kin(box)),
  ];
}

function neighbours(page) {
  const [size, linked, prose] = ["size", "linked", "prose"].map((key) => totalsByRange(page, (line) => line[key]));
  return ({ at, heading }) => [
    prose(at - 5, at), prose(at + 1, at + 6), ratio(linked(at - 5, at + 6), size(at - 5, at + 6)),
    ...(heading ? [heading.box.headingLevel, at - heading.at, shareIn(page.titleWords, heading.words), heading.linked / heading.size] : [0, -1, 0, 0]),
  ];
}

function repetition({ body, pricesIn }) {
  const ofItem = (item) => (item
    ? [item.twins.count, item.twins.size / body.size, item.rank, item.size, item.linked / item.size, item.media, pricesIn(item)]
    : Array(7).fill(0));
  return ({ box, peers, rank }) => [
    peers.count, peers.size / body.size, peers.size / peers.count, peers.distinct / peers.count, rank,
    ...ofItem(box.item), ...ofItem(box.outerItem),
  ];
}

// What the boxes around the line hold, from near to far.
function surroundings(page) {
  const { body, title, titleWords, linesIn, proseIn, pricesIn } = page;
  const topic = new Set([...titleWords, ...title.words].filter((word) => word.length > 3));
  const topicIn = totalsByBox(page, ({ words }) => words.filter((word) => topic.has(word)).length);
  const headingsIn = totalsByBox(page, ({ box }) => +(box.headingLevel > 0));
  const ofBox = (box) => [
    box.size, box.linked / box.size, proseIn(box) / box.size, ratio(proseIn(box), proseIn(body)), topicIn(box) / box.size,
    ...[box.size, box.media, pricesIn(box), headingsIn(box)].map((total) => ratio(total, linesIn(box))),
  ];
  return ({ box }) => [].concat(...[box.outer, box.small, box.medium, box.large, box.region].map(ofBox));
}
