// An app that fills the window scrolls inside a panel, and a picture of the whole page must make room for it.
const panelsBefore = new Map(); // Each one's height and place when it was first measured.

// The most pixels that a large panel keeps out of view: of them all, and of those that have grown with the window.
ops.hiddenInPanels = ({ inner }) => {
  const root = fromDocument("scrollingElement"), elements = [fromDocument("documentElement")].filter(Boolean);
  const most = { hidden: 0, growing: 0 };
  for (const element of elements) { // The list grows as it is read.
    for (const child of dom.children(element)) elements.push(child);
    for (const child of shadowOf(element)?.children ?? []) elements.push(child);
    const height = dom.clientHeight(element), hidden = dom.scrollHeight(element) - height;
    if (hidden < 20 || height < 250 || dom.clientWidth(element) < innerWidth / 3) continue;
    if (element !== root && !scrollsItself(element)) continue;
    if (!panelsBefore.has(element)) panelsBefore.set(element, { height, top: dom.scrollTop(element) });
    if (element === root && !inner) continue; // The picture covers that.
    most.hidden = Math.max(most.hidden, hidden);
    if (height > panelsBefore.get(element).height) most.growing = Math.max(most.growing, hidden);
  }
  return { ...most, length: root ? dom.scrollHeight(root) : 0 };
};

// The body's overflow is the window's, unless the root has one of its own.
function scrollsItself(element) {
  const isWindows = element === fromDocument("body") && getComputedStyle(above(element)).overflowY === "visible";
  return !isWindows && /auto|scroll/.test(getComputedStyle(element).overflowY) && isSeen(element);
}

ops.restoreScrolling = () => {
  for (const [element, { top }] of panelsBefore) element.scrollTo({ top, behavior: "instant" });
  panelsBefore.clear();
  return {};
};
