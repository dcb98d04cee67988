// Call Python functions in a web worker. Nothing is downloaded before the first call.
export const BASE_URL = new URL(".", document.currentScript.src).href;
const RUNTIME_FILES = [
  "pyodide.mjs",
  "pyodide.asm.mjs",
  "pyodide.asm.wasm",
  "pyodide-lock.json",
  "python_stdlib.zip",
  "numpy.zip",
  "helpers.zip",
  "worker.js",
];
const MIME_TYPES = { js: "text/javascript", mjs: "text/javascript", wasm: "application/wasm" };
const FILE_PROTOCOL_MESSAGE =
  "A page opened from a file may not start Python. Run “make serve” in the book’s directory, " +
  "or “python3 -m http.server” in the site’s directory, and open the URL that it prints. " +
  "Answers are stored separately for each origin, so copy yours to the new page.";

export class CancelledError extends Error {}

const blobCache = {}; // by file name, so that the worker can restart offline

async function downloadFiles(names, signal, onProgress) {
  const missingNames = names.filter((name) => !blobCache[name]);
  const totalBytes = missingNames.reduce((sum, name) => sum + BOOK.files[name].size, 0);
  const description = names.includes(RUNTIME_FILES[0]) ? "Python" : "the data";
  let receivedBytes = 0;
  const downloadFile = async (name) => {
    const { size, hash } = BOOK.files[name];
    const response = await fetch(`${BASE_URL}${name}?v=${hash}`, { signal });
    if (!response.ok) throw new Error(`HTTP status ${response.status}`);
    const chunks = [];
    for (const reader = response.body.getReader(); ; ) {
      const { done, value } = await reader.read();
      if (done) break;
      chunks.push(value);
      receivedBytes += value.length;
      if (!signal.aborted) onProgress(`Loading ${description}, ${Math.max(1, Math.round(totalBytes / 1e6))} MB…`, receivedBytes / totalBytes);
    }
    const blob = new Blob(chunks, { type: MIME_TYPES[name.split(".").pop()] });
    if (blob.size !== size) throw new Error(`expected ${size} bytes, received ${blob.size}; reload the page if the site was updated`);
    blobCache[name] = blob;
  };
  await Promise.all(
    missingNames.map((name) =>
      downloadFile(name).catch((error) => {
        throw new Error(`Could not load ${name} (${error.message}). Check the network connection, and try again.`);
      }),
    ),
  );
}

export class PythonClient {
  #worker;
  #sentFiles = new Set(); // the names of the files that the worker has received
  #abortController;

  get isBusy() {
    return Boolean(this.#abortController);
  }

  // Call "module.function" in web/python with the keyword arguments `kwargs`, and return its result.
  // `files` names additional archives to install. `onProgress(message, fraction)` reports the
  // loading, and is called without arguments when the function starts.
  async callFunction(qualifiedName, kwargs, { files = [], onProgress = () => {}, onOutput = () => {} } = {}) {
    if (location.protocol === "file:") throw new Error(FILE_PROTOCOL_MESSAGE);
    const { signal } = (this.#abortController = new AbortController());
    try {
      const unsentFiles = [...RUNTIME_FILES, ...files].filter((name) => !this.#sentFiles.has(name));
      if (unsentFiles.length) {
        onProgress("Loading Python…", 0);
        await downloadFiles(unsentFiles, signal, onProgress);
        signal.throwIfAborted();
        onProgress("Starting Python…");
      }
      const worker = (this.#worker ??= new Worker(URL.createObjectURL(blobCache["worker.js"]), { type: "module" }));
      return await new Promise((resolve, reject) => {
        signal.onabort = reject;
        worker.onerror = (event) => reject(new Error(`The Python worker failed to start (${event.message ?? "this browser may not support module workers"}). Try again.`));
        worker.onmessage = ({ data }) => {
          if (data.hasStarted) onProgress();
          else if ("output" in data) onOutput(data.output);
          else if ("error" in data) reject(new Error(`The Python worker failed in ${qualifiedName} (${data.error}). Try again.`));
          else resolve(JSON.parse(data.result));
        };
        const blobs = Object.fromEntries(unsentFiles.map((name) => [name, blobCache[name]]));
        unsentFiles.forEach((name) => this.#sentFiles.add(name));
        worker.postMessage({ baseUrl: BASE_URL, blobs, qualifiedName, kwargsJson: JSON.stringify(kwargs) });
      });
    } catch (error) {
      if (signal.aborted) throw new CancelledError();
      this.terminateWorker();
      throw error;
    } finally {
      if (this.#abortController?.signal === signal) this.#abortController = undefined;
    }
  }

  // Cancel the current call. The next call starts a new worker.
  terminateWorker() {
    this.#abortController?.abort();
    this.#worker?.terminate();
    this.#abortController = this.#worker = undefined;
    this.#sentFiles.clear();
  }
}
