// Reads the tree out to a Writer. The stack holds boxes, and functions to run when they come up.
const NEEDS_NO_SIGN = /^([\p{Sc}®™©℠°*†‡§¶²³¹]+|\[[^\]]*\])$/u;
const ONE_TERM = /^([-−+]?\d+(\.\d+)?|\d*[-−+]|\p{L}+|.)$/u;

class Renderer {
  constructor(tree, { limit, markdown }) {
    Object.assign(this, { tree, limit, stack: [tree.root], quiet: 0, held: [], ticks: [], script: "" });
    this.page = this.out = new Writer(markdown);
    // The last leaf, and the boxes that have ended and begun since.
    this.left = null; this.closed = []; this.opened = [];
  }

  run() {
    const { stack, page, limit } = this;
    while (stack.length && page.size + (this.out === page ? 0 : this.out.size) <= limit) {
      const next = stack.pop();
      if (typeof next === "function") next();
      else if (next.dropped) this.skip(next);
      else if (next.text !== null) this.leaf(next);
      else this.box(next);
    }
    if (this.out !== page) this.endFence("");
    page.closeLink();
    page.closeMarks();
    if (this.tree.reached && !this.tree.anchor && !stack.length) page.parts.push({ anchor: true });
    for (const part of page.parts) if (part.text) part.text = part.text.replace(/\s+/g, " ").trim();
    return { parts: page.parts, more: page.size > limit };
  }

  // What was on each side of a dropped box stays apart.
  skip(box) {
    if (box.breaks || box.lines) this.out.block(box.breaks || 1); else this.out.space();
  }

  then(steps) {
    for (let at = steps.length - 1; at >= 0; at--) this.stack.push(steps[at]);
  }

  leaf(leaf) {
    const { out } = this;
    if (leaf === this.tree.anchor && !this.quiet) out.anchor = true;
    if (leaf.name === "frame") {
      if (!this.quiet) this.held.push(leaf);
      return this.release();
    }
    // A tick waits for its label's first words. On a line of its own, it could be the last label's.
    if (leaf.isState && leaf.size && leaf.parent.kids.some((kid) => kid !== leaf && kid.size && !kid.dropped)) return void this.ticks.push(leaf);
    if (leaf.size) for (const tick of this.ticks.splice(0)) this.write(tick);
    this.write(leaf);
  }

  write(leaf) {
    const { out } = this;
    let text = leaf.text.slice(0, this.limit + 1);
    if (leaf.name === "value" && text) text = ` ${text} `;
    const kept = leaf.spaces === "preserve" || leaf.spaces === "break-spaces";
    if (kept && !out.flat && !out.markdown) return this.words(text, leaf);
    // Code that is shown one line a row keeps its indentation.
    if (kept && out.flat && !out.heading && !/[\r\n]/.test(text) && isMonospace(leaf.parent.style))
      return this.words(text.replaceAll("\t", "    "), leaf);
    const lines = kept || leaf.spaces === "preserve-breaks" ? text.split(/\r\n?|\n/) : [text];
    for (let at = 0; at < lines.length; at++) {
      if (at) out.lineBreak();
      text = lines[at].replace(/[ \t\r\n\f]{2,}|[\t\r\n\f]/g, " ");
      const before = text[0] === " ", after = text[text.length - 1] === " ";
      if (before) out.space();
      this.words(text.slice(+before, text.length - after), leaf);
      if (after) out.space();
    }
  }

  words(text, leaf) {
    if (!text) return;
    const { out, left, closed, opened, script } = this;
    if (left && !out.gap && !out.breaks && !out.fresh) {
      // An exponent must not run on into what follows it.
      if (script && (/\d/.test(script) ? /^([.,]?\d|\p{Lu}\p{Ll})/u : /^[\p{L}\d]/u).test(text)) out.space();
      else if (closed.length + opened.length) {
        const joint = between(left, leaf, closed, opened);
        if (joint === " ") out.space(); else text = joint + text;
      }
    }
    out.say(text, leaf);
    this.left = leaf; this.script = "";
    closed.length = opened.length = 0;
  }

  // A frame's text has lines of its own, so it waits for the end of a table or a fence.
  release() {
    if (this.out === this.page && !this.page.flat)
      for (const leaf of this.held.splice(0)) this.page.frame(leaf);
  }

