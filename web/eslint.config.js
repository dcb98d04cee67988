import js from "@eslint/js";
import globals from "globals";

const declareGlobals = (names) => Object.fromEntries(names.split(" ").map((name) => [name, "readonly"]));

export default [
  js.configs.recommended,
  { languageOptions: { globals: globals.browser } },
  // tools/sphinx/web.py defines BOOK, tools/sphinx/search.py writes PASSAGES, and Sphinx provides the others.
  { files: ["web/src/*.js"], languageOptions: { globals: declareGlobals("BOOK PASSAGES Stemmer stopwords") } },
];
