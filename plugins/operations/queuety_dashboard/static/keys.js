// Keyboard shortcuts.

const ACTIONS = {
  "/": () => document.getElementById("find").focus(),
  j: () => move(1),
  k: () => move(-1),
  x: () => focusedRow()?.querySelector('[type="checkbox"]')?.click(),
  Enter: () => focusedRow().querySelector("a.name").click(),
};

document.addEventListener("keydown", (event) => {
  const typing = event.target.closest('input:not([type="checkbox"]), textarea, select');
  if (typing || event.ctrlKey || event.metaKey || event.altKey || !ACTIONS[event.key]) return;
  if (event.key === "Enter" && !event.target.matches('[type="checkbox"][name^="job-"]')) return;
  event.preventDefault();
  ACTIONS[event.key]();
});

function focusedRow() {
  return document.activeElement.closest("tbody tr");
}

function move(step) {
  const links = [...document.querySelectorAll("tbody tr a.name")];
  const here = links.findIndex((link) => link.closest("tr") === focusedRow());
  links[here < 0 ? 0 : here + step]?.focus();
}
