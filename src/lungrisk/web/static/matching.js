// The step that shows how each column is read. The server keeps nothing, so every review is sent the file, the loaded
// layout and each choice since. Only the last choice of each control counts: a value that the arrow keys pass over
// leaves no trace.

// Long enough to gather a run of key presses into one review.
const PAUSE_MS = 200;
// Before the slow review of a whole workbook, which would hold up the next choice.
const PAUSE_BEFORE_WORKBOOK_MS = 1500;
const MOST_LAYOUT_BYTES = 1_000_000;

export function columnMatcher(container, { onChange }) {
  const status = Object.assign(document.createElement("p"), { className: "matching-status" });
  const step = Object.assign(document.createElement("div"), { className: "matching" });
  status.setAttribute("role", "status");
  container.replaceChildren(step, status);

  let choices = new Map();
  let file = null;
  let settings = {};
  let loaded = { layout: "", layout_name: "" };
  // What a layout replaced, in case the wrong one was loaded.
  let replaced = null;
  let reading = {};
  let inView = [];
  let layout = "";
  // A large workbook's cells as CSV, which are much quicker to review.
  let copy = null;
  let drawn = "";
  // Counts the changes, so that an answer to an earlier state is never shown.
  let version = 0;
  // Counts those after which the workbook may give another table.
  let sourceVersion = 0;
  let isReviewing = false;
  let timer;

  function tell(ready) {
    onChange({ ready, layout, reading: { ...reading } });
  }

  function changed() {
    version += 1;
    clearTimeout(timer);
    step.setAttribute("aria-busy", Boolean(file));
    status.textContent = file ? "Checking the columns…" : "";
    drawn = "";
    tell(false);
    if (file) timer = setTimeout(review, PAUSE_MS);
  }

  // One review at a time. The lists stay usable meanwhile, and all that is chosen goes into the next.
  async function review({ ofCopy = copy } = {}) {
    if (isReviewing || !file) return;
    isReviewing = true;
    const reviewed = version;
    const source = sourceVersion;
    const answer = await send(ofCopy);
    if (answer.copy && source === sourceVersion) {
      copy = { file: new File([answer.copy.cells], "copy.csv"), facts: answer.copy.facts };
    }
    while (hasOpenList(step)) await new Promise((resume) => setTimeout(resume, PAUSE_MS));
    isReviewing = false;
    if (reviewed !== version) {
      clearTimeout(timer);
      return review();
    }
    step.setAttribute("aria-busy", false);
    if (answer.error) return showFailure(answer.error);
    layout = answer.layout;
    if (answer.html !== drawn) redraw(step, answer.html);
    drawn = answer.html;
    inView = [...step.querySelectorAll("#matching-first .column")].map((card) => card.dataset.column);
    if (answer.ready && ofCopy) {
      // A layout can change which row is taken for the header, so only the file itself can be found ready.
      step.setAttribute("aria-busy", true);
      status.textContent = "Nothing is left to settle. Checking the workbook once more…";
      timer = setTimeout(() => review({ ofCopy: null }), PAUSE_BEFORE_WORKBOOK_MS);
      return;
    }
    status.textContent = answer.ready ? "The columns are ready." : "Something above must be settled before you go on.";
    tell(answer.ready);
  }

  function dropCopy() {
    copy = null;
    sourceVersion += 1;
  }

  async function send(ofCopy) {
    const state = { settings, ...loaded, choices: [...choices.values()], reading, in_view: inView };
    state.can_go_back = replaced !== null;
    const body = new FormData();
    body.set("state", JSON.stringify({ ...state, copy_facts: ofCopy?.facts, wants_copy: !copy }));
    body.set("file", ofCopy?.file ?? file);
    try {
      const response = await fetch("/file/columns", { method: "POST", body });
      if (response.status === 413) return { error: "This file is too large for the page. Split it into smaller files." };
      return await response.json();
    } catch {
      return { error: "The file could not be checked. If you have saved it since you chose it, choose it again." };
    }
  }

  function showFailure(text) {
    const retry = Object.assign(document.createElement("button"), { type: "button", textContent: "Try again" });
    retry.addEventListener("click", changed);
    status.replaceChildren(`${text} `, retry);
  }

  function choose(choice) {
    const keyOf = (kind) => JSON.stringify([kind, choice.column ?? choice.variable]);
    const earlier = choices.get(keyOf(choice.kind));
    if (choice.kind === "match") {
      for (const kind of ["unit", "meanings"]) choices.delete(keyOf(kind));
    } else if (choice.kind === "meanings" && earlier?.variable === choice.variable) {
      choice.meanings = { ...earlier.meanings, ...choice.meanings };
    }
    // A Map keeps its keys in the order in which they were first set.
    choices.delete(keyOf(choice.kind));
    choices.set(keyOf(choice.kind), choice);
    changed();
  }

  function startFrom(text, name, earlierChoices) {
    if (choices.size) replaced = { loaded, choices };
    if (earlierChoices) replaced = null;
    loaded = { layout: text, layout_name: name };
    choices = earlierChoices ?? new Map();
    dropCopy();
    inView = [];
    changed();
  }

  // All of a column's meanings go together, since a layout that explains one code must explain the rest.
  function chooseMeanings(control) {
    const lists = [...control.closest(".column").querySelectorAll("[data-control=meaning]")];
    const settled = lists.filter((list) => list.value !== "band");
    const meanings = Object.fromEntries(settled.map((list) => [list.closest(".code").dataset.code, list.value]));
    choose({ kind: "meanings", ...subjectOf(control), meanings });
  }

  const onChoosing = {
    match(list) {
      // Until the answer comes, the column's other lists are those of its earlier variable.
      for (const other of list.closest(".column").querySelectorAll("[data-control=unit], .code :is(select, button)")) {
        other.disabled = true;
      }
      if (list.value) choose({ kind: "match", column: subjectOf(list).column, variable: list.value });
      else withdraw("match", list);
    },
    unit(list) {
      if (list.value) choose({ kind: "unit", ...subjectOf(list), scale: Number(list.value) });
      else withdraw("unit", list);
    },
    meaning(list) {
      const band = list.closest(".code").querySelector(".band");
      if (band) band.hidden = list.value !== "band";
      if (list.value !== "band") chooseMeanings(list);
    },
    reading(control) {
      const value = control.type === "checkbox" && !control.checked ? "" : control.value;
      reading[control.dataset.field] = value;
      if (!value) delete reading[control.dataset.field];
      if (control.dataset.field === "sheet") {
        inView = [];
        dropCopy();
      }
      changed();
    },
    async load(input) {
      const [chosen] = input.files;
      // What is cut short here is still too long for the server, which says so.
      if (chosen) startFrom(await chosen.slice(0, MOST_LAYOUT_BYTES + 1).text(), chosen.name);
    },
    "built-in": (list) => startFrom(list.value && `based_on = "${list.value}"`, list.value),
  };

  function withdraw(kind, control) {
    choices.delete(JSON.stringify([kind, subjectOf(control).column]));
    changed();
  }

  const onPressing = {
    cure: (button) => choose(JSON.parse(button.dataset.choice)),
    band(button) {
      const band = typedBand(button.closest(".band"));
      if (!band) return;
      const list = button.closest(".code").querySelector("select");
      list.add(new Option(band, band, true, true));
      button.closest(".band").hidden = true;
      list.focus();
      chooseMeanings(list);
    },
    go(link, event) {
      event.preventDefault();
      document.getElementById(link.hash.slice(1)).focus();
    },
    save() {
      if (step.getAttribute("aria-busy") === "true") status.textContent = "Still checking. Save it in a moment.";
      else download(layout, "layout.toml");
    },
    reset: () => startFrom("", ""),
    back: () => replaced && startFrom(replaced.loaded.layout, replaced.loaded.layout_name, replaced.choices),
  };

  step.addEventListener("change", ({ target }) => onChoosing[target.dataset.control]?.(target));
  step.addEventListener("click", (event) => onPressing[event.target.dataset.control]?.(event.target, event));
  step.addEventListener("input", ({ target }) => target.dataset.control === "find" && showFound(step));
  step.addEventListener("toggle", () => fillLists(step), true);
  step.addEventListener("keydown", (event) => {
    if (event.key !== "Enter" || !event.target.matches("input[type=text], input[type=search]")) return;
    event.preventDefault();
    event.target.closest(".band")?.querySelector("button").click();
  });

  return {
    update(given) {
      const isAnotherFile = (given.file ?? null) !== file;
      if (!isAnotherFile && JSON.stringify(given.settings) === JSON.stringify(settings)) return;
      if (isAnotherFile) {
        // The choices stay, for a file that has been corrected. What was said of the old file's rows does not.
        reading = {};
        dropCopy();
        step.replaceChildren();
      }
      file = given.file ?? null;
      settings = structuredClone(given.settings);
      inView = [];
      changed();
    },
  };
}

