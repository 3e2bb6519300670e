// Reads one frame. The objects are the owners of its child frames, and then closed shadow roots.
function (wanted) {
  "use strict";
  const objects = [...arguments].slice(1);
  READER;
  const roots = objects.slice(wanted.frames).filter((root) => root.ownerDocument === document);
  const fragment = wanted.inner ? "" : location.hash.slice(1);
  const seen = read({ ...wanted, fragment }, objects.slice(0, wanted.frames), roots);
  const whole = fromDocument("title").slice(0, 2000), title = wanted.keep_hidden ? whole : withoutHiddenCharacters(whole);
  return {
    ...seen,
    hidden: seen.hidden + countCharacters(whole) - countCharacters(title),
    overflow: seen.more || globalThis.watch?.overflow === true,
    status: performance.getEntriesByType("navigation")[0]?.responseStatus ?? 0,
    title,
    url: location.href,
  };
}
