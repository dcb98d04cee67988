// Store exercise answers in localStorage. docs/web.md describes the format.
const getStorageKey = (exercise) => `reading-digits:answer:${exercise}`;
const unsavedAnswers = new Map(); // in-memory fallback for when localStorage throws
const listeners = [];

// Return the answer {code, solved}, or undefined if it is missing or invalid.
export function loadAnswer(exercise) {
  if (unsavedAnswers.has(exercise)) return unsavedAnswers.get(exercise);
  try {
    const answer = JSON.parse(localStorage.getItem(getStorageKey(exercise)));
    return typeof answer?.code === "string" ? answer : undefined;
  } catch {
    return undefined;
  }
}

// Store `answer`, or delete the entry if it is undefined. Return whether the change was persisted.
export function saveAnswer(exercise, answer) {
  unsavedAnswers.delete(exercise);
  try {
    if (answer) localStorage.setItem(getStorageKey(exercise), JSON.stringify({ format: 1, ...answer }));
    else localStorage.removeItem(getStorageKey(exercise));
  } catch {
    unsavedAnswers.set(exercise, answer);
  }
  listeners.forEach((listener) => listener());
  return !unsavedAnswers.has(exercise);
}

// Call `listener` now, after a change in any tab, and on a restore from the back/forward cache.
export function watchAnswers(listener) {
  listeners.push(listener);
  addEventListener("storage", listener);
  addEventListener("pageshow", listener);
  listener();
}
