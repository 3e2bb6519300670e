// What a person can come to see: by waiting, scrolling, pointing, or using a control. We do none of
// these, so each is judged by the signs that the page is ready for it.
const CHANGES = {
  fade: /^(opacity|filter|mask)/,
  open: /^((max-)?(height|width|block-size)|overflow|clip|white-space|text-wrap|-webkit-line-clamp)/,
  move: /^(transform|translate|scale|left|right|top|bottom|position|margin|z-index)/,
  ink: /^(color|-webkit-text-fill-color|fill|font-size)$/,
  background: /^background-(color|image)$/,
  vanish: /^(display|visibility)$/, // Of a cover.
};
const STATE = /(?<!\\):(?:hover|focus(?:-within|-visible)?|checked|target)\b/g;
const NOT_STATE = new RegExp(`:not\\(${STATE.source}\\)`, "g");
const PRESSABLE =
  "button, summary, label[for], a[href^='#'], a[href^=javascript], a:not([href]), [role=button], [role=tab], [onclick]";
const MORE_WORDS = /more|expand|show|full|toggle|continue|reveal|mehr|plus|más|…|\.\.\./i;
const PAGER_WORDS = /next|prev|arrow|\bdots?\b|slide|[‹›«»←→❮❯<>]/i;
const SLIDE_NAMES = /carousel|slide|swiper|slick|splide|glide|marquee|ticker/i;
// Libraries that fade content in.
const AWAITS_SCRIPT =
  "[data-aos], [data-sal], [data-w-id], [data-framer-appear-id], [data-scroll], [data-animate], [data-animation], .wow";
const SOON = 30_000; // Milliseconds.
const MIN_WHOLE = 100; // Elements and texts.
const MAX_STATE_RULES = 2000;

// observed.js answers.
const askPage = (question, relatedTarget = null) =>
  !performance.dispatchEvent(new FocusEvent(CHANNEL + question, { relatedTarget, cancelable: true }));
const namesIn = (element) =>
  ["class", "id", "aria-label", "aria-roledescription"]
    .map((name) => dom.getAttribute(element, name) ?? "")
    .join(" ");

class Reveals {
  // `panels` gives the folds that the reader opens.
  constructor(panels) {
    Object.assign(this, { panels, roots: new Map(), answers: new Map(), pagers: new Map() });
    this.scripted = select(document, "script:not([type*=json]), [onclick]").length > 0;
    this.lacksScript = askPage("lacks a script");
    this.lacksSheet = askPage("lacks a sheet");
  }

  // May a layer's style come to change in this way? `change` is a key of CHANGES.
  may(layer, change) {
    if (!this.answers.has(layer)) this.answers.set(layer, {});
    return (this.answers.get(layer)[change] ??= !!this.judge(layer, change));
  }

  judge(layer, change) {
    const { element } = layer,
      root = this.survey(dom.getRootNode(element));
    if (root.animations.get(element)?.some((animation) => animates(animation, layer, change))) return true;
    if (root.states[layer.which ? "pseudo" : "own"][change].has(element) && !setsInline(layer, change))
      return true;
    if (layer.which || change === "vanish") return false;
    if (change === "ink" || change === "background")
      return this.awaitsScroll(layer, change) || this.isSpoiler(layer);
    if (layer.isPage) return change === "fade" && this.scripted; // The page waits for a script to show it.
    if (
      layer.name === "marquee" ||
      this.panels().has(element) ||
      root.controlled.has(dom.getAttribute(element, "id"))
    )
      return true;
    if (change !== "move" && this.awaitsWhole(layer)) return true;
    if (change === "open") return this.opens(layer);
    if (this.isSlide(layer) || (change === "fade" && isBlurredByDialog(layer))) return true;
    if (change === "move" && !layer.effects.matrix) return false;
    return (
      this.awaitsScroll(layer, change) ||
      this.awaitsScript(layer, change) ||
      // A sheet of another origin cannot be read, and may have a rule for pointing at it.
      (hasTransition(layer, change) && (root.unreadable || (this.scripted && followsControl(layer.element))))
    );
  }

  survey(root) {
    if (!this.roots.has(root)) {
      const animations = (root === document ? Document : ShadowRoot).prototype.getAnimations.call(root);
      const controls = [...select(root, "[aria-controls], [data-bs-target], [data-target]")].filter(
        (control) => dom.checkVisibility(control, { opacityProperty: true, visibilityProperty: true }),
      );
      const ids = controls.flatMap((control) =>
        ["aria-controls", "data-bs-target", "data-target"].flatMap(
          (name) => dom.getAttribute(control, name)?.replace("#", "").split(" ") ?? [],
        ),
      );
      this.roots.set(root, {
        animations: Map.groupBy(animations, (animation) => animation.effect?.target),
        controlled: new Set(ids),
        ...stateRules(root),
      });
    }
    return this.roots.get(root);
  }

