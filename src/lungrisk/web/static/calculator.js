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

const form = byId("answers");
const address = form?.getAttribute("action");

if (form && location.pathname.startsWith(address)) {
  // So that a reload keeps what has been typed but not yet sent. The server reads and writes the same cookie.
  form.addEventListener("input", () => {
    const answers = encodeURIComponent(new URLSearchParams(new FormData(form)));
    const secure = location.protocol === "https:" ? "; Secure" : "";
    document.cookie = `answers=${answers}; Path=${address}; SameSite=Lax${secure}`;
  });
} else if (form) {
  // The first form's own address always opens empty, so Back must lead to the consultation's.
  form.addEventListener("submit", () => history.replaceState(null, "", address));
}