function subjectOf(control) {
  const { column, variable } = control.closest(".column").dataset;
  return { column, variable };
}

// As a layout writes it, or nothing if the numbers are not a band.
function typedBand(fields) {
  const [from, to] = fields.querySelectorAll("input");
  const [low, high] = [from, to].map((input) => input.value.trim().replace(",", "."));
  const { least, most } = fields.dataset;
  const faultOf = (text, lowest) => {
    const isAllowed = /^\d+(\.\d+)?$/.test(text) && Number(text) >= Number(lowest) && Number(text) <= Number(most);
    return isAllowed ? "" : `Give a number from ${lowest} to ${most}.`;
  };
  from.setCustomValidity(faultOf(low, least));
  to.setCustomValidity(high && faultOf(high, low));
  const isValid = from.reportValidity() && to.reportValidity();
  // The complaint must not outlast a correction.
  for (const input of [from, to]) input.addEventListener("input", () => input.setCustomValidity(""), { once: true });
  if (!isValid) return "";
  if (high && Number(high) === Number(low)) return low;
  return high ? `${low}-${high}` : `${low}+`;
}

function hasOpenList(step) {
  return CSS.supports("selector(:open)") && step.querySelector("select:open") !== null;
}

// Keeps the focus and its place on the screen, what is unfolded, and what is half typed.
function redraw(step, html) {
  const focused = step.contains(document.activeElement) ? document.activeElement : null;
  const top = focused?.getBoundingClientRect().top;
  const cardId = focused?.closest(".column")?.id;
  const unfolded = [...step.querySelectorAll("details[open]")].map((details) => details.id);
  const typed = [...step.querySelectorAll(".band:not([hidden]) input, input[type=search]")];
  step.innerHTML = html;
  for (const id of unfolded) document.getElementById(id)?.setAttribute("open", "");
  for (const { id, value } of typed) restoreTyping(document.getElementById(id), value);
  fillLists(step);
  showFound(step);
  if (!focused) return;
  const places = [focused.id, `${cardId}-match`, cardId, "matching-to-settle", "matching-load"];
  const again = places.map((id) => id && document.getElementById(id)).find(Boolean);
  for (let fold = again?.parentElement.closest("details"); fold; fold = fold.parentElement.closest("details")) {
    if (again.parentElement !== fold) fold.open = true;
  }
  again?.focus({ preventScroll: true });
  if (again) scrollBy(0, again.getBoundingClientRect().top - top);
}

