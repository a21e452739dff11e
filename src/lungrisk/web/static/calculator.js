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