  box(box) {
    const { out } = this;
    if (box.name === "br") return out.lineBreak();
    if (box.startsLine) {
      if (box.code && out.breaks) out.lineBreak(9); else out.block(1); // An empty line of code counts.
    }
    if (box.numerator && /\d/.test(out.last)) out.space();
    const edge = (side) => {
      if (box.breaks || box.part) out.block(box.breaks || 1);
      else if (box.spaced) out.space();
      else if (side.length < 20 && box.style) side.push(box);
    };
    edge(this.opened);
    this.stack.push(() => edge(this.closed));
    // Each of these leaves on the stack what ends it.
    const bulleted = out.markdown && (box.name === "li" || box.role === "listitem");
    if (box.size && (box.marker || bulleted)) this.item(box);
    if (box.size && box.name === "blockquote" && out.markdown) this.nest("> ", "> ");
    if (box.size && box.level) this.heading(box);
    if (box.url && !this.quiet) this.link(box);
    if (box.size && box.shift) this.shifted(box);
    if (box.size && out.markdown && !out.flat && isCodeBlock(box)) this.fence(box);
    if (box.part === "table" || box.part === "row") this.table(box);
    else if (box.name === "ruby" || box.display === "ruby") this.then(this.ruby(box));
    else if (box.lines > 3 && !box.code && !out.flat) this.table(box, true);
    else this.then(box.kids);
  }

  nest(first, rest) {
    const { out } = this;
    if (out.flat || out.nest.length >= MAX_NESTING) return false;
    if (out.markdown) out.ownLine();
    out.breaks ||= 1;
    out.nest.push({ first, rest, begun: false });
    out.fresh = true;
    this.stack.push(() => { out.nest.pop(); out.fresh &&= out.nest.at(-1)?.begun === false; });
    return true;
  }

  item(box) {
    const { out } = this, marker = box.marker?.replace(/\s+/g, " ") || "";
    if (!out.markdown) {
      const depth = out.nest.filter(({ begun }) => begun).length;
      if (this.nest("  ".repeat(depth) + marker + " ", "")) return;
    } else if (box.breaks) {
      // Markdown counts up by one, in digits. Any other marker is text after a bullet.
      const native = /^\d{1,9}\.$/.test(marker) && !box.list.skips, first = native ? marker + " " : "- ";
      const outer = out.nest.at(-1), interrupts = outer?.rest[0] === " " && (!native || marker === "1.");
      const follows = outer?.begun !== false && (box.parent.listed || interrupts); // With no blank line.
      box.parent.listed = true;
      if (this.nest(first, " ".repeat(first.length))) {
        if (follows) out.breaks = 1;
        if (native) return;
      }
    }
    if (!marker) return;
    out.say(marker + " ", { struck: box.struck });
    out.fresh = true;
  }

  heading(box) {
    const { out } = this;
    if (out.heading) return;
    const marker = out.heading = { level: box.level, text: "" }, flat = out.markdown && box.size < 500 ? 1 : 0;
    if (flat && !out.flat) {
      out.ownLine();
      out.hashes = "#".repeat(box.level) + " ";
    }
    if (!this.quiet) out.markers.push(marker);
    out.flat += flat;
    this.stack.push(() => {
      out.flat -= flat;
      if (out.markers.includes(marker)) out.markers = out.markers.filter((other) => other !== marker);
      out.heading = null; out.hashes = "";
      if (flat) out.block(2);
      this.release();
    });
  }

  link(box) {
    const { out } = this, marker = { url: box.url, text: "" };
    out.closeLink();
    out.markers.push(marker);
    const link = out.link = { url: box.url, text: "", written: false };
    this.stack.push(() => {
      marker.text = link.text.trim() || box.label.slice(0, 200);
      if (out.markers.at(-1) === marker) out.parts.push(out.markers.pop()); // It has no text.
      out.closeLink();
      out.link = null;
    });
  }

  shifted(box) {
    const { out } = this, { boxes } = this.tree, text = glimpse(box, boxes);
    const ordinal = box.shift === "^" && /^(st|nd|rd|th)$/.test(text) && /\d/.test(out.last);
    if (NEEDS_NO_SIGN.test(text) || ordinal) return;
    if (box.size > 200 || box.lines) { // Small print, not an exponent.
      out.space();
      return void this.stack.push(() => out.space());
    }
    const inner = boxes.slice(box.index + 1, Math.min(box.end + 1, box.index + 50)).some((kid) => kid.shift);
    const bare = !inner && (ONE_TERM.test(text) || isBracketed(text));
    out.sign += box.shift + (bare ? "" : "(");
    this.left = null;
    this.stack.push(() => {
      const { gap } = out;
      if (bare) return void (this.script = /[\p{L}\d]$/u.test(text) ? text.at(-1) : "");
      out.gap = this.script = "";
      out.say(")", box);
      out.gap = gap;
    });
  }

