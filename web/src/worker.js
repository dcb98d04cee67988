// The web worker that runs Pyodide. python_client.js sends it files and calls, and may terminate it at any time.
const MAX_OUTPUT_LENGTH = 20_000; // characters per call

const DISPATCHER_SOURCE = `
import importlib, json, sys

def dispatch_call(qualified_name, kwargs_json):
    module_name, function_name = qualified_name.split(".")
    module = importlib.import_module(f"web.python.{module_name}")
    try:
        return json.dumps(getattr(module, function_name)(**json.loads(kwargs_json)))
    finally:
        sys.stdout.flush()
        sys.stderr.flush()

dispatch_call`;

let pyodide, dispatchCall, remainingOutputLength;

async function initPyodide({ baseUrl, blobs }) {
  // Serve Pyodide's requests from the blobs that the page has downloaded.
  self.fetch = async (url) => new Response(blobs[String(url).split("/").pop()]);
  const importModule = (name) => import(URL.createObjectURL(blobs[name]));
  const { loadPyodide } = await importModule("pyodide.mjs");
  const createPyodideModule = (await importModule("pyodide.asm.mjs")).default;
  pyodide = await loadPyodide({ indexURL: baseUrl, createPyodideModule });
  const decoder = new TextDecoder();
  const writeOutput = (bytes) => {
    if (remainingOutputLength > 0) {
      const text = decoder.decode(bytes, { stream: true }).slice(0, remainingOutputLength);
      remainingOutputLength -= text.length;
      postMessage({ output: remainingOutputLength > 0 ? text : `${text}\n… (output truncated at ${MAX_OUTPUT_LENGTH} characters)` });
    }
    return bytes.length;
  };
  pyodide.setStdout({ write: writeOutput });
  pyodide.setStderr({ write: writeOutput });
  pyodide.setStdin({ stdin: () => null });
  dispatchCall = pyodide.runPython(DISPATCHER_SOURCE);
}

// Extract every zip archive except the standard library into site-packages.
async function installArchives(blobs) {
  for (const name of Object.keys(blobs).filter((name) => /^(?!python_).*\.zip$/.test(name))) {
    const extractDir = pyodide.runPython("import site; site.getsitepackages()[0]");
    pyodide.unpackArchive(await blobs[name].arrayBuffer(), "zip", { extractDir });
    if (name === "numpy.zip") pyodide.runPython("import numpy.random"); // count this slow import as start-up time
  }
}

self.onmessage = async ({ data }) => {
  try {
    if (!pyodide) await initPyodide(data);
    await installArchives(data.blobs);
    postMessage({ hasStarted: true });
    remainingOutputLength = MAX_OUTPUT_LENGTH;
    postMessage({ result: dispatchCall(data.qualifiedName, data.kwargsJson) });
  } catch (error) {
    postMessage({ error: String(error.message ?? error).trim().split("\n").pop() });
  }
};
