// The upload's file input. It sends the file to upload.py in chunks, because JupyterLab closes
// its connection on a message of 10 MB, and Colab drops a message of 1 MB.
const CHUNK_BYTES = 200_000;
const MAX_FILE_BYTES = 200e6;
const REPLY_TIMEOUT_MS = 8000; // after this, a warning is shown and the wait continues

const encodeBase64 = (blob) =>
  new Promise((resolve, reject) => {
    const reader = new FileReader();
    reader.onload = () => resolve(reader.result.split(",").pop());
    reader.onerror = () => reject(reader.error);
    reader.readAsDataURL(blob);
  });

// `sendChunk(chunk)` resolves to Python's reply: {}, {error} or, for the last chunk, {text, html}.
function mountUpload(root, sendChunk) {
  root.innerHTML = `<div class="rd-upload">
    <label>Choose a photo: <input type="file" accept="image/*,.heic,.heif"></label>
    <p role="status">One digit, or rows of them.</p><div></div></div>`;
  const [input, status, result] = root.querySelectorAll("input, p, p + div");
  let currentFile;

  async function sendFile(file, setStatus) {
    if (!file.size) throw new Error("The file is empty: expected an image, got 0 bytes.");
    if (file.size > MAX_FILE_BYTES) throw new Error(`The file is over ${MAX_FILE_BYTES / 1e6} MB: got ${Math.ceil(file.size / 1e6)} MB. Choose a smaller file.`);
    let reply;
    for (let offset = 0; offset < file.size && file === currentFile; offset += CHUNK_BYTES) {
      const isLast = offset + CHUNK_BYTES >= file.size;
      setStatus(isLast ? ": reading…" : `: sending, ${Math.round((100 * offset) / file.size)}%`);
      const data = await encodeBase64(file.slice(offset, offset + CHUNK_BYTES));
      if (file !== currentFile) break;
      const warning = `: no reply after ${REPLY_TIMEOUT_MS / 1000} s. If the kernel is idle, run this cell again.`;
      const timer = setTimeout(setStatus, REPLY_TIMEOUT_MS, warning);
      reply = await sendChunk({ offset, is_last: isLast, data }).finally(() => clearTimeout(timer));
      if (reply.error) throw new Error(reply.error);
    }
    return reply;
  }

  input.onchange = async () => {
    const [file] = input.files;
    if (!file) return;
    currentFile = file; // cancels any upload in progress
    input.value = ""; // so that the same file can be chosen again
    result.replaceChildren();
    const setStatus = (text) => file === currentFile && (status.textContent = file.name + text);
    try {
      const reply = await sendFile(file, setStatus);
      if (setStatus(` ${reply?.text}`)) result.innerHTML = reply.html;
    } catch (error) {
      setStatus(` was not read. ${error.message ?? error}`);
    }
  };
}

// In JupyterLab this module is an anywidget, and the chunks are its custom messages.
export default {
  render({ model, el }) {
    const pendingRequests = new Map();
    model.on("msg:custom", ({ id, reply }) => (pendingRequests.get(id)?.(reply), pendingRequests.delete(id)));
    mountUpload(
      el,
      (chunk) =>
        new Promise((resolve) => {
          const id = String(Math.random());
          pendingRequests.set(id, resolve);
          model.send({ id, chunk });
        }),
    );
  },
};
