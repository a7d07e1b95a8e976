// The form: it sends a text or a file, and shows the response.
import { renderPrediction } from "./result.js";

const getElement = (id) => document.getElementById(id);
let limits = null;
let latestRequest = null;

async function fetchJson(url, options) {
  const response = await fetch(url, options).catch(() => {
    throw new Error("The server cannot be reached. Check that it is running, and try again.");
  });
  const body = await response.json().catch(() => null);
  if (response.ok && body) return body;
  throw new Error(body?.detail ?? `The server responded with ${response.status} ${response.statusText}.`);
}

// `sendRequest(signal)` resolves to a prediction with its `text`. A newer request supersedes an older one.
async function runCheck(title, sendRequest) {
  latestRequest?.abort();
  const { signal } = (latestRequest = new AbortController());
  showState({ status: "Checking…" });
  try {
    const prediction = await sendRequest(signal);
    if (signal.aborted) return;
    renderPrediction(prediction, title);
    showState({ hasResult: true });
    getElement("decision").focus();
  } catch (error) {
    if (!signal.aborted) showState({ error: error.message });
  }
}

function showState({ status = "", error = "", hasResult = false }) {
  getElement("status").textContent = status;
  getElement("error").textContent = error;
  getElement("result").hidden = !hasResult;
  getElement("placeholder").hidden = hasResult;
}

function checkText() {
  const text = getElement("text").value.toWellFormed();
  runCheck("Your text", async (signal) => {
    if (!text.trim()) throw new Error("Paste a text or choose a file first.");
    const body = new Blob([JSON.stringify({ text })], { type: "application/json" });
    return { ...(await postBody("detect", body, signal)), text };
  });
}

function checkFile(file) {
  runCheck(file.name, async (signal) => {
    const prediction = await postBody(`detect/file?${new URLSearchParams({ name: file.name })}`, file, signal);
    getElement("text").value = prediction.text;
    return prediction;
  });
}

function postBody(url, body, signal) {
  // A browser can report a 413 during an upload as a network error.
  if (limits && body.size > limits.body_bytes) {
    throw new Error(`This is too large: the limit is ${limits.body_bytes / 1e6} MB.`);
  }
  return fetchJson(url, { method: "POST", body, signal });
}

getElement("form").addEventListener("submit", (event) => {
  event.preventDefault();
  checkText();
});
getElement("text").addEventListener("keydown", (event) => {
  if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) checkText();
});
getElement("choose").addEventListener("click", () => getElement("file").click());
getElement("file").addEventListener("change", ({ target }) => {
  if (target.files.length) checkFile(target.files[0]);
  target.value = ""; // so that choosing the same file again fires `change`
});
for (const type of ["dragover", "dragleave", "drop"]) {
  document.addEventListener(type, (event) => {
    const { types, files } = event.dataTransfer;
    if (!types.includes("Files")) return;
    event.preventDefault();
    document.body.classList.toggle("dragging", type === "dragover");
    if (type !== "drop") return;
    if (files.length === 1) checkFile(files[0]);
    else getElement("error").textContent = "Drop one file at a time.";
  });
}

try {
  ({ limits } = await fetchJson("health"));
  getElement("limits").textContent =
    `Up to ${limits.characters.toLocaleString("en")} characters and ${limits.body_bytes / 1e6} MB.`;
} catch (error) {
  showState({ error: error.message });
}
