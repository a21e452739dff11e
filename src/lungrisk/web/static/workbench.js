// The spreadsheet page. The server keeps nothing, so each request carries the files and the choices.
import { columnMatcher } from "/static/matching.js";

const byId = (id) => document.getElementById(id);
const element = (tag, properties) => Object.assign(document.createElement(tag), properties);
const { mostBytes, endings } = byId("workbench").dataset;
// Room for the choices that travel with the files.
const MOST_FILE_BYTES = mostBytes - 200_000;
const TOO_LARGE = `This page takes up to ${mostBytes / 1e6} MB at a time. Delete the columns that you do not need, or split the list.`;

let file = null;
let answerFiles = [];
let columns = { ready: false, layout: "", reading: {} };
// What the result on show was made from. Downloads send the same again.
let decidedForm = null;
let request = null;
let downloadUrl = null;
let lastMatched = {};

class Problem extends Error {}

// The files

function refusalOf(chosen) {
  const allowed = endings.split(" ");
  if (!allowed.some((ending) => chosen.name.toLowerCase().endsWith(ending))) {
    return `${chosen.name} cannot be read here. Choose a file whose name ends in ${allowed.join(", ")}.`;
  }
  return chosen.size > MOST_FILE_BYTES ? `${chosen.name} is too large. ${TOO_LARGE}` : "";
}

function takeFile() {
  const [chosen] = byId("file").files;
  const refusal = chosen ? refusalOf(chosen) : "";
  byId("file-problem").textContent = refusal;
  file = chosen && !refusal ? chosen : null;
  choicesChanged();
}

function addAnswerFiles(chosenFiles) {
  byId("answers-problem").textContent = chosenFiles.map(refusalOf).join(" ").trim();
  for (const chosen of chosenFiles.filter((candidate) => !refusalOf(candidate))) {
    const isSame = (earlier) => earlier.name === chosen.name && earlier.lastModified === chosen.lastModified;
    answerFiles = [...answerFiles.filter((earlier) => !isSame(earlier)), chosen];
  }
  byId("call-sheets").value = "";
  listAnswerFiles();
}

function listAnswerFiles() {
  byId("answer-list").replaceChildren(...answerFiles.map((answers) => {
    const remove = element("button", { type: "button", className: "quiet", textContent: "Remove" });
    remove.setAttribute("aria-label", `Remove ${answers.name}`);
    remove.onclick = () => {
      answerFiles = answerFiles.filter((other) => other !== answers);
      listAnswerFiles();
      byId("call-sheets").focus();
    };
    const line = element("li");
    line.append(`${answers.name} `, remove);
    return line;
  }));
  withdrawResult();
}

function takeDroppedFiles(event) {
  // Or the browser would leave the page to show the file.
  event.preventDefault();
  const dropped = event.dataTransfer.files;
  if (!dropped.length) return;
  if (event.target.closest(".answer-files")) {
    addAnswerFiles([...dropped]);
  } else if (dropped.length > 1) {
    byId("file-problem").textContent = "Drop one list at a time. Filled-in call sheets go in step 2.";
  } else {
    byId("file").files = dropped;
    takeFile();
  }
}

// A copy in memory, so that what is downloaded matches the result even if the file is edited meanwhile.
async function copyOf(chosen, cure) {
  try {
    return new File([await chosen.arrayBuffer()], chosen.name);
  } catch {
    throw new Problem(`${chosen.name} has been changed or moved since you chose it. ${cure}`);
  }
}

// The choices

