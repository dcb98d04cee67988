// The drawing pad. pad.py renders its markup, and prepends pad-maths.js to this file.
/* global centreByMass, clip, createImage, decodeBase64, decodeModel, fitInBox, resizeImage, runForward */
const STROKE_FRACTION = 0.12; // stroke width over the digit's longer side, to match MNIST
const MIN_PEN_RADIUS = 2; // pixels, on a 420x420 canvas
const SAMPLE_TRANSFORM = { top: 50, left: 100, zoom: 11 }; // off centre, so that centring is visible
const [BLACK, BLUE, NAVY, RED] = [[20, 20, 30], [0, 114, 178], [0, 62, 120], [213, 94, 0]];

// Fill the canvas in row-major order, with |value| / maxValue as alpha. Negative values are red.
function paintCanvas(canvas, values, colour = BLACK, maxValue = 1) {
  const image = new ImageData(canvas.width, canvas.height);
  for (let n = 0; n < values.length; n++) {
    if (!values[n]) continue;
    image.data.set(values[n] > 0 ? colour : RED, 4 * n);
    image.data[4 * n + 3] = (255 * Math.abs(values[n])) / maxValue;
  }
  canvas.getContext("2d").putImageData(image, 0, 0);
}

// The drawing is stored as an 8-bit-valued array, because some browsers add noise to canvas reads.
const quantiseIntensity = (intensity) => Math.round(255 * clip(intensity, 0, 1)) / 255;

// Call callback(index, y, x) with the index and the centre of each pixel in a rectangle.
function forEachPixel({ height, width }, top, left, bottom, right, callback) {
  for (let i = Math.max(0, Math.floor(top)); i < Math.min(height, bottom); i++)
    for (let j = Math.max(0, Math.floor(left)); j < Math.min(width, right); j++)
      callback(i * width + j, i + 0.5, j + 0.5);
}

// The digit's longer side is pathSize plus one radius at each end.
const computePenRadius = (pathSize) => Math.max(MIN_PEN_RADIUS, (pathSize * STROKE_FRACTION) / (2 - 2 * STROKE_FRACTION));

// A path is a bounding box and a distance field, so that it can be rasterised again with a
// larger pen radius as it grows.
function createPath({ height, width }) {
  const distance = new Float32Array(height * width).fill(Infinity);
  return { height, width, distance, top: height, left: width, bottom: 0, right: 0 };
}

function addSegment(path, [y0, x0], [y1, x1]) {
  const [dy, dx, margin] = [y1 - y0, x1 - x0, computePenRadius(path.width) + 1];
  const getCorner = (selectBound, offset) => [selectBound(y0, y1) + offset, selectBound(x0, x1) + offset];
  forEachPixel(path, ...getCorner(Math.min, -margin), ...getCorner(Math.max, margin), (n, y, x) => {
    const t = clip(((y - y0) * dy + (x - x0) * dx) / (dy * dy + dx * dx || 1), 0, 1);
    const distance = Math.sqrt((y - y0 - t * dy) ** 2 + (x - x0 - t * dx) ** 2);
    path.distance[n] = Math.min(path.distance[n], distance);
    if (distance > 0.75) return; // only pixels on the path extend the box, so it stays inside the canvas
    [path.top, path.bottom] = [Math.min(path.top, y), Math.max(path.bottom, y)];
    [path.left, path.right] = [Math.min(path.left, x), Math.max(path.right, x)];
  });
}

function rasterisePath(image, { distance, top, left, bottom, right }) {
  const radius = computePenRadius(Math.max(bottom - top, right - left));
  for (let n = 0; n < distance.length; n++) image.values[n] = quantiseIntensity(radius + 0.5 - distance[n]);
}

// Upsample an MNIST digit by bilinear interpolation, and sharpen its edges.
function rasteriseSample(image, digit, { top, left, zoom }) {
  const interpolate = (t, getValue) => (1 - (t % 1)) * getValue(t | 0) + (t % 1) * getValue((t | 0) + 1);
  forEachPixel(image, top, left, top + 27 * zoom, left + 27 * zoom, (n, y, x) => {
    const value = interpolate((y - top) / zoom, (r) => interpolate((x - left) / zoom, (c) => digit[28 * r + c]));
    image.values[n] = quantiseIntensity(0.5 + (value - 115) / 20);
  });
}

const formatPercent = (p) => `${Math.round(100 * p)}%`;

// Render one model's result, or clear its elements if that is null. Return a text summary.
function renderResult(root, modelIndex, result) {
  const getElement = (selector) => root.querySelectorAll(selector)[modelIndex];
  const [badge, features, panel] = [".rd-answer b", ".rd-features > *", ".rd-model"].map(getElement);
  const { hidden = [], scores, probabilities } = result ?? {};
  const prediction = scores?.indexOf(Math.max(...scores));
  const rows = panel.querySelectorAll("tbody tr");
  const className = rows[prediction]?.cells[0].textContent;
  // With more classes than visible rows, the table shows the highest scores.
  const visibleRowCount = panel.querySelectorAll("tbody tr:not([hidden])").length;
  const ranking = [...rows.keys()].sort((j, k) => (result ? scores[k] - scores[j] : 0));
  badge.textContent = className ?? "?";
  badge.dataset.confidence = result ? formatPercent(probabilities[prediction]) : "";
  // A layer's maps share one scale, for comparison. The square root makes small values visible.
  [...features.querySelectorAll(".rd-maps"), ...panel.querySelectorAll(".rd-layer")].forEach((layer, l) => {
    const a = hidden[l] ?? [];
    const maxValue = a.reduce((maximum, value) => Math.max(maximum, Math.abs(value)), 0);
    if (layer.matches("canvas")) return paintCanvas(layer, a, BLUE, Math.max(1, maxValue));
    [...layer.children].forEach((canvas, channel, { length }) => {
      const map = Array.from({ length: a.length / length }, (_, pixel) => a[pixel * length + channel]);
      const sqrtMap = map.map((value) => Math.sign(value) * Math.sqrt(Math.abs(value)));
      paintCanvas(canvas, sqrtMap, NAVY, Math.sqrt(maxValue));
    });
  });
  rows.forEach((row, k) => {
    row.hidden = ranking.indexOf(k) >= visibleRowCount;
    row.classList.toggle("rd-best", k === prediction);
    row.cells[1].textContent = result ? scores[k].toFixed(1).replace("-0.0", "0.0") : "";
    row.cells[2].textContent = result ? formatPercent(probabilities[k]) : "";
    row.style.setProperty("--p", result ? probabilities[k] : 0);
  });
  return result && `${panel.ariaLabel} reads ${className}, at ${formatPercent(probabilities[prediction])}.`;
}

