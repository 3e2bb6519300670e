// A frame as layers: what is laid out, in order, with the views and paints that belong to it.
const ICON = 64; // Pixels. The shapes in a smaller drawing are not looked at.
const REPLACED_CONTENT = setOf("img br input select svg g path");

const flatParent = (node) => dom.parentElement(node) ?? dom.parentNode(node)?.host ?? null;

class Scene {
  layers = new Map();
  places = new Map(); // The text nodes' layers, and their places in the page.
  roots = [document];
  palette = new Palette();

  // `rootOf` gives an element's shadow root. The reader has found `folds` and `generated` already.
  constructor(outer, { rootOf, folds, generated }) {
    const root = fromDocument("documentElement");
    const body = fromDocument("body");
    if (!root) return;
    this.reveals = new Reveals(() => (folds ??= this.findFolds()).panels);
    this.views = new Views(this.palette, this.reveals, outer);
    this.paints = new Paints(this.palette, this.views, outer.behind);
    this.paints.fillCanvas(this.layerOf(root), body && this.layerOf(body));
    if (!generated) (generated = new Generated()).survey(document);
    this.pseudos = generated;
    this.walk(root, rootOf);
  }

  // Numbers all that is laid out, in order, and files what it paints.
  walk(root, rootOf) {
    let count = 0;
    const add = (layer) => {
      layer.index = layer.end = count++;
      this.paints.add(layer);
    };
    const addPseudo = (parent, which) => {
      const style =
        this.pseudos.mayDraw(parent.element) &&
        !REPLACED_CONTENT.has(parent.name) &&
        this.pseudos.styleOf(parent.element, which);
      if (style) add((parent[which] = new Layer(parent, parent.element, which, style)));
    };
    for (const stack = [[root, null]]; stack.length;) {
      const [node, parent] = stack.pop(),
        type = node && dom.nodeType(node);
      if (!node) {
        addPseudo(parent, "::after");
        parent.end = count - 1;
      } else if (type === 3 || type === 4) {
        if (node.data.trim()) this.places.set(node, [parent, count++]);
      } else if (type === 1) {
        const layer = this.layers.get(node) ?? new Layer(parent, node);
        this.layers.set(node, layer);
        if (!layer.laidOut) continue;
        add(layer);
        if (layer.name === "svg" && !dom.textContent(node).trim() && widthOf(layer.box) < ICON) continue;
        addPseudo(layer, "::before");
        const shadow = rootOf(node),
          assigned = layer.name === "slot" && node.assignedNodes?.();
        if (shadow) this.roots.push(shadow);
        if (shadow) this.pseudos.survey(shadow);
        const children = assigned?.length ? assigned : childNodes(shadow || node);
        stack.push([null, layer]);
        for (let at = children.length - 1; at >= 0; at--) stack.push([children[at], layer]);
      }
    }
  }

  findFolds() {
    const folds = new Folds();
    for (const root of this.roots) folds.find(root);
    return folds;
  }

  // The walk passes over what is not laid out, such as a folded panel.
  layerOf(element) {
    const missing = [];
    for (; element && !this.layers.has(element); element = flatParent(element)) missing.push(element);
    let layer = this.layers.get(element) ?? null;
    for (const next of missing.reverse()) this.layers.set(next, (layer = new Layer(layer, next)));
    return layer;
  }
}