function showWhatApplies() {
  const [programme] = byId("rule").selectedOptions;
  const needsModel = Boolean(programme.value && byId("capacity").value) && !("ranksPeople" in programme.dataset);
  byId("ranking").hidden = byId("model").disabled = !needsModel;
  const options = needsModel ? [programme, ...byId("model").selectedOptions] : [programme];
  const inputs = options.flatMap((option) => option.dataset.inputs?.split(" ") ?? []);
  for (const line of byId("assumptions").querySelectorAll("[data-variable]")) {
    line.hidden = !inputs.includes(line.dataset.variable);
    if (line.control) line.control.disabled = line.hidden;
  }
  byId("references").hidden = byId("reference").disabled = !byId("references").querySelector("li:not([hidden])");
  byId("assumptions").hidden = !programme.value;
  byId("assumed").textContent = assumptions().map(({ words }) => words).join("; ") || "none";
}

function assumptions() {
  const fields = [...byId("stated").elements].filter((field) => !field.disabled && field.value && field.validity.valid);
  const stated = fields.map((field) => ({
    text: `${field.parentElement.dataset.variable}=${field.value}`,
    words: `${field.dataset.label}: ${field.selectedOptions?.[0].text ?? field.value}`,
  }));
  const usesReference = byId("reference").checked && !byId("reference").disabled;
  return usesReference ? [{ text: "reference", words: "set values where there is no column" }, ...stated] : stated;
}

function choicesChanged() {
  showWhatApplies();
  const settings = {
    rule: byId("rule").value,
    as_of: byId("as_of").validity.valid ? byId("as_of").value : "",
    assume: assumptions().map(({ text }) => text),
    model: byId("model").disabled ? "" : byId("model").value,
  };
  const asText = JSON.stringify(settings);
  if (file !== lastMatched.file || asText !== lastMatched.asText) {
    lastMatched = { file, asText };
    columns = { ...columns, ready: false };
    matcher.update({ file, settings });
  }
  withdrawResult();
}

function nextStep() {
  if (!file) return "Choose your list in step 1.";
  if (!byId("rule").value) return "Choose the programme in step 2.";
  return columns.ready ? "" : "The columns in step 3 are not settled yet.";
}

async function currentForm() {
  const form = new FormData(byId("choices"));
  for (const { text } of assumptions()) form.append("assume", text);
  form.set("layout", columns.layout);
  for (const [name, value] of Object.entries(columns.reading)) form.set(name, value);
  if ([file, ...answerFiles].reduce((bytes, chosen) => bytes + chosen.size, 0) > MOST_FILE_BYTES) throw new Problem(TOO_LARGE);
  form.set("file", await copyOf(file, "Choose it again in step 1."));
  for (const answers of answerFiles) form.append("answers", await copyOf(answers, "Remove it in step 2, and add it again."));
  return form;
}

// Requests

async function* linesOf(response) {
  const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
  let unfinished = "";
  for (let chunk = await reader.read(); !chunk.done; chunk = await reader.read()) {
    const lines = (unfinished + chunk.value).split("\n");
    unfinished = lines.pop();
    yield* lines;
  }
}

// The last message of the answer, with the parts of any file. Those before it tell of progress.
async function send(form, signal) {
  const response = await fetch("/file/decisions", { method: "POST", body: form, signal });
  if (response.status === 413) throw new Problem(TOO_LARGE);
  const parts = [];
  for await (const line of linesOf(response)) {
    signal.throwIfAborted();
    const message = JSON.parse(line);
    if (message.problem) throw new Problem(message.problem);
    if (message.stage) showProgress(message);
    else if (message.part) parts.push(Uint8Array.from(atob(message.part), (character) => character.charCodeAt(0)));
    else if (message.html || message.name) return { ...message, parts };
  }
  throw new Error("The answer was cut short.");
}

function showProgress({ stage, done, rows }) {
  byId("status").textContent = rows ? `${stage}: ${done.toLocaleString("en")} of ${rows.toLocaleString("en")}` : `${stage}…`;
  if (rows) Object.assign(byId("progress"), { max: rows, value: done });
  else byId("progress").removeAttribute("value");
}

