// For browser_fill: which single action sets a field, and whether the field still has its value.
const isTickable = (element) => isToggle(element) || /^(checkbox|radio|switch|menuitem(checkbox|radio))$/.test(roleOf(element));
const isTicked = (element) => (isToggle(element) ? element.checked : attribute(element, "aria-checked") === "true");
const isSameLabel = (one, other) => spaced(one).toLowerCase() === spaced(other).toLowerCase();

// The ref of the one option or radio button with that whole label, among those of the last tree.
function choiceNamed(label, prefix, fits) {
  const looks = new Looks();
  const found = [...refs.elements].filter(([, weak]) => {
    const element = weak.deref(), role = element?.isConnected && roleOf(element);
    return /^(option|radio|menuitemradio)$/.test(role) && !obstacle(element) && fits(element, role)
      && isSameLabel(looks.name(element, role), label);
  });
  return found.length === 1 ? `${prefix}e${found[0][0]}` : "";
}

ops.fieldKind = ({ label, prefix }, element) => {
  const role = roleOf(element), labelled = element.control ?? element;
  if (isTickable(labelled)) return { kind: "box" };
  if (labelled instanceof HTMLSelectElement) return { kind: "menu" };
  if (/^(radiogroup|group|listbox)$/.test(role)) {
    const choice = choiceNamed(label, prefix, (one) => holds(element, one));
    if (choice || role !== "group") return { kind: "choices", choice };
  }
  const suggests = role === "combobox" || attribute(element, "aria-haspopup") === "listbox";
  return { kind: !suggests ? "text" : takesText(element) && !element.readOnly ? "suggesting" : "opening" };
};

// In the list that the field has opened. One that it does not name is any that is not laid out in the page.
ops.openChoice = ({ label, prefix }, element) => {
  const ids = [element, above(element)].flatMap((one) => ["aria-controls", "aria-owns"].map((name) => attribute(one, name)));
  const lists = ids.join(" ").split(" ").map((id) => id && element.getRootNode().getElementById?.(id)).filter(Boolean);
  const floats = (one) => upTo(one, (node) => /absolute|fixed/.test(getComputedStyle(node).position));
  const fits = (one, role) => role === "option" && (lists.length ? lists.some((list) => holds(list, one)) : floats(one));
  const choice = choiceNamed(label, prefix, fits), option = refs.elements.get(+choice.split("e")[1])?.deref();
  // In a list that takes several, a click on one that is chosen would take it out.
  const held = !!option && dom.matches(option, "[aria-multiselectable=true] [aria-selected=true]");
  return { choice, held, open: attribute(element, "aria-expanded") === "true" };
};

// Many pages take a text only when its field is left.
ops.commitText = (_, element) => {
  if (isField(element) && focused() === element) { element.blur(); element.focus(); }
  return {};
};

ops.holdsValue = ({ value }, element) => {
  const field = element.control ?? element, wanted = [value].flat();
  if (isTickable(field)) return { holds: isTicked(field) === value };
  if (field instanceof HTMLSelectElement) {
    const isChosen = (words) => [...field.selectedOptions].some((option) => option.value === words || isSameLabel(option.label, words));
    return { holds: wanted.every(isChosen) };
  }
  if (roleOf(field) === "option") return { holds: attribute(field, "aria-selected") === "true" };
  // A page may put a text in a form of its own. An editor's own field is often empty.
  const isPlain = isField(field) && field.offsetWidth > 40 && getComputedStyle(field).opacity !== "0";
  return { holds: !(isPlain && !field.value && String(value).trim()) };
};
