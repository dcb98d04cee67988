// Entry point of the search page. tools/sphinx/search.py extracts the passages, and MiniSearch ranks them.
import MiniSearch from "minisearch";
import { createElement } from "./dom.js";
import { GREEK_LETTER_NAMES, extractStems, highlightTerms, splitTokens, stemToken } from "./tokenizer.js";

const PAGE_SIZE = 30; // results
const DEBOUNCE_MS = 250;
const EXCERPT_WORD_COUNT = 45;
const CONTEXT_WORD_COUNT = 12; // before the match
const KIND_WEIGHTS = { heading: 1.5, prose: 1, aside: 0.4, code: 0.3 };
const FORMULA_PATTERN = /\0(.*?)\0/g;
const GREEK_LETTER_PATTERN = new RegExp(Object.values(GREEK_LETTER_NAMES).join("|"), "g");
// For fuzzy matching: a misspelling has a smaller edit distance to the whole token than to its stem.
const normaliseToken = (token) => stemToken(token) && token.toLowerCase();
// Tried in order, until one returns results.
const SEARCH_STRATEGIES = [
  { processTerm: stemToken, combineWith: "AND", prefix: (term) => term.length > 3 },
  { processTerm: normaliseToken, combineWith: "AND", prefix: true, fuzzy: (term) => term.length > 3 && 0.25 },
  { processTerm: stemToken, combineWith: "OR" },
];

// Replace each formula with the names of its Greek letters, which are its only indexed terms.
const stripFormulas = (text) => text.replace(FORMULA_PATTERN, (_, tex) => ` ${tex.match(GREEK_LETTER_PATTERN)?.join(" ") ?? ""} `);

const searchIndex = new MiniSearch({
  fields: ["text"],
  tokenize: (text) => splitTokens(stripFormulas(text)),
  processTerm: (token) => stemToken(token) && [...new Set([stemToken(token), normaliseToken(token)])],
  searchOptions: { bm25: { k: 1.2, b: 0.3, d: 0.5 } }, // a small b limits the advantage of short passages
});
searchIndex.addAll(PASSAGES.map((passage, id) => ({ id, ...passage })));

const normalisePhrase = (text) => ` ${extractStems(stripFormulas(text)).join(" ")} `;

// Return a score multiplier. It is largest for a term in bold, which the book uses for
// definitions, and next largest for an exact phrase match.
function computeBoost({ kind, text, bold }, queryPhrase) {
  const boldPhrases = bold.map(normalisePhrase);
  const definitionBoost = boldPhrases.includes(queryPhrase) ? 4 : boldPhrases.some((phrase) => queryPhrase.startsWith(phrase)) ? 1.5 : 1;
  return KIND_WEIGHTS[kind] * definitionBoost * (normalisePhrase(text).includes(queryPhrase) ? 2 : 1);
}

function searchPassages(query) {
  const applyBoost = (hit) => ({ ...hit, score: hit.score * computeBoost(PASSAGES[hit.id], normalisePhrase(query)) });
  for (const strategy of SEARCH_STRATEGIES) {
    const hits = searchIndex.search(query, strategy).map(applyBoost);
    if (hits.length) return { hits: hits.sort((a, b) => b.score - a.score), isExact: strategy === SEARCH_STRATEGIES[0] };
  }
  return { hits: [] };
}

// Split `text` into strings and, for its formulas, elements for MathJax to typeset.
const createNodes = (text) => text.split(FORMULA_PATTERN).map((segment, index) => (index % 2 ? createElement("span", { className: "math", textContent: `\\(${segment}\\)` }) : segment));

// Return the window of `text` with the most distinct `terms`. A formula counts as one word.
function extractExcerpt(text, terms) {
  const words = text.match(/(?:\0.*?\0|\S)+/g);
  const matchesByWord = words.map((word) => extractStems(stripFormulas(word)).filter((stem) => terms.includes(stem)));
  const scores = matchesByWord.map((matches, index) => matches.length && new Set(matchesByWord.slice(index, index + CONTEXT_WORD_COUNT).flat()).size);
  const start = Math.max(0, Math.min(scores.indexOf(Math.max(...scores)) - CONTEXT_WORD_COUNT, words.length - EXCERPT_WORD_COUNT));
  const end = start + EXCERPT_WORD_COUNT;
  return (start ? "… " : "") + words.slice(start, end).join(" ") + (end < words.length ? " …" : "");
}

function renderHit(hit) {
  const terms = [...hit.terms, ...hit.terms.map(stemToken)];
  const { page, anchor, under: breadcrumb, kind, text } = PASSAGES[hit.id];
  // The excerpt for a heading comes from the next prose passage.
  const excerptPassage = (kind === "heading" && PASSAGES.slice(hit.id).find((passage) => passage.page === page && passage.kind === "prose")) || PASSAGES[hit.id];
  const matchedTokens = new Set(splitTokens(stripFormulas(text)).filter((token) => terms.includes(stemToken(token))));
  const link = createElement("a", { href: `${page}.html?${new URLSearchParams({ mark: [...matchedTokens].join(" ") })}#${anchor}` });
  const [item, excerpt] = [createElement("li"), createElement("p", { className: `rd-${excerptPassage.kind}` })];
  link.append(...createNodes(breadcrumb));
  excerpt.append(...createNodes(extractExcerpt(excerptPassage.text, terms)));
  item.append(link, excerpt);
  highlightTerms(kind === "heading" ? item : excerpt, terms);
  return item;
}

const queryInput = document.querySelector(".bd-search-container [name=q]");
const [statusElement, resultList] = ["status", "results"].map((name) => document.getElementById(`search-${name}`));
const showMoreButton = createElement("button", { type: "button", className: "rd-more", textContent: "Show more" });
const mathJaxPromise = new Promise((resolve) => (document.getElementById("mathjax").onload = resolve)).then(() => window.MathJax.startup.promise);
let pendingHits = []; // not yet rendered
let debounceId;

function renderNextPage() {
  const items = pendingHits.splice(0, PAGE_SIZE).map(renderHit);
  resultList.append(...items);
  showMoreButton.hidden = !pendingHits.length;
  mathJaxPromise.then(() => window.MathJax.typesetPromise(items.flatMap((item) => [...item.querySelectorAll(".math")])));
  return items;
}

function updateResults() {
  const query = queryInput.value.trim();
  const { hits, isExact } = searchPassages(query);
  const countText = `${hits.length} passage${hits.length === 1 ? "" : "s"}`;
  if (!query) statusElement.textContent = "";
  else if (!hits.length) statusElement.textContent = `Nothing was found for “${query}”.`;
  else statusElement.textContent = isExact ? `${countText} with “${query}”.` : `No passage has all of “${query}”. The nearest ${countText}:`;
  pendingHits = hits;
  resultList.replaceChildren();
  renderNextPage();
}

function submitQuery() {
  history.replaceState(history.state, "", `?${new URLSearchParams({ q: queryInput.value })}`);
  updateResults();
}

queryInput.oninput = () => (clearTimeout(debounceId), (debounceId = setTimeout(submitQuery, DEBOUNCE_MS)));
queryInput.form.onsubmit = (event) => (event.preventDefault(), clearTimeout(debounceId), submitQuery());
showMoreButton.onclick = () => renderNextPage()[0].firstChild.focus();
resultList.after(showMoreButton);
queryInput.value = new URLSearchParams(location.search).get("q") ?? "";
if (!queryInput.value) queryInput.focus();
updateResults();
