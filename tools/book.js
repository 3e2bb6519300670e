// A search result links to a passage. In a long listing, go on to the word that was found.
// Sphinx marks the words 10 ms after the page is parsed.
addEventListener("load", () =>
  setTimeout(() => {
    const word = document.querySelector("pre:target .highlighted");
    word?.scrollIntoView({ block: "center" });
  }, 50),
);
