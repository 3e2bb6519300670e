// For Node. Standard input has [format, value] pairs, and standard output each as Excel shows it.
const { format, isDateFormat } = require("/opt/lab/numfmt/index.js");
const { pairs, from1904 } = JSON.parse(require("fs").readFileSync(0, "utf8"));
const DAYS_TO_1904 = 1462;

function shown([pattern, value]) {
  try {
    // A currency's country, as in [$€-407], does not change the decimal point.
    if (!isDateFormat(pattern)) return format(pattern.replace(/(\[\$[^-\]]*)-[^\]]*/g, "$1"), value);
    const isDay = typeof value === "number" && !/\[[hms]+\]/i.test(pattern);
    return format(pattern, from1904 && isDay ? value + DAYS_TO_1904 : value);
  } catch {
    return format("General", value); // A format that the library cannot parse.
  }
}

process.stdout.write(JSON.stringify(pairs.map(shown)));
