// Entry point for every page: exercises, progress badges in the navigation, and notebook downloads.
import { loadAnswer, watchAnswers } from "./answer_storage.js";
import { createElement, loadScript } from "./dom.js";
import { initExercise } from "./exercise.js";
import "./fragment_navigation.js";

const getPageName = (url) => url.pathname.split("/").pop().replace(/\.\w+$/, "");
const isSolved = (exercise) => loadAnswer(exercise)?.solved;

function updateBadge(link, exercises, formatCount) {
  link.querySelector(".rd-tick")?.remove();
  const solvedCount = exercises.filter(isSolved).length;
  if (!solvedCount) return;
  const label = `${solvedCount} of ${exercises.length} solved`;
  link.append(createElement("span", { className: "rd-tick", role: "img", ariaLabel: label, title: label, textContent: formatCount(solvedCount) }));
}

function updateNavigationBadges() {
  for (const link of document.querySelectorAll(".bd-docs-nav a")) {
    const exercises = Object.keys(BOOK.exercises[getPageName(link)] ?? {});
    updateBadge(link, exercises, (count) => `✓ ${count}/${exercises.length}`);
  }
  for (const link of document.querySelectorAll("nav.page-toc a[href^='#']")) {
    const elements = document.getElementById(link.hash.slice(1))?.querySelectorAll(":scope > .rd-exercise");
    const exercises = [...(elements ?? [])].map((element) => element.dataset.exercise);
    updateBadge(link, exercises, (count) => (count < exercises.length ? `${count}/${exercises.length}` : "✓"));
  }
}

// Download the notebook with the stored answers in their cells. Its JSON comes from the script
// NAME.ipynb.js, because fetch does not work from file://.
async function downloadNotebook(link) {
  let notebookJson = (await loadScript(`${link.href}.js`)).notebook;
  const notebook = JSON.parse(notebookJson);
  for (const [exercise, checkCall] of Object.entries(BOOK.exercises[getPageName(link)] ?? {})) {
    const code = loadAnswer(exercise)?.code;
    if (code === undefined) continue;
    const cell = notebook.cells.find(({ cell_type, source }) => cell_type === "code" && source.at(-1) === checkCall);
    cell.source = code.includes(checkCall) ? code : `${code.trimEnd()}\n\n\n${checkCall}`;
    notebookJson = JSON.stringify(notebook, null, 1);
    cell.source = [cell.source];
  }
  const href = URL.createObjectURL(new Blob([notebookJson]));
  createElement("a", { href, download: `${getPageName(link)}.ipynb` }).click();
}

document.addEventListener("click", (event) => {
  const link = event.target.closest('a[href*="notebooks/"][href$=".ipynb"]');
  if (link?.origin !== location.origin) return;
  event.preventDefault();
  downloadNotebook(link).catch((error) => alert(`${error.message}. Check the network connection, and try again.`));
});

document.addEventListener("DOMContentLoaded", () => {
  const elements = [...document.querySelectorAll(".rd-exercise")];
  const exercises = elements.map((element) => element.dataset.exercise);
  elements.forEach((element, index) => initExercise(element, exercises.slice(0, index)));
  watchAnswers(updateNavigationBadges);
});
