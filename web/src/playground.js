// Entry point of the playground. It requests frames from web/python/playground.py and renders them.
import { loadAnswer } from "./answer_storage.js";
import { createElement, showProgress } from "./dom.js";
import { drawHeatmap, drawLossCurves, drawPoints } from "./playground_canvas.js";
import { OPTIMISER_KEYS, mergeInput, parseConfig, populateForm, serialiseConfig } from "./playground_config.js";
import { CancelledError, PythonClient } from "./python_client.js";

const TIMEOUT_MS = 2000; // after this, a call is treated as unresponsive
const STOPPED_MESSAGE = "Stopped. Play starts again.";
const formatPercent = (fraction) => `${(100 * fraction).toFixed(1)}%`;

function initPlayground(root) {
  const getElement = (name) => root.querySelector(`.rd-${name}`);
  const form = root.querySelector("form");
  const pad = getElement("pad");
  const python = new PythonClient();
  let config, currentRun, padPixels;
  let pendingSteps; // undefined if no frame is pending, and 0 for a frame without training
  let isActivated = false; // the user has requested a frame, so Python may be downloaded
  let isPlaying = false;
  let isUnresponsive = false;
  let isLoopRunning = false;

  function showStatus(message) {
    if (getElement("state").textContent !== message) getElement("state").textContent = message;
  }

  function setPlaying(value) {
    isPlaying = value;
    getElement("play").textContent = isPlaying ? "Pause" : "Play";
  }

  // Queue a frame after `stepCount` more training steps.
  function requestFrame(stepCount = 0) {
    isActivated = true;
    getElement("square").firstElementChild.hidden = true;
    pendingSteps = (pendingSteps ?? 0) + stepCount;
    if (!isLoopRunning) runFrameLoop();
  }

  async function callPython(functionName, kwargs) {
    let timeoutId;
    const handleTimeout = () => {
      isUnresponsive = true;
      if (config.mine) showStatus(`Your code has not returned after ${TIMEOUT_MS / 1000} s. Reset will stop it.`);
    };
    const onProgress = (message, fraction) => {
      showProgress(getElement("loading"), message, fraction);
      if (message) showStatus(message);
      else if (functionName === "compute_frame" || config.mine) timeoutId = setTimeout(handleTimeout, TIMEOUT_MS);
    };
    try {
      const files = config.data === "digits" ? ["digits.zip"] : [];
      return await python.callFunction(`playground.${functionName}`, kwargs, { files, onProgress });
    } finally {
      clearTimeout(timeoutId);
      isUnresponsive = false;
      showProgress(getElement("loading"));
    }
  }

  async function runFrameLoop() {
    isLoopRunning = true;
    while (isPlaying || pendingSteps !== undefined) {
      const run = currentRun; // a restart may replace currentRun during an await
      try {
        if (!run.hasStarted) await startRun(run);
        if (run === currentRun) await renderNextFrame(run);
      } catch (error) {
        if (run !== currentRun) continue;
        run.hasStarted = false;
        setPlaying(false);
        pendingSteps = undefined;
        showStatus(error instanceof CancelledError ? STOPPED_MESSAGE : error.message);
      }
      await new Promise(requestAnimationFrame); // also suspends the loop while the tab is hidden
    }
    isLoopRunning = false;
  }

  // Show the traceback and throw if `response` reports an exception in the user's code.
  function throwIfFailed(response) {
    if (!response.error) return;
    showVerdict("Your code did not run.", "error", response.error);
    throw new Error("Training stopped because my_backprop raised an exception. See the details under “Use my code”.");
  }

  function showVerdict(message = "", status = "", details = "") {
    const verdict = getElement("gradients");
    verdict.dataset.status = status;
    [verdict.firstElementChild.textContent, verdict.lastElementChild.textContent] = [message, details];
  }

  async function startRun(run) {
    const { stub } = getElement("exercise").dataset;
    const code = config.mine ? (loadAnswer("backpropagation")?.code ?? stub) : null;
    const response = await callPython("start_run", { config, code });
    if (run !== currentRun) return;
    throwIfFailed(response);
    const { verdict, points = [] } = response;
    Object.assign(run, { hasStarted: true, records: [], points });
    drawPoints(getElement("points"), points);
    if (verdict) {
      const message = verdict.ok ? "The gradient check passes." : "The gradient check fails. It trains with your code all the same.";
      showVerdict(message, verdict.ok ? "correct" : "wrong", verdict.blocks.join("\n"));
    }
  }

  async function renderNextFrame(run) {
    const hyperparameters = Object.fromEntries(OPTIMISER_KEYS.map((key) => [key, config[key]]));
    const stepCount = isPlaying ? null : Math.min(pendingSteps ?? 0, 1);
    pendingSteps = !isPlaying && pendingSteps > 1 ? pendingSteps - 1 : undefined;
    const requestPixels = padPixels;
    const response = await callPython("compute_frame", { step_count: stepCount, hyperparameters, pad_pixels: padPixels ?? null });
    if (run !== currentRun) return;
    throwIfFailed(response);
    const { step, epoch, has_diverged: hasDiverged, records, main_image: mainImage, layer_images: layerImages, prediction } = response;
    run.records.push(...records);
    run.hasDiverged = hasDiverged;
    drawLossCurves(getElement("curves"), run.records, hasDiverged);
    root.classList.toggle("rd-diverged", hasDiverged);
    if (requestPixels === padPixels) pad.showResult?.(prediction, !isPlaying);
    if (hasDiverged) {
      setPlaying(false);
      return showStatus(`Diverged at step ${step.toLocaleString("en")}. Lower η or λ, and press Play.`);
    }
    drawHeatmap(getElement("main"), mainImage, config.data === "digits" ? 1 : 0.45);
    layerImages.forEach((image, index) => drawHeatmap(getElement("units").querySelectorAll("canvas")[index], image));
    const [, , trainingError, , validationError] = run.records.at(-1);
    const metrics = [step.toLocaleString("en"), epoch.toFixed(1), formatPercent(trainingError), formatPercent(validationError)];
    getElement("numbers").querySelectorAll("dd").forEach((cell, index) => (cell.textContent = metrics[index]));
    showStatus(isPlaying ? "Training." : `Paused at step ${metrics[0]}. Validation error ${metrics[3]}.`);
  }

  function restartRun() {
    if (isUnresponsive) python.terminateWorker();
    currentRun = { records: [], points: [] };
    const usesDigits = config.data === "digits";
    root.classList.toggle("rd-digits", usesDigits);
    root.classList.remove("rd-diverged");
    getElement("mine").hidden = !config.mine;
    showVerdict();
    getElement("main").width = 1;
    getElement("numbers").querySelectorAll("dd").forEach((cell) => (cell.textContent = "–"));
    const createLayerView = (unitCount, index) => {
      const label = `Hidden layer ${index + 1}`;
      const canvas = createElement("canvas", { role: "img", ariaLabel: `${label}: each unit’s output across the plane.`, width: 411, height: 3 + 51 * Math.ceil(unitCount / 8) });
      return [createElement("span", { textContent: label }), canvas];
    };
    getElement("units").replaceChildren(...(usesDigits ? [] : config.hidden.flatMap(createLayerView)));
    redrawPlots();
    pendingSteps = undefined;
    if (isActivated) requestFrame();
  }

  function redrawPlots() {
    drawPoints(getElement("points"), currentRun.points);
    drawLossCurves(getElement("curves"), currentRun.records, currentRun.hasDiverged);
  }

  function applyConfig(newConfig) {
    const needsRestart = Object.keys(newConfig).some((key) => !OPTIMISER_KEYS.includes(key) && String(newConfig[key]) !== String(config?.[key]));
    populateForm(form, (config = newConfig));
    if (needsRestart) restartRun();
  }

  const writeConfigToUrl = () => history.replaceState(history.state, "", `?${serialiseConfig(config)}`);
  const readConfigFromUrl = () => applyConfig(parseConfig(form, location.search));

  function loadPreset(preset) {
    config = undefined; // forces a restart
    applyConfig(parseConfig(form, preset.dataset.setting));
    writeConfigToUrl();
    root.scrollIntoView({ behavior: "instant" });
  }

  // Load the preset under the heading that the URL's fragment names, if there is one.
  function loadLinkedPreset() {
    const preset = document.getElementById(location.hash.slice(1))?.querySelector(":scope > p > .rd-preset");
    if (preset) loadPreset(preset);
  }

  form.onsubmit = (event) => event.preventDefault();
  form.oninput = ({ target }) => target.type === "range" && applyConfig(mergeInput(form, config, target));
  form.onchange = ({ target }) => target.name && (applyConfig(mergeInput(form, config, target)), writeConfigToUrl());
  getElement("play").onclick = () => {
    if (isUnresponsive) return python.terminateWorker();
    if (currentRun.hasDiverged) restartRun();
    setPlaying(!isPlaying);
    requestFrame();
  };
  getElement("step").onclick = () => (setPlaying(false), requestFrame(1));
  getElement("restart").onclick = () => {
    if (isUnresponsive) showStatus(STOPPED_MESSAGE);
    isActivated &&= !isUnresponsive;
    setPlaying(false);
    restartRun();
  };
  root.addEventListener("rd-checked", () => (restartRun(), requestFrame()));
  pad.onimagechange = (pixels) => {
    padPixels = pixels.length ? [...pixels] : undefined;
    if (padPixels && !isPlaying) requestFrame();
  };

  for (const preset of document.querySelectorAll(".rd-preset")) {
    const title = preset.closest("section").querySelector("h3").firstChild.textContent;
    const onclick = () => (loadPreset(preset), getElement("play").focus({ preventScroll: true }));
    preset.append(createElement("button", { type: "button", textContent: `Load “${title}”`, onclick }));
  }
  readConfigFromUrl();
  if (location.search && !location.hash) writeConfigToUrl(); // normalise the query string
  addEventListener("popstate", readConfigFromUrl);
  getElement("share").onclick = writeConfigToUrl; // book.js then copies the URL
  addEventListener("hashchange", loadLinkedPreset);
  addEventListener("load", loadLinkedPreset);
  new ResizeObserver(redrawPlots).observe(getElement("curves"));
  root.querySelector("fieldset").disabled = false;
}

document.addEventListener("DOMContentLoaded", () => initPlayground(document.querySelector(".rd-playground")));