function restoreTyping(input, value) {
  if (!input) return;
  input.value = value;
  const band = input.closest(".band");
  if (!band) return;
  band.hidden = false;
  band.closest(".code").querySelector("select").value = "band";
}

// Hundreds of columns would each repeat the list of variables, so it is sent once, and copied only into those in view.
function fillLists(step) {
  const variables = step.querySelector("#matching-variables")?.content;
  const lists = step.querySelectorAll(":is(#matching-first, #matching-others[open]) [data-control=match]:not(.filled)");
  for (const list of lists) {
    const [current] = list.options;
    list.append(variables.cloneNode(true));
    if ([...list.options].filter((option) => option.value === current.value).length > 1) current.remove();
    list.value = current.value;
    list.classList.add("filled");
  }
}

function showFound(step) {
  const wanted = step.querySelector("#matching-find")?.value.trim().toLowerCase() ?? "";
  for (const card of step.querySelectorAll("#matching-others .column")) {
    card.hidden = !card.dataset.column.toLowerCase().includes(wanted);
  }
}

function download(text, name) {
  const link = Object.assign(document.createElement("a"), { download: name });
  link.href = URL.createObjectURL(new Blob([text], { type: "application/toml" }));
  link.click();
  setTimeout(() => URL.revokeObjectURL(link.href), 60_000);
}
