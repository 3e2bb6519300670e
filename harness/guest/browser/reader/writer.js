// Collects the parts. Breaks, gaps, markers and a line's opening wait for the next text, so that an
// empty element leaves nothing behind.
const MAX_NESTING = 12;

class Writer {
  constructor(markdown) {
    this.markdown = markdown;
    this.parts = []; this.size = 0;
    this.breaks = 0; this.gap = ""; this.anchor = false; this.markers = []; this.hashes = "";
    this.ended = 0; // The line breaks that the text already ends with.
    this.last = ""; this.line = ""; // As `escapeMarkdown` takes them.
    this.fresh = false; // A cell or an item has begun, and takes no gap or break.
    this.flat = 0; // In a cell, or a heading in Markdown, everything stays on the line.
    this.nest = []; // The open items and quotes, as {first, rest, begun}: what opens their lines.
    this.struck = false; this.code = null; this.link = null; this.linking = false;
    this.heading = null;
    this.sign = ""; // Such as "^(", which opens the next text.
  }

  put(text) {
    if (!text) return;
    const at = this.parts.length - 1;
    if (typeof this.parts[at] === "string") this.parts[at] += text; else this.parts.push(text);
    this.size += text.length;
    this.last = text[text.length - 1];
    this.ended = this.last !== "\n" ? 0 : text === "\n" ? this.ended + 1 : text.endsWith("\n\n") ? 2 : 1;
  }

  space() { if (!this.sign) this.gap ||= " "; }

  block(breaks) {
    if (this.flat) this.space();
    else if (!this.fresh) this.breaks = Math.max(this.breaks, this.markdown ? 2 : breaks);
  }

  // For Markdown's blocks, which may follow an item's opening but none of its text.
  ownLine() {
    this.fresh &&= this.nest.at(-1)?.begun === false;
    this.block(2);
  }

  lineBreak(most = 2) {
    if (this.flat) this.space();
    else if (!this.fresh) this.breaks = Math.max(this.breaks, Math.min((this.breaks || this.ended) + 1, most));
  }

  closeMarks(struck = false) {
    if (this.code) this.put("`");
    if (this.struck && !struck) this.put("~~");
    this.code = null;
    this.struck &&= struck;
  }

  // Markdown's link cannot pass the end of a line or a cell, so it covers only the first.
  closeLink() {
    if (!this.linking) return;
    this.closeMarks();
    this.put(`](${escapeUrl(this.link.url)})`);
    this.link.written = true;
    this.linking = false;
  }

  indent() { return this.nest.map(({ rest, begun }) => (begun ? rest : "")).join(""); }

  // Writes the break or the gap that is owed, and the opening of a new line.
  advance() {
    const opening = !this.size || this.breaks > 0;
    if (this.breaks && this.size) {
      this.closeLink();
      this.closeMarks();
      if (!this.markdown) this.put("\n".repeat(Math.max(this.breaks - this.ended, 0)));
      else if (this.breaks > 1) this.put(`\n${this.indent().trimEnd()}\n`);
      else this.put(this.nest.at(-1)?.begun === false ? "\n" : "  \n");
    } else if (this.size && !this.fresh && !this.ended) {
      this.put(this.gap);
    }
    if (this.anchor) this.parts.push({ anchor: true });
    if (opening) {
      for (const level of this.nest) {
        this.put(level.begun ? level.rest : level.first);
        level.begun = true;
      }
      this.line = "";
    }
    this.breaks = 0; this.gap = ""; this.anchor = this.fresh = false;
  }

  putMarkers() {
    if (!this.markers.length) return;
    for (const marker of this.markers) if (marker.level) this.parts.push(marker);
    this.put(this.hashes);
    for (const marker of this.markers) if (marker.url) this.parts.push(marker);
    if (this.hashes) this.line = null;
    this.markers = []; this.hashes = "";
  }

  // The page's text, from a leaf or on behalf of a box.
  say(text, { struck, code, name }) {
    const { markdown, link, heading } = this, bracketed = name === "alt" || name === "value";
    const { sign } = this;
    const opens = markdown && link && !link.written && !this.linking;
    // What could end a code span, a cell or a link's label is escaped instead.
    if (!markdown || bracketed || /[`|]/.test(text) || (link && /[[\]]/.test(text))) code = null;
    if (opens || struck !== this.struck) this.closeMarks(struck && !opens);
    else if (this.code && (!code || sign || (code !== this.code && this.gap))) this.closeMarks(struck);
    for (const marker of [link, heading]) {
      if (marker && marker.text.length < 200)
        marker.text += (this.breaks || this.gap ? " " : "") + sign + text.slice(0, 200);
    }
    this.advance();
    if (sign) {
      this.putMarkers();
      const bare = !markdown || (sign === "_" && WORD.test(this.last) && WORD.test(text[0]) && !opens && !code);
      this.put(bare ? sign : sign.replaceAll("_", "\\_"));
      this.sign = ""; this.line = null;
    }
    if (opens && this.last === "!") {
      const at = this.parts.findLastIndex((part) => typeof part === "string");
      this.parts[at] = this.parts[at].slice(0, -1) + "\\!";
      this.size++;
    }
    this.putMarkers();
    const opening = (opens ? "[" : "") + (struck && !this.struck ? "~~" : "") + (code && !this.code ? "`" : "")
      + (bracketed ? "[" : "");
    if (opening) this.line = null;
    this.put(opening);
    this.put(markdown && !code ? escapeMarkdown(text, this.line, this.last) : text);
    if (bracketed) this.put("]");
    this.line = markdown && this.line !== null && /^\d+$/.test(text) ? text : null;
    this.linking ||= opens; this.struck = struck; this.code = code;
  }

  // Our own characters, such as those between cells.
  syntax(text) {
    this.closeLink();
    this.closeMarks();
    this.gap = "";
    this.advance();
    this.put(text);
    this.line = null;
    this.fresh = true;
  }

  // Ends a row, or a line of a fence. The next line follows directly.
  newLine() {
    this.closeLink();
    this.closeMarks();
    this.put(this.markdown ? "\n" + this.indent() : "\n");
    this.gap = "";
  }

  // `parts` are those of a plain Writer.
  fence(parts, language) {
    const code = parts.filter((part) => typeof part === "string").join(""), fence = fenceFor(code);
    this.ownLine();
    this.syntax(fence + language);
    this.newLine();
    this.putMarkers();
    const indent = this.indent();
    for (const part of parts) {
      if (typeof part !== "string") this.parts.push(part);
      else this.put(part.replace(/\r\n?|\n/g, "\n" + indent));
    }
    if (!code.endsWith("\n")) this.newLine();
    this.put(fence);
    this.fresh = false;
    this.block(2);
  }

  // Whoever joins the frames puts a line break before each.
  frame({ frame, outer }) {
    this.closeLink();
    this.closeMarks();
    if (this.markdown && this.size) this.put("\n");
    if (this.anchor) this.parts.push({ anchor: true });
    this.parts.push({ frame, outer });
    this.size++;
    this.ended = 0; this.anchor = this.fresh = false;
    this.block(1);
  }
}