  // It is out of view, and a script is waiting for it to come in. observed.js knows of that.
  awaitsScroll(layer, change) {
    if (!this.scripted) return false;
    const inView = layer.box.top < innerHeight / 2 && layer.box.bottom > 0 && layer.box.left < innerWidth;
    if (inView && !layer.parent?.closest((one) => /auto|scroll/.test(one.effects.overflow) && !one.isPage))
      return false;
    const isObserved = (one) => !one.isPage && askPage("observed", one.element);
    return (
      isObserved(layer) || (isPrepared(layer, change) && (askPage("scrolls") || layer.closest(isObserved, 4)))
    );
  }

  // The script that would bring it in is often on a host that is not approved. A person's browser has it.
  awaitsScript(layer, change) {
    if (!this.lacksScript || (layer.effects.floats && layer.name !== "img")) return false;
    return isPrepared(layer, change);
  }

  // A page that hides much of itself until it is ready, and here never will be.
  awaitsWhole(layer) {
    const size = layer.end - layer.index;
    if (size < MIN_WHOLE || !(this.lacksScript || this.lacksSheet)) return false;
    return size > layer.closest((one) => !one.parent, 100)?.end / 5;
  }

  isSpoiler({ element }) {
    return this.scripted && /spoiler/i.test(namesIn(element));
  }

  // A box that cuts its content short: with dots that say so, or with a control that opens it.
  opens(layer) {
    const { style, box, element } = layer;
    if (layer.effects.clipPath && this.awaitsScroll(layer, "open")) return true;
    if (thicknessOf(box) < MIN_WINDOW)
      return this.scripted && !layer.effects.floats && [element, wrapperOf(element)].some(followsControl);
    if (widthOf(box) > 40 && (style.textOverflow === "ellipsis" || style.webkitLineClamp !== "none"))
      return true;
    if (this.scripted && /scroll|\bps\b/i.test(namesIn(element))) return true; // It draws scroll bars of its own.
    const near = [
      ...controlsBeside(element),
      ...controlsBeside(dom.parentElement(element)),
      ...controlsIn(dom.lastElementChild(element)),
    ];
    return near.some(
      (control) => dom.matches(control, "[aria-expanded]") || MORE_WORDS.test(wordsOn(control)),
    );
  }

  // One of several alike, which take turns in one place.
  isSlide(layer) {
    const { element, parent } = layer,
      kind = (one) => `${dom.localName(one)} ${dom.getAttribute(one, "class")?.split(" ")[0]}`;
    if (!this.scripted || !layer.laidOut || layer.display === "inline") return false;
    if (layer.effects.floats && hasTransition(layer, "fade") && SLIDE_NAMES.test(namesIn(parent.element)))
      return true;
    const twins = [dom.previousElementSibling(element), dom.nextElementSibling(element)]
      .filter((twin) => twin && kind(twin) === kind(element))
      .map(dom.getBoundingClientRect)
      .filter((twin) => Math.abs(twin.width - widthOf(layer.box)) < 3 && twin.width > 40);
    const level = twins.filter((twin) => Math.abs(twin.top - layer.box.top) < 3);
    if (level.some((twin) => Math.abs(twin.left - layer.box.left) < 3) && hasTransition(layer, "fade"))
      return true;
    if (!twins.length) return false;
    if (!this.pagers.has(parent)) {
      const pages = (one) =>
        !one.isPage &&
        (SLIDE_NAMES.test(namesIn(one.element)) ||
          controlsBeside(one.element).some((control) => PAGER_WORDS.test(wordsOn(control))));
      this.pagers.set(parent, !!parent.closest(pages, 3));
    }
    return SLIDE_NAMES.test(namesIn(element)) || (level.length > 0 && this.pagers.get(parent));
  }

  // A dialog, a banner or a splash screen goes away, and a sticky heading moves on.
  lifts(cover, covered) {
    if (["vanish", "fade", "move"].some((change) => this.may(cover, change))) return true;
    if (covered.now.sunk) return false;
    return !!cover.closest((layer) => {
      if (layer.holds(covered)) return false;
      const {
        element,
        effects: { position, floats },
      } = layer;
      if (
        position === "sticky" ||
        dom.matches(
          element,
          "dialog, [popover], [role$=dialog], [aria-modal=true], [role=menu], [role=listbox], [role=tooltip]",
        )
      )
        return true;
      if (layer.parent?.style.transformStyle === "preserve-3d") return true; // One face of a card that turns.
      if (!floats || (layer.which && position !== "fixed")) return false;
      const wholeView = widthOf(layer.box) > innerWidth * 0.95 && heightOf(layer.box) > innerHeight * 0.95;
      return (
        (wholeView && (position === "fixed" || this.scripted)) ||
        (!layer.which && controlsIn(element, 200).length > 0)
      );
    });
  }
}

function animates(animation, layer, change) {
  const { effect, playState, timeline } = animation,
    { delay, duration } = effect.getComputedTiming();
  if (playState !== "running" || (effect.pseudoElement ?? "") !== layer.which) return false;
  const timed = timeline instanceof DocumentTimeline; // Otherwise scrolling drives it.
  if (timed && (delay - animation.currentTime > SOON || duration > SOON * (change === "move" ? 10 : 2)))
    return false;
  const frames = effect.getKeyframes(),
    dashed = (name) => name.replace(/[A-Z]/g, (capital) => `-${capital.toLowerCase()}`);
  return [...new Set(frames.flatMap(Object.keys))].some(
    (name) =>
      CHANGES[change].test(dashed(name)) &&
      (name === "opacity"
        ? frames.some((frame) => frame.opacity > 0.2)
        : frames.length === 1 || frames.some((frame) => frame[name] !== frames[0][name])),
  );
}

