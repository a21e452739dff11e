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

// So that a reload keeps what has been typed but not yet sent. The server reads and writes the same cookie.
byId("answers")?.addEventListener("input", ({ currentTarget: form }) => {
  const answers = encodeURIComponent(new URLSearchParams(new FormData(form)));
  const secure = location.protocol === "https:" ? "; Secure" : "";
  document.cookie = `answers=${answers}; Path=${form.getAttribute("action")}; SameSite=Lax${secure}`;
});