  // The readings follow the whole word, so that the word can still be searched for.
  ruby(box) {
    const { out } = this, isReading = (kid) => /^rtc?$/.test(kid.name) || kid.display === "ruby-text";
    const readings = box.kids.filter((kid) => isReading(kid) && kid.filled);
    const base = box.kids.filter((kid) => !isReading(kid) && kid.name !== "rp");
    if (!readings.length) return base;
    const bracket = (text) => () => { out.gap = ""; out.say(text, box); this.left = null; };
    const next = () => { this.left = null; if (/[\p{sc=Latin}\d]/u.test(out.last)) out.space(); };
    return [...base, bracket("("), ...readings.flatMap((reading) => [next, reading]), bracket(")")];
  }

  fence(box) {
    this.out = new Writer(false);
    this.stack.push(() => this.endFence(languageOf(box)));
  }

  endFence(language) {
    this.out.closeMarks();
    this.page.fence(this.out.parts, language);
    this.out = this.page;
    this.release();
  }

  table(box, drawn = false) {
    const { out } = this, steps = [], kind = { drawn, tagged: box.name === "table" && !box.role };
    for (const part of drawn ? drawnParts(box) : tableParts(box, this.tree.boxes)) {
      if (!drawn || Array.isArray(part)) steps.push(() => out.block(1));
      if (Array.isArray(part)) this.grid(part, steps, kind); else steps.push(part);
    }
    this.then(steps);
  }

  grid(rows, steps, { tagged, drawn }) {
    const { out } = this, inner = out.flat > 0;
    const pipes = out.markdown && !inner && (rows.length > 1 || (tagged && rows[0].length > 1));
    const [start, joint, end] = inner ? ["", ", ", ""] : pipes ? ["| ", " | ", " |"] : ["", "\t", ""];
    const syntax = (text) => () => out.syntax(text), newLine = () => out.newLine();
    const width = rows.reduce((most, slots) => Math.max(most, slots.length), 0);
    const rule = (cell) => [syntax("|" + `${cell}|`.repeat(width)), newLine];
    // Markdown needs a header row, and a row that is named on its left is not one.
    const first = rows[0], left = first[0]?.cell;
    // Nor is the first row of a table that only layout makes, unless it is bolder than the last.
    const weight = (slots) => +slots.findLast(Boolean).cell.style.fontWeight;
    const headless = pipes && (rows.length === 1 || (drawn && weight(first) <= weight(rows.at(-1)))
      || (left?.filled && isHeader(left)
        && first.slice(1).every((slot) => !isHeader(slot?.cell)) && left.parent.parent.name !== "thead"));
    const loose = out.markdown && !inner && !pipes; // A lone row, which is a paragraph.
    steps.push(() => { if (pipes) out.ownLine(); out.flat++; });
    if (headless) steps.push(...rule("  "), ...rule(" --- "));
    rows.forEach((slots, y) => {
      if (y) steps.push(inner ? syntax("; ") : newLine);
      if (y === 1 && pipes && !headless) steps.push(...rule(" --- "));
      if (!inner && !loose) steps.push(syntax(start));
      for (let x = 0; x < (pipes && !y ? width : slots.length); x++) {
        const slot = slots[x];
        if (x) steps.push(loose ? () => { out.gap = "\t"; } : syntax(joint));
        if (slot?.repeated) steps.push(() => this.quiet++, slot.cell, () => this.quiet--);
        else if (slot) steps.push(slot.cell);
      }
      if (end) steps.push(syntax(end));
    });
    steps.push(() => { out.flat--; out.fresh = false; out.block(1); this.release(); });
  }
}

function isCodeBlock(box) {
  if (box.name === "pre") return true;
  if (!box.breaks || box.part || !box.node) return false;
  return box.name === "code" || (box.style.whiteSpaceCollapse === "preserve" && isMonospace(box.style));
}
