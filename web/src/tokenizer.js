// Tokenise, stem and highlight search terms. Sphinx provides `Stemmer` and `stopwords`.
import { createElement } from "./dom.js";

const TOKEN_PATTERN = /\d+(?:\.\d+)+|[\p{L}\p{N}]+/gu;
export const GREEK_LETTER_NAMES = { η: "eta", λ: "lambda", δ: "delta", σ: "sigma", μ: "mu", ε: "epsilon", θ: "theta" };
const stemCache = new Map();

export const splitTokens = (text) => text.match(TOKEN_PATTERN) ?? [];

// Return the stem, which is equal for "Initialize" and "initialised", or "" for a stop word.
export function stemToken(token) {
  if (!stemCache.has(token)) {
    const normalisedToken = GREEK_LETTER_NAMES[token] ?? token.toLowerCase().replace(/iz(?=[aei])/, "is");
    const isStopWord = /^[a-z]$/.test(normalisedToken) || stopwords.includes(normalisedToken);
    stemCache.set(token, isStopWord ? "" : new Stemmer().stemWord(normalisedToken));
  }
  return stemCache.get(token);
}

export const extractStems = (text) => splitTokens(text).map(stemToken).filter(Boolean);

// Wrap in <mark> each token under `root` whose stem is in `stems`, except in formulas.
export function highlightTerms(root, stems) {
  const walker = document.createTreeWalker(root, NodeFilter.SHOW_TEXT);
  const textNodes = [];
  while (walker.nextNode()) textNodes.push(walker.currentNode);
  for (const node of textNodes.filter(({ parentElement }) => !parentElement.closest(".math, script, style, textarea"))) {
    for (const { 0: token, index } of [...node.data.matchAll(TOKEN_PATTERN)].reverse()) {
      if (!stems.includes(stemToken(token))) continue;
      const suffixNode = node.splitText(index);
      suffixNode.deleteData(0, token.length);
      suffixNode.before(createElement("mark", { className: "rd-mark", textContent: token }));
    }
  }
}