function isBlurredByDialog(layer) {
  if (!layer.effects.filter.includes("blur") || !layer.closest((one) => one.isPage, 3)) return false;
  let top = Document.prototype.elementFromPoint.call(document, innerWidth / 2, innerHeight / 2);
  while (top && getComputedStyle(top).position !== "fixed") top = dom.parentElement(top);
  return !!top;
}

const hasTransition = ({ style }, change) =>
  /[1-9]/.test(style.transitionDuration) &&
  style.transitionProperty.split(", ").some((name) => name === "all" || CHANGES[change].test(name));

// Is it set up for an entrance?
const isPrepared = (layer, change) =>
  hasTransition(layer, change) ||
  dom.matches(layer.element, AWAITS_SCRIPT) ||
  (layer.effects.opacity < 1 &&
    (!!layer.effects.matrix ||
      layer.style.willChange !== "auto" ||
      layer.style.animationName !== "none" ||
      /anim|fade|reveal|lazy/i.test(namesIn(layer.element))));

// A style attribute beats any rule for pointing.
const setsInline = ({ element, which }, change) =>
  !which &&
  (change === "fade" || change === "ink") &&
  new RegExp(`(^|;)\\s*${change === "fade" ? "opacity" : "color"}\\s*:`).test(
    dom.getAttribute(element, "style") ?? "",
  );

// The elements whose style changes when something is pointed at, focused, ticked or linked to.
function stateRules(root) {
  const sheets =
    root === document
      ? [...fromDocument("styleSheets"), ...fromDocument("adoptedStyleSheets")]
      : [...root.styleSheets, ...root.adoptedStyleSheets];
  const byChange = () => Object.fromEntries(Object.keys(CHANGES).map((change) => [change, new Set()]));
  const states = { own: byChange(), pseudo: byChange() },
    selectors = { own: byChange(), pseudo: byChange() };
  let unreadable = false;
  for (const lists = sheets.map((sheet) => [sheet, "*"]); lists.length;) {
    const [list, outer] = lists.pop();
    let rules = [];
    try {
      rules = list.cssRules;
    } catch {
      unreadable = true;
    }
    for (const rule of rules) {
      const selector = rule.selectorText?.replaceAll("&", `:is(${outer})`) ?? outer;
      if (
        (rule.styleSheet || rule.cssRules?.length) &&
        rule.conditionText !== "print" &&
        selector.length < 2000
      )
        lists.push([rule.styleSheet || rule, selector]);
      if (selector.search(STATE) < 0 || !rule.style) continue;
      const undoes = selector.search(NOT_STATE) >= 0,
        found = selectors[/::(before|after)/.test(selector) ? "pseudo" : "own"];
      const plain = selector
        .replace(NOT_STATE, ":is(*)")
        .replace(STATE, ":is(*)")
        .replace(/::(before|after)/g, "");
      for (const name of rule.style) {
        const change = Object.keys(CHANGES).find((key) => CHANGES[key].test(name));
        // What is out of reach cannot be moved by pointing at it.
        if (!change || (change === "move" && /:hover$/.test(selector))) continue;
        const hides = name === "opacity" && parseFloat(rule.style.opacity) < 0.2;
        if (found[change].size < MAX_STATE_RULES) found[hides && !undoes ? "vanish" : change].add(plain);
      }
    }
  }
  for (const [kind, found] of Object.entries(selectors))
    for (const [change, all] of Object.entries(found))
      if (all.size) states[kind][change] = new Set(select(root, `:is(${[...all]})`));
  return { states, unreadable };
}

const wordsOn = (control) => `${namesIn(control)} ${dom.textContent(control).slice(0, 60)}`;

// The controls among an element and the first few inside it.
function controlsIn(element, most = 12) {
  const queue = element ? [element] : [];
  for (const next of queue)
    for (
      let child = dom.firstElementChild(next);
      child && queue.length < most;
      child = dom.nextElementSibling(child)
    )
      queue.push(child);
  return queue.filter(
    (one) =>
      (dom.matches(one, PRESSABLE) ||
        (!dom.closest(one, "a") && getComputedStyle(one).cursor === "pointer")) &&
      dom.checkVisibility(one),
  );
}

function controlsBeside(element) {
  if (!element) return [];
  const before = dom.previousElementSibling(element),
    after = dom.nextElementSibling(element);
  return [before, after, after && dom.nextElementSibling(after)].flatMap((sibling) => controlsIn(sibling));
}

// A fold that a grid closes has its clip one level down.
const wrapperOf = (element) =>
  (!dom.previousElementSibling(element) && dom.parentElement(element)) || element;

// As an answer follows its question.
const followsControl = (element) =>
  controlsIn(dom.previousElementSibling(element), 5).length > 0 ||
  /accordion|collaps|faq/i.test(namesIn(element));
