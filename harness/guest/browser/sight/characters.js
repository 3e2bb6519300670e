// Characters that draw nothing and yet carry a message, or that change the order of what is drawn.
// The flags of England, Scotland and Wales are spelt with tag characters, and stay whole.
const FLAG =
  /\u{1f3f4}\u{e0067}\u{e0062}(?:\u{e0065}\u{e006e}\u{e0067}|\u{e0073}\u{e0063}\u{e0074}|\u{e0077}\u{e006c}\u{e0073})\u{e007f}/u;
const TAGS_AND_REORDERING = /[\u{e0000}-\u{e007f}\u202a-\u202e\u2066-\u2069]/u;
// An emoji or a script needs one or two joiners or variation selectors together. A code needs many.
const BLANK_RUN = /[\u180e\u200b-\u200f\u2060-\u2064\ufeff\ufe00-\ufe0f\u{e0100}-\u{e01ef}]{3,}/u;
const FLAG_OR_CONTROL = new RegExp(`(${FLAG.source})|${TAGS_AND_REORDERING.source}`, "gu");
const BLANK_RUNS = new RegExp(BLANK_RUN, "gu");

function withoutHiddenCharacters(text) {
  if (!/[^\0-\u17ff]/.test(text)) return text;
  return text
    .replace(FLAG_OR_CONTROL, "$1")
    .replace(BLANK_RUNS, (run) => (run[0] === "\ufe0f" ? run[0] : ""));
}

const countCharacters = (text) => text.length - (text.match(/[\ud800-\udbff][\udc00-\udfff]/g)?.length ?? 0);
const squeeze = (text) => text.replace(/\s+/g, " ").trim();
