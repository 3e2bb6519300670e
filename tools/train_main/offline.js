// Runs the reader's main/ on snapshots, in Node. Each line of input is [action, argument], and gets a line of JSON.
const { readFileSync, readdirSync } = require("node:fs");
const browser = `${__dirname}/../../harness/guest/browser`;
const paths = ["reader", "main"].flatMap((folder) => readdirSync(`${browser}/${folder}`).map((name) => `${browser}/${folder}/${name}`));
const source = paths.map((path) => readFileSync(path, "utf8")).join("\n");
// dom.js looks up members of the DOM as it loads. Nothing here calls them.
const noDom = { prototype: new Proxy({}, { getOwnPropertyDescriptor: () => ({ value() {}, configurable: true }) }) };
const main = new Function("Node", "Element", `${source}\nreturn { Box, survey, featuresFor, termsOf, groupsOf, weightOf, chancesOf, chooseLines, MODEL }`)(noDom, noDom);

function load(path) {
  const { declared, rows } = JSON.parse(readFileSync(path, "utf8")), boxes = [];
  for (const [index, row] of rows.entries()) {
    const parent = index ? boxes[row.parent ?? 0] : null, attribute = (name) => row[name] ?? null;
    boxes.push(Object.assign(new main.Box(parent, null, "", null), row, { parent, attribute, index, end: index }));
  }
  for (const box of boxes.toReversed()) {
    if (box.text === null) box.size = box.kids.reduce((all, kid) => all + kid.size, 0);
    if (box.parent) box.parent.end = Math.max(box.parent.end, box.end);
  }
  return main.survey(boxes, declared);
}

const textOf = ({ leaves }) => leaves.map(({ text }) => text).join(" ");
const actions = {
  describe(path) {
    const page = load(path), { lines } = page;
    const numbers = new Map(), numberOf = (key) => numbers.get(key) ?? numbers.set(key, numbers.size).get(key);
    return {
      features: Buffer.from(new Float32Array(lines.map(main.featuresFor(page)).flat()).buffer).toString("base64"),
      terms: lines.map((line) => main.termsOf(line, page)),
      groups: lines.map((line) => main.groupsOf(line).map(numberOf)),
      weights: lines.map(main.weightOf),
      texts: lines.map(textOf),
    };
  },
  use: (model) => !!Object.assign(main.MODEL, model),
  read(path) {
    const page = load(path), chosen = main.chooseLines(page);
    return (chosen.length ? chosen : page.lines).map(textOf).join("\n");
  },
};
require("node:readline").createInterface({ input: process.stdin }).on("line", (line) => {
  const [action, argument] = JSON.parse(line);
  console.log(JSON.stringify(actions[action](argument)));
});
