// The main content: every other box is marked `dropped`. A network judges each line, and rules correct it.
// How many times worse it is to lose a word than to add one. A story is easy to find whole.
const RECALL_WEIGHT = 1.4, STORY_RECALL_WEIGHT = 0.5;
const MAX_JUDGED = 5000; // Lines. The network would take seconds over more, so only menus are dropped.
const MIN_MAIN = 120; // Characters, unless the page marks them as main.

// Returns whether there is main content. If not, nothing is dropped.
function keepMain({ boxes }) {
  const page = survey(boxes, declarations());
  const lines = page ? chooseLines(page) : [];
  if (!lines.length) return false;
  const frames = boxes.filter((box) => box.frames && box.text !== null && !isInFurniture(box));
  for (const box of boxes) box.dropped = box.filled;
  for (const leaf of [...frames, ...lines.flatMap(({ leaves }) => leaves)]) {
    leaf.dropped = false;
    for (let box = leaf.parent; box?.dropped; box = box.parent) box.dropped = false;
  }
  return true;
}

function chooseLines(page) {
  const { lines } = page;
  markFurniture(page);
  const chances = lines.length > MAX_JUDGED ? lines.map(({ box, linked }) => +!(box.isFurniture && linked)) : chancesOf(page);
  page.isStory = isStory(page);
  const least = bestCut(lines, chances, page.isStory ? STORY_RECALL_WEIGHT : RECALL_WEIGHT);
  for (const line of lines) line.kept = chances[line.at] >= least;
  for (const rule of [dropFrame, dropAfterStory, ...factRules(page)]) rule(page);
  return hasMainPart(page) ? lines.filter(({ kept }) => kept) : [];
}

// The chance from which to keep lines, for the highest F-score that can be expected on this page.
function bestCut(lines, chances, recallWeight) {
  const ranked = lines.map(({ words, at }) => ({ words: words.length, chance: chances[at] })).sort((a, b) => b.chance - a.chance);
  const wanted = ranked.reduce((all, { words, chance }) => all + words * chance, 0);
  let right = 0, taken = 0;
  return highest(ranked, ({ words, chance }) => ratio(right += words * chance, recallWeight * wanted + (taken += words))).chance;
}

// A page of links, or one with nothing around its content, has no main part to tell from the rest.
function hasMainPart({ lines }) {
  if (lines.some(({ box, kept }) => kept && box.tags.main)) return true;
  const kept = lines.filter((line) => line.kept);
  return kept.length < lines.length && sum(kept, "size") >= MIN_MAIN;
}

// `markFurniture` passes over boxes that hold no text.
function isInFurniture(box) {
  for (; box.parent && !box.tags; box = box.parent) if (/^(nav|aside|footer)$/.test(box.name)) return true;
  return box.isFurniture;
}
