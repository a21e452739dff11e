// Conveniences only: every page works without them.
const byId = (id) => document.getElementById(id);

if (byId("note")) {
  byId("copy").hidden = byId("print").hidden = false;
  byId("print").onclick = () => print();
  byId("copy").onclick = async () => {
    byId("note").select();
    try {
      await navigator.clipboard.writeText(byId("note").value);
      byId("copied").textContent = "Copied.";
    } catch {
      byId("copied").textContent = "The note is selected. Press Ctrl+C.";
    }
  };
}

// Sent from here, the file stays chosen after it has been checked.
byId("upload")?.addEventListener("submit", async (event) => {
  event.preventDefault();
  const form = event.target;
  const findings = byId("findings");
  const body = new FormData(form, event.submitter);
  const say = (text) => { findings.textContent = text; findings.focus(); };
  if (body.get("file").size > form.dataset.mostBytes - 10000) return say("That file is too large for this page.");
  say("Working…");
  try {
    const answer = await fetch("/file", { method: "POST", body });
    const name = answer.headers.get("Content-Disposition")?.split('"')[1];
    if (name) {
      const link = Object.assign(document.createElement("a"), { href: URL.createObjectURL(await answer.blob()), download: name });
      link.click();
      return say(`Saved as ${name}. An empty result has its reason in the note beside it.`);
    }
    const page = new DOMParser().parseFromString(await answer.text(), "text/html");
    findings.replaceChildren(...page.getElementById("findings").childNodes);
    findings.blur();
    findings.focus();
  } catch {
    say("That did not work. If the file has changed, choose it again; and check that lungrisk is still running.");
  }
});
