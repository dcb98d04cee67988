// Scroll to the URL's fragment, and highlight in it the terms of the `mark` query parameter.
import { extractStems, highlightTerms } from "./tokenizer.js";

// Return the element whose stems have the highest positive score, or undefined.
function findBestMatch(elements, scoreStems) {
  const scoreElement = (element) => scoreStems(extractStems(element.textContent));
  return [...elements].filter((element) => scoreElement(element) > 0).sort((a, b) => scoreElement(b) - scoreElement(a))[0];
}

// Return the term's emphasised occurrence in `section`, or else the passage with most of its stems.
function findDefinition(section, termStems) {
  const scoreEmphasis = (stems) => stems.every((stem) => termStems.includes(stem)) && stems.length;
  const scorePassage = (stems) => termStems.filter((stem) => stems.includes(stem)).length;
  return findBestMatch(section.querySelectorAll("strong, em"), scoreEmphasis) ?? findBestMatch(section.querySelectorAll('[id^="passage-"]'), scorePassage) ?? section;
}

// A glossary link targets a whole section. Add the entry's term, which locates the definition.
document.addEventListener("click", ({ target }) => {
  const link = target.closest("#glossary td a.internal");
  if (link) link.search = new URLSearchParams({ mark: link.closest("tr").querySelector("strong").textContent });
});

let hasUserInput = false; // disables automatic scrolling
for (const type of ["wheel", "pointerdown", "keydown"]) addEventListener(type, () => (hasUserInput = true), { once: true, passive: true });

document.addEventListener("DOMContentLoaded", async () => {
  const url = new URL(location);
  const termStems = extractStems(url.searchParams.get("mark") ?? "");
  let target = document.getElementById(url.hash.slice(1));
  if (url.searchParams.has("mark")) {
    url.searchParams.delete("mark");
    history.replaceState(history.state, "", url);
  }
  if (!target) return;
  if (termStems.length) {
    if (target.matches("section")) target = findDefinition(target, termStems);
    highlightTerms(target, termStems);
    target = target.querySelector(".rd-mark") ?? target;
  }
  for (let ancestor = target; (ancestor = ancestor.parentElement.closest("details")); ) ancestor.open = true;
  // On a reload or a history traversal, the browser restores the scroll position.
  if (performance.getEntriesByType("navigation")[0].type !== "navigate") return;
  const scrollToTarget = () => {
    if (hasUserInput || location.hash !== url.hash) return;
    target.scrollIntoView({ behavior: "instant", block: termStems.length ? "center" : "start" });
  };
  scrollToTarget();
  await window.MathJax?.startup?.promise; // typesetting and font loading shift the layout
  await document.fonts.ready;
  scrollToTarget();
});