// One request at a time, with its progress and any problem shown below the button that asked for it.
async function perform(button, task) {
  stopRequest();
  const controller = (request = new AbortController());
  button.closest("p").after(byId("work"));
  byId("working").hidden = false;
  byId("stop").onclick = () => {
    stopRequest();
    byId("status").textContent = "Stopped.";
    button.focus();
  };
  showProgress({ stage: "Sending" });
  try {
    await task(controller.signal);
  } catch (error) {
    if (controller.signal.aborted) return;
    byId("status").textContent = "";
    byId("problem").textContent = error instanceof Problem ? error.message : "That did not finish. Check that lungrisk is still running, and try again.";
    byId("problem").hidden = false;
    byId("problem").focus();
  } finally {
    if (request === controller) byId("working").hidden = true;
  }
}

function stopRequest() {
  request?.abort();
  if (downloadUrl) URL.revokeObjectURL(downloadUrl);
  request = downloadUrl = null;
  byId("working").hidden = byId("problem").hidden = true;
}

// The result

function withdrawResult() {
  stopRequest();
  decidedForm = null;
  byId("decide").closest("p").after(byId("work"));
  byId("result-area").replaceChildren();
  byId("decide").setAttribute("aria-disabled", Boolean(nextStep()));
  byId("status").textContent = nextStep() || "Press Decide for the result of these choices.";
}

async function decide(signal) {
  const form = await currentForm();
  const { html } = await send(form, signal);
  decidedForm = form;
  byId("result-area").replaceChildren(...new DOMParser().parseFromString(html, "text/html").body.childNodes);
  byId("status").textContent = "";
  filterPreview();
  byId("headline").focus();
}

function filterPreview() {
  const shown = byId("shown").value;
  for (const part of byId("preview").querySelectorAll("[data-shown]")) part.hidden = part.dataset.shown !== shown;
}

async function download(wanted, signal) {
  decidedForm.set("wanted", wanted);
  decidedForm.delete("contact");
  for (const box of byId("result-area").querySelectorAll("[name=contact]:checked")) decidedForm.append("contact", box.value);
  const { name, type, parts } = await send(decidedForm, signal);
  downloadUrl = URL.createObjectURL(new Blob(parts, { type }));
  const link = element("a", { href: downloadUrl, download: name, textContent: name });
  // A page cannot know whether the browser, or the user, went on to save it.
  byId("status").replaceChildren("Ready. If your browser has not offered it, use this link: ", link);
  link.click();
}

// Start

const matcher = columnMatcher(byId("columns"), {
  onChange(state) {
    const hasChanged = JSON.stringify(state) !== JSON.stringify(columns);
    columns = structuredClone(state);
    if (hasChanged) withdrawResult();
  },
});

byId("file").addEventListener("change", takeFile);
// Choosing the same file again, after editing it, counts as a cancel.
byId("file").addEventListener("cancel", () => byId("file").files[0] !== file && takeFile());
byId("call-sheets").addEventListener("change", () => addAnswerFiles([...byId("call-sheets").files]));
document.addEventListener("dragover", (event) => event.preventDefault());
document.addEventListener("drop", takeDroppedFiles);
byId("choices").addEventListener("input", choicesChanged);
// A wrong value cannot be pointed out while it is folded away.
byId("stated").addEventListener("invalid", () => (byId("assumptions").open = true), true);
byId("choices").addEventListener("submit", (event) => {
  event.preventDefault();
  withdrawResult();
  if (!nextStep()) perform(byId("decide"), decide);
});
byId("result-area").addEventListener("change", (event) => {
  if (event.target.id === "shown") return filterPreview();
  // A call sheet that is ready, or on its way, has the columns that were ticked before.
  stopRequest();
  byId("status").textContent = "";
});
byId("result-area").addEventListener("click", ({ target }) => {
  if (target.dataset.wanted) perform(target, (signal) => download(target.dataset.wanted, signal));
});

const now = new Date();
byId("as_of").valueAsNumber = Date.UTC(now.getFullYear(), now.getMonth(), now.getDate());
byId("workbench").hidden = false;
takeFile();
