// Convert the playground's configuration to and from its form and the URL's query string.
const DEFAULT_CONFIG = {
  data: "circles", noise: 0.05, hidden: [8], activation: "tanh", init: "glorot",
  eta: 0.05, lam: 0, momentum: 0.9, batch: 20, seed: 0, mine: false,
};
const LOG_SCALE_KEYS = ["eta", "lam"];
const MAX_HIDDEN_LAYERS = 4;
const MAX_LAYER_WIDTH = 64;

// These keys take effect during a run. A change to any other key restarts the run.
export const OPTIMISER_KEYS = ["eta", "lam", "momentum", "batch"];

const clampValue = (value, min, max) => Math.min(Math.max(value, min), max);
const parseLayerWidth = (text) => clampValue(Math.round(Number(text)) || 8, 1, MAX_LAYER_WIDTH);

// Return the value at `position` of a numeric input. The minimum position of λ maps to 0.
function getValueAt(input, position) {
  if (!LOG_SCALE_KEYS.includes(input.name)) return Number(position);
  return input.name === "lam" && position === input.min ? 0 : Number((10 ** position).toPrecision(3));
}

// Parse a query string. A missing or invalid value takes its default, and numbers are clamped.
export function parseConfig(form, query) {
  const config = { ...DEFAULT_CONFIG };
  for (const [name, text] of new URLSearchParams(query)) {
    const input = Object.hasOwn(DEFAULT_CONFIG, name) && form.elements[name];
    const number = Number(text.replace(/,(?=\d{3}\b)/g, "")); // accept thousands separators
    if (name === "hidden") config.hidden = text.split(/\D+/).filter(Boolean).slice(0, MAX_HIDDEN_LAYERS).map(parseLayerWidth);
    else if (name === "mine") config.mine = text === "true";
    else if (input?.options) {
      if ([...input.options].some(({ value }) => value === text)) config[name] = name === "batch" ? Number(text) : text;
    } else if (input && text && Number.isFinite(number)) {
      config[name] = clampValue(number, getValueAt(input, input.min), getValueAt(input, input.max));
    }
  }
  config.seed = Math.round(config.seed);
  if (config.mine) config.activation = "sigmoid"; // the backpropagation exercise assumes it
  return config;
}

export const serialiseConfig = (config) => String(new URLSearchParams(config)).replaceAll("%2C", ",");

// Return a copy of `config` with the current value of the form control `input`.
export function mergeInput(form, config, input) {
  const { name } = input;
  let update = { [name]: input.value };
  if (name === "mine") update = { mine: input.checked };
  else if (name === "layers" || name === "width") {
    const widths = [...form.elements.width].map(({ value }) => parseLayerWidth(value));
    update = { hidden: widths.slice(0, form.elements.layers.value) };
  } else if (input.type === "range") update = { [name]: getValueAt(input, input.value) };
  return parseConfig(form, serialiseConfig({ ...config, ...update }));
}

export function populateForm(form, config) {
  for (const [name, value] of Object.entries(config)) {
    const input = form.elements[name];
    if (name === "mine") input.checked = value;
    else if (input?.type === "range") {
      if (getValueAt(input, input.value) !== value) input.value = LOG_SCALE_KEYS.includes(name) ? Math.max(Math.log10(value), input.min) : value;
      input.nextElementSibling.textContent = input.ariaValueText = value;
    } else if (input) input.value = value;
  }
  form.elements.layers.value = config.hidden.length;
  form.elements.width.forEach((input, layerIndex) => {
    input.hidden = layerIndex >= config.hidden.length;
    input.value = config.hidden[layerIndex] ?? config.hidden.at(-1) ?? 8;
  });
  form.elements.activation.disabled = config.mine;
  form.elements.noise.disabled = config.data === "digits";
}
