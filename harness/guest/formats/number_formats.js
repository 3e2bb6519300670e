// For Node. Standard input has [format, value] pairs, and standard output each as Excel shows it.
const { format, isDateFormat } = require("/opt/lab/numfmt/index.js");
const { pairs, from1904 } = JSON.parse(require("fs").readFileSync(0, "utf8"));

function shown([pattern, value]) {
  try {
    const isDay = from1904 && typeof value === "number" && isDateFormat(pattern) && !/\[[hms]+\]/i.test(pattern);
    return format(pattern, isDay ? value + 1462 : value);
  } catch {
    return format("General", value); // A format that the library cannot parse.
  }
}

process.stdout.write(JSON.stringify(pairs.map(shown)));
