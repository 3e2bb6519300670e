// A colour is [red, green, blue, alpha], with alpha from 0 to 1. Where the colour at a point is not
// certain, as under a gradient, there is a list of those that it may be.
const CLEAR = [0, 0, 0, 0],
  WHITE = [255, 255, 255, 1],
  BLACK = [0, 0, 0, 1];
const ANY_COLOUR = [WHITE, BLACK, CLEAR]; // Any ink stands out from one of these.
const CSS_COLOUR = /\b(?:rgba?|color|(?:ok)?l(?:ab|ch))\([^()]*\)/g;
const MAX_COLOURS = 12;
const MAX_DATA_URL = 20_000; // Characters. A picture of one colour needs fewer.

const faded = ([red, green, blue, alpha], opacity) => [red, green, blue, alpha * opacity];
const isOpaque = (colour) => colour[3] > 0.99;

// `top` painted on an opaque colour.
function over(top, under) {
  const mix = (at) => top[at] * top[3] + under[at] * (1 - top[3]);
  return [mix(0), mix(1), mix(2), 1];
}

const difference = (a, b) => Math.max(Math.abs(a[0] - b[0]), Math.abs(a[1] - b[1]), Math.abs(a[2] - b[2]));

// A long list is cut down to its lightest and darkest.
function fewColours(colours) {
  if (colours.length <= MAX_COLOURS) return colours;
  const lightness = ([red, green, blue]) => red + green + blue;
  const sorted = colours.toSorted((a, b) => lightness(a) - lightness(b));
  return [...sorted.slice(0, MAX_COLOURS / 2), ...sorted.slice(-MAX_COLOURS / 2)];
}

// Each colour that one of `tops` may make on one of `unders`.
const stacked = (tops, unders) =>
  fewColours(tops.flatMap((top) => (isOpaque(top) ? [top] : unders.map((under) => over(top, under)))));

// Colour spaces, filters, blending and pictures are left to the browser, on a canvas of our own.
class Palette {
  known = new Map();

  remember(key, work) {
    if (!this.known.has(key)) this.known.set(key, work());
    return this.known.get(key);
  }

  paint(size, draw) {
    const context = new OffscreenCanvas(size, size).getContext("2d", { willReadFrequently: true });
    draw(context);
    const { data } = context.getImageData(0, 0, size, size);
    return Array.from({ length: size * size }, (_, at) => [
      ...data.slice(at * 4, at * 4 + 3),
      data[at * 4 + 3] / 255,
    ]);
  }

  parse(css) {
    return this.remember(css, () => {
      const plain = /^rgba?\((\d+), (\d+), (\d+)(?:, ([\d.]+))?\)$/.exec(css);
      if (plain) return [+plain[1], +plain[2], +plain[3], +(plain[4] ?? 1)];
      return this.paint(1, (context) => Object.assign(context, { fillStyle: css }).fillRect(0, 0, 1, 1))[0];
    });
  }

  allIn(css) {
    return (css.match(CSS_COLOUR) ?? []).map((colour) => this.parse(colour));
  }

  filtered(colour, filter) {
    if (!filter) return colour;
    return this.remember(
      `${colour} ${filter}`,
      () =>
        this.paint(1, (context) =>
          Object.assign(context, { filter, fillStyle: `rgba(${colour})` }).fillRect(0, 0, 1, 1),
        )[0],
    );
  }

  blended(top, under, mode) {
    if (!mode) return over(top, under);
    return this.remember(
      `${top} ${under} ${mode}`,
      () =>
        this.paint(1, (context) => {
          Object.assign(context, { fillStyle: `rgba(${under})` }).fillRect(0, 0, 1, 1);
          Object.assign(context, { fillStyle: `rgba(${top})`, globalCompositeOperation: mode }).fillRect(
            0,
            0,
            1,
            1,
          );
        })[0],
    );
  }

  // An <img> or a <canvas>. One that has not loaded, or is another origin's, may be anything.
  ofPicture(picture) {
    if (picture.naturalWidth === 0) return ANY_COLOUR;
    return this.remember(picture.currentSrc || picture, () => {
      try {
        const samples = this.paint(8, (context) => context.drawImage(picture, 0, 0, 8, 8));
        const flat = samples.every(
          (colour) => difference(colour, samples[0]) < 4 && colour[3] === samples[0][3],
        );
        if (flat) return [samples[0]];
        return samples.every(isOpaque) ? [WHITE, BLACK] : ANY_COLOUR;
      } catch {
        return ANY_COLOUR;
      }
    });
  }

  // A `background-image` or a `mask-image`. Only a data: URL is looked at, so nothing is fetched.
  ofImage(css) {
    return this.remember(css, () => {
      const data = css.length < MAX_DATA_URL && /^url\("(data:[^]*)"\)$/.exec(css);
      if (data) return this.ofPicture(Object.assign(new Image(), { src: data[1].replace(/\\(.)/g, "$1") }));
      const stops = /url\(|paint\(/.test(css) ? [] : this.allIn(css);
      return stops.length && stops.length <= MAX_COLOURS ? stops : ANY_COLOUR;
    });
  }
}
