// An exercise's editor and buttons. tools/sphinx/exercises.py generates the markup.
import { loadAnswer, saveAnswer, watchAnswers } from "./answer_storage.js";
import { loadScript, showProgress } from "./dom.js";
import { BASE_URL, CancelledError, PythonClient } from "./python_client.js";

const python = new PythonClient(); // shared by the page: a new check cancels a running one
let editorScriptPromise;

// Attach the event handlers to `root`. `previousExercises` names the exercises above it on the page.
export function initExercise(root, previousExercises) {
  const { exercise } = root.dataset;
  const getElement = (name) => root.querySelector(`.rd-${name}`);
  const textarea = root.querySelector("textarea");
  const stub = textarea.defaultValue;
  let editor = textarea;
  let undoAnswer;
  let latestCheckId = 0;

  function showVerdict(message = "", status = "", details = "") {
    getElement("verdict").dataset.status = status;
    if (getElement("message").textContent !== message) getElement("message").textContent = message;
    getElement("details").textContent = details;
  }

  function saveCode(solved = loadAnswer(exercise)?.solved ?? false) {
    const answer = editor.value === stub ? undefined : { code: editor.value, solved };
    getElement("unsaved").hidden = saveAnswer(exercise, answer);
  }

  function setUndoAnswer(answer) {
    undoAnswer = answer;
    getElement("undo").hidden = !answer;
  }

  function handleInput() {
    setUndoAnswer(undefined);
    getElement("verdict").classList.add("rd-stale"); // the verdict applies to the previous code
    saveCode();
  }

  async function checkAnswer() {
    if (python.isBusy) python.terminateWorker();
    const code = editor.value;
    const checkId = ++latestCheckId;
    const previousAnswers = previousExercises.flatMap((name) => loadAnswer(name)?.code ?? []);
    getElement("output").textContent = "";
    getElement("verdict").classList.remove("rd-stale");
    getElement("stop").hidden = false;
    showVerdict("Running…");
    try {
      const verdict = await python.callFunction("answer_runner.check_answer", { exercise, code, previous_answers: previousAnswers }, {
        onProgress: (message, fraction) => (showVerdict(message ?? "Running…"), showProgress(getElement("progress"), message, fraction)),
        onOutput: (text) => getElement("output").append(text),
      });
      showVerdict(verdict.message, verdict.status, verdict.details);
      if (editor.value === code) saveCode(verdict.status === "correct");
      root.dispatchEvent(new Event("rd-checked", { bubbles: true }));
    } catch (error) {
      if (checkId === latestCheckId) showVerdict(error instanceof CancelledError ? "Stopped." : error.message, "error");
    }
    if (checkId !== latestCheckId) return;
    showProgress(getElement("progress"));
    if (document.activeElement === getElement("stop")) getElement("check").focus();
    getElement("stop").hidden = true;
  }

  getElement("check").onclick = checkAnswer;
  getElement("stop").onclick = () => python.terminateWorker();
  getElement("reset").onclick = () => {
    if (!getElement("stop").hidden) python.terminateWorker();
    if (editor.value !== stub) setUndoAnswer(loadAnswer(exercise));
    editor.value = stub;
    getElement("output").textContent = "";
    showVerdict();
    saveCode();
  };
  getElement("undo").onclick = () => {
    editor.value = undoAnswer.code;
    saveCode(undoAnswer.solved);
    setUndoAnswer(undefined);
    getElement("reset").focus();
  };

  // The textarea is the fallback editor until CodeMirror loads, or if it fails to load.
  textarea.oninput = handleInput;
  textarea.onfocus = async () => {
    editorScriptPromise ??= loadScript(`${BASE_URL}editor.js?v=${BOOK.files["editor.js"].hash}`);
    const script = await editorScriptPromise.catch(() => (editorScriptPromise = undefined));
    if (script && editor === textarea) editor = script.createEditor(textarea, { onInput: handleInput, onRun: checkAnswer });
  };
  textarea.onkeydown = (event) => {
    if (event.key !== "Enter" || !(event.shiftKey || event.ctrlKey || event.metaKey)) return;
    event.preventDefault();
    checkAnswer();
  };
  root.addEventListener("keydown", (event) => event.stopPropagation()); // bypass the theme's keyboard shortcuts

  watchAnswers(() => {
    const answer = loadAnswer(exercise);
    const code = answer?.code ?? stub;
    if (editor.value !== code) editor.value = code;
    textarea.rows = code.split("\n").length + 1;
    getElement("solved").hidden = !answer?.solved;
  });
  for (const control of root.querySelectorAll(":disabled")) control.disabled = false;
}
