// Text that is meant for screen readers. It is kept if it is as short as such text honestly is.
// Each limit is in characters.
const LABEL_LIMITS = {
  description: 250, // Of a picture.
  name: 120, // Of a control, a heading, a table or an icon.
  label: 60, // Anywhere else, in the one-pixel box that is the custom.
  word: 32, // Hidden in a way that is only sometimes honest.
  none: 0,
};
const NAMED =
  "a[href], button, label, legend, caption, th, summary, h1, h2, h3, h4, h5, h6, [role=button], [role=link], [role=tab], [role=img]";
const MAX_PIECES = 30;

// A script with no spaces says as much in half the characters.
function fitsLabel(text, kind) {
  const said = squeeze(text),
    limit = LABEL_LIMITS[kind];
  if (said.length > limit) return false;
  // A name has no address to go to, and a description is not a run of sentences.
  const words = said.split(" ").length,
    sentences = said.match(/[.!?] +\p{Lu}/gu)?.length ?? 0;
  if ((words > 3 && /https?:\/\//.test(said)) || (said.length > LABEL_LIMITS.name && sentences > 2))
    return false;
  const dense = said.match(/[\u3040-\u9fff]/g)?.length ?? 0;
  return said.length + dense <= limit && words <= limit / 5.5;
}

const isPinhole = ({ box, effects }) =>
  widthOf(box) <= 2 && heightOf(box) <= 2 && !!(effects.overflow || effects.clip || effects.clipPath);

// Does a layer put its text out of sight in one of the ways that are used for screen readers?
function isSpokenLayer(layer) {
  const {
    effects: { floats, clip, clipPath, opacity },
    style,
    element,
  } = layer;
  if (layer.isPage) return false;
  if (
    floats &&
    (clip || clipPath || isPinhole(layer) || layer.box.right + scrollX < 0 || layer.box.bottom + scrollY < 0)
  )
    return true;
  // A shop has the whole price beside the pieces that it draws.
  if (floats && opacity === 0)
    return [dom.previousElementSibling(element), dom.nextElementSibling(element)].some(
      (twin) => twin && dom.getAttribute(twin, "aria-hidden") === "true",
    );
  // A logo or an icon is drawn in place of its words.
  const replaced =
    Math.abs(parseFloat(style.textIndent)) >= 100 || style.fontSize === "0px" || isPinhole(layer);
  return replaced && (!!dom.closest(element, NAMED) || style.backgroundImage !== "none");
}

// `layerOf` gives an element's layer.
function isLabel(holder, layerOf) {
  const { element, effects } = holder;
  if (dom.getAttribute(element, "aria-hidden") === "true") return false;
  // A link that is itself out of sight is honest only if it skips to a part of this page.
  const links = dom.matches(element, "a[href]")
    ? [element]
    : dom.firstElementChild(element)
      ? dom.querySelectorAll(element, "a[href]")
      : [];
  if (effects.floats && [...links].some((link) => !dom.getAttribute(link, "href").includes("#")))
    return false;
  // A speech may be cut into pieces, side by side.
  let text = dom.textContent(element);
  for (const step of dom.matches(element, "a, label, input") ? [] : [dom.previousSibling, dom.nextSibling]) {
    for (let node = step(element), count = 0; node && count < MAX_PIECES; node = step(node), count++) {
      const type = dom.nodeType(node);
      if (
        type === 1 ? !layerOf(node).laidOut || !isSpokenLayer(layerOf(node)) : type === 3 && node.data.trim()
      )
        break;
      if (type === 1) text += " " + dom.textContent(node).slice(0, 500);
    }
  }
  const customary = effects.floats && (isPinhole(holder) || !holder.laidOut);
  const named = dom.closest(element, NAMED);
  if (customary)
    return fitsLabel(text, named && !(named === element && /^h\d$/.test(holder.name)) ? "name" : "label");
  const wholeName =
    named && dom.matches(named, "a, button") && squeeze(dom.textContent(named)) === squeeze(text);
  return fitsLabel(text, wholeName ? "label" : "word");
}
