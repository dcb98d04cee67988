// The pad's numerical code: data/photos/centring.py and the forward pass, for one image.
// An image is {height, width, values} in row-major order, with background 0 and foreground 1.
/* eslint no-unused-vars: ["error", { varsIgnorePattern: "^(fitInBox|centreByMass|runForward|decodeModel)$" }] */
const createImage = (height, width) => ({ height, width, values: new Float64Array(height * width) });
const clip = (x, low, high) => Math.min(Math.max(x, low), high);

// Resize each row to newWidth by area averaging, and transpose. Two calls resize both axes.
function resizeRows({ height, width, values }, newWidth) {
  const result = createImage(newWidth, height);
  for (let j = 0; j < width; j++) {
    const [start, end] = [(j * newWidth) / width, ((j + 1) * newWidth) / width];
    for (let k = Math.floor(start); k < end; k++) {
      const overlap = Math.min(end, k + 1) - Math.max(start, k);
      for (let i = 0; i < height; i++) result.values[k * height + i] += overlap * values[i * width + j];
    }
  }
  return result;
}

const resizeImage = (image, height, width) => resizeRows(resizeRows(image, width), height);

// Return the (height, width) window at (top, left), padded with zeros outside the image.
function cropImage(image, top, left, height, width) {
  const result = createImage(height, width);
  for (let i = Math.max(0, -top); i < Math.min(height, image.height - top); i++)
    for (let j = Math.max(0, -left); j < Math.min(width, image.width - left); j++)
      result.values[i * width + j] = image.values[(top + i) * image.width + left + j];
  return result;
}

function fitInBox(image, side = 20) {
  let [top, left, bottom, right] = [Infinity, Infinity, 0, 0];
  for (let i = 0; i < image.height; i++)
    for (let j = 0; j < image.width; j++)
      if (image.values[i * image.width + j] > 0) {
        top = Math.min(top, i);
        left = Math.min(left, j);
        bottom = i + 1;
        right = Math.max(right, j + 1);
      }
  const [h, w] = [bottom - top, right - left];
  const scaleLength = (length) => Math.max(1, Math.round((length * side) / Math.max(h, w)));
  return resizeImage(cropImage(image, top, left, h, w), scaleLength(h), scaleLength(w));
}

function centreByMass(image, side = 28) {
  let [mass, rowMoment, columnMoment] = [0, 0, 0];
  image.values.forEach((value, n) => {
    mass += value;
    rowMoment += value * Math.floor(n / image.width);
    columnMoment += value * (n % image.width);
  });
  const computeOffset = (moment, size) => clip(Math.round(side / 2 - moment / mass), 0, side - size);
  return cropImage(image, -computeOffset(rowMoment, image.height), -computeOffset(columnMoment, image.width), side, side);
}

const sigmoid = (z) => 1 / (1 + Math.exp(-z));
const ACTIVATIONS = {
  sigmoid: (z) => z.map(sigmoid),
  tanh: (z) => z.map(Math.tanh),
  relu: (z) => z.map((value) => Math.max(value, 0)),
  softmax(z) {
    const exponentials = z.map((value) => Math.exp(value - Math.max(...z)));
    const total = exponentials.reduce((sum, value) => sum + value);
    return exponentials.map((value) => value / total);
  },
};

// Compute b + xW, for x (n) and quantised W (n, b.length).
function applyDense({ W, scale, b }, x) {
  const z = Float64Array.from(b);
  for (let i = 0; i < x.length; i++)
    if (x[i]) for (let k = 0; k < z.length; k++) z[k] += x[i] * scale * W[i * z.length + k];
  return z;
}

// Apply the layer to each k by k patch of x. The layout of x and z is (row, column, channel).
function applyConvolution(layer, x) {
  const { W, b, k, stride } = layer;
  const channels = W.length / (k * k * b.length);
  const inputSide = Math.sqrt(x.length / channels);
  const outputSide = Math.floor((inputSide - k) / stride) + 1;
  const [z, patch] = [outputSide ** 2 * b.length, k * k * channels].map((n) => new Float64Array(n));
  for (let i = 0; i < outputSide; i++)
    for (let j = 0; j < outputSide; j++) {
      for (let row = 0; row < k; row++) {
        const start = ((i * stride + row) * inputSide + j * stride) * channels;
        patch.set(x.slice(start, start + k * channels), row * k * channels);
      }
      z.set(applyDense(layer, patch), (i * outputSide + j) * b.length);
    }
  return z;
}

// Multiply each row by R (old width, new width), and transpose. Two calls equal data.shrink.
function resampleRows(R, x) {
  const height = x.length / R.length;
  const result = new Float64Array(R[0].length * height);
  x.forEach((value, n) =>
    R[n % R.length].forEach((weight, k) => (result[k * height + Math.floor(n / R.length)] += weight * value)),
  );
  return result;
}

// Return the hidden activations, the scores and the probabilities for one image x (784).
function runForward({ resampling, layers, activation, output }, x) {
  if (resampling) x = resampleRows(resampling, resampleRows(resampling, x));
  const hidden = [];
  let z;
  for (const layer of layers) {
    if (z) hidden.push((x = ACTIVATIONS[activation](z)));
    z = layer.stride ? applyConvolution(layer, x) : applyDense(layer, x);
  }
  return { hidden, scores: z, probabilities: ACTIVATIONS[output](z) };
}

// Decode the result of quantise_model in pad.py.
const decodeBase64 = (text) => Uint8Array.from(atob(text), (character) => character.charCodeAt(0));
const decodeModel = (model) => ({
  ...model,
  layers: model.layers.map((layer) => ({ ...layer, W: new Int16Array(decodeBase64(layer.W).buffer) })),
});
