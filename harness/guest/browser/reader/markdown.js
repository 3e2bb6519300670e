// Escaping for Markdown, so that a page's characters stay characters.
// Text comes in pieces, and a page chooses where they end, so the end of a piece is never trusted.
const SPECIAL = /[\\`*[\]<|~]|&(?=#?\w*(?:;|$))|(?<![^\s#])#(?![^\s#])|_/g;
const WORD = /[\p{L}\p{N}]/u;

// `line` is what the line holds so far, if that could still begin a block. `last` is the last character.
function escapeMarkdown(text, line, last) {
  text = text.replace(SPECIAL, (character, at) =>
    character === "_" && WORD.test(text[at - 1] ?? last) && WORD.test(text[at + 1] ?? "")
      ? "_" : "\\" + character);
  if (last === "]") text = text.replace(/^[(:]/, "\\$&"); // After an image's [text].
  if (line === null) return text;
  if (!line) text = text.replace(/^[#>+=:-]/, "\\$&");
  return text.replace(line ? /^(\d*)([.)])(?= |$)/ : /^(\d+)([.)])(?= |$)/, "$1\\$2");
}

const escapeUrl = (url) => url.replace(/[\\()<>|`]|&(?=#?\w+;)/g, "\\$&").replace(/\s/g, encodeURIComponent);

// Longer than any run of backticks in the code, so that the code cannot end it.
function fenceFor(code) {
  return "`".repeat((code.match(/`+/g) || []).reduce((most, run) => Math.max(most, run.length), 2) + 1);
}

function languageOf(box) {
  const near = [box, box.kids.find((kid) => kid.name === "code"), box.parent, box.parent.parent];
  const classes = near.map((other) => other?.attribute("class")).join(" ");
  return /\b(?:language|lang|highlight)-(?!default|none)([a-z][\w+#-]{0,20})/i.exec(classes)?.[1] || "";
}
