// The book's search page. It finds the sections that hold every word, in the index that
// book_index.py writes. `Stemmer` and `stopwords` are Sphinx's, from language_data.js.
"use strict";

const BEFORE = 80; // Characters of an excerpt before its first match.
const LENGTH = 260;
const MAX_WORDS = 20;
const PREFERENCE = { p: 0.9, tr: 0.8, pre: 0.3 }; // In a tie, prose is quoted, and a fold comes last.

const Search = {
  setIndex(sections) {
    const query = new URLSearchParams(location.search).get("q") ?? "";
    for (const box of document.querySelectorAll("input[name=q]")) box.value = query;
    const words = wordsOf(query);
    const telling = words.filter((word) => !stopwords.has(word));
    const roots = [...new Set((telling.length ? telling : words).map(root))];
    const found = words.length && words.length <= MAX_WORDS ? find(sections, roots, words.join(" ")) : [];
    const list = element("ul", "search", ...found.map((match) => result(match, roots)));
    const summary = element("p", "search-summary", summarise(words, found.length));
    document.getElementById("search-results").append(element("h1", "", "Search"), summary, list);
  },
};

function summarise(words, count) {
  if (!words.length) return "Type a word or a few in the search box.";
  if (words.length > MAX_WORDS) return `Search for at most ${MAX_WORDS} words.`;
  if (!count) return "No section has every word. Check the spelling, or try fewer words.";
  return count === 1 ? "Found in one section." : `Found in ${count} sections.`;
}

// Marks inside a word are kept, so that context.route and 127.0.0.1 are found as they are.
function wordsOf(query) {
  const typed = query.toLowerCase().split(/\s+/);
  return typed.map((word) => word.replace(/^["'`“‘(]+|["'`”’().,:;?!]+$/g, "")).filter(Boolean);
}

// What a word shares with its other forms: "polic" for both "policy" and "policies".
function root(word) {
  let stem = /^[a-z]+$/.test(word) ? new Stemmer().stemWord(word).replace(/i$/, "") : word;
  while (!word.startsWith(stem)) stem = stem.slice(0, -1);
  return stem.length < 4 ? word : stem;
}

// A match begins a word, so that "port" does not find "import".
function pattern(text) {
  const start = /^[a-z0-9]/.test(text) ? "(?<![a-z0-9])" : "";
  return start + text.replace(/[.*+?^${}()|[\]\\]/g, "\\$&");
}

// The best passage of each section that has every word, the best sections first.
function find(sections, roots, phrase) {
  const wanted = roots.map((one) => new RegExp(pattern(one), "i"));
  const asTyped = new RegExp(`${pattern(phrase)}s?(?![a-z0-9])`, "i");
  const score = (text) => wanted.filter((one) => one.test(text)).length + 2 * asTyped.test(text);
  const found = [];
  for (const section of sections) {
    if (!wanted.every((one) => section.passages.some(({ text }) => one.test(text)))) continue;
    const worth = ({ text, tag }) => score(text) + (PREFERENCE[tag] ?? 0);
    const passage = section.passages.reduce((best, next) => (worth(next) > worth(best) ? next : best));
    const mentions = section.passages.filter(({ text }) => score(text) >= roots.length).length;
    const rank = worth(passage) + score(section.heading) / 2 + Math.min(mentions, 9) / 20;
    found.push({ section, passage, rank });
  }
  return found.sort((a, b) => b.rank - a.rank);
}

function result({ section, passage }, roots) {
  const { page, title, heading, passages } = section;
  const link = element("a", "", title === heading ? title : `${title} › ${heading}`);
  link.href = `${page}?${new URLSearchParams({ highlight: roots.join(" ") })}#${passage.id}`;
  // Where only the heading matches, quote the start of the section.
  const quoted = passage === passages[0] ? (passages[1] ?? passage) : passage;
  const said = quoted.fold ? [element("em", "", `Folded away, under “${quoted.fold}”.`)] : excerpt(quoted.text, roots);
  return element("li", "", link, element("p", "context", ...said));
}

// The stretch of the text that holds the most of the words, with each of them marked.
function excerpt(text, roots) {
  const any = new RegExp(`(${roots.map(pattern).join("|")})`, "gi");
  const around = (at) => {
    const start = at > BEFORE ? Math.min(at, text.indexOf(" ", at - BEFORE) + 1 || at) : 0;
    const stretch = text.slice(start, start + LENGTH);
    const cut = start + LENGTH < text.length ? stretch.replace(/ \S{0,30}$/, "") + " …" : stretch;
    return (start ? "… " : "") + cut;
  };
  const variety = (stretch) => new Set(stretch.toLowerCase().match(any)).size;
  const stretches = [0, ...[...text.matchAll(any)].map(({ index }) => index)].map(around);
  const best = stretches.reduce((a, b) => (variety(b) > variety(a) ? b : a));
  return best.split(any).map((piece, n) => (n % 2 ? element("span", "highlighted", piece) : piece));
}

// `append` takes a string as text, and never as HTML.
function element(tag, className, ...children) {
  const made = Object.assign(document.createElement(tag), { className });
  made.append(...children);
  return made;
}