function initPad(root) {
  const getElement = (name) => root.querySelector(`.rd-${name}`);
  const canvas = getElement("canvas");
  const image = createImage(canvas.height, canvas.width);
  let payloadPromise, models, path, pointerId, lastPoint, frameRequest, pendingClick;

  // A script element can load from file://, where fetch cannot.
  const loadPayload = () =>
    (payloadPromise ??= new Promise((resolve) => {
      const script = Object.assign(document.createElement("script"), { src: root.dataset.weights });
      script.onload = script.onerror = () => {
        script.remove();
        models = script.pad?.models.map(decodeModel);
        if (!models) {
          payloadPromise = null; // retry on the next interaction
          clearPad("The weights did not load. Please try again.");
        }
        resolve(script.pad);
      };
      document.head.append(script);
    }));

  function updatePad() {
    if (path) rasterisePath(image, path);
    const hasDrawing = image.values.some((value) => value > 0);
    const preprocessImage = () => (getElement("centre").checked ? centreByMass(fitInBox(image)) : resizeImage(image, 28, 28));
    const x = hasDrawing ? preprocessImage().values : [];
    getElement("hint").hidden = hasDrawing;
    paintCanvas(canvas, image.values);
    paintCanvas(getElement("input"), x);
    if (root.onimagechange) {
      root.onimagechange(x);
      if (hasDrawing) return [];
    }
    const panels = [...root.querySelectorAll(".rd-model")];
    return panels.map((_, n) => renderResult(root, n, hasDrawing && models ? runForward(models[n], x) : null));
  }

  // The live region is updated after each stroke, not while the pointer moves.
  async function announceResults(prefix = "") {
    if (await loadPayload()) getElement("status").textContent = (prefix + updatePad().join(" ")).trim();
  }

  function clearPad(message) {
    image.values.fill(0);
    path = pointerId = pendingClick = undefined;
    getElement("hint").textContent = message ?? "Draw a digit here";
    getElement("status").textContent = message ?? "The pad is clear.";
    updatePad();
  }

  function extendPath(event) {
    const { top, left, width } = canvas.getBoundingClientRect();
    const point = [event.clientY - top, event.clientX - left].map((d) => (d * image.width) / width);
    addSegment(path, lastPoint ?? point, point);
    lastPoint = point;
    cancelAnimationFrame(frameRequest);
    frameRequest = requestAnimationFrame(updatePad);
  }

  canvas.onpointerdown = (event) => {
    if (event.button !== 0 || pointerId !== undefined) return; // ignore a second touch
    event.preventDefault();
    canvas.setPointerCapture((pointerId = event.pointerId));
    path ??= createPath(image); // replaces any sample
    lastPoint = pendingClick = undefined;
    extendPath(event);
    loadPayload();
  };
  canvas.onpointermove = (event) => {
    if (event.pointerId !== pointerId) return;
    for (const moveEvent of [...(event.getCoalescedEvents?.() ?? []), event]) extendPath(moveEvent);
  };
  canvas.onpointerup = canvas.onpointercancel = (event) => {
    if (event.pointerId !== pointerId) return;
    pointerId = undefined;
    announceResults();
  };
  // Otherwise a long press opens a menu, and a fast stroke is a fling gesture that consumes the next tap.
  canvas.addEventListener("touchstart", (event) => event.preventDefault(), { passive: false });
  getElement("clear").onclick = () => clearPad();
  getElement("centre").onchange = () => announceResults();
  root.querySelectorAll(".rd-samples button").forEach((button, digit) => {
    let clickCount = 0;
    button.onclick = async (event) => {
      pendingClick = event; // any other input during the load cancels it
      const samples = (await loadPayload())?.samples[digit];
      if (!samples || pendingClick !== event) return;
      clearPad();
      rasteriseSample(image, decodeBase64(samples[clickCount++ % samples.length]), SAMPLE_TRANSFORM);
      announceResults(`A sample ${digit}. `);
    };
  });

  // A page that runs its own model sets the callback `onimagechange(x)`, and passes each result here.
  root.showResult = (result, shouldAnnounce) => {
    const summary = renderResult(root, 0, result);
    if (shouldAnnounce && summary && pointerId === undefined) getElement("status").textContent = summary;
  };

  for (const control of root.querySelectorAll(":disabled")) control.disabled = false;
  getElement("hint").textContent = "Draw a digit here";
}

// A notebook may also hold saved pads with other markup and their own copy of this script.
// Every version reads the `started` flag, so its name is fixed.
for (const root of document.querySelectorAll(".rd-pad:has(.rd-canvas)")) {
  if (!root.started) initPad(root);
  root.started = true;
}
