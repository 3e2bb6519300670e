// MathML on one line, as a programmer would type it: (a+b)/2, x^(n+1), sqrt(49) = 7.
const RELATION = /^[=<>≠≤≥≈≡∼≃≅∝→←↔⇒⇐⇔∈∉⊂⊆⊃⊇]$/;
const SCRIPTS = { msub: "_", munder: "_", msup: "^", mover: "^", msubsup: "_^", munderover: "_^" };
const MAX_MATH_DEPTH = 100;

// KaTeX, MathJax and MediaWiki draw a formula in one element and keep its MathML in another.
// Maps what holds the two to the MathML.
function findDrawnFormulas(root, found) {
  for (const math of select(root, "math")) {
    const wrapper = dom.parentElement(math), holder = wrapper && dom.parentElement(wrapper);
    if (!holder || dom.children(holder).length !== 2) continue;
    const others = [...childNodes(holder), ...childNodes(wrapper)].filter((node) =>
      node !== wrapper && node !== math && (dom.nodeType(node) === 1 || dom.textContent(node).trim()));
    if (others.length !== 1 || dom.nodeType(others[0]) !== 1) continue;
    if (dom.getAttribute(others[0], "aria-hidden") === "true") found.set(holder, math);
  }
}

function isBracketed(text) {
  let depth = 0;
  for (let at = 0; at < text.length; at++) {
    depth += "([{".includes(text[at]) - ")]}".includes(text[at]);
    if (depth <= 0) return at > 0 && at === text.length - 1;
  }
  return false;
}

const grouped = (text) => /^(\d+(\.\d+)?|.\p{M}*|)$/u.test(text) || isBracketed(text) ? text : `(${text})`;

// `textOf` gives the characters of a token.
const mathText = (math, textOf = dom.textContent) => term(math, 0, textOf).text.trim();

// Returns {text, kind}. The kind tells a row what the term needs beside its neighbours.
function term(element, depth, textOf) {
  const name = dom.localName(element), kids = [...dom.children(element)];
  const attribute = (key) => dom.getAttribute(element, key);
  if (/^(mphantom|annotation|annotation-xml|none|mprescripts)$/.test(name)) return { text: "" };
  if (name === "mspace") return { text: " ", kind: "operator" };
  if (!kids.length || depth > MAX_MATH_DEPTH || /^(m[inos]|mtext)$/.test(name)) {
    const raw = textOf(element).replace(/\s+/g, " ");
    const text = raw.trim().replace(/[\u2061-\u2064]/g, "");
    if (raw === "\u2062") return { text: "", kind: "times" };
    if (name === "mo") return { text: RELATION.test(text) ? ` ${text} ` : text, kind: "operator" };
    if (name === "mtext") return { text: raw, kind: raw.trim() ? "word" : "operator" };
    return { text, kind: name !== "mn" && /^\p{L}{2}/u.test(text) ? "word" : "" };
  }
  if (name === "semantics" || name === "maction") return term(kids[0], depth + 1, textOf);
  const terms = kids.map((kid) => term(kid, depth + 1, textOf)), texts = terms.map(({ text }) => text.trim());
  const operand = (at) => terms[at]?.kind === "word" ? texts[at] : grouped(texts[at] ?? "");
  const script = (sign, at) =>
    !texts[at] ? "" : /^[′″‴']+$/.test(texts[at]) ? texts[at] : sign + operand(at);
  if (Object.hasOwn(SCRIPTS, name)) {
    const text = operand(0) + [...SCRIPTS[name]].map((sign, at) => script(sign, at + 1)).join("");
    return { text, kind: "scripted" };
  }
  switch (name) {
    case "mfrac":
      if (parseFloat(attribute("linethickness")) === 0) return { text: `${operand(0)} choose ${operand(1)}` };
      return { text: `${operand(0)}/${operand(1)}`, kind: "fraction" };
    case "msqrt": return { text: `sqrt(${row(terms).text.trim()})`, kind: "word" };
    case "mroot": return { text: `${operand(0)}^(1/${operand(1)})`, kind: "scripted" };
    case "mmultiscripts": {
      const split = kids.findIndex((kid) => dom.localName(kid) === "mprescripts") + 1 || kids.length + 1;
      const scripts = (from, to) =>
        texts.slice(from, to).map((_, at) => script("_^"[at % 2], from + at)).join("");
      return { text: `${scripts(split)} ${operand(0)}${scripts(1, split - 1)}`.trim(), kind: "scripted" };
    }
    case "mfenced": {
      const joint = (attribute("separators") ?? ",").trim()[0] || " ";
      return { text: (attribute("open") ?? "(") + texts.join(joint) + (attribute("close") ?? ")") };
    }
    case "mtable": return { text: `[${texts.join("; ")}]` };
    case "mtr": case "mlabeledtr": return { text: texts.join(", ") };
    case "menclose":
      if (/strike/.test(attribute("notation"))) return { text: `~~${row(terms).text}~~` };
      if (/radical/.test(attribute("notation"))) return { text: `sqrt(${row(terms).text})` };
  }
  return row(terms);
}

function row(all) {
  const terms = all.map((one, at) => one.kind === "times" && /^\d/.test(all[at + 1]?.text)
    ? { text: "*", kind: "operator" } : one).filter(({ text }) => text);
  if (terms.length === 1) return terms[0];
  const pieces = terms.map(({ text, kind }, at) => {
    const before = terms[at - 1], after = terms[at + 1], left = before?.text.at(-1) ?? " ";
    if (kind === "fraction") {
      if (/^\d+$/.test(before?.text) && /^\d+\/\d+$/.test(text)) return " " + text; // 2 1/2
      const bound = /[\p{L}\d)/÷]/u.test(left) || (after && !/^[\s+−\-±)\],;.]/.test(after.text));
      if (bound) return `(${text})`;
    }
    // Side by side, two terms must not read as one number, one name or one exponent.
    const touch = /[\p{L}\d]/u.test(left) && /^[\p{L}\d]/u.test(text);
    const apart = before?.kind || kind === "word" || /^\d/.test(text);
    const scripted = before?.kind === "scripted" && kind !== "operator";
    return (touch && apart) || scripted ? " " + text : text;
  });
  return { text: pieces.join("").replace(/ +/g, " ") };
}
