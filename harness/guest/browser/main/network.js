// Gives each line its chance of being main content. tools/train_main/network.py is the same network, and trains it.
// The first layer describes each line alone. The second sees that beside the line before, the line after,
// and the mean of each of its groups. Several small networks vote, since one alone is erratic.
function chancesOf(page) {
  const { lines } = page, featuresOf = featuresFor(page), keys = lines.map(groupsOf);
  const networks = MODEL.networks.map(unpack), vocabulary = new Map(MODEL.terms.split(",").map((term, at) => [term, at]));
  const groups = keys[0].flatMap((_, kind) => [...groupBy(lines, ({ at }) => keys[at][kind]).values()].map((members) => ({ kind, members })));
  const described = lines.map((line) => {
    const features = new Float64Array(featuresOf(line)).map((value, at) => (value - MODEL.centre[at]) / MODEL.spread[at]);
    const known = termsOf(line, page).filter(([term]) => vocabulary.has(term));
    return networks.map(({ first, terms, firstBias }) => {
      const units = addProduct(firstBias[0].slice(), features, first);
      for (const [term, weight] of known) addScaled(units, terms[vocabulary.get(term)], weight);
      return units.map(positivePart);
    });
  });
  const chances = lines.map(() => 0);
  networks.forEach(({ second, secondBias: [secondBias], last: [last], lastBias: [[lastBias]] }, network) => {
    const matrix = (at) => second.slice(at * MODEL.units, (at + 1) * MODEL.units), [own, before, after] = [0, 1, 2].map(matrix);
    const of = (at) => described[at]?.[network] ?? zeros();
    const sums = lines.map(({ at }) => addProduct(addProduct(addProduct(secondBias.slice(), of(at), own), of(at - 1), before), of(at + 1), after));
    for (const { kind, members } of groups) {
      const mean = zeros(), total = members.reduce((all, line) => all + weightOf(line), 0);
      for (const line of members) addScaled(mean, of(line.at), weightOf(line) / total);
      const effect = addProduct(zeros(), mean, matrix(3 + kind));
      for (const { at } of members) addScaled(sums[at], effect, 1);
    }
    sums.forEach((units, at) => {
      const odds = units.reduce((all, unit, index) => all + positivePart(unit) * last[index], lastBias);
      chances[at] += 1 / (1 + Math.exp(-odds)) / networks.length;
    });
  });
  return chances;
}

// Each matrix is stored as a scale, and a signed byte for each number.
function unpack(network) {
  return Object.fromEntries(Object.entries(network).map(([name, [scale, bytes]]) => {
    const numbers = Float64Array.from(Int8Array.from(atob(bytes), (byte) => byte.charCodeAt(0)), (byte) => byte * scale);
    const rows = Array.from({ length: Math.ceil(numbers.length / MODEL.units) }, (_, row) => numbers.subarray(row * MODEL.units, (row + 1) * MODEL.units));
    return [name, rows];
  }));
}

const zeros = () => new Float64Array(MODEL.units);
const positivePart = (value) => Math.max(value, 0);
const weightOf = (line) => Math.sqrt(line.words.length + 1);

function addScaled(totals, vector, scale) {
  for (let at = 0; at < totals.length; at++) totals[at] += vector[at] * scale;
}

function addProduct(totals, vector, matrix) {
  for (let at = 0; at < vector.length; at++) if (vector[at]) addScaled(totals, matrix[at], vector[at]);
  return totals;
}
