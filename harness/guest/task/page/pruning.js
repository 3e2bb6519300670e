// What a tree can do without. Words are left out only where a line beside them has the same words,
// and a ref only from a node that does nothing and has no name, no words and no outline of its own.
// A node is marked `refless`, `nameless` or, if only what it holds is to be written, `wrapper`.
const SHORT_NAME = 80;
const isText = (item) => typeof item === "string";
const isInert = (node) => !node.acts && node.frame < 0 && !Object.values(node.notes).some(Boolean);
const unwrapped = (items) => items.flatMap((item) => (item.wrapper ? unwrapped(item.children) : [item]));

// For a node whose children have been pruned. `hasOutline` is asked only if the answer matters.
function prune(node, hasOutline) {
  if (node.whole) return;
  if (node.name && node.name.length <= MAX_NAME) sayOnce(node);
  const items = unwrapped(node.children);
  if (node.role === "separator" && isInert(node)) node.refless = true;
  if (!items.length || !isInert(node) || (node.name && !node.nameless) || node.children.some(isText)) return;
  const isOneThing = items.slice(1).every((item) => node.role === "listitem" && item.role === "list");
  if (node.role === "row" || (!isOneThing && hasOutline())) return;
  node.refless = true;
  node.wrapper = !node.states.length && groupsNothing(node, items, isOneThing);
}

// A list inside an item shows what belongs under what, and an item of several things holds them together.
function groupsNothing({ role, element }, items, isOneThing) {
  if (role === "list") return !dom.closest(element, "li, [role=listitem]") && items.every((item) => /^(link|list)$/.test(item.role));
  return /^(generic|paragraph|rowgroup)$/.test(role) || (isOneThing && /^(listitem|figure|group)$/.test(role));
}

// What can be clicked keeps its name. A row, a cell or a heading loses one that its parts repeat.
function sayOnce(node) {
  const { role, name } = node, items = unwrapped(node.children), [only, more] = items;
  if (CONTROLS.has(role)) node.children = notSaidBy(name, node.children, role === "link" || role === "button");
  else if (!node.namedByContent || !only) node.children = node.children.filter((item) => item !== name);
  else if (!more && /^(generic|paragraph)$/.test(only.role) && !notSaidBy(name, items).length) node.children = [];
  else if ((role === "row" || !node.acts) && isSaidBy(items, name)) node.nameless = true;
  else node.children = node.children.filter((item) => !isText(item) || !repeats(item, name));
}

// A short name is what a thing is asked for by, so it gives way only to the names of its parts.
function isSaidBy(items, name) {
  const said = (item) => (isText(item) ? (name.length > SHORT_NAME ? item : "") : [item.name, ...item.children.map(said)].join(" "));
  const all = items.map(said).join(" ");
  return (name.match(/[\p{L}\p{N}]+/gu) ?? []).every((word) => all.includes(word));
}

// An icon in a tab or a tree may have a use of its own. One in a link or a button has not.
function notSaidBy(name, items, dropIcons = false) {
  return items.flatMap((item) => {
    if (isText(item)) return repeats(item, name) ? [] : [item];
    const hasState = item.states.some((state) => !/^(level|unseen)/.test(state));
    if (!isInert(item) || hasState || !(dropIcons || item.children.length)) return [item];
    const children = notSaidBy(name, item.children, dropIcons);
    if (!children.length && repeats(item.name, name)) return [];
    return [{ ...item, children, ...(children.length ? {} : { refless: false, nameless: false }) }];
  });
}

// "active" does not repeat "Inactive", nor "1" "Page 12".
function repeats(text, name) {
  const words = (all) => ` ${all.replace(/[^\p{L}\p{N}]+/gu, " ").trim()} `;
  return name.includes(text) && (!words(text).trim() || words(name).includes(words(text)));
}
