// DOM utilities.
export const createElement = (tag, properties) => Object.assign(document.createElement(tag), properties);

// Run the script at `src` and resolve to its element, on which the script sets its exports.
// Unlike fetch and import, this works from file://.
export const loadScript = (src) =>
  new Promise((resolve, reject) => {
    const script = createElement("script", { src });
    script.onload = () => (script.remove(), resolve(script));
    script.onerror = () => (script.remove(), reject(new Error(`Could not load ${src}`)));
    document.head.append(script);
  });

// Update a <progress> element: hidden without `message`, and indeterminate without `fraction`.
export function showProgress(progressBar, message, fraction) {
  progressBar.hidden = !message;
  if (fraction === undefined) progressBar.removeAttribute("value");
  else progressBar.value = fraction;
}
