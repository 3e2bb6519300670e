// For pickers.py. It runs in our isolated world of one frame.
(options, ...objects) => {
  const MAX_ROWS = 10_000;
  const all = (root, selector) => (root === document ? Document : DocumentFragment).prototype.querySelectorAll.call(root, selector);
  const isDrawnInPage = (field) => [null, "::picker(select)"].every((part) => getComputedStyle(field, part).appearance === "base-select");

  function find(...closedRoots) {
    const roots = [document, ...closedRoots];
    for (const root of roots) { // The list grows as it is read.
      const field = [...all(root, "select:open, input:open")].find((open) => !isDrawnInPage(open));
      if (field) return field;
      for (const element of all(root, "*")) if (element.shadowRoot instanceof ShadowRoot) roots.push(element.shadowRoot);
    }
  }

  function describe(field) {
    const { type, value, min, max, step } = field;
    if (field instanceof HTMLInputElement) return { type, value, min, max, step };
    // A row is an option's number, its label, and whether it is disabled. A group's heading is a disabled row.
    const rows = [...field.querySelectorAll("optgroup, option")].filter((row) => getComputedStyle(row).display !== "none")
      .map((row) => [row.index ?? -1, row.label.slice(0, 1000), row instanceof HTMLOptGroupElement || row.matches(":disabled")]);
    return { type: "select", value: `${field.selectedIndex}`, rows: rows.slice(0, MAX_ROWS) };
  }

  function choose(field) {
    const state = () => (field.options ? [...field.selectedOptions].map((option) => option.index).join() : field.value);
    const before = state(), option = field.options?.[options.value];
    if (!field.options) field.value = options.value;
    else if (option && !option.matches(":disabled")) option.selected = !(field.multiple && option.selected);
    if (state() !== before) {
      field.dispatchEvent(new Event("input", { bubbles: true, composed: true }));
      field.dispatchEvent(new Event("change", { bubbles: true }));
    }
    return {};
  }

  return { find, describe, choose }[options.op](...objects);
}
